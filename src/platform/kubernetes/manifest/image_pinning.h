/* The names of an image by its tag and by its digest. reconcile/image_check.h decides which of them
 * a pod gets. */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

/* Returns the image, by digest, that a pod's container was started from, or NULL if it has not
 * started. The result is borrowed from the pod. */
const char *image_pinning_running_image(const json_t *pod);

/* Returns the spec's image, or NULL if it has a digest or the spec's `pod` overrides it. */
const char *image_pinning_tag(const struct spec *spec);

/* True if the spec's `pod` sets the pull policy of drover's container. */
bool image_pinning_has_pull_policy(const struct spec *spec);

/* True if the spec's `pod` lets no node pull the image. */
bool image_pinning_forbids_pulls(const struct spec *spec);

/* True if two names or IDs of images end in the same digest. Either may be NULL. */
bool image_pinning_same_digest(const char *a, const char *b);

/* Returns the spec's image with the digest of `ran`, which the caller frees. Returns NULL if `ran`
 * is NULL or is no repository's digest, if pulls are forbidden, or if image_pinning_tag() is NULL.
 */
char *image_pinning_pinned_name(const struct spec *spec, const char *ran);

/* True if `ran` is in the repository that the spec names. A node may report another: a mirror, the
 * name of an import, or any repository from which it has pulled the same image before. */
bool image_pinning_is_own_repository(const struct spec *spec, const char *ran);
