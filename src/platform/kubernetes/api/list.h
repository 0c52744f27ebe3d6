/* Fetches a collection, page by page. */
#pragma once

#include "platform/kubernetes/api/request.h"

/* Gives an array of the objects. If `version` is not NULL, it gets the version to watch from. */
MUST_CHECK int list_fetch(struct kube *kube, const struct kube_kind *kind,
                          struct kube_filter filter, struct cancel cancel, json_t **out,
                          struct buf *version, struct error *err);
