/* Writes a layer. Only names, contents, link targets and the right to execute reach it, so the same
 * files give the same bytes anywhere. All belongs to root, and anyone may read it. */
#pragma once

#include "base/file_tree.h"
#include "base/strlist.h"
#include "image/oci.h"
#include "image/registry_http.h"

struct layer_writer;

/* Paths are absolute, in the image. A layer has one such folder, and its parents come with it. */
MUST_CHECK int layer_add_folder(struct layer_writer *writer, const char *path, struct error *err);

/* Adds an executable with the contents of an open file. */
MUST_CHECK int layer_add_program(struct layer_writer *writer, const char *path, int fd,
                                 struct error *err);

/* Adds the folder `path`, and in it what `tree` lists under `root`. Left out are Python's caches,
 * which hold a time and a path, and the entry `but`, which may be NULL. ERR_CONFLICT if a file's
 * size has changed since. */
MUST_CHECK int layer_add_tree(struct layer_writer *writer, const char *path, const char *root,
                              const struct tree *tree, const char *but, struct error *err);

struct layer_source {
    int (*fill)(void *context, struct layer_writer *writer, struct error *err);
    void *context;

    /* NAME=VALUE, or NULL. A file that holds such a value is refused. */
    const struct strlist *secrets;
};

/* Gives what would be the layer's diff_id, far faster than writing it. */
MUST_CHECK int layer_measure(const struct layer_source *source, struct digest *out,
                             struct error *err);

/* Progress is that of a tree. */
MUST_CHECK int layer_write(const struct layer_source *source, int fd, struct progress progress,
                           struct layer *out, struct error *err);
