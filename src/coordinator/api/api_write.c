#include "coordinator/api/api_write.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/random.h>

#include "coordinator/api/prometheus_server.h"
#include "coordinator/artifacts/artifact_store.h"
#include "coordinator/image_digests.h"
#include "coordinator/interpreter.h"
#include "coordinator/lifecycle.h"
#include "coordinator/manifest_update.h"
#include "engine/batch/fail_fast.h"
#include "engine/metrics/metric_choice.h"
#include "engine/metrics/reports.h"
#include "engine/metrics/rescore.h"
#include "engine/schedule.h"
#include "engine/service/rollout.h"
#include "platform/fd_budget.h"
#include "spec/workload.h"
#include "store/run_paths.h"

/* How long a worker gets to kill its tasks before it is killed itself. */
#define OBEY_MS (3 * SECOND_MS)

/* What a client that sets a run going hands over, and the backend that will take it. */
struct start {
    struct strlist environment;
    struct revision *revision; /* NULL to go on with the current one */
    bool keeps_replicas;       /* a service's may stay as they are under that revision */
    int64_t falls_back_to;     /* the earlier revision that it repeats, or 0 */
    struct backend *backend;
};

static void start_free(struct start *start)
{
    strlist_free(&start->environment);
    revision_free(start->revision);
    backend_free(start->backend);
}
DEFINE_AUTO_STRUCT(struct start, start_free)

/* Takes the submission's contents. */
static int open_next_revision(const struct coordinator *coordinator, struct buf *submission,
                              struct start *start, struct error *err)
{
    struct revision_record record = { .id = coordinator->engine.run.revision + 1,
                                      .created_ms = coordinator_now_ms(coordinator),
                                      .submission = *submission };
    *submission = (struct buf){ 0 };
    return revision_open(&record, &start->revision, err);
}

static int read_start(const struct coordinator *coordinator, const struct api_call *exchange,
                      struct start *start, struct error *err)
{
    struct codec codec = { .in = exchange->attachment };
    codec_texts(&codec, &start->environment);
    if (codec.failed)
        return error_set(err, ERR_INVALID, "the call lacks its environment");
    if (coordinator->host->ops->merge_variables)
        coordinator->host->ops->merge_variables(coordinator->host, &start->environment);
    if (codec.in.len == 0)
        return 0;
    struct buf submission = { 0 };
    buf_add(&submission, codec.in.data, codec.in.len);
    if (open_next_revision(coordinator, &submission, start, err) < 0)
        return -1;
    if (coordinator->revision)
        image_digests_inherit(coordinator->revision, start->revision);
    start->keeps_replicas = coordinator->revision && !json_get_bool(exchange->request, "replace") &&
                            !revision_changes_replicas(coordinator->revision, start->revision);
    return 0;
}

/* NULL unless the limit on open files keeps the run below what `scale` has set. */
static char *explain_lack_of_descriptors(const struct coordinator *coordinator)
{
    const struct engine *engine = &coordinator->engine;
    if (coordinator->host->is_remote || !engine->run.scale)
        return NULL;
    int64_t tasks_per_gpu = engine_tasks_per_gpu(engine);
    int64_t workers =
        (engine->run.scale + tasks_per_gpu - 1) / tasks_per_gpu * MAX(engine->rules.spec->nodes, 1);
    return workers > fd_budget_max_workers() ? fd_budget_explain(workers) : NULL;
}

/* Workers that have outlived their coordinator must all be able to reach the next one. */
static int check_room_for_workers(const struct coordinator *coordinator, struct error *err)
{
    int64_t workers = (int64_t)coordinator->engine.worker_count;
    if (coordinator->backend || coordinator->host->is_remote ||
        MIN(workers, SPEC_MAX_PARALLEL) <= fd_budget_max_workers())
        return 0;
    AUTO_FREE char *text = fd_budget_explain(workers);
    return error_set(err, ERR_INVALID,
                     "%s still has its workers, but %s; or `drover stop %s` first",
                     coordinator->engine.run.name, text, coordinator->engine.run.name);
}

static int open_backend(const struct coordinator *coordinator, const char *run_id,
                        struct api_call *exchange, struct start *start, struct error *err)
{
    struct revision *revision = start->revision ? start->revision : coordinator->revision;
    const json_t *interpreter = json_object_get(revision_provenance(revision), "interpreter");
    interpreter_restore(interpreter, revision->spec, &start->environment);
    if (coordinator->revision &&
        interpreter_check(interpreter, coordinator->engine.run.name, err) < 0)
        return -1;
    int64_t replica_revision = start->revision && !start->keeps_replicas
                                   ? revision->record.id
                                   : coordinator->engine.run.service.replica_revision;
    struct backend_config config = { revision->spec,
                                     revision->submission.folder,
                                     &start->environment,
                                     coordinator->run_dir,
                                     run_id,
                                     replica_revision,
                                     coordinator->host,
                                     revision->images.len ? revision->images.items[0] : NULL };
    AUTO(strlist_free) struct strlist warnings = { 0 };
    if (check_room_for_workers(coordinator, err) < 0 ||
        backend_open(&config, &warnings, &start->backend, err) < 0)
        return -1;
    char *lack = explain_lack_of_descriptors(coordinator);
    if (lack)
        strlist_push(&warnings, lack);
    if (start->falls_back_to)
        strlist_addf(&warnings,
                     "revision %" PRId64 " was failing, so this goes back to revision %" PRId64
                     ", as revision %" PRId64,
                     coordinator->engine.run.service.replica_revision, start->falls_back_to,
                     revision->record.id);
    json_object_set_new(exchange->answer, "warnings", json_texts(&warnings));
    return 0;
}

static int adopt_revision(struct coordinator *coordinator, struct start *start, struct error *err)
{
    AUTO(revision_free) struct revision *earlier = coordinator->revision;
    coordinator->revision = STEAL(start->revision);
    struct engine *engine = &coordinator->engine;
    bool has_rolling_updates = workload_of(coordinator->revision->spec->kind)->has_rolling_updates;
    engine->gpu_measurement = (struct gpu_measurement){ 0 };
    reports_close_readers(engine);
    if (!start->keeps_replicas)
        rollout_begin(engine, coordinator_now_ms(coordinator));
    if (revision_apply(coordinator->revision, engine, coordinator->store, err) == 0 &&
        (has_rolling_updates || persist_cancel_outdated(engine, coordinator->store, err) == 0) &&
        persist_save(engine, coordinator->store, &coordinator->revision->record, err) == 0 &&
        rescore_if_due(engine, coordinator->store, err) == 0 &&
        persist_save(engine, coordinator->store, NULL, err) == 0)
        return 0;
    coordinator->quitting = true; /* The ledger is now ahead of the store. */
    return -1;
}

int steer_submit(struct coordinator *coordinator, struct api_call *exchange, struct error *err)
{
    AUTO(start_free) struct start start = { 0 };
    const char *name = json_get_text(exchange->request, "name");
    if (coordinator->revision)
        return steer_recover(coordinator, exchange, err); /* The first answer was lost. */
    if (read_start(coordinator, exchange, &start, err) < 0)
        return -1;
    if (!name || !start.revision)
        return error_set(err, ERR_INVALID, "the call lacks a name or a file");

    struct {
        uint64_t id;
        uint32_t seed;
    } random;
    if (getrandom(&random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, errno, "draw a random number");
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_STORE);
    AUTO_FREE char *id = coordinator->host->run_id ? xstrdup(coordinator->host->run_id)
                                                   : xasprintf("%016" PRIx64, random.id);
    if (open_backend(coordinator, id, exchange, &start, err) < 0 ||
        (!coordinator->store && store_open(path, true, &coordinator->store, err) < 0))
        return -1;

    const struct spec *spec = start.revision->spec;
    coordinator->engine.run = (struct run_record){
        .name = xstrdup(name),
        .id = STEAL(id),
        .state = RUN_STARTING,
        .halt_as = RUN_RUNNING,
        .revision = start.revision->record.id,
        .seed = spec->has_seed ? spec->seed : random.seed,
        .batch.best_value = NAN,
        .batch.first_counter = NAN,
        .batch.last_counter = NAN,
        .batch.fail_fast_from = 1,
        .batch.items_known = UNCOUNTED,
        .created_ms = coordinator_now_ms(coordinator),
    };
    if (adopt_revision(coordinator, &start, err) < 0)
        return -1;
    return lifecycle_start(coordinator, STEAL(start.backend), &start.environment, err);
}

static int update(struct coordinator *coordinator, struct start *start, struct error *err)
{
    struct engine *engine = &coordinator->engine;
    bool has_rolling_updates = workload_of(coordinator->revision->spec->kind)->has_rolling_updates;
    if (!has_rolling_updates && (coordinator->backend || engine->worker_count > 0))
        return error_set(err, ERR_CONFLICT,
                         "%s still has workers, so its file cannot change; `drover stop %s` first",
                         engine->run.name, engine->run.name);
    struct run_record run = engine->run;
    if (artifact_root_check_update(coordinator->revision->spec, start->revision->spec, err) < 0 ||
        revision_migrate(coordinator->revision, start->revision, &run, err) < 0 ||
        (coordinator->backend &&
         prometheus_server_listen(coordinator, start->revision->spec->prometheus_port, err) < 0))
        return -1;
    if (!coordinator->revision->spec->autoscale.max)
        run.autoscaled_workers = coordinator->backend ? engine_parallel(engine) : 0;
    engine->run = run;
    if (!has_rolling_updates && revision_changes_scores(coordinator->revision, start->revision))
        metric_choice_reset(&engine->run);

    /* The old backend borrows the old spec. */
    if (coordinator->backend)
        lifecycle_swap(coordinator, STEAL(start->backend), &start->environment);
    return adopt_revision(coordinator, start, err);
}

static int refuse_while_settling(const struct coordinator *coordinator, struct error *err)
{
    return coordinator->settling ? error_set(err, ERR_TRANSIENT, "the run is just ending") : 0;
}

/* A service that was stopped in a failing rollout gets the file and code that last served. */
static int fall_back(const struct coordinator *coordinator, const struct api_call *exchange,
                     struct start *start, struct error *err)
{
    const struct engine *engine = &coordinator->engine;
    AUTO(revision_record_free) struct revision_record served = { 0 };
    if (!json_get_bool(exchange->request, "fall_back") || start->revision ||
        engine_is_active(engine) || !engine->run.service.served_revision)
        return 0;
    if (store_get(coordinator->store, QUERY_REVISION, engine->run.service.served_revision, &served,
                  err) < 0)
        return -1;
    start->falls_back_to = served.id;
    return open_next_revision(coordinator, &served.submission, start, err);
}

int steer_resume(struct coordinator *coordinator, struct api_call *exchange, struct error *err)
{
    struct engine *engine = &coordinator->engine;
    struct run_record *run = &engine->run;
    AUTO(start_free) struct start start = { 0 };
    bool has_rolling_updates = workload_of(engine->rules.spec->kind)->has_rolling_updates;
    if (refuse_while_settling(coordinator, err) < 0 ||
        read_start(coordinator, exchange, &start, err) < 0 ||
        fall_back(coordinator, exchange, &start, err) < 0)
        return -1;
    if (coordinator->backend && engine_is_halting(engine))
        return error_set(err, ERR_CONFLICT, "%s is still stopping; try again when it has stopped",
                         run->name);
    bool needs_backend = !coordinator->backend || (has_rolling_updates && start.revision);
    if ((needs_backend && open_backend(coordinator, run->id, exchange, &start, err) < 0) ||
        (start.revision && update(coordinator, &start, err) < 0))
        return -1;

    run->halt_as = RUN_RUNNING;
    if (!coordinator->backend &&
        lifecycle_start(coordinator, STEAL(start.backend), &start.environment, err) < 0)
        return -1;
    if (!engine_is_active(engine)) {
        if (fail_fast_is_triggered(engine))
            fail_fast_restart(engine, run->last_task + 1);
        run->state = RUN_STARTING;
        run->service.served_revision = 0;
    }
    xstrset(&run->reason, NULL);
    if (json_get_bool(exchange->request, "unscale"))
        run->scale = 0;
    engine->dirty = true;
    if (!json_get_bool(exchange->request, "retry"))
        return 0;
    if (!has_rolling_updates)
        return persist_retry_failed(engine, coordinator->store, err);
    rollout_retry(engine, coordinator_now_ms(coordinator));
    return 0;
}

/* Winding down starts nothing, so it needs no GPU, and no secret but Redis's password. */
static int drive_to_a_halt(struct coordinator *coordinator, const struct start *start,
                           struct error *err)
{
    const struct revision *revision = coordinator->revision;
    struct backend_config config = { revision->spec,
                                     revision->submission.folder,
                                     NULL,
                                     coordinator->run_dir,
                                     coordinator->engine.run.id,
                                     coordinator->engine.run.service.replica_revision,
                                     coordinator->host,
                                     NULL };
    AUTO(strlist_free) struct strlist unheeded = { 0 };
    struct backend *backend;
    if (backend_open(&config, &unheeded, &backend, err) < 0)
        return -1;
    return lifecycle_start(coordinator, backend, &start->environment, err);
}

int steer_recover(struct coordinator *coordinator, struct api_call *exchange, struct error *err)
{
    AUTO(start_free) struct start start = { 0 };
    if (!lifecycle_is_orphaned(coordinator))
        return 0;
    if (read_start(coordinator, exchange, &start, err) < 0)
        return -1;
    if (engine_is_halting(&coordinator->engine))
        return drive_to_a_halt(coordinator, &start, err);
    if (open_backend(coordinator, coordinator->engine.run.id, exchange, &start, err) < 0)
        return -1;
    return lifecycle_start(coordinator, STEAL(start.backend), &start.environment, err);
}

int steer_revise(struct coordinator *coordinator, struct api_call *exchange, struct error *err)
{
    AUTO(start_free) struct start start = { 0 };
    struct engine *engine = &coordinator->engine;
    if (read_start(coordinator, exchange, &start, err) < 0 || update(coordinator, &start, err) < 0)
        return -1;
    if (engine->run.state != RUN_SUCCEEDED || schedule_is_complete(engine))
        return 0;
    engine->run.state = RUN_STOPPED; /* The revision gives it more to do. */
    return persist_save(engine, coordinator->store, NULL, err);
}

int api_write_unasked(struct coordinator *coordinator, call_fn *call, const struct buf *submission,
                      struct error *err)
{
    AUTO(buf_free) struct buf attachment = { 0 };
    AUTO_JSON json_t *request = json_pack("{ss}", "name", coordinator->host->run_name);
    AUTO_JSON json_t *answer = json_object();
    codec_texts(&(struct codec){ .out = &attachment }, &(struct strlist){ 0 });
    if (submission)
        buf_add(&attachment, submission->data, submission->len);
    struct api_call exchange = { request, { attachment.data, attachment.len }, .answer = answer };
    return call(coordinator, &exchange, err);
}

int steer_stop(struct coordinator *coordinator, struct api_call *exchange, struct error *err)
{
    int64_t grace_ms = json_get_bool(exchange->request, "now") ? 0 : STOP_GRACE_MS;
    struct engine *engine = &coordinator->engine;
    AUTO(start_free) struct start start = { 0 };
    if (read_start(coordinator, exchange, &start, err) < 0)
        return -1;
    bool returns_all = json_get_bool(exchange->request, "return_all");
    if (returns_all && refuse_while_settling(coordinator, err) < 0)
        return -1;
    bool owes_items = engine->run.batch.in_redis && (returns_all || !engine->run.batch.items_kept);
    if (owes_items && !coordinator->backend && !engine_is_active(engine))
        engine->run.state = RUN_RUNNING; /* Its last halt left items behind. */
    engine_halt(engine, RUN_STOPPED, NULL, grace_ms);
    manifest_update_stay_stopped(coordinator);
    if (lifecycle_is_orphaned(coordinator) && drive_to_a_halt(coordinator, &start, err) < 0)
        return -1;
    if (returns_all && coordinator->feed)
        engine->batch.redis_items.returns_all = true;
    if (grace_ms == 0)
        coordinator->force_at_ms =
            MIN(coordinator->force_at_ms, coordinator_now_ms(coordinator) + OBEY_MS);
    return 0;
}

int steer_scale(struct coordinator *coordinator, struct api_call *exchange, struct error *err)
{
    int64_t parallel = json_get_int(exchange->request, "parallel");
    int64_t most = SPEC_MAX_PARALLEL / MAX(coordinator->revision->spec->nodes, 1);
    if (parallel < 1 || parallel > most)
        return error_set(err, ERR_INVALID, "parallel must be from 1 to %" PRId64, most);
    if (coordinator->revision->spec->autoscale.max)
        return error_set(
            err, ERR_INVALID,
            "%s scales itself; change autoscale.min or autoscale.max in its file instead",
            coordinator->engine.run.name);
    coordinator->engine.run.scale = parallel;
    coordinator->engine.dirty = true;
    json_object_set_new(exchange->answer, "parallel",
                        json_integer(engine_parallel(&coordinator->engine)));
    AUTO_FREE char *warning = explain_lack_of_descriptors(coordinator);
    if (warning)
        json_object_set_new(exchange->answer, "warning", json_text(warning));
    return 0;
}

int steer_quit(struct coordinator *coordinator, struct api_call *exchange, struct error *err)
{
    (void)exchange;
    if (coordinator->backend)
        return error_set(err, ERR_CONFLICT, "the run is going again");
    coordinator->quitting = true;
    return 0;
}
