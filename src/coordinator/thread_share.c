#include "coordinator/thread_share.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "spec/launch/library_defaults.h"
#include "spec/workload_traits.h"

#define MAIN_VARIABLE "OMP_NUM_THREADS"

/* The share cannot follow `autoscale` or `gpu: auto`, so it allows for the most that they may run.
 */
static int64_t count_most_at_once(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    int64_t per_worker =
        spec->resources.gpu_auto ? SPEC_MAX_TASKS_PER_GPU : spec->resources.tasks_per_gpu;
    int64_t asked = engine->run.scale ? engine->run.scale : spec->parallel;
    if (spec->autoscale.max || !asked)
        asked = per_worker *
                (spec->autoscale.max ? spec->autoscale.max : engine->rules.default_workers);
    int64_t most = MIN(spec->chain ? 1 : asked, engine->rules.max_workers * per_worker);
    if (spec->max_parallel)
        most = MIN(most, spec->max_parallel);
    if (workload_of(spec->kind)->runs_to_completion && spec->items.from != ITEMS_REDIS)
        most = MIN(most, engine->run.last_task + MIN(engine_count_uncreated(engine), most));
    return MAX(most, 1);
}

static void list_threads(const struct loaded_run *run, const struct spec *spec,
                         const struct worker *worker, bool is_prepare, struct strlist *out)
{
    struct cpu_sharers sharers = { .tasks = 1, .is_prepare = is_prepare };
    if (!is_prepare && !spec->is_finish) {
        int64_t at_once = count_most_at_once(&run->engine);
        sharers.tasks = spec->capabilities.containers ? MIN(at_once, MAX(worker->row.slots, 1))
                                                      : at_once * MAX(spec->nodes, 1);
        sharers.millicpus = run->backend->worker_millicpus;
    }
    library_list_threads(spec, &worker->host, library_count_threads(spec, &worker->host, sharers),
                         out);
}

static int decide(const struct loaded_run *run, struct revision *revision,
                  const struct worker *worker, struct error *err)
{
    list_threads(run, revision->spec, worker, false, &revision->threads);
    AUTO_JSON json_t *list = json_texts(&revision->threads);
    revision->record.threads = json_format(list);
    store_begin(run->store);
    store_put_revision(run->store, &revision->record);
    if (store_commit(run->store, err) == 0)
        return 0;
    xstrset(&revision->record.threads, NULL);
    strlist_free(&revision->threads);
    return -1;
}

int thread_share_extend_env(const struct loaded_run *run, struct revision *revision,
                            const struct worker *worker, const struct task_record *task,
                            struct strlist *env, struct error *err)
{
    if (!worker->host.cores)
        return 0;
    if (!task_is_auxiliary(task))
        library_add_gpu_sharing(revision->spec, &worker->host, env);
    if (revision->submission.in_place_by_default)
        return 0;
    if (task_is_prepare(task)) {
        list_threads(run, revision->spec, worker, true, env);
        return 0;
    }
    if (task_is_finish(task)) {
        struct spec finish = spec_of_finish(revision->spec);
        list_threads(run, &finish, worker, false, env);
        return 0;
    }
    if (!revision->record.threads && decide(run, revision, worker, err) < 0)
        return -1;
    strlist_add_all(env, &revision->threads);
    return 0;
}

void thread_share_hide_shell(const struct revision *revision, struct strlist *environment,
                             struct strlist *warnings)
{
    if (!revision->record.threads || revision->spec->capabilities.containers)
        return;
    struct strlist kept = { 0 };
    for (size_t i = 0; i < environment->len; i++) {
        const char *entry = environment->items[i];
        if (!library_keeps_inherited(revision->spec, entry) ||
            strlist_has(&revision->threads, entry))
            strlist_add(&kept, entry);
        else
            strlist_addf(warnings,
                         "this shell's %s is ignored, since the run keeps the threads that it had; "
                         "to take it, resume with --set env.%s",
                         entry, entry);
    }
    strlist_free(environment);
    *environment = kept;
}

static int64_t threads_in(const struct strlist *variables)
{
    const char *value = strlist_getenv(variables, MAIN_VARIABLE);
    return value ? strtoll(value, NULL, 10) : 0;
}

char *thread_share_warn_of_scale(const struct loaded_run *run)
{
    const struct engine *engine = &run->engine;
    if (!run->backend || !run->revision->record.threads || engine->worker_count == 0 ||
        !engine->workers[0]->host.cores)
        return NULL;
    const struct worker *worker = engine->workers[0];
    AUTO(strlist_free) struct strlist fitting = { 0 };
    list_threads(run, run->revision->spec, worker, false, &fitting);
    int64_t fits = threads_in(&fitting);
    int64_t kept = threads_in(&run->revision->threads);
    kept = kept ? kept : worker->host.cores;
    if (!fits || fits >= kept)
        return NULL;
    return xasprintf("each %s keeps its %" PRId64 " threads, where its share of the cores is now "
                     "%" PRId64 "; to divide them anew, `drover stop %s` and `drover resume %s "
                     "--parallel %" PRId64 "`",
                     workload_of(run->revision->spec->kind)->task_noun, kept, fits,
                     engine->run.name, engine->run.name, engine->run.scale);
}
