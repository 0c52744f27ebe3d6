/* The coordinator's whole state, which the files of this folder share. Only the loop's thread
 * touches it. */
#pragma once

#include <event2/event.h>

#include "coordinator/revision.h"
#include "engine/persist.h"
#include "platform/backend.h"
#include "platform/coordinator_host.h"
#include "wire/connection.h"

struct coordinator;

/* `failure` is NULL if the state is on the disk. */
typedef void durable_fn(struct coordinator *coordinator, void *context,
                        const struct error *failure);

struct durable_waiter {
    durable_fn *done;
    void *context;
};

/* What waits for one sync of the store. */
struct durable_batch {
    struct action_list actions;
    struct durable_waiter *waiters;
    size_t waiter_count;
};

struct coordinator {
    const char *run_dir;
    struct coordinator_host *host;
    struct storage_limit *storage;
    struct event_base *events;
    struct thread_pool *offload;
    int64_t clock_offset_ms;
    int lock_fd;
    bool quitting;
    bool awaits_rest; /* to take changed manifests; see manifest_update.h */

    struct store *store;       /* NULL until a run has been submitted */
    struct revision *revision; /* the current one */
    char *damage;              /* why the store cannot be read; otherwise NULL */
    struct engine engine;
    int64_t version; /* changes whenever `status` may have */

    /* A coordinator starts at rest, and only answers questions. These are set while it drives. */
    struct backend *backend;
    struct feed *feed;
    struct strlist environment; /* the submitter's; it holds secrets, and is never stored */
    struct listener *agent_listener;
    bool settling; /* the run has ended, and that is on its way to the disk */
    int64_t stepped_ms;
    int64_t force_at_ms; /* when workers that have not obeyed `stop --now` are killed */
    int64_t observe_at_ms;
    int64_t observe_pause_ms;
    int64_t discover_at_ms;
    struct prometheus *prometheus; /* or NULL */
    bool suggesting;
    int64_t next_reading_ms;

    int64_t saved_ms;
    int64_t synced_ms;
    int64_t checked_ms; /* when the store's file was last seen to be whole */
    bool syncing;
    struct durable_batch next_sync;

    struct listener *control_listener;
    struct peer **peers;
    size_t peer_count;
    int64_t last_peer;
    int64_t wanted_ms; /* when it last drove, or had a client */
    struct connection
        farewell; /* the last client's socket, which stays open until the store is closed */

    struct transfer_job **shipments;
    size_t transfer_job_count;
    int64_t last_transfer_job;

    /* What the cluster's copy of the summary should be, and when to make it so. */
    char *summary;
    int64_t publish_at_ms;
    bool publishing;
};

/* Wall-clock time that never jumps while this process lives. */
static inline int64_t coordinator_now_ms(const struct coordinator *coordinator)
{
    return clock_steady_ms() + coordinator->clock_offset_ms;
}
