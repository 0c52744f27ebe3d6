/* Builds the path and the query of a request. */
#pragma once

#include "http/url.h"
#include "platform/kubernetes/api/client.h"

/* Adds the path of all objects of a kind. */
MUST_CHECK int path_add_collection(struct buf *out, const struct kube_kind *kind,
                                   const char *namespace, struct error *err);

/* Adds the path of one object. `name` may go on with a subresource. ERR_INVALID for a name that
 * would lead elsewhere, as an empty one would lead to the whole collection. */
MUST_CHECK int path_add_object(struct buf *out, const struct kube_kind *kind, const char *namespace,
                               const char *name, struct error *err);

void path_add_filter(struct buf *out, struct kube_filter filter);
