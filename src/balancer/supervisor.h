/* Lets a coordinator manage its run's balancer: it adopts or starts one, sends it the ready
 * replicas, and restarts it if it dies. A balancer keeps one port for life, so an update that
 * changes the port starts a new one, and the old one exits once its connections have ended. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "balancer/replica_pool.h"
#include "base/alloc.h"
#include "base/strlist.h"
#include "model/service_traffic.h"

struct event_base;
struct supervisor;

struct supervisor_config {
    const char *socket_dir; /* where the control socket goes */
    const char *run_id;
    int port;
    const struct strlist *command; /* that starts drover, or NULL for self_command() */
    bool is_public;                /* it listens on every interface, and not only on 127.0.0.1 */

    /* For a service that may sleep, how long a client is held. With 0, the balancer has its own
     * limit and reports nothing. */
    int64_t wait_ms;
};

/* Starts no process until supervisor_serve() is called. */
NEVER_NULL struct supervisor *supervisor_new(const struct supervisor_config *config);

/* Keeps a balancer running from now on, with these replicas as the ready ones. */
void supervisor_serve(struct supervisor *supervisor, const struct replica_address *replicas,
                      size_t count);

/* Returns what the balancer has reported. Its next report will end a wait of `events`, which must
 * outlive the supervisor. */
struct service_traffic supervisor_take_traffic(struct supervisor *supervisor,
                                               struct event_base *events);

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
