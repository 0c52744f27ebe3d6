/* A service's workers: as many as are wanted, and in the end all of the latest revision. An old one
 * goes only once a new one is ready in its place. */
#pragma once

#include "engine/state.h"

struct replica_counts {
    int64_t updated; /* usable workers of the latest revision */
    int64_t updated_ready;
    int64_t old;
    int64_t old_ready;
    bool is_stalled; /* a fresh one cannot start */
    bool draining;   /* some worker is on its way out */
    bool lingering;  /* and is of an old revision */
};

struct replica_counts rollout_count_replicas(const struct engine *engine);

/* Where the backend makes the replicas, this only marks those that are surplus. Returns when it
 * next wants a call. */
int64_t rollout_run(struct engine *engine, int64_t now_ms);

/* An update has come that changes the replicas. */
void rollout_begin(struct engine *engine, int64_t now_ms);

/* Forgets the crashes so far, so that each replica is tried again at once. */
void rollout_retry(struct engine *engine, int64_t now_ms);

/* "done", "going" or "failing". */
const char *rollout_state(const struct engine *engine);

/* Adds why replicas that have a worker are not ready. False if there is nothing to say. */
bool rollout_explain(const struct engine *engine, struct buf *out);
