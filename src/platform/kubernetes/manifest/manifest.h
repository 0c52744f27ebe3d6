/* Builds a run's Kubernetes objects from its spec, without I/O. Each function returns a new object
 * with its apiVersion and kind, the run's labels and no namespace. Unless its comment says
 * otherwise, the object is owned by the run's root ConfigMap if that exists. */
#pragma once

#include "base/json.h"
#include "image/architecture.h"
#include "platform/kubernetes/api/kinds.h"
#include "platform/kubernetes/manifest/cluster_traits.h"
#include "platform/kubernetes/manifest/pod_policy.h"
#include "platform/kubernetes/names.h"
#include "spec/spec.h"
#include "wire/binary_codec.h"

/* The value of `worker` for a service's replica, which gets its id only once its pod exists. */
#define PLAN_REPLICA (-1)

/* How long a replica may still get new connections after Kubernetes has told it to stop, while the
 * proxy on every node learns of that. */
#define REPLICA_SETTLE_MS 5000

/* Everything that a pod is built from. It borrows all that it points to. */
struct pod_plan {
    const struct cluster_run *run;
    const struct spec *spec;
    struct pod_policy pod_policy;
    const struct strlist *argv; /* the container's command, with no $(NAME) expansion */

    int64_t worker;                    /* the worker's id, PLAN_REPLICA, or 0 for any other pod */
    bool for_prepare;                  /* the worker runs `prepare`, so it gets no GPU */
    int64_t memory_bytes;              /* a worker's total memory; 0 for what the spec gives it */
    bool requires_spot;                /* spot nodes only, although the spec says `spot: prefer` */
    bool accepts_spot;                 /* see placement_avoids_karpenter_spot() */
    const char *flavor_label;          /* the label by which Kueue's flavors name GPUs, or NULL */
    bool uses_nvidia_runtime;          /* see reconcile/gpu_fallback.h */
    const struct strlist *avoid_nodes; /* for a worker; may be NULL */
    const char *image;                 /* a worker's image instead of the spec's, or NULL */
    const char *pull_policy;           /* a worker's, or NULL for the default */
    const char *account;               /* the coordinator's service account */

    bool for_claim_init;   /* see manifest_needs_claim_init() */
    bool for_bind_watcher; /* a rendered coordinator's pod without its volumes */

    int64_t revision;        /* for a replica */
    int64_t secrets_version; /* for a replica; see SECRETS_VERSION_VARIABLE */

    /* Set only for `drover render`. The pod then takes drover from its image, if at all, and each
     * variable named here from the Secret that the user creates. */
    const struct strlist *user_secret_keys;
    const struct strlist *env; /* NAME=VALUE, unexpanded; only with `user_secret_keys` */

    /* Makes this the helper pod for a volume. It is placed and sized like a coordinator. */
    const struct spec_volume *volume_helper_of;
};

/* The root ConfigMap, which has no owner. Deleting it deletes the run's other objects. */
json_t *manifest_root(const struct cluster_run *run);

/* The ConfigMap that holds the agent's binary. */
json_t *manifest_agent(const struct cluster_run *run, struct bytes program);

/* The ConfigMap that holds a rendered run's submission. Takes ownership of `data`. */
json_t *manifest_submission(const struct cluster_run *run, json_t *data);

/* The run's Secret. `data` is a list of KEY=VALUE, not yet in base64. */
json_t *manifest_secret(const struct cluster_run *run, const struct strlist *data);

/* The PersistentVolumeClaim for the run's state. */
json_t *manifest_claim(const struct cluster_run *run, const struct spec *spec);

/* The Service through which agents reach the coordinator. */
json_t *manifest_coordinator_service(const struct cluster_run *run);

/* A NetworkPolicy under which only the run's workers can connect to its workers. */
json_t *manifest_network_policy(const struct cluster_run *run);

/* An array of the ServiceAccount, Role and RoleBinding that a coordinator needs. With a NULL `run`
 * they are named SHARED_ACCOUNT, and serve every run in the namespace. */
json_t *manifest_account(const struct cluster_run *run, bool for_service);

/* Lets the coordinator of manifest_account() list quotas, so that it can give workers larger limits
 * where there is room for them. A run works without that. */
void manifest_account_allow_quotas(json_t *account);

/* A Role rule that allows up to three verbs on one named object. */
json_t *manifest_rule(const struct kube_kind *kind, const char *name, const char *const verbs[3]);

/* A merge patch that makes the root ConfigMap an object's owner. */
json_t *manifest_owner_patch(const struct cluster_run *run);

/* The Deployment of a coordinator, or of its provision/bind_watcher.h. */
json_t *manifest_coordinator_deployment(const struct pod_plan *plan);

json_t *manifest_worker_job(const struct pod_plan *plan);

/* The Deployment of a service's replicas. */
json_t *manifest_replica_deployment(const struct pod_plan *plan, int64_t count);

/* The Service through which clients reach a service's replicas. */
json_t *manifest_replica_service(const struct cluster_run *run, const struct spec *spec);

/* An array of the Deployment and the Service for a service that runs without drover. They have the
 * run's name, but neither its labels nor an owner. The Deployment's selector has `project_key`,
 * unless that is NULL. A selector cannot change, so Kubernetes refuses another project's
 * Deployment. It does take that project's Service, which therefore selects the replicas by name
 * alone. */
json_t *manifest_plain_service(const struct pod_plan *plan, const char *project_key, int64_t count);

#define VOLUME_HELPER_START_S 1800 /* a large image may have to be pulled */

/* The Job of a volume's helper pod, which has no owner. It fails after VOLUME_HELPER_START_S unless
 * its `activeDeadlineSeconds` has been removed, and is deleted soon after it ends. */
json_t *manifest_volume_helper(const struct pod_plan *plan);

/* The agent's ConfigMap for a helper pod. Its owner is `job`, as the API server returned it. */
json_t *manifest_volume_helper_agent(const struct cluster_run *run, const json_t *job,
                                     struct bytes program);

/* True for a coordinator that a Job must precede, whose pod sets the group of the run's claim
 * through `fsGroup` and receives the coordinator's program. A coordinator with a `storage.volume`
 * cannot do that itself, since `fsGroup` would change every file on the shared volume too. */
bool manifest_needs_claim_init(const struct pod_plan *plan);

/* The Job or the Deployment that creates the plan's pod. A service's has one replica. */
json_t *manifest_controller(const struct pod_plan *plan);

/* The pod that manifest_controller() would create, for a dry run. It has the default service
 * account, a name that no real pod has, and an owner that need not exist. */
json_t *manifest_dry_run_pod(const struct pod_plan *plan);
