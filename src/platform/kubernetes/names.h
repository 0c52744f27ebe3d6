/* The names, labels, keys and paths of a run's objects and pods. Later versions of drover find
 * existing runs by these values, so they must not change. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/json.h"
#include "base/strlist.h"

#define CLUSTER_FORMAT "1"

#define LABEL_RUN "drover/run" /* the run's name, as far as a label can hold it */
#define LABEL_ID "drover/id"
#define LABEL_PART "drover/part" /* on the root, on pods, and on their controllers */
#define LABEL_WORKER "drover/worker"
#define LABEL_REVISION "drover/revision"    /* on a replica */
#define ANNOTATION_OWNER "drover/owner"     /* on every object and pod of a run that has an owner */
#define ANNOTATION_PROJECT "drover/project" /* on a plain service; see ROOT_PROJECT */
#define LABEL_APP "app.kubernetes.io/name"  /* selects the replicas of a plain service */
#define LABEL_PROJECT "drover/project"      /* on those replicas; see project_identity_key() */
#define PART_ROOT "root"
#define PART_COORDINATOR "coordinator"
#define PART_WORKER "worker"
#define PART_REPLICA "replica" /* a service's pods, their Deployment and their Service */
#define PART_CLAIM "claim"     /* a Job without a pod, which holds a claim on the GPU quota */
#define PART_BIND_WATCHER "bind-watcher" /* see provision/bind_watcher.h */
#define PART_VOLUME_HELPER "porter"      /* a short-lived pod that serves a volume to the CLI */

/* On a claim's Job. Other runs read them, whatever their version. */
#define ANNOTATION_CLAIM "drover/claim"
#define ANNOTATION_CLAIM_SERIAL "drover/claim-serial" /* a later claim has a higher one */

/* The keys of the root ConfigMap, which owns all of a run's other objects. */
#define ROOT_FORMAT "format"
#define ROOT_NAME "name"
#define ROOT_ID "id"
#define ROOT_TITLE "title" /* "" for an exact name; absent from drover 0.1 and rendered runs */
#define ROOT_DEPLOYMENT "deployment.json" /* to recreate it if something deletes it */
#define ROOT_STATUS "status.json"         /* only while the run is inactive */
#define ROOT_DAMAGE "damage"              /* why its state cannot be read, if so */
#define ROOT_VOLUME_PROFILE "shelf.json"  /* to reach its `storage.volume` */
#define ROOT_VOLUME_DIR_ID "shelf-id"     /* names its folder there, instead of ROOT_ID */
#define ROOT_PROJECT "project.json"       /* a rendered run's platform/project_identity.h */
#define ROOT_TEMPLATE "template.json"     /* of its coordinator, from its own manifests */

/* The keys of the ConfigMap that holds a rendered run's submission in readable form, and any
 * ROOT_VOLUME_PROFILE. It is separate from the root because Pulumi deletes a ConfigMap to change
 * it, and deleting the root deletes the run. */
#define SUBMISSION_FILE "file"
#define SUBMISSION_FILE_NAME "file-name"
#define SUBMISSION_SETTINGS "settings.json"
#define SUBMISSION_PROFILE "profile"
#define SUBMISSION_PROFILE_NAME "profile-name"
#define SUBMISSION_IMAGE "image"
#define SUBMISSION_CONFIG "config"
#define SUBMISSION_REDIS_CA "redis-ca"
#define SUBMISSION_WARM_START "warm-start.json"
#define SUBMISSION_TAKE_OVER "take-over"
#define SUBMISSION_STAMP "stamp" /* a digest of the keys above */
#define SUBMISSION_PROJECT "project.json"
#define SUBMISSION_OWNER "owner"

/* In a rendered coordinator's pod, this is the SUBMISSION_STAMP that matches its image. */
#define STAMP_VARIABLE "DROVER_STAMP"

/* The Secret's keys. */
#define SECRET_TOKEN "token"
#define SECRET_TLS_KEY "tls-key"
#define SECRET_TLS_PUBLIC_KEY "tls-public-key"
#define SECRET_VARIABLES "variables" /* a JSON array of NAME=VALUE, for ${envvar:NAME} */
#define SECRET_PREFIX "secret."      /* before the name of each of the file's `secrets` */

/* A service's `secrets` get new keys whenever a value changes, so that an old replica that restarts
 * finds its old values. This entry of SECRET_VARIABLES is the number of the latest version, unless
 * that is 0. */
#define SECRETS_VERSION_VARIABLE "DROVER_SECRETS_EDITION"

/* The coordinator's pod gets SECRET_VARIABLES in this variable. Every pod gets the token in
 * AGENT_TOKEN_VARIABLE. */
#define VARIABLES_VARIABLE "DROVER_VARIABLES"

/* Only the coordinator's pod gets SECRET_TLS_KEY, in this variable. Workers get the public key in
 * TLS_PUBLIC_KEY_VARIABLE. */
#define TLS_KEY_VARIABLE "DROVER_TLS_KEY"

#define POD_CONTAINER "drover"
#define POD_AGENT_DIR "/drover/agent" /* the agent's ConfigMap */
#define POD_AGENT_FILE "drover-agent"
#define POD_WORK_DIR "/drover/work"     /* a worker's emptyDir */
#define POD_STATE_DIR "/drover/state"   /* the coordinator's claim */
#define POD_VOLUME_DIR "/drover/volume" /* `storage.volume`, or a helper pod's volume */
#define POD_CONTROL_PORT 7470           /* on loopback */
#define POD_AGENT_PORT 7471             /* behind the Service */
#define POD_BALANCER_PORT 7472          /* a service's coordinator has it as POD_SERVING_PORT */
#define POD_READY_PORT 7473             /* see AGENT_READY_PORT_VARIABLE */

/* The name of a replica's port. A Service that targets it by name reaches old and new replicas
 * alike. */
#define POD_SERVING_PORT "serve"

/* The account that `drover setup` creates, for users who may not create roles. */
#define SHARED_ACCOUNT "drover"

#define RUN_ID_DIGITS 16

struct cluster_run {
    const char *name;
    const char *id;       /* in hexadecimal */
    const char *root_uid; /* owns every other object; NULL while there is none */
    const char *owner;    /* whose run it is (see owner.h), or NULL if that is not known */
};

/* Gives an id for a new run, which the caller frees. */
MUST_CHECK int names_random_id(char **out, struct error *err);

/* The caller frees each string that the functions below return. */

/* A DNS label such as drover-digits-3fa94c1e. It names the root ConfigMap, and each object that is
 * the run's only one of its kind. */
NEVER_NULL char *names_base(const struct cluster_run *run);
NEVER_NULL char *names_agent(const struct cluster_run *run);
NEVER_NULL char *names_submission(const struct cluster_run *run);
NEVER_NULL char *names_bind_watcher(const struct cluster_run *run);
NEVER_NULL char *names_worker(const struct cluster_run *run, int64_t worker);
NEVER_NULL char *names_claim(const struct cluster_run *run, int64_t serial);

/* A service's Deployment. Its Service has the run's own name. */
NEVER_NULL char *names_replicas(const struct cluster_run *run);

/* The Secret that the user makes for a rendered run. */
NEVER_NULL char *names_user_secret(const struct cluster_run *run);

/* The Secret's key for one of the file's `secrets`. */
NEVER_NULL char *names_secret_key(int64_t version, const char *variable);

/* The value of LABEL_RUN. */
NEVER_NULL char *names_label(const char *run_name);

/* A label selector for one part of the run, or for NULL all of its objects. */
NEVER_NULL char *names_selector(const struct cluster_run *run, const char *part);

/* The ANNOTATION_OWNER of any object, borrowed from it, or NULL. */
const char *names_owner_of(const json_t *object);

/* The value of SECRETS_VERSION_VARIABLE in a list of NAME=VALUE, or 0. */
int64_t names_secrets_version(const struct strlist *variables);
