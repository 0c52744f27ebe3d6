/* A simulated worker process, which behaves as the real agent does. */
#pragma once

#include "world.h"

/* Starts the process, unless it is running already. */
void agent_start(struct world *world, const struct worker_record *worker);

void agent_tick(struct world *world, struct agent *agent);

/* Sends it SIGTERM. */
void agent_interrupt(struct agent *agent);

void agent_die(struct world *world, struct agent *agent);

/* Breaks the connection, and loses whatever was on its way. */
void agent_disconnect(struct world *world, struct agent *agent);

/* Decodes the frame at `*at`, and moves that past it. */
void agent_read_frame(const struct buf *frames, size_t *at, struct message *message);

void agent_free(struct agent *agent);
