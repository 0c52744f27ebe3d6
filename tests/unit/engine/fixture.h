/* The engine, with a store in memory and a clock that only the test moves. */
#pragma once

#include "../unit.h"

#include "engine/persist.h"

#define FIXTURE_SILENCE_MS (30 * SECOND_MS)
#define FIXTURE_TIMEOUT_MS MINUTE_MS

struct fixture {
    struct spec *spec;
    struct metric_rules *metric;
    struct task_source *source;
    struct stopper *stopper;
    struct store *store;
    struct engine engine;
    int64_t slots; /* in each new worker */
    bool makes_replicas;
    int64_t now_ms;
    struct task_record row; /* the last that fixture_row() gave */
};

/* Creates a sweep of `tasks` tasks. `keys` is appended to its file. */
struct fixture *fixture_new(int64_t tasks, int64_t slots, const char *keys);

/* Creates a run from a whole file. */
struct fixture *fixture_from_file(const char *text, int64_t slots);

void fixture_free(struct fixture *fixture);
DEFINE_AUTO(struct fixture, fixture_free)

void fixture_save(struct fixture *fixture);

/* Loads pending tasks and schedules. Returns when the engine next needs a call. */
int64_t fixture_schedule(struct fixture *fixture);

/* Forgets all that is not saved, and takes the run over as a new coordinator does. */
void fixture_restart(struct fixture *fixture);

/* Does what `drover resume` does, or with `retry` what `drover retry` does. */
void fixture_resume(struct fixture *fixture, bool retry);

/* Returns the stored record of a task, which is valid until the next call. */
const struct task_record *fixture_row(struct fixture *fixture, int64_t task);

void fixture_query(struct fixture *fixture, enum query query, int64_t after, store_visit_fn *visit,
                   void *context);

/* Appends what is stored of an attempt's log, without its gaps. */
void fixture_read_log(struct fixture *fixture, struct attempt_id id, struct buf *out);
