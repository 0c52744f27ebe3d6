#include "coordinator/api/api_write.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/random.h>

#include "coordinator/api/start_request.h"
#include "coordinator/lifecycle.h"
#include "coordinator/live_update.h"
#include "coordinator/rendered_run_update.h"
#include "coordinator/thread_share.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/finish_step.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/rescore.h"
#include "engine/metrics/run_line_choice.h"
#include "engine/schedule.h"
#include "engine/service/rollout.h"
#include "engine/steering/steering_log.h"
#include "spec/live_keys.h"
#include "spec/workload_traits.h"

/* How long a worker gets to kill its tasks before it is killed itself. */
#define FORCE_STOP_MS (3 * SECOND_MS)

static int adopt_revision(struct loaded_run *run, struct start_request *start, int64_t now_ms,
                          struct error *err)
{
    AUTO(revision_free) struct revision *earlier = run->revision;
    run->revision = STEAL(start->revision);
    struct engine *engine = &run->engine;
    bool has_rolling_updates = workload_of(run->revision->spec->kind)->has_rolling_updates;
    report_processing_close_readers(engine);
    if (!start->keeps_replicas)
        rollout_begin(engine, now_ms);
    if (revision_apply(run->revision, engine, run->store, err) == 0 &&
        (has_rolling_updates || persist_cancel_outdated(engine, run->store, err) == 0) &&
        persist_save(engine, run->store, &run->revision->record, err) == 0 &&
        rescore_if_due(engine, run->store, err) == 0 &&
        persist_save(engine, run->store, NULL, err) == 0)
        return 0;
    run->must_close = true; /* The engine is now ahead of the store. */
    return -1;
}

int api_write_submit(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                     struct error *err)
{
    AUTO(start_request_free) struct start_request start = { 0 };
    const char *name = json_get_text(call->request, "name");
    if (run->revision)
        return api_write_recover(run, lifecycle, call, err); /* The first answer was lost. */
    if (start_request_read(run, call, &start, err) < 0)
        return -1;
    if (!name || !start.revision)
        return error_set(err, ERR_INVALID, "the call lacks a name or a file");

    struct {
        uint64_t id;
        uint32_t seed;
    } random;
    if (getrandom(&random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, errno, "draw a random number");
    AUTO_FREE char *id =
        run->host->run_id ? xstrdup(run->host->run_id) : xasprintf("%016" PRIx64, random.id);
    if (start_request_open_backend(run, id, call, &start, err) < 0 ||
        loaded_run_create_store(run, err) < 0)
        return -1;

    const struct spec *spec = start.revision->spec;
    run->engine.run = (struct run_record){
        .name = xstrdup(name),
        .id = STEAL(id),
        .state = RUN_STARTING,
        .halt_as = RUN_RUNNING,
        .revision = start.revision->record.id,
        .seed = spec->has_seed ? spec->seed : random.seed,
        .batch.best_value = NAN,
        .batch.fail_fast_from = 1,
        .batch.items_known = UNCOUNTED,
        .created_ms = call->now_ms,
    };
    if (adopt_revision(run, &start, call->now_ms, err) < 0)
        return -1;
    return lifecycle_start(lifecycle, STEAL(start.backend), &start.environment, err);
}

/* Call just before the revision is adopted, so that both are saved together. */
static void record_change(struct loaded_run *run, const struct api_call *call,
                          const struct spec *next)
{
    AUTO(buf_free) struct buf changes = { 0 };
    live_keys_describe_changes(&changes, run->revision->spec, next);
    if (changes.len == 0)
        return;
    AUTO_FREE char *text = xasprintf("changed %s", changes.data);
    struct steering_change change = { .id = json_get_text(call->request, "change_id"),
                                      .by = json_get_text(call->request, "by"),
                                      .action = "set",
                                      .text = text };
    steering_log_add(&run->engine, change, call->now_ms);
}

static bool needs_live_update(const struct loaded_run *run)
{
    return !workload_of(run->revision->spec->kind)->has_rolling_updates &&
           (run->backend || run->engine.worker_count > 0);
}

static int apply_live_update(struct loaded_run *run, struct api_call *call,
                             struct start_request *start, struct error *err)
{
    const char *name = run->engine.run.name;
    if (json_get_bool(call->request, "replace"))
        return error_set(
            err, ERR_CONFLICT,
            "%s still has workers, so its secrets cannot change; `drover stop %s` first", name,
            name);
    /* The new search and stopper learn of the trials from the store. */
    if (live_update_check(run, start->revision, err) < 0 ||
        persist_save(&run->engine, run->store, NULL, err) < 0)
        return -1;
    record_change(run, call, start->revision->spec);
    bool moves_end = live_keys_move_end(run->revision->spec, start->revision->spec);
    if (live_update_apply(run, STEAL(start->revision), err) < 0)
        return -1;
    AUTO_FREE char *warning = moves_end ? live_update_warn_of_end(&run->engine) : NULL;
    json_object_set_new(call->answer, "live", json_boolean(run->backend));
    json_object_set_new(call->answer, "warning", json_text(warning));
    return 0;
}

static int apply_update(struct loaded_run *run, struct lifecycle *lifecycle,
                        struct start_request *start, struct api_call *call, struct error *err)
{
    struct engine *engine = &run->engine;
    bool has_rolling_updates = workload_of(run->revision->spec->kind)->has_rolling_updates;
    if (needs_live_update(run))
        return apply_live_update(run, call, start, err);
    struct run_record record = engine->run;
    if (artifact_store_check_update(run->revision->spec, start->revision->spec, err) < 0 ||
        revision_carry_over(run->revision, start->revision, &record, err) < 0 ||
        (run->backend &&
         lifecycle_serve_metrics(lifecycle, start->revision->spec->prometheus_port, err) < 0))
        return -1;
    if (!run->revision->spec->autoscale.max)
        record.autoscaled_workers = run->backend ? engine_parallel(engine) : 0;
    engine->run = record;
    if (!has_rolling_updates && revision_changes_scores(run->revision, start->revision))
        run_line_choice_reset(&engine->run);

    /* The old backend borrows the old spec. */
    if (run->backend)
        lifecycle_replace_backend(lifecycle, STEAL(start->backend), &start->environment);
    record_change(run, call, start->revision->spec);
    return adopt_revision(run, start, call->now_ms, err);
}

static int refuse_while_ending(const struct loaded_run *run, struct error *err)
{
    return run->is_ending ? error_set(err, ERR_TRANSIENT, "the run is just ending") : 0;
}

/* Drops the revision of a call that is being repeated. One that was made from an earlier revision
 * than the present one would undo another client's change. */
static int check_order(const struct loaded_run *run, struct api_call *call,
                       struct start_request *start, struct error *err)
{
    const struct run_record *record = &run->engine.run;
    int64_t base = json_get_int(call->request, "base_revision");
    if (!start->revision || !base || base == record->revision)
        return 0;
    const struct buf *sent = &start->revision->record.submission;
    const struct buf *present = &run->revision->record.submission;
    if (!steering_log_has(&run->engine, json_get_text(call->request, "change_id")) &&
        (sent->len != present->len || memcmp(sent->data, present->data, sent->len) != 0))
        return error_set(err, ERR_CONFLICT,
                         "%s was changed by another command meanwhile; give this one again",
                         record->name);
    revision_free(STEAL(start->revision));
    json_object_set_new(call->answer, "live",
                        json_boolean(needs_live_update(run) && record->live_revisions > 0));
    return 0;
}

int api_write_resume(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                     struct error *err)
{
    struct engine *engine = &run->engine;
    struct run_record *record = &engine->run;
    AUTO(start_request_free) struct start_request start = { 0 };
    bool has_rolling_updates = workload_of(engine->rules.spec->kind)->has_rolling_updates;
    if (refuse_while_ending(run, err) < 0 || loaded_run_make_writable(run, err) < 0 ||
        start_request_read(run, call, &start, err) < 0 || check_order(run, call, &start, err) < 0 ||
        start_request_fall_back(run, call, &start, err) < 0)
        return -1;
    if (run->backend && engine_is_halting(engine))
        return error_set(err, ERR_CONFLICT, "%s is still stopping; try again when it has stopped",
                         record->name);
    bool needs_backend = !run->backend || (has_rolling_updates && start.revision);
    if ((needs_backend && start_request_open_backend(run, record->id, call, &start, err) < 0) ||
        (start.revision && apply_update(run, lifecycle, &start, call, err) < 0))
        return -1;

    record->halt_as = RUN_RUNNING;
    if (!run->backend &&
        lifecycle_start(lifecycle, STEAL(start.backend), &start.environment, err) < 0)
        return -1;
    if (!engine_is_active(engine)) {
        if (fail_fast_is_triggered(engine))
            fail_fast_restart(engine, record->last_task + 1);
        record->state = RUN_STARTING;
        record->service.served_revision = 0;
    }
    xstrset(&record->reason, NULL);
    finish_step_retry(engine);
    if (json_get_bool(call->request, "unscale"))
        record->scale = 0;
    engine->dirty = true;
    if (!json_get_bool(call->request, "retry"))
        return 0;
    if (!has_rolling_updates)
        return persist_retry_failed(engine, run->store, err);
    rollout_retry(engine, call->now_ms);
    return 0;
}

static int start_stopping(struct loaded_run *run, struct lifecycle *lifecycle,
                          struct start_request *start, struct error *err)
{
    if (start_request_open_stopping_backend(run, start, err) < 0)
        return -1;
    return lifecycle_start(lifecycle, STEAL(start->backend), &start->environment, err);
}

int api_write_recover(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                      struct error *err)
{
    AUTO(start_request_free) struct start_request start = { 0 };
    if (!loaded_run_is_orphaned(run))
        return 0;
    if (loaded_run_make_writable(run, err) < 0 || start_request_read(run, call, &start, err) < 0)
        return -1;
    if (engine_is_halting(&run->engine))
        return start_stopping(run, lifecycle, &start, err);
    if (start_request_open_backend(run, run->engine.run.id, call, &start, err) < 0)
        return -1;
    return lifecycle_start(lifecycle, STEAL(start.backend), &start.environment, err);
}

int api_write_revise(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                     struct error *err)
{
    AUTO(start_request_free) struct start_request start = { 0 };
    struct engine *engine = &run->engine;
    if (loaded_run_make_writable(run, err) < 0 || start_request_read(run, call, &start, err) < 0 ||
        apply_update(run, lifecycle, &start, call, err) < 0)
        return -1;
    if (engine->run.state != RUN_SUCCEEDED || schedule_is_complete(engine))
        return 0;
    engine->run.state = RUN_STOPPED; /* The new revision gives the run more to do. */
    return persist_save(engine, run->store, NULL, err);
}

int api_write_call_self(struct loaded_run *run, struct lifecycle *lifecycle, api_write_fn *handler,
                        const struct buf *submission, int64_t now_ms, struct error *err)
{
    AUTO(buf_free) struct buf attachment = { 0 };
    AUTO_JSON json_t *request = json_pack("{ss}", "name", run->host->run_name);
    AUTO_JSON json_t *answer = json_object();
    codec_texts(&(struct codec){ .out = &attachment }, &(struct strlist){ 0 });
    if (submission)
        buf_add(&attachment, submission->data, submission->len);
    struct api_call call = {
        request, { attachment.data, attachment.len }, now_ms, .answer = answer
    };
    return handler(run, lifecycle, &call, err);
}

int api_write_stop(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                   struct error *err)
{
    int64_t grace_ms = json_get_bool(call->request, "now") ? 0 : STOP_GRACE_MS;
    struct engine *engine = &run->engine;
    AUTO(start_request_free) struct start_request start = { 0 };
    if (loaded_run_make_writable(run, err) < 0 || start_request_read(run, call, &start, err) < 0)
        return -1;
    bool returns_all = json_get_bool(call->request, "return_all");
    if (returns_all && refuse_while_ending(run, err) < 0)
        return -1;
    bool must_return_items =
        engine->run.batch.in_redis && (returns_all || !engine->run.batch.items_kept);
    if (must_return_items && !run->backend && !engine_is_active(engine))
        engine->run.state = RUN_RUNNING; /* The last stop left items in Redis. */
    engine_halt(engine, RUN_STOPPED, NULL, grace_ms);
    manifest_update_stay_stopped(engine);
    if (loaded_run_is_orphaned(run) && start_stopping(run, lifecycle, &start, err) < 0)
        return -1;
    if (returns_all && run->backend && engine->rules.spec->items.from == ITEMS_REDIS)
        engine->batch.redis_items.returns_all = true;
    if (grace_ms == 0)
        lifecycle_force_stop_at(lifecycle, call->now_ms + FORCE_STOP_MS);
    return 0;
}

int api_write_scale(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                    struct error *err)
{
    (void)lifecycle;
    int64_t parallel = json_get_int(call->request, "parallel");
    int64_t most = SPEC_MAX_PARALLEL / MAX(run->revision->spec->nodes, 1);
    if (parallel < 1 || parallel > most)
        return error_set(err, ERR_INVALID, "parallel must be from 1 to %" PRId64, most);
    if (run->revision->spec->autoscale.max)
        return error_set(
            err, ERR_INVALID,
            "%s scales itself; change autoscale.min or autoscale.max in its file instead",
            run->engine.run.name);
    if (loaded_run_make_writable(run, err) < 0)
        return -1;
    run->engine.run.scale = parallel;
    run->engine.dirty = true;
    json_object_set_new(call->answer, "parallel", json_integer(engine_parallel(&run->engine)));
    AUTO_FREE char *warning = start_request_warn_of_fd_limit(run);
    warning = warning ? warning : thread_share_warn_of_scale(run);
    if (warning)
        json_object_set_new(call->answer, "warning", json_text(warning));
    return 0;
}

int api_write_quit(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                   struct error *err)
{
    (void)lifecycle;
    (void)call;
    if (run->backend)
        return error_set(err, ERR_CONFLICT, "the run is going again");
    run->must_close = true;
    return 0;
}
