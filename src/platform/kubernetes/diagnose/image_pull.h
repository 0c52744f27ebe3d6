/* Explains why a node cannot pull an image. */
#pragma once

#include "platform/kubernetes/diagnose/pod_diagnosis.h"

/* Returns the spec key that names the pod's image. */
const char *image_pull_key(const struct pod_evidence *evidence);

/* Like diagnose_pending(). `container` is the status of a container that waits with ErrImagePull or
 * ImagePullBackOff. */
enum start_state image_pull_explain(const struct pod_evidence *evidence, const json_t *container,
                                    struct buf *out);
