/* How many workers fit, by quota and by nodes. All of it is pure. Pods are whole objects. */
#pragma once

#include "platform/kubernetes/preflight/cluster_scan.h"

#define ROOM_UNKNOWN (-1)

/* Its text is borrowed from the survey. */
struct room {
    int64_t workers;      /* or ROOM_UNKNOWN */
    const char *quota;    /* the one that allows the fewest; NULL if it is the nodes that do */
    const char *resource; /* what runs out in that quota */
};

/* `coordinator` is a pod that is yet to take its share, or NULL. A quota that has scopes is left
 * out. */
struct room room_for_workers(const struct survey *survey, const json_t *coordinator,
                             const json_t *worker);

/* The same by quota alone, and as if nothing else used it. */
struct room room_ever_in_quotas(const struct survey *survey, const json_t *coordinator,
                                const json_t *worker);

/* Whether any of the nodes could hold the pod, if it were open and had nothing else on it. */
bool room_ever_on_nodes(const struct survey *survey, const json_t *pod);

/* What the node has left of a resource, in cores, bytes or pieces. */
double room_left_on_node(const struct survey *survey, const json_t *node, const char *resource);

/* A member of an object of quantities; 0 if there is none. */
double room_amount(const json_t *amounts, const char *resource);
