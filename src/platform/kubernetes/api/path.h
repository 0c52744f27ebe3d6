/* Builds the path and the query of a request. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* Adds `text`, with percent escapes for all but letters, digits and -._~ */
void path_add_escaped(struct buf *out, const char *text);

/* Adds the path of all objects of a kind. */
MUST_CHECK int path_add_collection(struct buf *out, const struct kube_kind *kind,
                                   const char *namespace, struct error *err);

/* Adds the path of one object. `name` may go on with a subresource. ERR_INVALID for a name that
 * would lead elsewhere, as an empty one would lead to the whole collection. */
MUST_CHECK int path_add_object(struct buf *out, const struct kube_kind *kind, const char *namespace,
                               const char *name, struct error *err);

/* Adds nothing if `value` is NULL. */
void path_add_query(struct buf *out, const char *key, const char *value);

void path_add_filter(struct buf *out, struct kube_filter filter);
