/* Finds the runs of a namespace by their root ConfigMaps, and decides which of them has a name. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"

#define RUN_SHORT_ID_DIGITS 8 /* in NAME@ID, as in the names of the run's objects */

/* Gives an array of the roots of all runs, or of those stored under `name` unless that is NULL. */
MUST_CHECK int run_roots_list(struct kube *kube, const char *name, json_t **out, struct error *err);

/* The run of a listed root. It borrows from the root. */
struct cluster_run run_roots_run(const json_t *root);

/* True if the text has the form of a run's id. */
bool run_roots_is_id(const char *text);

/* Returns the id of a rendered run, which the caller frees. It depends only on the name, because a
 * tool that finds other objects in the manifests deletes the old ones, and the results with them.
 */
NEVER_NULL char *run_roots_rendered_id(const char *name);

/* True if the root has the id that its name gives. */
bool run_roots_is_rendered(const json_t *root);

/* A rendered run's root gets its owner from the first coordinator. Until then, this gives a listed
 * root the owner that the manifests name. */
void run_roots_add_pending_owner(struct kube *kube, json_t *root);

/* Returns the root in `roots` that has the right to `name`, or NULL if none is stored under it.
 * Manifests can be applied under a name that is taken, and the name then stays with the earlier
 * run. */
const json_t *run_roots_find_holder(const json_t *roots, const char *name);

/* Appends a clause that says that the name of this root is taken, and by whom. */
void run_roots_add_name_taken(struct buf *out, const json_t *holder);
