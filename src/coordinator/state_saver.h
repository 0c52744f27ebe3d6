/* Saves the engine's state, and only then has its actions carried out.
 *
 * A save is a commit to the page cache, which outlives this process, and that is enough for most
 * actions. An action that deletes the only other copy of something also waits for a sync, which
 * runs in a thread and covers many commits at once. */
#pragma once

#include "coordinator/action_dispatcher.h"

struct state_saver;

/* `failure` is NULL if the state is on the disk. */
typedef void state_saver_synced_fn(void *context, const struct error *failure);

/* Borrows its arguments. */
NEVER_NULL struct state_saver *state_saver_new(struct event_loop *loop, struct loaded_run *run,
                                               struct dispatcher *dispatcher);

/* It must be idle. */
void state_saver_free(struct state_saver *state_saver);

/* Does nothing if nothing has changed. A failure halts the run, and needs no more handling. */
void state_saver_save(struct state_saver *state_saver);

/* Starts a sync as soon as possible. It calls `done` exactly once, from the loop, when the present
 * state is on the disk or cannot be put there. */
void state_saver_after_sync(struct state_saver *state_saver, state_saver_synced_fn *done,
                            void *context);

/* The time at which a sync that is not urgent is due. Waiting until then lets it cover more. */
int64_t state_saver_batched_sync_ms(const struct state_saver *state_saver);

/* Saves and syncs where that is due. Returns when it next needs a call. */
int64_t state_saver_step(struct state_saver *state_saver, int64_t now_ms);

/* True if no sync is under way or waiting to start. */
bool state_saver_is_idle(const struct state_saver *state_saver);
