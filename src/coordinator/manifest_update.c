#include "coordinator/manifest_update.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "coordinator/api/api_write.h"
#include "coordinator/artifacts/artifact_store.h"
#include "coordinator/status_file.h"
#include "spec/workload.h"
#include "store/run_paths.h"
#include "wire/image_paths.h"

/* As a run's reason, it also tells a later coordinator that the run is to go on. */
#define CHANGING "its manifests have changed, so it is about to go on under a new revision"

/* The submission in the manifests, as the next revision. */
struct offer {
    struct buf mark; /* encoded without a snapshot's number, to compare with the last one taken */
    struct buf encoded;
    struct revision *revision;
};

static void offer_free(struct offer *offer)
{
    buf_free(&offer->mark);
    buf_free(&offer->encoded);
    revision_free(offer->revision);
}
DEFINE_AUTO_STRUCT(struct offer, offer_free)

static int read_offer(const struct coordinator *coordinator, struct offer *offer, struct error *err)
{
    AUTO(submission_free) struct submission submission = { 0 };
    struct revision_record record = { .id = coordinator->engine.run.revision + 1 };
    if (coordinator->host->ops->read_manifests(coordinator->host, &submission, err) < 0)
        return -1;
    submission_code(&(struct codec){ .out = &offer->mark }, &submission);
    buf_add(&record.submission, offer->mark.data, offer->mark.len);
    if (revision_open(&record, &offer->revision, err) < 0)
        return -1;
    if (spec_needs_snapshot(offer->revision->spec))
        submission.snapshot = offer->revision->record.id;
    submission_code(&(struct codec){ .out = &offer->encoded }, &submission);
    return 0;
}

/* A revision that the CLI has made since then is no reason to take the same manifests again. */
static bool is_new(const struct coordinator *coordinator, const struct offer *offer)
{
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_APPLIED);
    AUTO(buf_free) struct buf last = { 0 };
    struct error absent;
    return !coordinator->revision || fs_read(path, offer->mark.len, &last, &absent) < 0 ||
           last.len != offer->mark.len || memcmp(last.data, offer->mark.data, last.len) != 0;
}

static int import_code(const struct coordinator *coordinator, int64_t revision, struct error *err)
{
    AUTO_FREE char *folder =
        run_paths_folder(coordinator->run_dir, (struct folder_id){ FOLDER_SNAPSHOT, 0, revision });
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(IMAGE_PATHS_CODE_DIR, (struct tree_filter){ 0 }, &tree, err) < 0 ||
        fs_remove(folder, err) < 0 || fs_make_dirs(folder, 0777, err) < 0)
        return -1;
    for (size_t i = 0; i < tree.len; i++)
        if (tree_copy(IMAGE_PATHS_CODE_DIR, folder, &tree.entries[i], err) < 0)
            return -1;
    AUTO_FD int fd = open(folder, O_RDONLY | O_CLOEXEC);
    return fd < 0 || syncfs(fd) < 0 ? error_errno(err, errno, "write %s to the disk", folder) : 0;
}

static int take(struct coordinator *coordinator, const struct offer *offer, call_fn *call,
                struct error *err)
{
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_APPLIED);
    if (spec_needs_snapshot(offer->revision->spec) &&
        import_code(coordinator, offer->revision->record.id, err) < 0)
        return error_wrap(err, "copy the code from the image");
    if (api_write_unasked(coordinator, call, &offer->encoded, err) < 0 ||
        store_sync(coordinator->store, err) < 0)
        return -1;
    return fs_replace(path, offer->mark.data, offer->mark.len, err);
}

static void refuse(struct coordinator *coordinator, const struct error *err)
{
    AUTO_FREE char *text = xasprintf("the changed manifests were not taken: %s", err->message);
    fprintf(stderr, "drover: %s\n", text);
    engine_add_disruption(&coordinator->engine, coordinator_now_ms(coordinator), text);
    engine_notice(&coordinator->engine, coordinator_now_ms(coordinator), "%s", text);
}

static bool is_changing(const struct coordinator *coordinator)
{
    return text_equal(coordinator->engine.run.reason, CHANGING);
}

static int change(struct coordinator *coordinator, const struct offer *offer, struct error *err)
{
    struct engine *engine = &coordinator->engine;
    struct run_record trial = engine->run;
    if (artifact_root_check_update(engine->rules.spec, offer->revision->spec, err) < 0 ||
        revision_migrate(coordinator->revision, offer->revision, &trial, err) < 0)
        return -1;
    if (workload_of(engine->rules.spec->kind)->has_rolling_updates && coordinator->backend &&
        !engine_is_halting(engine))
        return take(coordinator, offer, steer_resume, err);
    engine_halt(engine, RUN_STOPPED, CHANGING, STOP_GRACE_MS);
    coordinator->awaits_rest = true;
    return 0;
}

int manifest_update_take_up(struct coordinator *coordinator, struct error *err)
{
    AUTO(offer_free) struct offer offer = { 0 };
    if (!coordinator->host->has_manifests)
        return 0;
    bool has_offer = read_offer(coordinator, &offer, err) == 0;
    if (!coordinator->revision && (!has_offer || take(coordinator, &offer, steer_submit, err) < 0))
        return -1;
    if (!has_offer || (is_new(coordinator, &offer) && change(coordinator, &offer, err) < 0))
        refuse(coordinator, err);
    coordinator->awaits_rest = coordinator->awaits_rest || is_changing(coordinator);
    if (coordinator->revision->spec->storage.volume &&
        coordinator->host->ops->record_volume_dir(coordinator->host, coordinator->engine.run.id,
                                                  err) < 0)
        fprintf(stderr, "drover: %s\n", err->message);
    return 0;
}

void manifest_update_tend(struct coordinator *coordinator)
{
    if (!coordinator->awaits_rest || coordinator->backend)
        return;
    coordinator->awaits_rest = false;
    AUTO(offer_free) struct offer offer = { 0 };
    struct error err;
    call_fn *call = is_changing(coordinator) ? steer_resume : steer_revise;
    if (read_offer(coordinator, &offer, &err) < 0 ||
        (is_new(coordinator, &offer) && take(coordinator, &offer, call, &err) < 0))
        refuse(coordinator, &err);

    /* The change that it stopped for has been withdrawn or refused. */
    if (is_changing(coordinator) && !coordinator->quitting &&
        api_write_unasked(coordinator, steer_resume, NULL, &err) < 0)
        fprintf(stderr, "drover: %s\n", err.message);
    if (!coordinator->backend)
        status_file_leave(coordinator);
}

void manifest_update_stay_stopped(struct coordinator *coordinator)
{
    if (!is_changing(coordinator))
        return;
    xstrset(&coordinator->engine.run.reason, NULL);
    coordinator->engine.dirty = true;
}
