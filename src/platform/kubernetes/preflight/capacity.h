/* How many workers fit, by quota and by nodes. All of it is pure. Pods are whole objects. */
#pragma once

#include "platform/kubernetes/preflight/cluster_scan.h"

#define CLUSTER_CAPACITY_UNKNOWN (-1)

/* Its text is borrowed from the survey. */
struct cluster_capacity {
    int64_t workers;      /* or CLUSTER_CAPACITY_UNKNOWN */
    const char *quota;    /* the one that allows the fewest; NULL if it is the nodes that do */
    const char *resource; /* what runs out in that quota */
};

/* `coordinator` is a pod that is yet to take its share, or NULL. A quota that has scopes is left
 * out. */
struct cluster_capacity cluster_capacity_for_workers(const struct cluster_scan *scan,
                                                     const json_t *coordinator,
                                                     const json_t *worker);

/* The same by quota alone, and as if nothing else used it. */
struct cluster_capacity cluster_capacity_ever_in_quotas(const struct cluster_scan *scan,
                                                        const json_t *coordinator,
                                                        const json_t *worker);

/* Whether any of the nodes could hold the pod, if it were open and had nothing else on it. */
bool cluster_capacity_ever_on_nodes(const struct cluster_scan *scan, const json_t *pod);

/* What the node has left of a resource, in cores, bytes or pieces. */
double cluster_capacity_left_on_node(const struct cluster_scan *scan, const json_t *node,
                                     const char *resource);

/* A member of an object of quantities; 0 if there is none. */
double cluster_capacity_amount(const json_t *amounts, const char *resource);
