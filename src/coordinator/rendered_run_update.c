#include "coordinator/rendered_run_update.h"

#include <stdio.h>
#include <string.h>

#include "base/fs.h"
#include "base/text.h"
#include "coordinator/api/api_write.h"
#include "spec/workload_traits.h"
#include "store/run_paths.h"
#include "wire/image_paths.h"

/* This is stored as the run's reason, where it also tells a later coordinator to resume the run. */
#define CHANGING "its manifests have changed, so it is about to go on under a new revision"

/* The submission in the manifests, as the next revision. */
struct manifests {
    struct buf identity; /* encoded without a snapshot's number, to compare with the last applied */
    struct buf encoded;
    struct revision *revision;
};

static void manifests_free(struct manifests *manifests)
{
    buf_free(&manifests->identity);
    buf_free(&manifests->encoded);
    revision_free(manifests->revision);
}
DEFINE_AUTO_STRUCT(struct manifests, manifests_free)

static int read_manifests(const struct loaded_run *run, struct manifests *manifests,
                          struct error *err)
{
    AUTO(submission_free) struct submission submission = { 0 };
    struct revision_record record = { .id = run->engine.run.revision + 1 };
    if (run->host->ops->read_manifests(run->host, &submission, err) < 0)
        return -1;
    submission_code(&(struct codec){ .out = &manifests->identity }, &submission);
    buf_add(&record.submission, manifests->identity.data, manifests->identity.len);
    if (revision_open(&record, &manifests->revision, err) < 0)
        return -1;
    if (spec_needs_snapshot(manifests->revision->spec))
        submission.snapshot = manifests->revision->record.id;
    submission_code(&(struct codec){ .out = &manifests->encoded }, &submission);
    return 0;
}

/* A revision that the CLI has made since then is no reason to take the same manifests again. */
static bool is_new(const struct loaded_run *run, const struct manifests *manifests)
{
    AUTO_FREE char *path = run_paths_path(run->dir, RUN_PATHS_APPLIED);
    AUTO(buf_free) struct buf last = { 0 };
    struct error absent;
    return !run->revision || fs_read(path, manifests->identity.len, &last, &absent) < 0 ||
           last.len != manifests->identity.len ||
           memcmp(last.data, manifests->identity.data, last.len) != 0;
}

static int call_api(struct manifest_update *update, api_write_fn *handler,
                    const struct buf *submission, struct error *err)
{
    return api_write_call_self(update->run, update->lifecycle, handler, submission,
                               event_loop_now_ms(update->loop), err);
}

static int apply(struct manifest_update *update, const struct manifests *manifests,
                 api_write_fn *handler, struct error *err)
{
    struct loaded_run *run = update->run;
    AUTO_FREE char *path = run_paths_path(run->dir, RUN_PATHS_APPLIED);
    if (spec_needs_snapshot(manifests->revision->spec) &&
        artifact_store_import_snapshot(update->artifacts, IMAGE_PATHS_CODE_DIR,
                                       manifests->revision->record.id, err) < 0)
        return error_wrap(err, "copy the code from the image");
    if (call_api(update, handler, &manifests->encoded, err) < 0 || store_sync(run->store, err) < 0)
        return -1;
    return fs_replace(path, manifests->identity.data, manifests->identity.len, err);
}

static void refuse(struct manifest_update *update, const struct error *err)
{
    struct loaded_run *run = update->run;
    AUTO_FREE char *text = xasprintf(MANIFESTS_NOT_TAKEN "%s", err->message);
    fprintf(stderr, "drover: %s\n", text);
    xstrset(&run->manifests_refusal, text);
    engine_notice(&run->engine, event_loop_now_ms(update->loop), "%s", text);
}

static bool is_changing(const struct engine *engine)
{
    return text_equal(engine->run.reason, CHANGING);
}

static int begin_change(struct manifest_update *update, const struct manifests *manifests,
                        struct error *err)
{
    struct loaded_run *run = update->run;
    struct engine *engine = &run->engine;
    struct run_record copy = engine->run;
    if (artifact_store_check_update(engine->rules.spec, manifests->revision->spec, err) < 0 ||
        revision_carry_over(run->revision, manifests->revision, &copy, err) < 0)
        return -1;
    if (workload_of(engine->rules.spec->kind)->has_rolling_updates && run->backend &&
        !engine_is_halting(engine))
        return apply(update, manifests, api_write_resume, err);
    engine_halt(engine, RUN_STOPPED, CHANGING, STOP_GRACE_MS);
    update->awaits_stop = true;
    return 0;
}

int manifest_update_start(struct manifest_update *update, struct error *err)
{
    struct loaded_run *run = update->run;
    AUTO(manifests_free) struct manifests manifests = { 0 };
    if (!run->host->has_manifests)
        return 0;
    /* Even a refusal of the manifests is recorded in the store. */
    if (loaded_run_make_writable(run, err) < 0)
        return -1;
    bool is_readable = read_manifests(run, &manifests, err) == 0;
    if (!run->revision && (!is_readable || apply(update, &manifests, api_write_submit, err) < 0))
        return -1;
    if (!is_readable || (is_new(run, &manifests) && begin_change(update, &manifests, err) < 0))
        refuse(update, err);
    if (run->manifests_refusal && !run->backend)
        status_file_write(update->status_file);
    update->awaits_stop = update->awaits_stop || is_changing(&run->engine);
    if (run->revision->spec->storage.volume &&
        run->host->ops->record_volume_dir(run->host, run->engine.run.id, err) < 0)
        fprintf(stderr, "drover: %s\n", err->message);
    return 0;
}

void manifest_update_step(struct manifest_update *update)
{
    struct loaded_run *run = update->run;
    if (!update->awaits_stop || run->backend)
        return;
    update->awaits_stop = false;
    AUTO(manifests_free) struct manifests manifests = { 0 };
    struct error err;
    api_write_fn *handler = is_changing(&run->engine) ? api_write_resume : api_write_revise;
    if (read_manifests(run, &manifests, &err) < 0 ||
        (is_new(run, &manifests) && apply(update, &manifests, handler, &err) < 0))
        refuse(update, &err);

    /* The change that the run was stopped for has been withdrawn or refused. */
    if (is_changing(&run->engine) && !run->must_close &&
        call_api(update, api_write_resume, NULL, &err) < 0)
        fprintf(stderr, "drover: %s\n", err.message);
    if (!run->backend)
        status_file_write(update->status_file);
}

void manifest_update_stay_stopped(struct engine *engine)
{
    if (!is_changing(engine))
        return;
    xstrset(&engine->run.reason, NULL);
    engine->dirty = true;
}
