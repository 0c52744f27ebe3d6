/* The run that a coordinator has open: its store, its current revision and the engine's state.
 *
 * A run is loaded for reading. Its files stay as they are, even if they are of an older format,
 * until something is about to change the run and calls loaded_run_make_writable(). */
#pragma once

#include "coordinator/loaded_revision.h"
#include "engine/persist.h"
#include "platform/backend.h"
#include "platform/coordinator_host.h"

struct loaded_run {
    const char *dir;
    struct coordinator_host *host;
    struct store *store;       /* NULL until a run has been submitted */
    struct revision *revision; /* the current one; NULL until a run has been submitted */
    char *damage;              /* why the store cannot be read; otherwise NULL */
    char *manifests_refusal;   /* why a rendered run has not taken its manifests, or NULL */
    struct engine engine;
    int64_t version; /* changes whenever the status may have changed */
    bool must_close; /* the coordinator has to exit, as asked or because a write failed midway */

    /* lifecycle.c sets these while this coordinator drives the run. */
    struct backend *backend;
    struct strlist environment; /* the submitter's; it holds secrets, and is never stored */
    int prometheus_port;        /* where metrics are being served, or 0 */
    bool is_ending;             /* the run has ended, and that is on its way to the disk */
};

/* Starts with nothing loaded. The run borrows the host. */
void loaded_run_init(struct loaded_run *run, struct coordinator_host *host);

/* Loads what the folder holds; the caller must hold its lock. A folder without a run is no error,
 * since one may be about to be submitted. ERR_DAMAGED if the store cannot be read. */
MUST_CHECK int loaded_run_load(struct loaded_run *run, struct error *err);

/* Creates the store of a new run, unless the folder has one. */
MUST_CHECK int loaded_run_create_store(struct loaded_run *run, struct error *err);

/* Lets saves reach the run's files, and migrates those if they are of an older format. */
MUST_CHECK int loaded_run_make_writable(struct loaded_run *run, struct error *err);

void loaded_run_close(struct loaded_run *run);

/* True if the run should be going, but the coordinator that drove it has died. */
bool loaded_run_is_orphaned(const struct loaded_run *run);

/* Sets disk space aside, so that a full disk can still be recorded. ERR_NO_SPACE if it is full. */
MUST_CHECK int loaded_run_reserve_space(const struct loaded_run *run, struct error *err);
void loaded_run_release_space(const struct loaded_run *run);

/* Stops the run, resumably, because its state cannot be read or written. */
void loaded_run_halt(struct loaded_run *run, const struct error *cause);

/* Returns the key under which Redis may hold items for the run, for the caller to free. Returns
 * NULL if Redis holds none and will not before the run is next started. */
char *loaded_run_redis_key(const struct loaded_run *run);
