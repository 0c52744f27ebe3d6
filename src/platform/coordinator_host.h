/* How a platform hosts a coordinator: where its files and its control socket are, who starts it,
 * and how it leaves the run's status for clients. Only the coordinator's process has a host. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "wire/submission.h"

/* The start of the `manifests_refusal` in a status. */
#define MANIFESTS_NOT_TAKEN "the latest manifests were not taken: "

struct coordinator_host;
struct coordinator_mode;

/* Every operation but free() may be NULL. Those that can fail may wait for the network. */
struct coordinator_host_ops {
    /* Merges the NAME=VALUE variables that a client sent into those that the platform stores for
     * the run, and replaces `variables` with the result. */
    void (*merge_variables)(struct coordinator_host *host, struct strlist *variables);

    /* Stores the JSON status of an inactive run where clients can read it without a coordinator.
     * NULL `status` removes it. It is called from a thread. Without this operation the status goes
     * to a file in `run_dir`. */
    int (*publish_status)(const struct coordinator_host *host, const char *status,
                          struct error *err);

    /* Stores why the run's state cannot be read, until the next publish_status(). A supervised host
     * must have this operation. */
    int (*publish_damage)(const struct coordinator_host *host, const char *text, struct error *err);

    /* Fills a zeroed submission from the manifests. It borrows from the host, except for its
     * `settings`. A host with `has_manifests` must have this and record_volume_dir(). */
    int (*read_manifests)(const struct coordinator_host *host, struct submission *out,
                          struct error *err);

    /* Records the id that names the run's folder on its `storage.volume`, for `drover rm`. */
    int (*record_volume_dir)(const struct coordinator_host *host, const char *run_id,
                             struct error *err);

    /* Asks the platform not to restart this coordinator, which is idle and about to exit. */
    int (*scale_to_zero)(const struct coordinator_host *host, struct error *err);

    void (*free)(struct coordinator_host *host);
};

/* The host owns the strings. */
struct coordinator_host {
    const struct coordinator_host_ops *ops;
    const struct coordinator_mode *mode; /* that opened it */
    const char *run_dir;
    const char *control_address; /* where the coordinator listens for clients */
    int client_fd; /* a connection to the client that started the coordinator, or -1 */

    /* The platform restarts the coordinator until scale_to_zero(). Such a coordinator waits for its
     * predecessor's lock, takes over an active run without being asked, and stays for a while when
     * it is idle. Any other is started by a client, and exits with its last client. */
    bool is_supervised;

    /* The coordinator runs away from the user's machine: its paths and its loopback mean nothing to
     * the user, and `ulimit` does not affect it. */
    bool is_remote;

    /* The run was created by applying the output of `drover render`, so no client submits it. */
    bool has_manifests;

    /* Why the run must not start, or NULL. The coordinator answers every client with this. */
    const char *refusal;
    bool stays_when_idle; /* the host restarts the coordinator once the run can go on */

    const char *run_name;    /* set if the host is supervised */
    const char *run_id;      /* the id that a new run must take, or NULL for a random one */
    const char *location;    /* for messages, such as "the pod of deployment/NAME"; or NULL */
    const char *pod;         /* for `coordinator.pod` in the status; NULL to report a pid */
    const char *volume_dir;  /* where `storage.volume` is mounted; NULL for its `local` path */
    const char *disk_remedy; /* what to do about a full `run_dir`, or NULL */
};

/* How this program becomes a platform's coordinator: `drover MODE ARG...`. */
struct coordinator_mode {
    const char *name;
    size_t arg_count;

    /* The host may borrow the arguments. */
    int (*open_host)(char **args, struct coordinator_host **out, struct error *err);
};

static inline void coordinator_host_free(struct coordinator_host *host)
{
    if (host)
        host->ops->free(host);
}
DEFINE_AUTO(struct coordinator_host, coordinator_host_free)
