#include "client/image_build/image_build.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "client/image_build/base_image.h"
#include "client/image_build/dockerfile.h"
#include "client/image_build/package_layer.h"
#include "client/image_build/redact.h"
#include "client/image_build/requirements.h"
#include "client/submit/snapshot.h"
#include "image/manifests.h"
#include "platform/agent_binary.h"
#include "platform/self_bundle.h"
#include "term/terminal.h"
#include "wire/image_paths.h"

struct names {
    struct image_name target;
    struct image_name base; /* unless a dockerfile makes it */
    const char *repository; /* the target, with its host */
    struct dockerfile dockerfile;
};

static void names_free(struct names *names)
{
    dockerfile_free(&names->dockerfile);
}
DEFINE_AUTO_STRUCT(struct names, names_free)

/* Puts the key's place before the error's message. */
static int blame(const struct spec *spec, const char *key, struct error *err)
{
    AUTO(buf_free) struct buf place = { 0 };
    spec_add_place(spec, key, &place);
    return error_wrap(err, "%s", place.data);
}

static int find_names(struct draft *draft, struct names *out, struct error *err)
{
    const struct spec *spec = draft->spec;
    if (!spec->cluster.registry)
        return spec_refuse(spec, "build", err,
                           "needs a place to push to; add one such as `registry: ghcr.io/team` to "
                           "the profile %s",
                           spec->profile);
    if (image_name_under(&draft->arena, spec->cluster.registry, draft_file_title(draft),
                         &out->target, err) < 0)
        return blame(spec, "registry", err);
    AUTO_FREE char *repository = xasprintf("%s/%s", out->target.host, out->target.repository);
    out->repository = arena_strdup(&draft->arena, repository);
    if (spec->build.dockerfile)
        return 0;
    if (!spec->build.base)
        return spec_refuse(spec, "build", err,
                           "needs a base; add one such as `image: pytorch/pytorch` to the file or "
                           "the profile");
    if (image_name_parse(&draft->arena, spec->build.base, &out->base, err) < 0)
        return blame(spec, "image", err);
    return 0;
}

/* With `workdir`, or for a run that is only given other settings, the code is not listed yet. */
static int prepare(struct draft *draft, struct names *names, struct error *err)
{
    struct spec *spec = draft->spec;
    const char *folder = draft->submission.folder;
    AUTO(sha256_free) struct sha256 unused = { 0 };
    if (find_names(draft, names, err) < 0)
        return -1;
    if (!*folder)
        return error_set(err, ERR_INVALID,
                         "this run was started from manifests; to change its image, render and "
                         "apply it again");
    if (access(folder, F_OK) < 0)
        return spec_refuse(spec, "build", err,
                           "reads %s, which this machine lacks; change the image from where the "
                           "run was started",
                           folder);
    if ((spec->build.requirements && requirements_hash(spec, folder, &unused, err) < 0) ||
        (draft->snapshot.len == 0 &&
         snapshot_list(folder, spec, &draft->snapshot, &draft->submission.linked, err) < 0))
        return -1;
    return spec->build.dockerfile
               ? dockerfile_prepare(spec, folder, &draft->snapshot, &names->dockerfile, err)
               : 0;
}

static int add_program_file(void *writer, const char *path, const char *name, struct error *err)
{
    AUTO_FREE char *place = xasprintf(BAKED_PROGRAM_DIR "/%s", name);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "read %s", path);
    return layer_add_program(writer, place, fd, err);
}

static int fill_program(void *context, struct layer_writer *writer, struct error *err)
{
    (void)context;
    AUTO_FD int agent = -1;
    if (layer_add_folder(writer, BAKED_PROGRAM_DIR, err) < 0 ||
        program_each(add_program_file, writer, err) < 0 || image_open(&agent, err) < 0)
        return -1;
    return layer_add_program(writer, BAKED_AGENT, agent, err);
}

/* A new image replaces a service's replicas, which an edit to `parallel` must not. */
static int fill_code(void *context, struct layer_writer *writer, struct error *err)
{
    const struct draft *draft = context;
    const char *but = draft->spec->kind == SPEC_SERVICE ? draft_file_name(draft) : NULL;
    return layer_add_tree(writer, BAKED_CODE_DIR, draft->submission.folder, &draft->snapshot, but,
                          err);
}

static int push_files(struct bakery *bakery, const char *part, const struct layer_source *source,
                      struct layer *out, struct error *err)
{
    struct digest diff_id;
    bool found;
    if (layer_measure(source, &diff_id, err) < 0 ||
        bakery_reuse(bakery, part, diff_id, out, &found, err) < 0)
        return -1;
    return found ? 0 : bakery_make(bakery, part, (struct digest){ 0 }, source, out, err);
}

static int take_base(struct bakery *bakery, const struct names *names, struct error *err)
{
    const struct spec *spec = bakery->spec;
    if (!spec->build.dockerfile)
        return base_pull(bakery, names->base, err) < 0 ? blame(spec, "image", err) : 0;
    AUTO_FREE char *tag = NULL;
    if (dockerfile_build(bakery, &names->dockerfile, &tag, err) < 0)
        return -1;
    struct image_name name = names->target;
    name.version = arena_strdup(&bakery->spec->arena, tag);
    return base_pull(bakery, name, err) < 0 ? blame(spec, "build.dockerfile", err) : 0;
}

/* The small layers are pushed first, so that a refusal comes before the long work. In the image
 * they lie on top, where a change to them leaves a node's copy of the rest in use. */
static int build(struct bakery *bakery, struct draft *draft, const struct names *names,
                 struct digest *out, struct error *err)
{
    AUTO(strlist_free) struct strlist secrets = { 0 };
    veil_list(draft->spec, &secrets);
    struct layer code;
    struct layer program;
    if (cache_open(&bakery->cache, err) < 0 ||
        push_files(bakery, "code", &(struct layer_source){ fill_code, draft, &secrets }, &code,
                   err) < 0 ||
        push_files(bakery, "drover", &(struct layer_source){ .fill = fill_program }, &program,
                   err) < 0 ||
        take_base(bakery, names, err) < 0 || base_push(bakery, err) < 0 ||
        (draft->spec->build.requirements && packages_add(bakery, err) < 0))
        return -1;
    oci_add_layer(&bakery->image, &program, "drover: its programs");
    oci_add_layer(&bakery->image, &code, "drover: code");
    oci_set_working_folder(&bakery->image, BAKED_CODE_DIR);
    return tags_push(&bakery->target, &bakery->image, out, err);
}

static json_t *report(const struct bakery *bakery, const struct names *names,
                      const struct digest *digest)
{
    json_t *layers = json_array();
    for (size_t i = 0; i < json_array_size(bakery->image.layers); i++) {
        struct blob blob = oci_layer(&bakery->image, i);
        json_array_append(layers, json_object_get(bakery->transfers, blob.digest.text));
    }
    return json_pack("{ss ss ss# so}", "image", bakery->spec->cluster.image, "repository",
                     names->repository, "tag", digest_hex(digest), TAG_DIGITS, "layers", layers);
}

int bake_and_report(struct draft *draft, json_t **out, struct error *err)
{
    struct spec *spec = draft->spec;
    AUTO(names_free) struct names names = { 0 };
    if (prepare(draft, &names, err) < 0)
        return -1;
    terminal_say(STYLE_PLAIN, "", "Building %s from %s", names.repository,
                 spec->build.dockerfile ? spec->build.dockerfile : spec->build.base);
    AUTO(bakery_free)
    struct bakery bakery = { .spec = spec,
                             .folder = draft->submission.folder,
                             .target = registry_open(names.target, true),
                             .transfers = json_object() };
    struct digest digest;
    if (build(&bakery, draft, &names, &digest, err) < 0)
        return -1;
    cache_sweep(&bakery.cache);
    terminal_say(STYLE_PLAIN, "", "Pushed %s:%.*s", names.repository, TAG_DIGITS,
                 digest_hex(&digest));
    AUTO_FREE char *pinned = xasprintf("%s@%s", names.repository, digest.text);
    draft->submission.image = arena_strdup(&draft->arena, pinned);
    spec->cluster.image = arena_strdup(&spec->arena, pinned);
    *out = report(&bakery, &names, &digest);
    return 0;
}

int bake_draft(struct draft *draft, struct error *err)
{
    AUTO_JSON json_t *unused = NULL;
    return draft->spec->build.wanted ? bake_and_report(draft, &unused, err) : 0;
}

int bake_foresee(struct draft *draft, json_t **out, struct error *err)
{
    struct spec *spec = draft->spec;
    const struct spec_build *build = &spec->build;
    AUTO(names_free) struct names names = { 0 };
    *out = json_null();
    if (!build->wanted)
        return 0;
    if (prepare(draft, &names, err) < 0)
        return -1;
    if (build->dockerfile)
        spec->cluster.image = arena_strdup(&spec->arena, names.repository);
    *out = json_pack("{ss so so so}", "repository", names.repository, "base",
                     json_text(build->dockerfile ? NULL : build->base), "requirements",
                     json_text(build->requirements), "dockerfile", json_text(build->dockerfile));
    return 0;
}

bool bake_differs(const struct spec *a, const struct spec *b)
{
    return a->build.wanted != b->build.wanted || !text_equal(a->build.base, b->build.base) ||
           !text_equal(a->build.requirements, b->build.requirements) ||
           !text_equal(a->build.dockerfile, b->build.dockerfile);
}
