/* Hosts a coordinator in a pod of its own Deployment. Calls that can fail wait for the network. */
#pragma once

#include "platform/coordinator_host.h"
#include "platform/kubernetes/api/watch.h"
#include "platform/kubernetes/names.h"

/* Its arguments are the run's name, its id, and the uid of its root ConfigMap. The run's owner
 * follows, if it has one. A rendered run has only the word "rendered" after its id, and its bind
 * watcher the word PART_BIND_WATCHER. */
extern const struct coordinator_mode coordinator_in_pod_mode;

struct coordinator_in_pod {
    struct coordinator_host host;
    struct kube *kube;
    struct cluster_run run;

    /* The ConfigMaps of a rendered run, as they were when the pod started. NULL for other runs. */
    json_t *root;
    json_t *submission_map;

    char *manifests_refusal;     /* why the run must not take them now, or NULL */
    struct strlist missing_keys; /* of the user's Secret */
    struct kube_watch *secret_watch;

    char *token;
    char *refusal;
    char *tls_key;
    char *pod;
    char *location;
    char *control_address;
    char *agent_address;      /* of the run's Service, which agents connect to */
    struct strlist variables; /* as the run's Secret has them */
};

/* Appends the command of a coordinator's pod. */
void coordinator_in_pod_add_command(const struct cluster_run *run, struct strlist *argv);
void coordinator_in_pod_add_rendered_command(const struct cluster_run *run, bool for_bind_watcher,
                                             struct strlist *argv);

/* Takes ownership of a rendered run's root, and sets the uid and the owner in `run` from it. */
void coordinator_in_pod_set_root(struct coordinator_in_pod *in_pod, json_t *root);

/* True if the rendered run of this pod has taken any manifests. */
bool coordinator_in_pod_has_started(void);

/* Looks up the run's Service, and sets `agent_address`. */
MUST_CHECK int coordinator_in_pod_find_service(struct coordinator_in_pod *in_pod,
                                               struct error *err);
