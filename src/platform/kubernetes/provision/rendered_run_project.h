/* Keeps a rendered run with the project that started it.
 *
 * All renderings of one name share their objects, so applying those of another project replaces the
 * submission and the coordinator's pod. The root therefore records the project and the pod template
 * of the manifests that the run has taken. Whoever finds another project's manifests puts that
 * template back, and the coordinator that then starts goes on without any manifests. The other
 * project's pod may never start, so the coordinator that it replaces looks too, and so does a
 * command that waits for a coordinator. */
#pragma once

#include "platform/kubernetes/coordinator_in_pod.h"

/* Returns why the run of `root` must not take the manifests of `submission_map`, which the caller
 * frees, or NULL if it may. */
char *rendered_run_project_refusal(const json_t *root, const json_t *submission_map);

/* Adds that refusal to a stored status, which may be NULL. Applying manifests does not wake the
 * coordinator of an inactive run, so it may not have seen them. */
void rendered_run_project_add_refusal(struct kube *kube, const json_t *root, json_t *status);

/* Puts the recorded template back if the Deployment has that of manifests which the run must not
 * take. If a request fails, that is left to the next who looks. */
void rendered_run_project_try_restore(struct kube *kube, const struct cluster_run *run);

/* The rest needs the `root` and the `submission_map` of `in_pod`. */

/* Records the project and the template of manifests that the run may take. The first manifests, and
 * those that take the run over, also decide its owner. It updates `root`. */
MUST_CHECK int rendered_run_project_record(struct coordinator_in_pod *in_pod, struct error *err);

/* Puts the recorded template back. Fails with ERR_TRANSIENT if this pod is replaced by that. */
MUST_CHECK int rendered_run_project_restore(const struct coordinator_in_pod *in_pod,
                                            struct error *err);
