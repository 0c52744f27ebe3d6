/* How a run's objects are named, labelled and laid out. Later versions find stored runs by these.
 */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/strlist.h"

#define CLUSTER_FORMAT "1"

#define LABEL_RUN "drover/run" /* the run's name, as far as a label can hold it */
#define LABEL_ID "drover/id"
#define LABEL_PART "drover/part" /* on the root, and on what makes pods and those pods */
#define LABEL_WORKER "drover/worker"
#define LABEL_REVISION "drover/revision" /* on a replica */
#define PART_ROOT "root"
#define PART_COORDINATOR "coordinator"
#define PART_WORKER "worker"
#define PART_REPLICA "replica"      /* a service's pods, their Deployment and their Service */
#define PART_VOLUME_HELPER "porter" /* a short-lived pod that serves a volume to the CLI */

/* The root ConfigMap's keys. */
#define ROOT_FORMAT "format"
#define ROOT_NAME "name"
#define ROOT_ID "id"
#define ROOT_TITLE                                                                                 \
    "title" /* that it is numbered under, or ""; drover 0.1 and `render` write none */
#define ROOT_DEPLOYMENT "deployment.json" /* to make it again, should a clean-up remove it */
#define ROOT_SUMMARY "status.json"        /* only while the run is at rest */
#define ROOT_DAMAGE "damage"              /* why its state cannot be read, if so */
#define ROOT_SHELF "shelf.json"  /* a profile that reaches its `storage.volume`, if it has one */
#define ROOT_SHELF_ID "shelf-id" /* that names its folder there, if the run's own id does not */

/* A rendered run's papers are its submission, in a form for people to read, and any ROOT_SHELF.
 * They are not in the root, since Pulumi deletes a ConfigMap to change it, and all would go with
 * that. */
#define PAPERS_FILE "file"
#define PAPERS_FILE_NAME "file-name"
#define PAPERS_SETTINGS "settings.json"
#define PAPERS_PROFILE "profile"
#define PAPERS_PROFILE_NAME "profile-name"
#define PAPERS_IMAGE "image"
#define PAPERS_CONFIG "config"
#define PAPERS_WARM_START "warm-start.json"
#define PAPERS_STAMP "stamp" /* a digest of the rest */

/* A rendered coordinator's pod has the PAPERS_STAMP that goes with its image in this. */
#define STAMP_VARIABLE "DROVER_STAMP"

/* The Secret's keys. */
#define SECRET_TOKEN "token"
#define SECRET_VARIABLES "variables" /* a JSON array of NAME=VALUE, for ${envvar:NAME} */
#define SECRET_PREFIX "secret."      /* before the name of each of the file's `secrets` */

/* A service's `secrets` get new keys whenever a value changes, so that an old replica that restarts
 * finds its old values. This one of SECRET_VARIABLES numbers the latest edition, if it is not 0. */
#define EDITION_VARIABLE "DROVER_SECRETS_EDITION"

/* The coordinator's pod gets SECRET_VARIABLES in this, and every pod the token in
 * AGENT_TOKEN_VARIABLE. */
#define VARIABLES_VARIABLE "DROVER_VARIABLES"

/* A rendered coordinator gets each value of the user's own Secret in a variable that starts so. */
#define GIVEN_PREFIX "DROVER_GIVEN_"
#define GIVEN_SUFFIX "-secrets" /* after the run's name, in that Secret's */

#define POD_CONTAINER "drover"
#define POD_AGENT_DIR "/drover/agent" /* the agent's ConfigMap */
#define POD_AGENT_FILE "drover-agent"
#define POD_WORK_DIR "/drover/work"     /* a worker's emptyDir */
#define POD_STATE_DIR "/drover/state"   /* the coordinator's claim */
#define POD_VOLUME_DIR "/drover/volume" /* the `storage.volume` there, or a porter's volume */
#define POD_CONTROL_PORT 7470           /* on loopback */
#define POD_AGENT_PORT 7471             /* behind the Service */

/* The name of a replica's port. A Service that goes by it reaches old and new replicas alike. */
#define POD_SERVING_PORT "serve"

/* What `drover setup` makes, for users who may not make roles. */
#define SHARED_ACCOUNT "drover"

#define RUN_ID_DIGITS 16

struct cluster_run {
    const char *name;
    const char *id;       /* in hexadecimal */
    const char *root_uid; /* owns every other object; NULL while there is none */
};

/* Each returns a string for the caller to free. */

/* A DNS label such as drover-digits-3fa94c1e. It names the root and every other object of which a
 * run has one, but for its further ConfigMaps. */
NEVER_NULL char *names_base(const struct cluster_run *run);
NEVER_NULL char *names_agent(const struct cluster_run *run);
NEVER_NULL char *names_papers(const struct cluster_run *run);
NEVER_NULL char *names_worker(const struct cluster_run *run, int64_t worker);

/* A service's Deployment. Its Service has the run's own name. */
NEVER_NULL char *names_replicas(const struct cluster_run *run);

/* The Secret that the user makes for a rendered run. */
NEVER_NULL char *names_given(const struct cluster_run *run);

/* The Secret's key for one of the file's `secrets`. */
NEVER_NULL char *names_secret_key(int64_t edition, const char *variable);

/* The value of LABEL_RUN. */
NEVER_NULL char *names_label(const char *run_name);

/* Selects one part of the run, or for NULL all of its objects. */
NEVER_NULL char *names_selector(const struct cluster_run *run, const char *part);

/* EDITION_VARIABLE in a list of NAME=VALUE. */
int64_t names_edition(const struct strlist *variables);
