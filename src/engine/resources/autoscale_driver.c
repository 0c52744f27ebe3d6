#include "engine/resources/autoscale_driver.h"

#include <math.h>

#include "base/text.h"
#include "engine/resources/worker_usage.h"
#include "engine/worker_pool_sizing.h"
#include "engine/workload_ops.h"

#define DECIDE_EVERY_MS (SECOND_MS / 2)

static double percent_of(int64_t part, int64_t whole)
{
    return part != USAGE_UNKNOWN && whole > 0 ? 100 * (double)part / (double)whole : NAN;
}

static struct worker_reading read_worker(const struct engine *engine, const struct worker *worker,
                                         int64_t now_ms)
{
    const struct spec *spec = engine->rules.spec;
    struct usage usage = worker_usage_of(worker, now_ms);
    int64_t millicpus = spec->resources.millicpus * spec->resources.tasks_per_gpu;
    return (struct worker_reading){
        .warm = worker->working_ms && now_ms - worker->working_ms >= spec->autoscale.warm_up_ms,
        .values = {
            [AUTOSCALE_GPU] = percent_of(usage.gpu_percent, 100),
            [AUTOSCALE_GPU_MEMORY] = percent_of(usage.gpu_memory_bytes, usage.gpu_memory_total_bytes),
            [AUTOSCALE_CPU] = percent_of(usage.millicpus, millicpus ? millicpus : 1000),
            [AUTOSCALE_MEMORY] = percent_of(usage.memory_bytes, worker->row.memory_bytes),
            [AUTOSCALE_CONNECTIONS] = usage.connections == USAGE_UNKNOWN ? NAN : (double)usage.connections,
        },
    };
}

static double load_of(const struct engine *engine, const struct worker *worker, int64_t now_ms)
{
    const struct spec *spec = engine->rules.spec;
    struct worker_reading reading = read_worker(engine, worker, now_ms);
    if (worker->row.state == WORKER_STARTING)
        return -2;
    if (!engine_workload(engine)->is_working(worker))
        return -1;
    return spec->autoscale.max ? scaling_load(&spec->autoscale, &reading)
                               : fmin(reading.values[AUTOSCALE_CONNECTIONS], INFINITY);
}

bool autoscale_driver_is_idler(const struct engine *engine, const struct worker *a,
                               const struct worker *b, int64_t now_ms)
{
    double first = load_of(engine, a, now_ms);
    double second = load_of(engine, b, now_ms);
    return first != second ? first < second : a->row.id > b->row.id;
}

/* Returns for how many workers there is both work and capacity. */
static int64_t count_useful_workers(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    int64_t limit = spec->max_parallel ? spec->max_parallel : SPEC_MAX_PARALLEL;
    int64_t tasks = engine_workload(engine)->count_work(engine, limit);
    int64_t tasks_per_gpu = engine_tasks_per_gpu(engine);
    return MIN((tasks + tasks_per_gpu - 1) / tasks_per_gpu, engine->rules.max_workers);
}

static void scale_to(struct engine *engine, int64_t workers, const char *reason, int64_t now_ms)
{
    engine_add_event(engine,
                     (struct event_record){ .at_ms = now_ms,
                                            .task = NO_TASK,
                                            .text = xstrdup(reason),
                                            .scaled_from = engine_autoscaled_workers(engine),
                                            .scaled_to = workers });
    engine->run.autoscaled_workers = workers;
    engine_workload(engine)->on_scaled(engine, workers, now_ms);
}

void autoscale_driver_restart_at(struct engine *engine, int64_t workers, const char *reason,
                                 int64_t now_ms)
{
    scaling_history_free(&engine->autoscaler.history);
    xstrset(&engine->autoscaler.hold_reason, NULL);
    scale_to(engine, workers, reason, now_ms);
}

static void decide(struct engine *engine, int64_t ceiling, int64_t now_ms)
{
    struct autoscaler *autoscaler = &engine->autoscaler;
    AUTO_FREE struct worker_reading *readings =
        xcalloc(engine->worker_count + 1, sizeof(*readings));
    struct scaling_input input = {
        .spec = &engine->rules.spec->autoscale,
        .wanted = MIN(engine_autoscaled_workers(engine), ceiling),
        .ceiling = ceiling,
        .readings = readings,
        .now_ms = now_ms,
    };

    /* A rollout has one extra worker. It is the newest, and is left out. */
    for (size_t i = 0; i < engine->worker_count && (int64_t)input.reading_count < input.wanted; i++)
        if (worker_pool_is_staying(engine, engine->workers[i]))
            readings[input.reading_count++] = read_worker(engine, engine->workers[i], now_ms);

    AUTO(buf_free) struct buf reason = { 0 };
    int64_t workers = scaling_decide(&autoscaler->history, &input, &reason);
    bool changes = workers != input.wanted && workers != engine_autoscaled_workers(engine);
    if (changes)
        scale_to(engine, workers, buf_str(&reason), now_ms);
    xstrset(&autoscaler->hold_reason, !changes && reason.len > 0 ? reason.data : NULL);
}

int64_t autoscale_driver_run(struct engine *engine, int64_t now_ms)
{
    const struct spec_autoscale *spec = &engine->rules.spec->autoscale;
    struct autoscaler *autoscaler = &engine->autoscaler;
    if (engine_autoscaled_workers(engine) == 0 || engine_is_halting(engine) ||
        !engine_is_in_main_phase(engine))
        return NEVER_MS;
    if (now_ms < autoscaler->next_ms)
        return autoscaler->next_ms;

    int64_t ceiling = count_useful_workers(engine);
    if (ceiling == 0) {
        /* The next burst of a queue that waits for more starts small again. */
        if (engine->rules.spec->items.follow && engine_autoscaled_workers(engine) > spec->min)
            scale_to(engine, spec->min, "there is no work", now_ms);
        xstrset(&autoscaler->hold_reason, NULL);
        return NEVER_MS;
    }
    decide(engine, ceiling, now_ms);
    autoscaler->next_ms = now_ms + DECIDE_EVERY_MS;
    return autoscaler->next_ms;
}
