/* Writes reproducible layers. Only names, contents, link targets and the execute bit are recorded,
 * so the same files give the same bytes on any machine. Every entry belongs to root and is
 * world-readable. */
#pragma once

#include "base/file_tree.h"
#include "base/strlist.h"
#include "image/layer_progress.h"
#include "image/oci.h"

struct layer_writer;

/* Adds a folder and its parents. Call it, or layer_add_tree(), only once for a layer. Here and
 * below, `path` is an absolute path in the image. */
MUST_CHECK int layer_add_folder(struct layer_writer *writer, const char *path, struct error *err);

/* Adds an executable with the contents of an open file. */
MUST_CHECK int layer_add_program(struct layer_writer *writer, const char *path, int fd,
                                 struct error *err);

/* Adds the folder `path`, holding what `tree` lists under `root`. It leaves out the entry
 * `excluded`, which may be NULL, and __pycache__, whose files hold times and paths. Fails with
 * ERR_CONFLICT if a file's size has changed since it was listed. */
MUST_CHECK int layer_add_tree(struct layer_writer *writer, const char *path, const char *root,
                              const struct tree *tree, const char *excluded, struct error *err);

/* The contents of a layer. `fill` adds them with the functions above. */
struct layer_source {
    int (*fill)(void *context, struct layer_writer *writer, struct error *err);
    void *context;

    /* NAME=VALUE entries, or NULL. A file that holds one of the values fails with ERR_INVALID. */
    const struct strlist *secrets;
};

/* Computes the diff_id that the layer would have, which is much faster than writing it. */
MUST_CHECK int layer_compute_diff_id(const struct layer_source *source, struct digest *out,
                                     struct error *err);

/* Writes the gzipped layer to `fd`. Progress is reported only for layer_add_tree(). */
MUST_CHECK int layer_write(const struct layer_source *source, int fd,
                           struct layer_progress progress, struct layer *out, struct error *err);
