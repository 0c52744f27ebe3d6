/* The checkpoints and outputs that the coordinator keeps, as
 * src/coordinator/artifacts/artifact_transfer.c does. */
#pragma once

#include "world.h"

/* Starts the job's upload if it is not under way, and says how far it has come. */
enum upload_state folders_upload(struct world *world, const struct job *job);

/* Lets some of the uploads arrive. */
void folders_tick(struct world *world);

/* The store is on the disk, so the uploads that waited for that get their verdict. */
void folders_synced(struct world *world);

/* NULL if there is no such folder. */
struct folder *folders_find(const struct world *world, struct folder_id id);

/* Fails the test if the stored task still needs the folder. */
void artifact_transfer_discard(struct world *world, struct folder_id id);
