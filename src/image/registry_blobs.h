/* Moves layers and configs to and from a repository. Every transfer is checked against its digest,
 * and goes on after a dropped connection. */
#pragma once

#include "image/oci.h"
#include "image/registry.h"

/* A registry that refuses to say counts as lacking it. */
MUST_CHECK int blobs_has(struct registry *registry, struct blob blob, bool *out, struct error *err);

/* Has the registry take the blob from another of its repositories. It may decline, or the user may
 * lack the right, and neither is an error. */
MUST_CHECK int blobs_mount(struct registry *registry, struct blob blob, const char *from,
                           bool *mounted, struct error *err);

MUST_CHECK int blobs_upload(struct registry *registry, struct blob blob, int fd,
                            struct progress progress, struct error *err);

/* The file appears only once it is whole and right. What a call that failed has fetched lies beside
 * it, for the next to go on from. */
MUST_CHECK int blobs_download(struct registry *registry, struct blob blob, const char *path,
                              struct progress progress, struct error *err);

/* These two are for a small blob, in memory. */
MUST_CHECK int blobs_read(struct registry *registry, struct blob blob, struct buf *out,
                          struct error *err);
MUST_CHECK int blobs_write(struct registry *registry, const char *text, struct blob *out,
                           struct error *err);
