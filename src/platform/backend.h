/* A backend starts and stops a run's workers for the coordinator, and reports why a worker is
 * waiting or has ended. Workers outlive the backend, and the next coordinator's backend adopts
 * them. No operation waits for a worker. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "model/gpu_quota.h"
#include "model/records.h"
#include "model/room.h"
#include "model/service_traffic.h"
#include "spec/spec.h"

enum observed_state {
    OBSERVED_STARTING, /* `text` says how far the worker has got, or is NULL */
    OBSERVED_WAITING,  /* `text` says why it cannot start */
    OBSERVED_RUNNING,  /* `text` is its handle, which adopt() later finds in its record */
    OBSERVED_GONE,     /* all its processes have ended; `text` is like "was killed by SIGKILL" */
};

/* What a backend knows of one worker. The strings are valid until the backend's next call. */
struct worker_observation {
    enum observed_state state;
    const char *text;
    const char *address; /* where other workers reach a running worker; NULL if unknown */

    /* Set for a worker that has not started; see `struct worker_sharing` for the flags. */
    bool is_admitted;
    bool is_stuck;
    enum room room;

    /* Set for a worker that is gone; see `struct worker_exit`. */
    const char *node;
    bool disrupted;
    bool overran;
    bool out_of_memory;
};

/* One of a service's workers. */
struct replica_info {
    int64_t worker;
    int port;     /* the replica's port if it is ready for new connections, and otherwise 0 */
    bool surplus; /* it should be among the first to go when there are too many */
};

/* The desired state of a service, at the revision that the backend was opened with. */
struct desired_replicas {
    int64_t replicas; /* 0 while the service sleeps, and once it is stopping */
    const struct replica_info *workers;
    size_t worker_count;
    bool is_serving; /* false once it is stopping */
    bool diverts;    /* new connections are to go to a balancer, which holds them */
    bool has_served; /* some revision has, since the service started */
    bool is_idle;    /* it may sleep and has no clients, so an update may remove its last replica */
};

/* A worker that the backend has created by itself. */
struct new_replica {
    const char *handle; /* valid until the backend's next call */
    int64_t revision;
};

struct backend;
struct coordinator_host;
struct event_base;

/* Every operation treats a worker that the backend does not know as gone. */
struct backend_ops {
    void (*start)(struct backend *backend, const struct worker_record *worker);

    /* Takes over a worker that this backend did not start. */
    void (*adopt)(struct backend *backend, const struct worker_record *worker);

    /* Only requests the end. observe() reports when the worker is gone. */
    void (*kill)(struct backend *backend, int64_t worker);

    /* Is polled for each worker whose agent is not connected, or whose address is needed. */
    struct worker_observation (*observe)(struct backend *backend, int64_t worker);

    /* Is called when a worker's agent connects. False means that it may not run tasks yet, and is
     * to connect again. NULL if every worker may. */
    bool (*admit)(struct backend *backend, int64_t worker);

    /* Keeps new workers off this worker's hardware for BACKEND_AVOID_MS, if there is other
     * hardware. */
    void (*avoid)(struct backend *backend, int64_t worker);

    /* Adds what the backend knows of a worker to that worker's entry in the status. */
    void (*describe)(struct backend *backend, int64_t worker, json_t *entry);

    /* Appends the digests of the images that this revision's workers have run, unless the list has
     * them already. NULL if workers have no image. */
    void (*add_images)(struct backend *backend, struct strlist *images);

    /* Returns a new line on the limits that workers get although the file omits them, or NULL if
     * they get none. It is NULL on a platform that adds none. */
    char *(*describe_additions)(struct backend *backend);

    /* Is polled at each step, and returns something new to tell the user, or NULL. It is NULL on a
     * platform that has nothing to tell. */
    char *(*take_notice)(struct backend *backend);

    /* Gives the port for a replica that is about to start, or for a gang's rendezvous. It may be
     * NULL on a platform that refuses both services and `nodes`. */
    int (*choose_port)(struct backend *backend);

    /* For a service only. Is called whenever the desired state may have changed, and never before
     * all earlier workers have been adopted. */
    void (*set_replicas)(struct backend *backend, const struct desired_replicas *desired);

    /* For a service only. Is polled, and returns true with a worker that has not been adopted yet.
     * The caller then adopts it. */
    bool (*discover)(struct backend *backend, struct new_replica *out);

    /* For a service that may sleep only. Is polled at each step. When a connection comes to be
     * held, the backend ends the wait of `events`, which outlives it. */
    struct service_traffic (*observe_traffic)(struct backend *backend, struct event_base *events);

    /* For a service only. Adds `address` and `port` to the service's entry in the status, and
     * `trouble` if replicas cannot be created or reached. */
    void (*describe_service)(struct backend *backend, json_t *entry);

    /* Brings `quota`, which is zeroed or was filled before, up to date for the workers of the
     * tasks, or for that of `finish`. It and request_gpus() are NULL on a platform whose runs share
     * no quota. */
    void (*observe_quota)(struct backend *backend, bool for_finish, struct gpu_quota *quota);

    /* Is called whenever the request may have changed. A claim that is public reaches the other
     * runs' observe_quota() for as long as this backend is open and its coordinator is alive. */
    void (*request_gpus)(struct backend *backend, const struct gpu_request *request);

    /* Removes whatever workers have left behind. It is called when no worker is left. */
    void (*clean_up)(struct backend *backend);

    void (*free)(struct backend *backend);
};

/* How many workers a platform has room for. */
struct capacity {
    int64_t default_workers; /* without `parallel`; a gang counts as one */
    int64_t max_workers;     /* a gang counts as one */
    int64_t fits_now;        /* how many could start now, or -1 if that is not known */
};

struct backend {
    const struct backend_ops *ops;
    const char *work_dir; /* the agents' scratch folder, as they see it */
    const char *folder;   /* where tasks run unless they are isolated; NULL for a snapshot */
    const char *address;  /* where the coordinator listens for agents */
    const char *token;    /* with which agents authenticate */
    const char *tls_key;  /* see wire/tls_key.h; it is needed unless `address` is a Unix socket */
    int64_t slots;        /* in each new worker, unless its tasks share a GPU */
    bool makes_replicas;  /* it starts and replaces a service's workers as set_replicas() asks */
    int64_t settle_ms;    /* how long a replica may still get connections once it is to stop */
    int64_t gang_start_timeout_ms; /* how long a gang may wait for its last worker to start */
    int64_t storage_bytes;         /* that the run may use; 0 for no limit */
    int64_t worker_memory_bytes;   /* a worker's share of its machine; 0 if that is not known */
    int64_t worker_millicpus;      /* that a worker's container asks for; 0 if it does not */
    struct capacity capacity;
};

struct backend_config {
    const struct spec *spec;
    const char *folder;                /* the submitter's */
    const struct strlist *environment; /* the submitter's; NULL if no worker is to be started */

    /* backend_check() needs none of the rest. */
    const char *run_dir;
    const char *run_id;
    int64_t revision;
    struct coordinator_host *host; /* outlives the backend */
    const char *image; /* by digest, that workers of this revision have run before; or NULL */
};

/* How long an agent keeps running without a coordinator. */
#define AGENT_RECONNECT_TIMEOUT_MS (30 * MINUTE_MS)

#define BACKEND_AVOID_MS (30 * MINUTE_MS)

struct launch;

/* Builds the first task's launch for display. ERR_INVALID, with its place in the file, if
 * `environment` lacks a secret or a variable. */
MUST_CHECK int backend_preview_first_task(const struct spec *spec,
                                          const struct strlist *environment, struct launch *launch,
                                          struct error *err);

/* Checks that the run can start on its profile's platform, and appends any warnings. ERR_INVALID,
 * with its place in the file, if a task asks for more than exists, or a secret or a variable is
 * missing. */
MUST_CHECK int backend_check(const struct backend_config *config, struct capacity *capacity,
                             struct strlist *warnings, struct error *err);

/* Gives a backend of the profile's platform, which has started nothing yet. It may fail as
 * backend_check() does. The config's spec and host must outlive the backend. */
MUST_CHECK int backend_open(const struct backend_config *config, struct strlist *warnings,
                            struct backend **out, struct error *err);

void backend_free(struct backend *backend);
