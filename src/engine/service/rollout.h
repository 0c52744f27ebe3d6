/* A service's rolling update. It keeps as many workers as are wanted, and moves them all to the
 * latest revision. An old worker goes only once a new one is ready in its place. */
#pragma once

#include "engine/state.h"

/* The four counts leave out workers that are on their way out. */
struct replica_counts {
    int64_t updated; /* workers of the latest revision */
    int64_t updated_ready;
    int64_t old;
    int64_t old_ready;
    bool is_stalled;   /* an updated worker cannot start */
    bool draining;     /* some worker is on its way out */
    bool old_draining; /* some worker of an old revision is on its way out */
};

struct replica_counts rollout_count_replicas(const struct engine *engine);

/* Starts and removes workers. If the backend makes the replicas, it only marks the surplus ones.
 * Returns when it next needs a call. */
int64_t rollout_run(struct engine *engine, int64_t now_ms);

/* Starts a rollout to the run's current revision. */
void rollout_begin(struct engine *engine, int64_t now_ms);

/* Forgets the crashes so far, so that each replica is tried again at once. */
void rollout_retry(struct engine *engine, int64_t now_ms);

/* Returns "done", "going" or "failing". */
const char *rollout_state(const struct engine *engine);

/* Adds why a replica that has a worker is not ready. Returns false if there is nothing to report.
 */
bool rollout_explain(const struct engine *engine, struct buf *out);
