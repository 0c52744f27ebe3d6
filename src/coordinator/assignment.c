#include "coordinator/assignment.h"

#include "base/test_override.h"
#include "engine/attempt.h"
#include "engine/batch/chain.h"
#include "modules/modules.h"
#include "spec/config/config.h"
#include "spec/workload.h"
#include "wire/agent_paths.h"

#define SAMPLE_MS (2 * SECOND_MS)

/* What a task's launch takes from the worker that it goes to. */
struct placing {
    struct serving serving;
    const struct launch_rank *rank;
    int64_t rank_dir;
};

static struct serving describe_serving(struct backend *backend, const struct spec *spec)
{
    if (!workload_of(spec->kind)->serves_traffic)
        return (struct serving){ 0 };
    return (struct serving){ backend->makes_replicas ? spec->serve.port
                                                     : backend->ops->choose_port(backend),
                             spec->serve.ready, backend->settle_ms, spec->serve.drain_ms };
}

/* Readings that decide something come twice as often. */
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

static int fill_in(const struct loaded_run *run, const struct spec *spec,
                   const struct task_record *task, const struct placing *placing,
                   struct assignment_info *assignment_info, struct error *err)
{
    const struct run_record *record = &run->engine.run;
    AUTO(agent_paths_free)
    struct agent_paths paths = agent_paths_of(run->backend->work_dir, task->id, placing->rank_dir);
    AUTO_JSON json_t *params = json_loads(task->params, 0, NULL);
    AUTO(strlist_free) struct strlist items = { 0 };
    if (task->items)
        json_read_texts(task->items, &items);
    AUTO(strlist_free) struct strlist omitted_flags = { 0 };
    if (task->omitted_flags)
        json_read_texts(task->omitted_flags, &omitted_flags);
    AUTO_FREE char *config_file = NULL;
    if (spec->config.path) {
        AUTO_FREE char *label = xasprintf("drover-%.8s-%s", record->id, paths.name);
        assignment_info->config_path = config_name_copy(spec, label);
        config_file = agent_paths_config_file(run->backend->work_dir, assignment_info->config_path);
    }
    struct launch_context context = {
        .run = record->name,
        .task = task->id,
        .attempt = task->attempts,
        .port = (int)placing->serving.port,
        .rank = placing->rank,
        .prepare = task_is_prepare(task),
        .restored = task->restored != 0,
        .params = params,
        .items = task->items ? &items : NULL,
        .items_file = paths.items_file,
        .checkpoint_dir = paths.checkpoint,
        .output_dir = paths.output,
        .prepared_dir = record->batch.prepared && !task_is_prepare(task) ? paths.prepared : NULL,
        .params_file = paths.params_file,
        .config_file = config_file,
        .omitted_flags = &omitted_flags,
        .folder = run->backend->folder,
        .environment = &run->environment,
    };
    if ((!context.prepare || spec->has_prepare) &&
        launch_build(spec, &context, &assignment_info->launch, err) < 0)
        return -1;
    if (spec->wandb && !context.prepare) {
        strlist_addf(&assignment_info->launch.env, MODULES_LOG_VARIABLE "=%s", paths.module_log);
        if (!assignment_info->launch.metric_file)
            assignment_info->launch.metric_file = xstrdup(paths.module_log);
    }
    if (!context.prepare || !engine_needs_listing(&run->engine))
        return 0;
    context.prepare = false;
    context.prepared_dir = spec->has_prepare ? paths.prepared : NULL;
    return launch_add_items_path(spec, &context, &assignment_info->list_path, err);
}

int assignment_build(const struct loaded_run *run, const struct task *task,
                     const struct worker *worker, struct assignment_info *assignment_info,
                     struct error *err)
{
    const struct run_record *record = &run->engine.run;
    if (task->row.attempt_revision != record->revision &&
        revision_load(run->store, task->row.attempt_revision, &assignment_info->earlier, err) < 0)
        return -1;
    const struct revision *revision =
        assignment_info->earlier ? assignment_info->earlier : run->revision;
    const struct spec *spec = revision->spec;
    const struct launch *launch = &assignment_info->launch;
    const struct worker *leader = engine_worker(&run->engine, task->row.worker);
    if (!leader)
        return error_set(err, ERR_NOT_FOUND, "the worker of rank 0 is gone");
    struct launch_rank rank = { worker->rank, worker->address, leader->address,
                                (int)leader->row.port };
    struct placing placing = { describe_serving(run->backend, spec), task->ranks ? &rank : NULL,
                               spec->capabilities.containers ? 0 : worker->rank };
    if (fill_in(run, spec, &task->row, &placing, assignment_info, err) < 0)
        return -1;
    /* Its agent may be of a release that does not carry them. */
    if (worker->adopted && strlist_getenv(&launch->env, MODULES_LOG_VARIABLE))
        modules_add(MODULES_WANDB, &assignment_info->modules);
    bool only_lists = launch->argv.len == 0;
    int64_t snapshot =
        spec->isolate || spec->capabilities.remote_filesystem ? revision->submission.snapshot : 0;

    /* What `prepare` writes reaches other workers only from a private folder. */
    bool isolate = spec->isolate || (snapshot && task_is_prepare(&task->row) && !only_lists);
    /* An agent of format 1 that outlived its coordinator knows of no prefix, and of no rows. */
    bool may_be_old = worker->adopted && revision->submission.in_place_by_default;
    if (isolate && !may_be_old)
        assignment_info->private_dir_prefix =
            xasprintf(AGENT_PATHS_PRIVATE_DIR_PREFIX "%.8s-", record->id);
    assignment_info->assignment = (struct assignment){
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
        .metric_reading = may_be_old ? METRIC_READ_TEXT : choose_metric_reading(spec, task, worker),
        .metric_name = spec->metric.name,
        .params_text = launch->params_text,
        .config_path = assignment_info->config_path,
        .config_text = launch->config_text,
        .timeout_ms = spec->timeout_ms,
        .items_text = launch->items_text,
        .list_path = assignment_info->list_path.data,
        .list_is_glob = spec->items.from == ITEMS_GLOB,
        .is_chain_item = chain_includes(&run->engine, &task->row),
        .serving = placing.serving,
        .sample_ms = sample_every_ms(spec),
        .sample_gpus = worker->row.gpus > 0,
        .modules = assignment_info->modules,
        .rank = worker->rank,
        .rank_dir = placing.rank_dir,
        .private_dir_prefix = assignment_info->private_dir_prefix,
        .linked = revision->submission.linked,
        .is_trial = spec->space.len > 0 && !task_is_prepare(&task->row),
    };
    return 0;
}

void assignment_free(struct assignment_info *assignment_info)
{
    launch_free(&assignment_info->launch);
    buf_free(&assignment_info->list_path);
    strlist_free(&assignment_info->modules);
    free(assignment_info->private_dir_prefix);
    free(assignment_info->config_path);
    revision_free(assignment_info->earlier);
}
