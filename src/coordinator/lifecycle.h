/* Drives a run. A coordinator starts by only answering questions. From lifecycle_start() until the
 * run has ended it also holds a backend, serves agents and lets the engine decide. */
#pragma once

#include "coordinator/agent_server.h"
#include "coordinator/status_file.h"

struct lifecycle;

/* The lifecycle borrows all of these. */
struct lifecycle_parts {
    struct event_loop *loop;
    struct loaded_run *run;
    struct artifact_store *artifacts;
    struct artifact_transfers *transfers;
    struct dispatcher *dispatcher;
    struct state_saver *state_saver;
    struct agent_server *agent_server;
    struct status_file *status_file;
};

NEVER_NULL struct lifecycle *lifecycle_new(struct lifecycle_parts parts);

/* The run must not be driven. */
void lifecycle_free(struct lifecycle *lifecycle);

/* Starts to drive the run, which must be writable, and adopts the workers that an earlier
 * coordinator left. Takes the backend, even if it fails. */
MUST_CHECK int lifecycle_start(struct lifecycle *lifecycle, struct backend *backend,
                               const struct strlist *environment, struct error *err);

/* Takes the backend of a running service's new revision, and frees the old one. */
void lifecycle_replace_backend(struct lifecycle *lifecycle, struct backend *backend,
                               const struct strlist *environment);

/* Serves Prometheus metrics at this port from now on, or with 0 stops serving them. After a failure
 * the earlier port is still served. */
MUST_CHECK int lifecycle_serve_metrics(struct lifecycle *lifecycle, int port, struct error *err);

/* For a stop without a grace period: kills the workers that have not exited by `deadline_ms`. */
void lifecycle_force_stop_at(struct lifecycle *lifecycle, int64_t deadline_ms);

/* Call after a change to a run. If the run is at rest, this renews the status that `ls` reads. */
void lifecycle_renew_stored_status(struct lifecycle *lifecycle);

/* Observes the workers and lets the engine decide. It stops driving once the run has ended. */
void lifecycle_step(struct lifecycle *lifecycle, int64_t now_ms);

/* When lifecycle_step() next needs a call. Carrying out an action can bring that forward. */
int64_t lifecycle_wake_ms(const struct lifecycle *lifecycle);
