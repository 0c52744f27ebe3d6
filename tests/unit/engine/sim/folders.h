/* Simulates the checkpoints and outputs that the coordinator keeps, and their uploads. */
#pragma once

#include "world.h"

/* Starts the command's upload if it is not under way, and returns its state. */
enum upload_state folders_upload(struct world *world, const struct command *command);

/* Lets some of the uploads arrive. */
void folders_tick(struct world *world);

/* Call when the store has reached the disk, to answer the uploads that waited for that. */
void folders_synced(struct world *world);

/* NULL if there is no such folder. */
struct folder *folders_find(const struct world *world, struct folder_id id);

/* Fails the test if the stored task still needs the folder. */
void folders_discard(struct world *world, struct folder_id id);
