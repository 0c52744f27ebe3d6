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

/* As platform/run_handle.h has them. A `profile` is the spec of a profile alone. */
MUST_CHECK int cluster_site_claim(const struct spec *spec, const struct new_run *run,
                                  struct run_handle **out, struct error *err);
MUST_CHECK int cluster_site_find(const struct spec *profile, const struct run_query *query,
                                 struct run_handle **out, struct error *err);
MUST_CHECK int cluster_site_each(const struct spec *profile, run_handle_visit_fn *visit,
                                 void *context, struct error *err);

/* Opens the run that a folder of this machine points to. It sends nothing yet. */
MUST_CHECK int cluster_site_recall(const char *name, const char *dir, struct run_handle **out,
                                   struct error *err);

/* ERR_NOT_FOUND if the run has been removed, and ERR_CONFLICT if a newer drover made it. */
MUST_CHECK int cluster_get_root(const struct cluster_handle *cluster, json_t **out,
                                struct error *err);

/* True if it has the form of a run's id. */
bool cluster_is_id(const char *text);
