#include "platform/kubernetes/provision/run_location_file.h"

#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "store/run_paths.h"

#define REMOTE_REF_FORMAT 1

bool run_location_file_exists(const char *dir)
{
    AUTO_FREE char *path = run_paths_path(dir, RUN_PATHS_REMOTE_REF);
    return access(path, F_OK) == 0;
}

int run_location_file_write(const char *dir, const struct kube_target *target, const char *id,
                            struct error *err)
{
    AUTO_FREE char *path = run_paths_path(dir, RUN_PATHS_REMOTE_REF);
    AUTO_JSON json_t *document =
        json_pack("{si ss so so so so}", "format", REMOTE_REF_FORMAT, "id", id, "kubeconfig",
                  json_text(target->files), "context", json_text(target->context), "namespace",
                  json_text(target->namespace), "server", json_text(target->server));
    AUTO_FREE char *text = json_format(document);
    return fs_replace(path, text, strlen(text), err);
}

int run_location_file_read(const char *dir, struct run_location_file *ref, struct error *err)
{
    AUTO_FREE char *path = run_paths_path(dir, RUN_PATHS_REMOTE_REF);
    struct kube_target *target = &ref->target;
    ref->document = json_load_file(path, 0, NULL);
    if (json_get_int(ref->document, "format") > REMOTE_REF_FORMAT)
        return error_set(err, ERR_CONFLICT, "%s was written by a newer drover; use that one", path);
    if (json_unpack(ref->document, "{ss ss ss ss ss}", "id", &ref->id, "kubeconfig", &target->files,
                    "context", &target->context, "namespace", &target->namespace, "server",
                    &target->server) < 0)
        return error_set(
            err, ERR_SYSTEM,
            "%s is damaged; delete its folder, and find the run again with --on PROFILE", path);
    return 0;
}

static int open_from(const char *files, const struct kube_target *recorded, struct kube **out,
                     struct error *err)
{
    struct kube_target wanted = { files, *recorded->context ? recorded->context : NULL,
                                  recorded->namespace, NULL };
    AUTO(kube_close) struct kube *kube = NULL;
    if (kube_open(&wanted, &kube, err) < 0)
        return -1;
    if (!text_equal(kube_target(kube)->server, recorded->server))
        return error_set(err, ERR_CONFLICT,
                         "the run went to %s, but the context %s now leads to %s; if that is the "
                         "same cluster, add --on PROFILE",
                         recorded->server, recorded->context, kube_target(kube)->server);
    *out = STEAL(kube);
    return 0;
}

int run_location_file_connect(const struct run_location_file *ref, struct kube **out,
                              struct error *err)
{
    if (open_from(NULL, &ref->target, out, err) == 0)
        return 0;
    return *ref->target.files ? open_from(ref->target.files, &ref->target, out, err) : -1;
}

void run_location_file_free(struct run_location_file *ref)
{
    json_decref(ref->document);
}
