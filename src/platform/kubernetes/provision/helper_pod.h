/* A volume's porter in a cluster: a Job that runs the agent. Should this process be killed, the Job
 * ends by itself, and Kubernetes collects it. */
#pragma once

#include "platform/volume_session.h"

/* Start one with only its visit. */
struct porter_pod {
    const struct visit *visit;
    char *id;
    json_t *job;
    char *said; /* the last cause of a wait that was told */
};

/* Gives a connection on which the porter has shown that it listens. */
MUST_CHECK int porter_pod_start(struct porter_pod *porter, struct channel *channel,
                                struct error *err);

void porter_pod_remove(struct porter_pod *porter);
DEFINE_AUTO_STRUCT(struct porter_pod, porter_pod_remove)
