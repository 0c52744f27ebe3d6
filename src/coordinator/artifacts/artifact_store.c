#include "coordinator/artifacts/artifact_store.h"

#include <errno.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "coordinator/durability.h"
#include "spec/keys/volume.h"
#include "store/run_paths.h"

static bool is_shared(const struct coordinator *coordinator)
{
    return coordinator->revision && coordinator->revision->spec->storage.volume;
}

bool artifact_root_takes(enum folder_kind kind)
{
    return kind == FOLDER_CHECKPOINT || kind == FOLDER_OUTPUT;
}

bool artifact_root_shares(const struct coordinator *coordinator, enum folder_kind kind)
{
    return artifact_root_takes(kind) && is_shared(coordinator);
}

static const struct spec_volume *volume_of(const struct coordinator *coordinator)
{
    return coordinator->revision->spec->storage.volume;
}

static char *volume_top(const struct coordinator *coordinator)
{
    const char *mount = coordinator->host->volume_dir;
    const char *top = mount ? mount : volume_of(coordinator)->local;
    return *top == '/' ? xstrdup(top)
                       : run_paths_path(coordinator->revision->submission.folder, top);
}

static char *place_on_volume(const struct coordinator *coordinator)
{
    const struct run_record *run = &coordinator->engine.run;
    return volume_run_folder(coordinator->revision->spec, run->name, run->id);
}

char *artifact_root_root(const struct coordinator *coordinator, enum folder_kind kind)
{
    if (!artifact_root_shares(coordinator, kind))
        return xstrdup(coordinator->run_dir);
    AUTO_FREE char *top = volume_top(coordinator);
    AUTO_FREE char *place = place_on_volume(coordinator);
    return run_paths_path(top, place);
}

char *artifact_root_path(const struct coordinator *coordinator, struct folder_id folder)
{
    AUTO_FREE char *root = artifact_root_root(coordinator, folder.kind);
    return run_paths_folder(root, folder);
}

/* The link comes first, so that `rm` finds whatever has been made. */
static int make_folders(const struct coordinator *coordinator, struct error *err)
{
    AUTO_FREE char *root = artifact_root_root(coordinator, FOLDER_OUTPUT);
    AUTO_FREE char *link = run_paths_path(coordinator->run_dir, RUN_PATHS_ARTIFACT_ROOT);
    AUTO_FREE char *incoming = run_paths_path(root, RUN_PATHS_INCOMING);
    if (symlink(root, link) < 0 && errno != EEXIST)
        return error_errno(err, errno, "create %s", link);
    return fs_remove(incoming, err) < 0 ? -1 : fs_make_dirs(incoming, 0777, err);
}

static int prepare(const struct coordinator *coordinator, struct error *err)
{
    const struct spec *spec = coordinator->revision->spec;
    AUTO_FREE char *top = volume_top(coordinator);
    if (access(top, F_OK) < 0)
        return spec_refuse(spec, "storage.volume", err, "there is no folder %s; make or mount it",
                           top);
    AUTO_FREE char *root = artifact_root_root(coordinator, FOLDER_OUTPUT);
    if (coordinator->engine.run.last_task > 0 && access(root, F_OK) < 0 && errno == ENOENT)
        return spec_refuse(spec, "storage.volume", err,
                           "the run's folder %s is missing; mount the volume, or make that folder "
                           "to go on without what it held",
                           root);
    if (make_folders(coordinator, err) == 0)
        return 0;
    const struct error cause = *err;
    if (cause.kind == ERR_NO_SPACE)
        return error_wrap(err, "the volume %s is full", volume_of(coordinator)->name);
    return spec_refuse(spec, "storage.volume", err, "%s; let user %u write to %s on that volume%s",
                       cause.message, getuid(), spec->storage.path,
                       getuid() == 0 ? ", minding that NFS may take root for nobody" : "");
}

/* A run must be able to stop whatever the state of its volume. */
int artifact_root_prepare(const struct coordinator *coordinator, struct error *err)
{
    if (!is_shared(coordinator) || prepare(coordinator, err) == 0)
        return 0;
    return engine_is_halting(&coordinator->engine) ? 0 : -1;
}

void artifact_root_halt(struct coordinator *coordinator, enum folder_kind kind,
                        const struct error *cause)
{
    if (!artifact_root_shares(coordinator, kind)) {
        durability_halt(coordinator, cause);
        return;
    }
    AUTO_FREE char *reason = xasprintf("the volume %s is full: %s; make room on it",
                                       volume_of(coordinator)->name, cause->message);
    engine_halt(&coordinator->engine, RUN_STOPPED, reason, STOP_GRACE_MS);
}

struct storage_status artifact_root_describe(const struct coordinator *coordinator,
                                             struct field_storage *memory)
{
    if (!is_shared(coordinator))
        return (struct storage_status){ 0 };
    AUTO_FREE char *place = place_on_volume(coordinator);
    return (struct storage_status){ true, volume_of(coordinator)->name,
                                    field_storage_text(memory, place) };
}

static bool is_same_volume(const struct spec_volume *a, const struct spec_volume *b,
                           bool is_mounted)
{
    if (!is_mounted)
        return text_equal(a->local, b->local);
    if (a->claim || b->claim)
        return text_equal(a->claim, b->claim);
    return text_equal(a->nfs_server, b->nfs_server) && text_equal(a->nfs_path, b->nfs_path);
}

int artifact_root_check_update(const struct spec *from, const struct spec *to, struct error *err)
{
    const struct spec_storage *a = &from->storage;
    const struct spec_storage *b = &to->storage;
    bool same = a->volume && b->volume
                    ? is_same_volume(a->volume, b->volume, to->capabilities.containers) &&
                          text_equal(a->path, b->path)
                    : a->volume == b->volume;
    if (same)
        return 0;
    return spec_refuse(to, "storage", err,
                       "an update cannot move the run's checkpoints and outputs; keep its volume "
                       "and path as they were, or start a new run");
}
