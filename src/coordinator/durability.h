/* Commits the ledger and carries out its actions, in that order.
 *
 * A commit is a write to the page cache, which outlives this process. That is enough before acting.
 * Forgetting is another matter: whatever deletes the only other copy of something waits for a sync,
 * which runs off the loop and covers many commits at once. */
#pragma once

#include "coordinator/state.h"

/* A sync that can wait for company comes this long after the last. */
#define SYNC_EVERY_MS 50

/* Does nothing if nothing has changed. A failure halts the run, and needs no more handling. */
void durability_save(struct coordinator *coordinator);

/* Calls `done` exactly once, from the loop, when the ledger as it is now is on the disk, or cannot
 * be. */
void durability_after(struct coordinator *coordinator, durable_fn *done, void *context);

/* Saves and syncs where that is due. Returns when it next needs a call. */
int64_t durability_tend(struct coordinator *coordinator, int64_t now_ms);

bool durability_is_idle(const struct coordinator *coordinator);

/* Stops the run, resumably, because its state cannot be read or written. */
void durability_halt(struct coordinator *coordinator, const struct error *cause);
