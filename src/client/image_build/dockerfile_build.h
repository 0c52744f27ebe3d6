/* Builds a base image from `build.dockerfile`, with docker, podman or buildah. */
#pragma once

#include "base/file_tree.h"
#include "client/image_build/shared_build_state.h"

struct dockerfile {
    char *path;
    const char *builder; /* "docker", "podman" or "buildah" */
    struct buf rules;    /* the user's ignore rules plus ours; empty if we add none */
};

/* Checks that the Dockerfile is readable and finds a builder. It adds a warning to the spec for
 * credential files that are left out of the context. `code` lists the files of drover's own code
 * layer. */
MUST_CHECK int dockerfile_prepare(struct spec *spec, const char *folder, const struct tree *code,
                                  struct dockerfile *out, struct error *err);

void dockerfile_free(struct dockerfile *dockerfile);
DEFINE_AUTO_STRUCT(struct dockerfile, dockerfile_free)

/* Builds the base image and pushes it to the target repository. The caller frees `tag`. */
MUST_CHECK int dockerfile_build(struct build_state *build, const struct dockerfile *dockerfile,
                                char **tag, struct error *err);
