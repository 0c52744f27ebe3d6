/* With `nodes`, workers come and go in gangs of that many. The first, of rank 0, is the leader. It
 * has the gang's one slot, so the rest of the engine sees one worker to a task.
 *
 * A gang's ids follow each other from a multiple of its size, so nothing of it needs storing. One
 * that loses a worker is never mended: it lets the others go, and a new one starts. */
#pragma once

#include "engine/state.h"

bool gang_includes(const struct engine *engine, const struct worker *worker);

/* True if the two are one worker, or in one gang. */
static inline bool gang_is_same(const struct worker *a, const struct worker *b)
{
    return worker_leader(a) == worker_leader(b);
}

/* Works out the ranks of the workers that have come from the store, and ends any pause. */
void gang_restore(struct engine *engine);

/* True unless some worker of its gang is gone or has yet to say hello. */
bool gang_is_complete(const struct engine *engine, const struct worker *worker);

/* True unless some worker of its gang is in no state to begin a task. */
bool gang_is_ready(const struct engine *engine, const struct worker *worker);

/* False if enough gangs are incomplete already. More would share out what room there is, and could
 * leave each of them short. False too in the pause after one was released. */
bool gang_may_start(const struct engine *engine, int64_t now_ms);

/* Adds the workers of a new gang, and returns its leader. */
struct worker *gang_add(struct engine *engine);

/* Releases each gang that has held some of its workers for too long while it waited for the rest,
 * and puts off the next start. Returns when it next wants a call. */
int64_t gang_expire(struct engine *engine, int64_t now_ms);

/* Releases what is left of each gang that has lost a worker, once that has no task. */
void gang_release_broken(struct engine *engine);

/* Adds why no gang is at hand. False if there is nothing to say. */
bool gang_explain(const struct engine *engine, int64_t now_ms, struct buf *out);
