/* A snapshot of the cluster's quotas, nodes and pods, as far as the user may list them. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* Each field is an array, or NULL if the user may not list it. A zeroed struct is empty. */
struct cluster_scan {
    json_t *quotas;
    json_t *limit_ranges;
    json_t *nodes;
    json_t *pods; /* the scheduled, unfinished pods of all namespaces; NULL in a large cluster */
};

/* Fills an empty scan, which the caller frees even after a failure. */
MUST_CHECK int cluster_scan_take(struct kube *kube, struct cluster_scan *scan, struct error *err);

void cluster_scan_free(struct cluster_scan *scan);
DEFINE_AUTO_STRUCT(struct cluster_scan, cluster_scan_free)

/* Lists every object of a kind. If the user may not, it succeeds and leaves `out` unchanged. */
MUST_CHECK int cluster_scan_list(struct kube *kube, const struct kube_kind *kind, json_t **out,
                                 struct error *err);

/* Returns the object with this name in an array, or NULL. The result is borrowed. */
const json_t *cluster_scan_find(const json_t *objects, const char *name);
