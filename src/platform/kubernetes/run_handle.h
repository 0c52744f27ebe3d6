/* A run in a namespace of a cluster. Its coordinator is a pod, reached by a port-forward. */
#pragma once

#include "platform/kubernetes/preflight/preflight.h"
#include "platform/run_handle.h"

/* The files of this folder share it. */
struct cluster_handle {
    struct run_handle handle;
    struct kube *kube;
    struct cluster_run run;
    const char *title; /* of a new run, or NULL */
    bool is_new;       /* and its coordinator has not been reached yet */
    struct preflight preflight;
    struct strlist variables; /* for ${envvar:NAME}, once the Secret has them */
    char *said;               /* the last cause of a wait that was told */
    char *pod;                /* the coordinator's, as last connected to */
    struct arena arena;
};

extern const struct run_locator cluster_runs;

/* ERR_NOT_FOUND if the run has been removed, and ERR_CONFLICT if a newer drover made it. */
MUST_CHECK int cluster_get_root(const struct cluster_handle *cluster, json_t **out,
                                struct error *err);

/* True if it has the form of a run's id. */
bool cluster_is_id(const char *text);
