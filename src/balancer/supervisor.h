/* A coordinator's hold on its run's balancer: it adopts or starts one, tells it of the replicas,
 * and replaces it if it dies. A balancer has one port for life, so an update that changes the port
 * starts another, and the old one goes once its connections have ended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

struct keeper;

/* Starts nothing yet. */
NEVER_NULL struct keeper *keeper_new(const char *run_dir, const char *run_id, int port);

/* From now on there is to be a balancer, with these replicas ready. */
void keeper_serve(struct keeper *keeper, const int *ports, size_t count);

/* From now on the port is to refuse. Connections that are open go on. */
void keeper_close(struct keeper *keeper);

/* Mends what has gone wrong since the last call. */
void keeper_tend(struct keeper *keeper);

/* Why there is no balancer although one is wanted, or NULL. */
const char *keeper_trouble(const struct keeper *keeper);

/* Kills the run's balancers, and waits a moment until the port is free. */
void keeper_kill(struct keeper *keeper);

/* Leaves the balancer serving. */
void keeper_free(struct keeper *keeper);

/* True if that run's balancer listens on the port; with NULL, if any of this user's has it. */
bool keeper_finds_balancer(const char *run_dir, int port);
