/* A coordinator's hold on its run's balancer: it adopts or starts one, tells it of the replicas,
 * and replaces it if it dies. A balancer has one port for life, so an update that changes the port
 * starts another, and the old one goes once its connections have ended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

struct supervisor;

/* Starts nothing yet. */
NEVER_NULL struct supervisor *supervisor_new(const char *run_dir, const char *run_id, int port);

/* From now on there is to be a balancer, with these replicas ready. */
void supervisor_serve(struct supervisor *supervisor, const int *ports, size_t count);

/* From now on the port is to refuse. Connections that are open go on. */
void supervisor_close(struct supervisor *supervisor);

/* Mends what has gone wrong since the last call. */
void supervisor_tend(struct supervisor *supervisor);

/* Why there is no balancer although one is wanted, or NULL. */
const char *supervisor_trouble(const struct supervisor *supervisor);

/* Kills the run's balancers, and waits a moment until the port is free. */
void supervisor_kill(struct supervisor *supervisor);

/* Leaves the balancer serving. */
void supervisor_free(struct supervisor *supervisor);

/* True if that run's balancer listens on the port; with NULL, if any of this user's has it. */
bool supervisor_finds_balancer(const char *run_dir, int port);
