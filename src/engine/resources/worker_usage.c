#include "engine/resources/worker_usage.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "engine/workload_ops.h"

#define STALE_MS (10 * SECOND_MS)
#define MAX_WARNINGS 5

/* No worker has this many, and a sum of such samples cannot overflow. */
#define MAX_MILLICPUS INT64_C(100000000)

void worker_usage_account_time(struct engine *engine, int64_t now_ms)
{
    struct run_record *run = &engine->run;
    int64_t passed_ms = now_ms - run->accounted_ms;
    run->elapsed_ms += passed_ms;
    run->accounted_ms = now_ms;
    run->batch.finish.elapsed_ms += engine_is_finishing(engine) ? passed_ms : 0;
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        int64_t gpu_ms = worker->launched ? worker->row.gpus * passed_ms : 0;
        run->gpu_ms += gpu_ms;
        run->batch.finish.gpu_ms += worker->row.for_finish ? gpu_ms : 0;
    }
}

static void add_to_totals(struct usage_totals *totals, const struct worker *worker)
{
    const struct usage *usage = &worker->usage;
    if (usage->gpu_percent != USAGE_UNKNOWN) {
        totals->gpu_percent_sum += usage->gpu_percent;
        totals->gpu_samples++;
    }
    if (usage->millicpus != USAGE_UNKNOWN && worker->busy > 0) {
        totals->millicpus_sum += usage->millicpus;
        totals->cpu_samples++;
    }
    if (usage->gpu_memory_bytes >= totals->peak_gpu_memory_bytes &&
        usage->gpu_memory_total_bytes > 0) {
        totals->peak_gpu_memory_bytes = usage->gpu_memory_bytes;
        totals->gpu_memory_total_bytes = usage->gpu_memory_total_bytes;
    }
    totals->peak_memory_bytes = MAX(totals->peak_memory_bytes, usage->memory_bytes);
}

static void add_idle_warning(const struct worker *worker, int64_t now_ms, struct buf *out)
{
    buf_addf(out, "worker %" PRId64 " has left its GPU%s idle for ", worker->row.id,
             text_plural(worker->row.gpus));
    number_add_duration(out, now_ms - worker->gpu_idle_ms);
    buf_addf(out,
             ", which shared clusters often forbid; check that the command uses CUDA, or "
             "--set %sresources.gpu=0",
             worker->row.for_finish ? "finish." : "");
}

static void add_error_warning(const struct worker *worker, struct buf *out)
{
    buf_addf(out, "the GPU use of worker %" PRId64 " is unknown: %s", worker->row.id,
             worker->gpu_error);
}

static void warn(struct engine *engine, struct worker *worker, int64_t now_ms)
{
    int64_t percent = worker->usage.gpu_percent;
    if (percent == USAGE_UNKNOWN || percent > GPU_IDLE_PERCENT) {
        worker->gpu_idle_ms = 0;
        worker->warned_of_idle = false;
    } else if (!worker->gpu_idle_ms) {
        worker->gpu_idle_ms = now_ms;
    }

    AUTO(buf_free) struct buf text = { 0 };
    if (worker->gpu_idle_ms && now_ms - worker->gpu_idle_ms >= engine->rules.gpu_idle_ms &&
        !worker->warned_of_idle) {
        worker->warned_of_idle = true;
        add_idle_warning(worker, now_ms, &text);
    } else if (worker->gpu_error && !engine->warned_of_gpu_error) {
        engine->warned_of_gpu_error = true;
        add_error_warning(worker, &text);
    }
    if (text.len > 0)
        engine_notice(engine, now_ms, "%s", text.data);
}

void worker_usage_on_sample(struct engine *engine, struct worker *worker,
                            const struct usage_sample *sample, int64_t now_ms)
{
    worker->usage = sample->usage;
    worker->usage.gpu_percent = MIN(sample->usage.gpu_percent, 100);
    worker->usage.millicpus = MIN(sample->usage.millicpus, MAX_MILLICPUS);
    worker->sampled_ms = now_ms;
    xstrset(&worker->gpu_error, sample->gpu_error && *sample->gpu_error ? sample->gpu_error : NULL);
    if (!worker->working_ms && engine_workload(engine)->is_working(worker))
        worker->working_ms = now_ms;
    engine->dirty = true;
    if (!worker->row.for_prepare && !worker->row.for_finish)
        add_to_totals(&engine->run.usage, worker);
    warn(engine, worker, now_ms);
}

struct usage worker_usage_of(const struct worker *worker, int64_t now_ms)
{
    if (worker->sampled_ms && now_ms - worker->sampled_ms <= STALE_MS)
        return worker->usage;
    return (struct usage){ USAGE_UNKNOWN, USAGE_UNKNOWN, USAGE_UNKNOWN,
                           USAGE_UNKNOWN, USAGE_UNKNOWN, USAGE_UNKNOWN };
}

void worker_usage_list_warnings(const struct engine *engine, int64_t now_ms, struct strlist *out)
{
    bool has_error = false;
    for (size_t i = 0; i < engine->worker_count && out->len < MAX_WARNINGS; i++) {
        const struct worker *worker = engine->workers[i];
        AUTO(buf_free) struct buf text = { 0 };
        if (worker->warned_of_idle &&
            worker_usage_of(worker, now_ms).gpu_percent != USAGE_UNKNOWN) {
            add_idle_warning(worker, now_ms, &text);
        } else if (worker->gpu_error && !has_error) {
            has_error = true;
            add_error_warning(worker, &text);
        }
        if (text.len > 0)
            strlist_add(out, text.data);
    }
}

double worker_usage_mean_gpu_percent(const struct usage_totals *totals)
{
    return totals->gpu_samples ? (double)totals->gpu_percent_sum / (double)totals->gpu_samples
                               : NAN;
}

double worker_usage_mean_cpus(const struct usage_totals *totals)
{
    return totals->cpu_samples ? (double)totals->millicpus_sum / 1000 / (double)totals->cpu_samples
                               : NAN;
}
