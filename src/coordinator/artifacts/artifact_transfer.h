/* The coordinator's side of moving folders: checkpoints, outputs and snapshots of the code. An
 * upload lands under a name of its own, and takes its real one only once it is whole. */
#pragma once

#include "coordinator/peer.h"

/* Takes over the connection of a peer that has asked for a transfer, or refuses it. */
void artifact_transfer_serve(struct peer *peer, const struct transfer *request);

/* Answers the commits that were held for their notices, once those have come or never will. */
void artifact_transfer_tend(struct coordinator *coordinator);

/* Removes a folder in the background, if it exists. */
void artifact_transfer_discard(struct coordinator *coordinator, struct folder_id folder);

/* For a takeover: removes the folders that no task has on record. A crash leaves them, and after a
 * power cut they bear the numbers of attempts and commits that are yet to come. */
MUST_CHECK int artifact_transfer_drop_leftovers(struct coordinator *coordinator, struct error *err);

/* Breaks off every transfer that is under way. */
void artifact_transfer_abort(struct coordinator *coordinator);
