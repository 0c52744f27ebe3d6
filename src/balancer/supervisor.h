/* Lets a coordinator manage its run's balancer: it adopts or starts one, sends it the ready
 * replicas, and restarts it if it dies. A balancer keeps one port for life, so an update that
 * changes the port starts a new one, and the old one exits once its connections have ended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/alloc.h"

struct supervisor;

/* Starts no process until supervisor_serve() is called. */
NEVER_NULL struct supervisor *supervisor_new(const char *run_dir, const char *run_id, int port);

/* Keeps a balancer running from now on, with the replicas on `ports` as the ready ones. */
void supervisor_serve(struct supervisor *supervisor, const int *ports, size_t count);

/* Makes the port refuse new connections. Open connections continue. */
void supervisor_close(struct supervisor *supervisor);

/* Reaps balancers that have exited, and starts one if it is needed. Call it regularly. */
void supervisor_check(struct supervisor *supervisor);

/* Returns why the balancer could not be started, or NULL. The text lasts until the next call on the
 * supervisor. */
const char *supervisor_error(const struct supervisor *supervisor);

/* Kills the run's balancers, and waits up to a second for the port to be free. */
void supervisor_kill(struct supervisor *supervisor);

/* Frees the supervisor, and leaves the balancer running. Accepts NULL. */
void supervisor_free(struct supervisor *supervisor);

/* True if the balancer of the run in `run_dir` listens on the port. With a NULL `run_dir`, true if
 * any balancer of this user has the port. */
bool supervisor_finds_balancer(const char *run_dir, int port);
