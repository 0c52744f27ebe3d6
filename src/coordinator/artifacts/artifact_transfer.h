/* Serves the connections on which agents and clients upload and download artifacts. It decides
 * which uploads count and tells the engine of them. Each transfer runs in a thread. */
#pragma once

#include "coordinator/state_saver.h"

struct artifact_transfers;

/* Borrows its arguments. */
NEVER_NULL struct artifact_transfers *artifact_transfers_new(struct event_loop *loop,
                                                             struct loaded_run *run,
                                                             struct artifact_store *artifacts,
                                                             struct state_saver *state_saver);
void artifact_transfers_free(struct artifact_transfers *transfers);

/* Takes over the connection of a peer that has asked for a transfer, or refuses the request. */
void artifact_transfers_serve(struct artifact_transfers *transfers, struct peer *peer,
                              const struct transfer *request);

/* Answers the checkpoint uploads that waited for their notices, once those have come or never
 * will. */
void artifact_transfers_step(struct artifact_transfers *transfers);

/* How many are under way. */
size_t artifact_transfers_count(const struct artifact_transfers *transfers);

/* Makes every transfer that is under way fail. */
void artifact_transfers_interrupt(struct artifact_transfers *transfers);

/* Removes the checkpoints and outputs that no task has on record. A crash leaves them, and after a
 * power cut they bear the numbers of attempts and checkpoints that are yet to come. */
MUST_CHECK int artifact_transfers_remove_unrecorded(struct artifact_transfers *transfers,
                                                    struct error *err);
