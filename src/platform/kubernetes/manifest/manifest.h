/* A run's objects, as pure functions of its spec. Each returns a new object with its apiVersion and
 * kind, the run's labels, no namespace, and the root as its owner if there is one. */
#pragma once

#include "base/json.h"
#include "image/architecture.h"
#include "platform/kubernetes/api/kinds.h"
#include "platform/kubernetes/names.h"
#include "spec/spec.h"
#include "wire/codec.h"

/* What a namespace demands of pods beyond what the file asks for. Zeroed, it demands nothing. */
struct demands {
    bool restricted; /* the Pod Security level of that name */
    bool cpu;        /* a quota counts these three, so each pod must state them */
    bool memory;
    bool disk;
    bool gke_labels;   /* GKE Autopilot lets pods select nodes by its own labels alone */
    bool default_size; /* a LimitRange refuses the coordinator's size, so it takes the default */
};

/* The `worker` of a service's replica, which gets its number only once its pod exists. */
#define PLAN_REPLICA (-1)

/* How long a replica may still get connections after Kubernetes has told it to end: every node's
 * proxy has to learn of that first. */
#define REPLICA_SETTLE_MS 5000

struct pod_plan {
    const struct cluster_run *run;
    const struct spec *spec;
    struct demands demands;
    const struct strlist *argv; /* the container's command, taken word for word */

    int64_t worker;                    /* 0 for the coordinator */
    bool for_prepare;                  /* a worker with no GPU */
    int64_t memory_bytes;              /* a worker's in all; 0 for what the file gives it */
    bool insists_on_spot;              /* under `spot: prefer` */
    const struct strlist *avoid_nodes; /* for a worker; may be NULL */
    const char *image;                 /* a worker's, in place of the file's; or NULL */
    const char *account;               /* for the coordinator */

    int64_t revision; /* these two for a replica */
    int64_t edition;  /* see EDITION_VARIABLE */

    /* For `drover render`. The pod takes drover from its image, if at all, and each of the
     * variables named here from the user's own Secret. */
    const struct strlist *given;
    const struct strlist *env; /* NAME=VALUE, taken word for word; only with `given` */

    /* Makes it a porter of this volume, which is placed and sized as a coordinator is. */
    const struct spec_volume *volume_helper_of;
};

json_t *manifest_root(const struct cluster_run *run);
json_t *manifest_agent(const struct cluster_run *run, struct bytes program);

/* Consumes `data`. */
json_t *manifest_papers(const struct cluster_run *run, json_t *data);

/* `data` is a list of KEY=VALUE, not yet in base64. */
json_t *manifest_secret(const struct cluster_run *run, const struct strlist *data);

json_t *manifest_claim(const struct cluster_run *run, const struct spec *spec);
json_t *manifest_service(const struct cluster_run *run);

/* A NetworkPolicy under which only the run's workers can connect to its workers. */
json_t *manifest_fence(const struct cluster_run *run);

/* An array of a ServiceAccount, Role and RoleBinding with all that a coordinator needs. For NULL
 * they are SHARED_ACCOUNT, which serves every run in the namespace. */
json_t *manifest_account(const struct cluster_run *run, bool for_service);

/* A Role's rule for one object. */
json_t *manifest_rule(const struct kube_kind *kind, const char *name, const char *const verbs[3]);

/* The patch that makes the root an object's owner. */
json_t *manifest_adoption(const struct cluster_run *run);

json_t *manifest_deployment(const struct pod_plan *plan);
json_t *manifest_job(const struct pod_plan *plan);

/* A service's Deployment, and the Service in front of its pods. */
json_t *manifest_replicas(const struct pod_plan *plan, int64_t count);
json_t *manifest_front(const struct cluster_run *run, const struct spec *spec);

/* The same two for a service that does without drover: they are of no run, and have its name. */
json_t *manifest_plain_service(const struct pod_plan *plan, int64_t count);

#define VOLUME_HELPER_START_S 1800 /* a large image may have to be pulled */

/* It fails unless its `activeDeadlineSeconds` is lifted by then, and is collected once it ends. */
json_t *manifest_volume_helper(const struct pod_plan *plan);

/* The agent for a porter, owned by that Job as the server gave it back. */
json_t *manifest_volume_helper_agent(const struct cluster_run *run, const json_t *job,
                                     struct bytes program);

/* A pod that does for the run's claim what a coordinator with a `storage.volume` cannot: its
 * `fsGroup` would change the owner of every file on that volume too. It takes the program. */
json_t *manifest_forerunner(const struct pod_plan *plan);

/* The pod that a Deployment or a Job would make, for a dry run: it has no owner, and a name that no
 * real pod has. A coordinator's has the default account. */
json_t *manifest_pod(const struct pod_plan *plan);
