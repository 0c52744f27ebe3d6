#include "spec/keys/build.h"

#include "wire/image_paths.h"
#include "yaml/node.h"

int build_resolve(struct spec *spec, const char *built_image, struct error *err)
{
    struct spec_build *build = &spec->build;
    if (build->requirements && build->dockerfile)
        return spec_refuse(spec, "build.requirements", err,
                           "cannot be used with `dockerfile`; install them there");
    build->wanted = spec->capabilities.containers && node_find(spec->document, "build");
    if (!build->wanted)
        return 0;
    build->base = spec->cluster.image;
    if (built_image && *built_image)
        spec->cluster.image = arena_strdup(&spec->arena, built_image);
    return 0;
}

static void append_to_path(struct strlist *env, const char *name, const char *folder)
{
    const char *given = strlist_getenv(env, name);
    if (!given)
        return;
    AUTO_FREE char *entry = xasprintf("%s=%s%s%s", name, given, *given ? ":" : "", folder);
    strlist_putenv(env, entry);
}

void build_extend_env(const struct spec *spec, struct strlist *env)
{
    if (!spec->build.wanted || !spec->build.requirements)
        return;
    append_to_path(env, "PYTHONPATH", IMAGE_PATHS_PACKAGES_DIR);
    append_to_path(env, "PATH", IMAGE_PATHS_SCRIPTS_DIR);
}
