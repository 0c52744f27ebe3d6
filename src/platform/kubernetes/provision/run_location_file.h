/* A small file in a run's folder under DROVER_HOME, which records the run's cluster and namespace.
 */
#pragma once

#include "platform/kubernetes/api/client.h"

/* A zeroed struct is empty. */
struct remote_ref {
    struct kube_target target;
    const char *id;
    json_t *document; /* owns the strings of the other fields */
};

bool remote_ref_exists(const char *dir);

MUST_CHECK int remote_ref_write(const char *dir, const struct kube_target *target, const char *id,
                                struct error *err);
MUST_CHECK int remote_ref_read(const char *dir, struct remote_ref *ref, struct error *err);

/* Opens the run's context from the current kubeconfig, or else from the files that were in use when
 * the reference was written. ERR_CONFLICT if the context now leads to another server. */
MUST_CHECK int remote_ref_connect(const struct remote_ref *ref, struct kube **out,
                                  struct error *err);

void remote_ref_free(struct remote_ref *ref);
DEFINE_AUTO_STRUCT(struct remote_ref, remote_ref_free)
