/* A volume's porter in a cluster: a Job that runs the agent. Should this process be killed, the Job
 * ends by itself, and Kubernetes collects it. */
#pragma once

#include "platform/volume_session.h"

/* Start one with only its visit. */
struct helper_pod {
    const struct volume_session *visit;
    char *id;
    json_t *job;
    char *said; /* the last cause of a wait that was told */
};

/* Gives a connection on which the porter has shown that it listens. */
MUST_CHECK int helper_pod_start(struct helper_pod *volume_helper, struct connection *connection,
                                struct error *err);

void helper_pod_remove(struct helper_pod *volume_helper);
DEFINE_AUTO_STRUCT(struct helper_pod, helper_pod_remove)
