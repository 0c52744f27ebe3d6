/* A look at what there is, as far as the user may see it. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* Each is an array, or NULL if it cannot be seen. A zeroed survey is empty. */
struct cluster_scan {
    json_t *quotas;
    json_t *limit_ranges;
    json_t *nodes;
    json_t *pods; /* those of every namespace that have not ended; NULL in a large cluster too */
};

/* Free the survey whatever the result. */
MUST_CHECK int cluster_scan_take(struct kube *kube, struct cluster_scan *scan, struct error *err);

void cluster_scan_free(struct cluster_scan *scan);
DEFINE_AUTO_STRUCT(struct cluster_scan, cluster_scan_free)

/* Lists every object of a kind. It leaves `out` alone if the user may not. */
MUST_CHECK int cluster_scan_list(struct kube *kube, const struct kube_kind *kind, json_t **out,
                                 struct error *err);

/* The object of this name in an array, or NULL. It is borrowed. */
const json_t *cluster_scan_find(const json_t *objects, const char *name);
