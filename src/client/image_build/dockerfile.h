/* Has docker, podman or buildah make a base from the file's `build.dockerfile`. */
#pragma once

#include "base/file_tree.h"
#include "client/image_build/build_state.h"

struct dockerfile {
    char *path;
    const char *builder; /* the first of them that is on the PATH */
    struct buf rules;    /* the user's ignore rules and more; empty if the user's are enough */
};

/* Checks the file, finds a builder, and warns of the credentials that are left out of the context.
 * `code` lists what drover adds to the image itself. */
MUST_CHECK int dockerfile_prepare(struct spec *spec, const char *folder, const struct tree *code,
                                  struct dockerfile *out, struct error *err);

void dockerfile_free(struct dockerfile *dockerfile);
DEFINE_AUTO_STRUCT(struct dockerfile, dockerfile_free)

/* Leaves the base in the target repository. The caller frees its tag. */
MUST_CHECK int dockerfile_build(struct build_state *build, const struct dockerfile *dockerfile,
                                char **tag, struct error *err);
