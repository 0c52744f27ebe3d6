/* The engine with a store in memory and a clock that only the test moves. */
#pragma once

#include "../unit.h"

#include "engine/persist.h"

#define RIG_SILENCE_MS (30 * SECOND_MS)
#define RIG_PATIENCE_MS MINUTE_MS

struct rig {
    struct spec *spec;
    struct metric_rules *metric;
    struct task_source *source;
    struct stopper *stopper;
    struct store *store;
    struct engine engine;
    int64_t slots; /* in each new worker */
    bool makes_replicas;
    int64_t now_ms;
    struct task_record row; /* the last that rig_row() gave */
};

/* A new sweep of `tasks` tasks, with more of its file in `keys`. */
struct rig *rig_new(int64_t tasks, int64_t slots, const char *keys);

/* A new run of a whole file. */
struct rig *rig_from_file(const char *text, int64_t slots);

void rig_free(struct rig *rig);
DEFINE_AUTO(struct rig, rig_free)

void rig_save(struct rig *rig);

/* Loads pending tasks and decides. Returns when the engine next wants a call. */
int64_t rig_schedule(struct rig *rig);

/* Forgets all that is not saved, and takes the run over as a new coordinator does. */
void rig_restart(struct rig *rig);

/* As `drover resume` does, or with `retry` as `drover retry` does. */
void rig_resume(struct rig *rig, bool retry);

/* The task as it is stored, valid until the next call. */
const struct task_record *rig_row(struct rig *rig, int64_t task);

void rig_query(struct rig *rig, enum query query, int64_t after, store_visit_fn *visit,
               void *context);

/* Appends what is stored of an attempt's log, without its gaps. */
void rig_read_log(struct rig *rig, struct attempt_id id, struct buf *out);
