/* Why a node cannot get an image. */
#pragma once

#include "platform/kubernetes/diagnose/diagnosis.h"

/* The key of the file that names the pod's image. */
const char *image_pull_key(const struct evidence *evidence);

/* `container` is the status of one that waits with ErrImagePull or ImagePullBackOff. */
enum outlook image_pull_explain(const struct evidence *evidence, const json_t *container,
                                struct buf *out);
