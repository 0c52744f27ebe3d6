/* Moves layers and configs to and from a repository. Every transfer is checked against its digest,
 * and resumes after a dropped connection. */
#pragma once

#include "image/oci.h"
#include "image/registry.h"

/* Sets `out` to false also if the registry refuses to answer. */
MUST_CHECK int registry_has_blob(struct registry *registry, struct oci_blob blob, bool *out,
                                 struct error *err);

/* Asks the registry to mount the blob from its repository `from`. It is not an error if the
 * registry declines or the user has no access there; `mounted` is then false. */
MUST_CHECK int registry_mount_blob(struct registry *registry, struct oci_blob blob,
                                   const char *from, bool *mounted, struct error *err);

MUST_CHECK int registry_upload_blob(struct registry *registry, struct oci_blob blob, int fd,
                                    struct layer_progress progress, struct error *err);

/* Creates `path` only once the blob is complete and verified. A failed call leaves PATH.part, from
 * which the next call resumes. */
MUST_CHECK int registry_download_blob(struct registry *registry, struct oci_blob blob,
                                      const char *path, struct layer_progress progress,
                                      struct error *err);

/* Appends the contents of a small blob to `out`. */
MUST_CHECK int registry_read_blob(struct registry *registry, struct oci_blob blob, struct buf *out,
                                  struct error *err);

/* Uploads `text` as a blob unless the repository has it, and describes it in `out`. */
MUST_CHECK int registry_write_blob(struct registry *registry, const char *text,
                                   struct oci_blob *out, struct error *err);
