/* Fetches a collection, page by page. */
#pragma once

#include "platform/kubernetes/api/request.h"

/* Sets `out` to a new array of all the objects. Unless `version` is NULL, it appends there the
 * resourceVersion to watch from. */
MUST_CHECK int kube_list_pages(struct kube *kube, const struct kube_kind *kind,
                               struct kube_selector selector, struct cancel cancel, json_t **out,
                               struct buf *version, struct error *err);
