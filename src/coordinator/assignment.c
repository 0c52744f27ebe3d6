#include "coordinator/assignment.h"

#include <inttypes.h>

#include "base/test_override.h"
#include "coordinator/thread_share.h"
#include "engine/attempt.h"
#include "engine/batch/chain.h"
#include "modules/embedded_python_modules.h"
#include "spec/config/config.h"
#include "spec/sweep/objectives.h"
#include "spec/workload_traits.h"
#include "wire/agent_paths.h"

#define SAMPLE_MS (2 * SECOND_MS)

static struct serving describe_serving(struct backend *backend, const struct spec *spec)
{
    if (!workload_of(spec->kind)->serves_traffic)
        return (struct serving){ 0 };
    return (struct serving){ backend->makes_replicas ? spec->serve.port
                                                     : backend->ops->choose_port(backend),
                             spec->serve.ready, backend->settle_ms, spec->serve.drain_ms };
}

/* Samples that decide something are taken twice as often. */
static int64_t sample_every_ms(const struct spec *spec)
{
    return test_override_int("SAMPLE_MS", spec->autoscale.max || spec->resources.gpu_auto ||
                                                  workload_of(spec->kind)->serves_traffic
                                              ? SAMPLE_MS / 2
                                              : SAMPLE_MS);
}

static enum metric_reading choose_metric_reading(const struct spec *spec, const struct task *task,
                                                 const struct worker *worker)
{
    if (spec->metric.pattern || worker->rank > 0 || task_is_prepare(&task->row))
        return METRIC_READ_TEXT;
    if (spec->metric.from_file)
        return METRIC_READ_ROWS;
    return spec->metric.name ? METRIC_READ_FOUND : METRIC_READ_TEXT;
}

static void add_preload(const struct spec *spec, int64_t revision, struct strlist *env)
{
    struct buf entry = { 0 };
    buf_addf(&entry, PRELOAD_VARIABLE "=%" PRId64, revision);
    for (size_t i = 0; i < spec->preload.len; i++)
        buf_addf(&entry, " %s", spec->preload.items[i]);
    strlist_push(env, buf_steal(&entry));
}

int owned_assignment_build_launch(const struct attempt_site *site, const struct spec *spec,
                                  const struct task_record *task, struct owned_assignment *owned,
                                  struct error *err)
{
    AUTO(agent_paths_free)
    struct agent_paths paths = agent_paths_of(site->work_dir, task->id, site->rank_dir);
    AUTO_JSON json_t *params = json_loads(task->params, 0, NULL);
    AUTO_JSON json_t *spellings = task->spellings ? json_loads(task->spellings, 0, NULL) : NULL;
    AUTO(strlist_free) struct strlist items = { 0 };
    if (task->items)
        json_read_texts(task->items, &items);
    AUTO(strlist_free) struct strlist omitted_flags = { 0 };
    if (task->omitted_flags)
        json_read_texts(task->omitted_flags, &omitted_flags);
    AUTO_FREE char *config_file = NULL;
    if (spec->config.path) {
        AUTO_FREE char *label = xasprintf("drover-%.8s-%s", site->run_id, paths.name);
        owned->config_path = config_name_copy(spec, label);
        config_file = agent_paths_config_file(site->work_dir, owned->config_path);
    }
    AUTO_FREE char *results = site->finish ? xasprintf("%s/" RESULTS_FILE, paths.results) : NULL;
    struct launch_context context = {
        .run = site->run,
        .task = site->finish ? 0 : task->id, /* A script may take it for a seed or an index. */
        .best = site->finish ? &(struct launch_best){ site->finish->winner, site->finish->value,
                                                      paths.best, results }
                             : NULL,
        .attempt = task->attempts,
        .port = site->port,
        .rank = site->rank,
        .prepare = task_is_prepare(task),
        .restored = task->restored != 0,
        .params = params,
        .spellings = spellings,
        .items = task->items ? &items : NULL,
        .items_file = paths.items_file,
        .checkpoint_dir = paths.checkpoint,
        .output_dir = paths.output,
        .prepared_dir = site->is_prepared && !task_is_prepare(task) ? paths.prepared : NULL,
        .params_file = paths.params_file,
        .config_file = config_file,
        .omitted_flags = &omitted_flags,
        .folder = site->folder,
        .environment = site->environment,
    };
    if ((!context.prepare || spec->has_prepare) &&
        launch_build(spec, &context, &owned->launch, err) < 0)
        return -1;
    if (site->preloads && !context.prepare)
        add_preload(spec, task->attempt_revision, &owned->launch.env);
    if (spec->wandb && !context.prepare) {
        strlist_addf(&owned->launch.env, MODULES_LOG_VARIABLE "=%s", paths.module_log);
        if (!owned->launch.metric_file)
            owned->launch.metric_file = xstrdup(paths.module_log);
    }
    if (!context.prepare || !site->needs_listing)
        return 0;
    context.prepare = false;
    context.prepared_dir = spec->has_prepare ? paths.prepared : NULL;
    return launch_add_items_path(spec, &context, &owned->list_path, err);
}

static struct attempt_site locate_attempt(const struct loaded_run *run, const struct spec *spec,
                                          const struct launch_rank *rank, struct serving serving)
{
    return (struct attempt_site){
        .run = run->engine.run.name,
        .run_id = run->engine.run.id,
        .work_dir = run->backend->work_dir,
        .folder = run->backend->folder,
        .environment = &run->environment,
        .is_prepared = run->engine.run.batch.prepared != 0,
        .needs_listing = engine_needs_listing(&run->engine),
        .preloads = spec->preload.len > 0,
        .finish = spec->is_finish ? &run->engine.run.batch.finish : NULL,
        .port = (int)serving.port,
        .rank = rank,
        .rank_dir = rank && !spec->capabilities.containers ? rank->number : 0,
    };
}

int owned_assignment_build(const struct loaded_run *run, const struct task *task,
                           const struct worker *worker, struct owned_assignment *owned,
                           struct error *err)
{
    const struct run_record *record = &run->engine.run;
    if (task->row.attempt_revision != record->revision &&
        revision_load(run->store, task->row.attempt_revision, &owned->earlier, err) < 0)
        return -1;
    struct revision *revision = owned->earlier ? owned->earlier : run->revision;
    const struct spec *spec = revision->spec;
    struct spec finish;
    if (task_is_finish(&task->row)) {
        finish = spec_of_finish(spec);
        spec = &finish;
    }
    const struct launch *launch = &owned->launch;
    const struct worker *leader = engine_worker(&run->engine, task->row.worker);
    if (!leader)
        return error_set(err, ERR_NOT_FOUND, "the worker of rank 0 is gone");
    struct launch_rank rank = { worker->rank, worker->address, leader->address,
                                (int)leader->row.port };
    struct serving serving = describe_serving(run->backend, spec);
    struct attempt_site site = locate_attempt(run, spec, task->ranks ? &rank : NULL, serving);
    if (owned_assignment_build_launch(&site, spec, &task->row, owned, err) < 0 ||
        thread_share_extend_env(run, revision, worker, &task->row, &owned->launch.env, err) < 0)
        return -1;
    /* An adopted agent may be of a release that has no modules built in. */
    if (worker->adopted && strlist_getenv(&launch->env, MODULES_LOG_VARIABLE))
        modules_add(MODULES_WANDB, &owned->modules);
    bool only_lists = launch->argv.len == 0;
    int64_t snapshot =
        spec->isolate || spec->capabilities.remote_filesystem ? revision->submission.snapshot : 0;

    /* What `prepare` writes reaches other workers only from a private folder. */
    bool isolate = spec->isolate || (snapshot && task_is_prepare(&task->row) && !only_lists);
    /* An agent of store format 1 that outlived its coordinator knows neither `private_dir_prefix`
     * nor `metric_reading`. */
    bool may_be_old_agent = worker->adopted && revision->submission.in_place_by_default;
    if (isolate && !may_be_old_agent)
        owned->private_dir_prefix = xasprintf(AGENT_PATHS_PRIVATE_DIR_PREFIX "%.8s-", record->id);
    objectives_add_names(spec, &owned->metric_names);
    owned->assignment = (struct assignment){
        .id = task_attempt(task),
        .argv = launch->argv,
        .env = launch->env,
        .folder = spec->capabilities.containers ? spec->cluster.workdir : run->backend->folder,
        .snapshot = snapshot,
        .isolate = isolate,
        .install = spec->capabilities.containers && !only_lists ? spec->cluster.install : NULL,
        .inputs = attempt_list_inputs(&run->engine, task),
        .checkpoint_complete = spec->checkpoint_complete,
        .outputs = spec->outputs,
        .metric_file = worker->rank == 0 ? launch->metric_file : NULL,
        .metric_reading =
            may_be_old_agent ? METRIC_READ_TEXT : choose_metric_reading(spec, task, worker),
        .metric_name = owned->metric_names.data,
        .params_text = launch->params_text,
        .config_path = owned->config_path,
        .config_text = launch->config_text,
        .timeout_ms = (spec->is_finish ? spec : run->revision->spec)->timeout_ms,
        .items_text = launch->items_text,
        .list_path = owned->list_path.data,
        .list_is_glob = spec->items.from == ITEMS_GLOB,
        .is_chain_item = chain_includes(&run->engine, &task->row),
        .serving = serving,
        .sample_ms = sample_every_ms(spec),
        .sample_gpus = worker->row.gpus > 0,
        .modules = owned->modules,
        .rank = worker->rank,
        .rank_dir = site.rank_dir,
        .private_dir_prefix = owned->private_dir_prefix,
        .linked = revision->submission.linked,
        .is_trial = spec->space.len > 0 && !task_is_auxiliary(&task->row),
    };
    return 0;
}

void owned_assignment_free(struct owned_assignment *owned)
{
    launch_free(&owned->launch);
    buf_free(&owned->list_path);
    buf_free(&owned->metric_names);
    strlist_free(&owned->modules);
    free(owned->private_dir_prefix);
    free(owned->config_path);
    revision_free(owned->earlier);
}
