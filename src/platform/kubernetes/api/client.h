/* A client for the Kubernetes API, bound to one namespace. Its calls block, and any number of
 * threads may make them at once. No error message ever holds a credential.
 *
 *   ERR_TRANSIENT  the server is unreachable (known within seconds), overloaded or failing
 *   ERR_SYSTEM     the credential is missing or has expired, or the server cannot be trusted
 *   ERR_DENIED     403, from RBAC, a quota or a policy, with the server's message unchanged
 *   ERR_NOT_FOUND  404
 *   ERR_CONFLICT   409
 *   ERR_INVALID    400 or 422, or a bad kubeconfig
 *
 * A JSON `out` may be NULL, and otherwise gets a new reference. Writes use strict field
 * validation. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "platform/kubernetes/api/kinds.h"
#include "term/wait_notice.h"

#define KUBE_FIELD_MANAGER "drover"

struct kube;

/* The cluster and namespace that a client talks to. In kube_open(), NULL selects the default. */
struct kube_target {
    const char *files;     /* colon-separated kubeconfigs; default KUBECONFIG or ~/.kube/config */
    const char *context;   /* default: the current context */
    const char *namespace; /* default: the context's namespace, or else "default" */
    const char *server;    /* the API server's URL; ignored by kube_open() */
};

/* Reads the kubeconfig or, in a pod that has none, the service account. It sends no request. */
MUST_CHECK int kube_open(const struct kube_target *wanted, struct kube **out, struct error *err);

/* Uses this pod's service account, even if there is a kubeconfig. */
MUST_CHECK int kube_open_in_cluster(struct kube **out, struct error *err);

/* Returns the client's target, with every field set and absolute paths. For a service account,
 * `files` and `context` are "". */
const struct kube_target *kube_target(const struct kube *kube);

/* Adds an owner, who must also call kube_close(). All owners must be in the same thread. */
struct kube *kube_share(struct kube *kube);

/* Drops an owner, and frees the client after the last. No call may be in progress then, but
 * port-forwards may stay open. Accepts NULL. */
void kube_close(struct kube *kube);
DEFINE_AUTO(struct kube, kube_close)

/* Sets where the user is told of a slow request, which is stderr at first. No call may be in
 * progress. */
void kube_set_reporter(struct kube *kube, struct reporter reporter);

/* Gets the server's /version. */
MUST_CHECK int kube_version(struct kube *kube, json_t **out, struct error *err);

/* Gets the UserInfo that the server has for this client. ERR_NOT_FOUND if it does not tell. */
MUST_CHECK int kube_who_am_i(struct kube *kube, json_t **out, struct error *err);

/* Gets the server's /apis, which lists its API groups. */
MUST_CHECK int kube_api_groups(struct kube *kube, json_t **out, struct error *err);

/* `name` may be followed by a subresource, as in "web/scale". */
MUST_CHECK int kube_get(struct kube *kube, const struct kube_kind *kind, const char *name,
                        json_t **out, struct error *err);

/* Like kube_get(), but the object keeps its `managedFields`. `out` must not be NULL. */
MUST_CHECK int kube_get_with_managers(struct kube *kube, const struct kube_kind *kind,
                                      const char *name, json_t **out, struct error *err);

/* Label and field selectors in the API's syntax, not escaped. NULL selects everything. */
struct kube_selector {
    const char *labels;
    const char *fields;
};

/* Gets all pages of a list, as one array of objects. */
MUST_CHECK int kube_list(struct kube *kube, const struct kube_kind *kind,
                         struct kube_selector selector, json_t **out, struct error *err);

/* Creates an object of the kind that it names, which must be one in kinds.h. */
MUST_CHECK int kube_create(struct kube *kube, const json_t *object, json_t **out,
                           struct error *err);

/* A server-side dry run of kube_create(): admission runs, but nothing is stored. */
MUST_CHECK int kube_create_dry_run(struct kube *kube, const json_t *object, json_t **out,
                                   struct error *err);

/* A server-side apply that forces conflicts. */
MUST_CHECK int kube_apply(struct kube *kube, const json_t *object, json_t **out, struct error *err);

/* A server-side dry run of kube_apply(). */
MUST_CHECK int kube_apply_dry_run(struct kube *kube, const json_t *object, struct error *err);

/* Like kube_patch(), but a list such as a pod's containers is merged by name, and not replaced. */
MUST_CHECK int kube_patch_strategic(struct kube *kube, const struct kube_kind *kind,
                                    const char *name, const json_t *patch, json_t **out,
                                    struct error *err);

/* Sends a JSON merge patch. `name` may be followed by a subresource. */
MUST_CHECK int kube_patch(struct kube *kube, const struct kube_kind *kind, const char *name,
                          const json_t *patch, json_t **out, struct error *err);

/* Sets a Deployment's number of replicas, through its `scale` subresource. */
MUST_CHECK int kube_scale_deployment(struct kube *kube, const char *name, int replicas,
                                     struct error *err);

/* Deletes an object, and its dependents in the background. It succeeds if the object is already
 * gone. With `force` the grace period is zero, so a pod goes without waiting for its node. */
MUST_CHECK int kube_delete(struct kube *kube, const struct kube_kind *kind, const char *name,
                           bool force, struct error *err);
