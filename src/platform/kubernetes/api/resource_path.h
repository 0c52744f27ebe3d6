/* Builds the URL paths and queries of API resources. */
#pragma once

#include "http/url.h"
#include "platform/kubernetes/api/client.h"

/* Appends the path of a kind's collection. Fails with ERR_INVALID for an unusable namespace. */
MUST_CHECK int kube_path_add_collection(struct buf *out, const struct kube_kind *kind,
                                        const char *namespace, struct error *err);

/* Appends the path of one object. `name` may be followed by a subresource. Fails with ERR_INVALID
 * for a name that would address something else, as an empty name would the whole collection. */
MUST_CHECK int kube_path_add_object(struct buf *out, const struct kube_kind *kind,
                                    const char *namespace, const char *name, struct error *err);

void kube_path_add_selector(struct buf *out, struct kube_selector selector);
