/* A client for the Kubernetes API, in one namespace. Its calls block, and any number of threads may
 * make them at once. No message ever holds a credential.
 *
 *   ERR_TRANSIENT  the server is out of reach (known within seconds), overloaded or failing
 *   ERR_SYSTEM     the login is missing or has expired, or the server is not to be trusted
 *   ERR_DENIED     403: a right, a quota or a policy. The message is the server's, word for word
 *   ERR_NOT_FOUND  404
 *   ERR_CONFLICT   409
 *   ERR_INVALID    400 or 422, or a bad kubeconfig
 *
 * Each `out` gets a new reference, and may be NULL. Writes use strict field validation. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "platform/kubernetes/api/kinds.h"

struct kube;

/* Where a client points. In what is asked for, NULL means the usual choice. */
struct kube_place {
    const char *files;     /* kubeconfig paths with colons; usually KUBECONFIG or ~/.kube/config */
    const char *context;   /* usually the current one */
    const char *namespace; /* usually the context's, or "default" */
    const char *server;    /* never asked for */
};

/* Reads the kubeconfig, or in a pod without one its service account. It sends nothing yet. */
MUST_CHECK int kube_open(const struct kube_place *wanted, struct kube **out, struct error *err);

/* Uses this pod's service account, whatever else there is. */
MUST_CHECK int kube_open_in_cluster(struct kube **out, struct error *err);

/* With absolute paths. For a service account, `files` and `context` are "". */
const struct kube_place *kube_place(const struct kube *kube);

/* Gives it one more owner in this thread, who closes it too. */
struct kube *kube_share(struct kube *kube);

/* No call may be under way. Forwarded connections can outlive it. */
void kube_close(struct kube *kube);
DEFINE_AUTO(struct kube, kube_close)

/* The server's /version. */
MUST_CHECK int kube_version(struct kube *kube, json_t **out, struct error *err);

/* Here and in kube_patch(), `name` may go on with a subresource, as in "web/scale". */
MUST_CHECK int kube_get(struct kube *kube, const struct kube_kind *kind, const char *name,
                        json_t **out, struct error *err);

/* Selectors as the API spells them, before any escaping; NULL selects everything. */
struct kube_filter {
    const char *labels;
    const char *fields;
};

/* Gives an array of the objects on all pages. */
MUST_CHECK int kube_list(struct kube *kube, const struct kube_kind *kind, struct kube_filter filter,
                         json_t **out, struct error *err);

/* These three take the kind from the object. A rehearsal is a creation that stores nothing, and
 * kube_apply() is a forced server-side apply. */
MUST_CHECK int kube_create(struct kube *kube, const json_t *object, json_t **out,
                           struct error *err);
MUST_CHECK int kube_rehearse(struct kube *kube, const json_t *object, json_t **out,
                             struct error *err);
MUST_CHECK int kube_apply(struct kube *kube, const json_t *object, json_t **out, struct error *err);

/* A JSON merge patch. */
MUST_CHECK int kube_patch(struct kube *kube, const struct kube_kind *kind, const char *name,
                          const json_t *patch, json_t **out, struct error *err);

/* What the object owns follows in the background. One that is gone already is no error. With
 * `force`, a pod goes without waiting for its node. */
MUST_CHECK int kube_delete(struct kube *kube, const struct kube_kind *kind, const char *name,
                           bool force, struct error *err);
