#include "coordinator/api/start_request.h"

#include <inttypes.h>

#include "coordinator/image_digests.h"
#include "coordinator/thread_share.h"
#include "platform/fd_budget.h"
#include "platform/interpreter_record.h"

void start_request_free(struct start_request *start)
{
    strlist_free(&start->environment);
    revision_free(start->revision);
    backend_free(start->backend);
}

/* Takes the submission's contents. */
static int open_next_revision(const struct loaded_run *run, const struct api_call *call,
                              struct buf *submission, struct start_request *start,
                              struct error *err)
{
    struct revision_record record = { .id = run->engine.run.revision + 1,
                                      .created_ms = call->now_ms,
                                      .submission = *submission };
    *submission = (struct buf){ 0 };
    return revision_open(&record, &start->revision, err);
}

int start_request_read(const struct loaded_run *run, const struct api_call *call,
                       struct start_request *start, struct error *err)
{
    struct codec codec = { .in = call->attachment };
    codec_texts(&codec, &start->environment);
    if (codec.failed)
        return error_set(err, ERR_INVALID, "the call lacks its environment");
    if (run->host->ops->merge_variables)
        run->host->ops->merge_variables(run->host, &start->environment);
    if (codec.in.len == 0)
        return 0;
    struct buf submission = { 0 };
    buf_add(&submission, codec.in.data, codec.in.len);
    if (open_next_revision(run, call, &submission, start, err) < 0)
        return -1;
    if (run->revision)
        image_digests_inherit(run->revision, start->revision);
    start->keeps_replicas = run->revision && !json_get_bool(call->request, "replace") &&
                            !revision_changes_replicas(run->revision, start->revision);
    if (start->keeps_replicas && engine_is_active(&run->engine))
        image_digests_copy(run->revision->record.images, start->revision);
    return 0;
}

int start_request_fall_back(const struct loaded_run *run, const struct api_call *call,
                            struct start_request *start, struct error *err)
{
    const struct engine *engine = &run->engine;
    AUTO(revision_record_free) struct revision_record served = { 0 };
    if (!json_get_bool(call->request, "fall_back") || start->revision || engine_is_active(engine) ||
        !engine->run.service.served_revision)
        return 0;
    if (store_get(run->store, QUERY_REVISION, engine->run.service.served_revision, &served, err) <
        0)
        return -1;
    start->falls_back_to = served.id;
    if (open_next_revision(run, call, &served.submission, start, err) < 0)
        return -1;
    image_digests_copy(served.images, start->revision);
    return 0;
}

char *start_request_warn_of_fd_limit(const struct loaded_run *run)
{
    const struct engine *engine = &run->engine;
    if (run->host->is_remote || !engine->run.scale)
        return NULL;
    int64_t tasks_per_gpu = engine_tasks_per_gpu(engine);
    int64_t workers =
        (engine->run.scale + tasks_per_gpu - 1) / tasks_per_gpu * MAX(engine->rules.spec->nodes, 1);
    return workers > fd_budget_max_workers() ? fd_budget_explain(workers) : NULL;
}

/* Workers that have outlived their coordinator must all be able to reach the next one. */
static int check_fd_limit(const struct loaded_run *run, struct error *err)
{
    int64_t workers = (int64_t)run->engine.worker_count;
    if (run->backend || run->host->is_remote ||
        MIN(workers, SPEC_MAX_PARALLEL) <= fd_budget_max_workers())
        return 0;
    AUTO_FREE char *text = fd_budget_explain(workers);
    return error_set(err, ERR_INVALID,
                     "%s still has its workers, but %s; or `drover stop %s` first",
                     run->engine.run.name, text, run->engine.run.name);
}

int start_request_open_backend(const struct loaded_run *run, const char *run_id,
                               struct api_call *call, struct start_request *start,
                               struct error *err)
{
    struct revision *revision = start->revision ? start->revision : run->revision;
    const json_t *interpreter = json_object_get(revision_provenance(revision), "interpreter");
    interpreter_restore(interpreter, revision->spec, &start->environment);
    if (run->revision && interpreter_check(interpreter, run->engine.run.name, err) < 0)
        return -1;
    int64_t replica_revision = start->revision && !start->keeps_replicas
                                   ? revision->record.id
                                   : run->engine.run.service.replica_revision;
    struct backend_config config = { revision->spec,
                                     revision->submission.folder,
                                     &start->environment,
                                     run->dir,
                                     run_id,
                                     replica_revision,
                                     run->host,
                                     revision->images.len ? revision->images.items[0] : NULL };
    AUTO(strlist_free) struct strlist warnings = { 0 };
    thread_share_hide_shell(revision, &start->environment, &warnings);
    if (check_fd_limit(run, err) < 0 || backend_open(&config, &warnings, &start->backend, err) < 0)
        return -1;
    char *fd_warning = start_request_warn_of_fd_limit(run);
    if (fd_warning)
        strlist_push(&warnings, fd_warning);
    if (start->falls_back_to)
        strlist_addf(&warnings,
                     "revision %" PRId64 " was failing, so this goes back to revision %" PRId64
                     ", as revision %" PRId64,
                     run->engine.run.service.replica_revision, start->falls_back_to,
                     revision->record.id);
    json_object_set_new(call->answer, "warnings", json_texts(&warnings));
    return 0;
}

int start_request_open_stopping_backend(const struct loaded_run *run, struct start_request *start,
                                        struct error *err)
{
    const struct revision *revision = run->revision;
    struct backend_config config = { revision->spec,
                                     revision->submission.folder,
                                     NULL,
                                     run->dir,
                                     run->engine.run.id,
                                     run->engine.run.service.replica_revision,
                                     run->host,
                                     NULL };
    AUTO(strlist_free) struct strlist ignored_warnings = { 0 };
    return backend_open(&config, &ignored_warnings, &start->backend, err);
}
