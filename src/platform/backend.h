/* A backend keeps workers alive, and says why one is waiting or died. Its workers outlive it, and
 * the next coordinator's backend adopts them. No call waits for a worker. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "model/records.h"
#include "spec/spec.h"

enum seen_state {
    SEEN_STARTING, /* `text` says how far it has got */
    SEEN_WAITING,  /* `text` says what holds it up */
    SEEN_RUNNING,  /* `text` is its handle */
    SEEN_GONE,     /* with all its processes; `text` says how, as in "was killed by SIGKILL" */
};

struct seen {
    enum seen_state state;
    const char *text; /* valid, like the other texts, until the backend's next call */
    const char
        *address; /* for one that runs: where others reach it, or NULL if that is not known */

    /* For one that is gone; see `struct worker_exit`. */
    const char *node;
    bool disrupted;
    bool overran;
    bool out_of_memory;
};

/* One of a service's workers. */
struct replica_slot {
    int64_t worker;
    int port;     /* its replica's, if that is ready for new connections; otherwise 0 */
    bool surplus; /* it is the one to go, or among those, when there are too many */
};

/* What a service should be now. Its revision is the one that the backend was opened with. */
struct desired_replicas {
    int64_t replicas; /* 0 once it is stopping */
    const struct replica_slot *replica_slots;
    size_t replica_slot_count;
};

/* A worker that the backend has made by itself. */
struct new_replica {
    const char *handle; /* valid until the backend's next call */
    int64_t revision;
};

struct backend;
struct coordinator_host;

/* A worker that the backend does not know is gone, and every call takes it as such. */
struct backend_ops {
    void (*start)(struct backend *backend, const struct worker_record *worker);
    void (*adopt)(struct backend *backend, const struct worker_record *worker);

    /* Only requests the end; observe() reports when it has come. */
    void (*kill)(struct backend *backend, int64_t worker);

    /* Called again and again for each worker whose agent is not connected, or whose address is
     * wanted. */
    struct seen (*observe)(struct backend *backend, int64_t worker);

    /* Keeps new workers away from this one's hardware for a while, if there is other hardware. */
    void (*avoid)(struct backend *backend, int64_t worker);

    /* Adds what the backend knows of a worker to its entry in `status`. */
    void (*describe)(struct backend *backend, int64_t worker, json_t *entry);

    /* Appends those that the list lacks of the images, by digest, that workers of its revision have
     * been seen to run. NULL where workers have no image. */
    void (*add_images)(struct backend *backend, struct strlist *images);

    /* For a replica that is about to start, or for a gang to meet at. */
    int (*choose_port)(struct backend *backend);

    /* The next three are called only for a service. This one is called whenever the lineup may have
     * changed, and after every earlier worker has been adopted. */
    void (*set_replicas)(struct backend *backend, const struct desired_replicas *desired_replicas);

    /* Called every so often. True if it has a worker that has not been adopted, as it then is. */
    bool (*discover)(struct backend *backend, struct new_replica *new_replica);

    /* Adds `address` and the like to the service's entry in `status`, and `trouble` if something
     * keeps it from making replicas or from being reached. */
    void (*describe_service)(struct backend *backend, json_t *entry);

    /* No worker is left: removes whatever they left behind. */
    void (*tidy)(struct backend *backend);

    void (*free)(struct backend *backend);
};

/* How a run fits the place where it runs, in workers. In the first two a gang counts as one. */
struct capacity {
    int64_t default_workers;
    int64_t max_workers;
    int64_t fits_now; /* as far as a cluster lets that be seen; otherwise -1 */
};

struct backend {
    const struct backend_ops *ops;
    const char *work_dir;  /* these two as its agents see them */
    const char *folder;    /* where tasks run unless they are isolated; NULL for a snapshot */
    const char *address;   /* for the coordinator to listen on */
    const char *token;     /* that its agents show */
    int64_t slots;         /* in each new worker, unless its tasks share a GPU */
    bool makes_replicas;   /* it starts, replaces and rolls a service's workers, as lined up */
    int64_t settle_ms;     /* for how long a replica may get connections after it lost its seat */
    int64_t gather_ms;     /* how long a gang may wait for room for its last worker */
    int64_t storage_bytes; /* that the run may keep; 0 for as much as there is */
    int64_t worker_memory_bytes; /* a worker's share of its machine; 0 if that is not known */
    struct capacity capacity;
};

struct backend_config {
    const struct spec *spec;
    const char *folder;                /* the submitter's */
    const struct strlist *environment; /* the submitter's; NULL if no worker is to be started */
    const char *run_dir;               /* backend_check() needs none of these */
    const char *run_id;
    int64_t revision;
    struct coordinator_host *host; /* outlives the backend */
    const char *image; /* by digest, that workers of this revision have run before; or NULL */
};

/* How long an agent goes on without a coordinator. */
#define BACKEND_PATIENCE_MS (30 * MINUTE_MS)

/* How long avoid() lasts. */
#define BACKEND_AVOID_MS (30 * MINUTE_MS)

/* Builds the first task's launch for display, which finds any variable that is missing. */
struct launch;
MUST_CHECK int backend_preview_first_task(const struct spec *spec,
                                          const struct strlist *environment, struct launch *launch,
                                          struct error *err);

/* Says whether the run can go, and appends any warnings. ERR_INVALID, with its place in the file,
 * if a task asks for more than exists, or a secret or a variable is missing. */
MUST_CHECK int backend_check(const struct backend_config *config, struct capacity *capacity,
                             struct strlist *warnings, struct error *err);

/* Checks as above, and gives a backend that has started nothing yet. It copies what it needs. */
MUST_CHECK int backend_open(const struct backend_config *config, struct strlist *warnings,
                            struct backend **out, struct error *err);

void backend_free(struct backend *backend);
