#include "engine/resources/autoscale.h"

#include <math.h>

#include "base/text.h"
#include "engine/resources/worker_usage.h"
#include "engine/worker_pool.h"

#define DECIDE_EVERY_MS (SECOND_MS / 2)

static double percent_of(int64_t part, int64_t whole)
{
    return part != USAGE_UNKNOWN && whole > 0 ? 100 * (double)part / (double)whole : NAN;
}

static struct gauge read_gauge(const struct ledger *ledger, const struct worker *worker,
                               int64_t now_ms)
{
    const struct spec *spec = ledger->rules.spec;
    struct usage usage = usage_of(worker, now_ms);
    int64_t millicpus = spec->resources.millicpus * spec->resources.sharers;
    return (struct gauge){
        .warm = worker->working_ms && now_ms - worker->working_ms >= spec->autoscale.warm_up_ms,
        .values = {
            [SIGNAL_GPU] = percent_of(usage.gpu_percent, 100),
            [SIGNAL_GPU_MEMORY] = percent_of(usage.gpu_memory_bytes, usage.gpu_memory_total_bytes),
            [SIGNAL_CPU] = percent_of(usage.millicpus, millicpus ? millicpus : 1000),
            [SIGNAL_MEMORY] = percent_of(usage.memory_bytes, worker->row.memory_bytes),
            [SIGNAL_CONNECTIONS] = usage.connections == USAGE_UNKNOWN ? NAN : (double)usage.connections,
        },
    };
}

static double load_of(const struct ledger *ledger, const struct worker *worker, int64_t now_ms)
{
    const struct spec *spec = ledger->rules.spec;
    struct gauge gauge = read_gauge(ledger, worker, now_ms);
    if (worker->row.state == WORKER_STARTING)
        return -2;
    if (spec->kind == SPEC_SERVICE ? !worker->row.port : worker->busy == 0)
        return -1;
    return spec->autoscale.max ? scaling_load(&spec->autoscale, &gauge)
                               : fmin(gauge.values[SIGNAL_CONNECTIONS], INFINITY);
}

bool autoscale_is_idler(const struct ledger *ledger, const struct worker *a, const struct worker *b,
                        int64_t now_ms)
{
    double first = load_of(ledger, a, now_ms);
    double second = load_of(ledger, b, now_ms);
    return first != second ? first < second : a->row.id > b->row.id;
}

/* How many workers there is both work and room for. */
static int64_t find_ceiling(const struct ledger *ledger)
{
    const struct spec *spec = ledger->rules.spec;
    int64_t tasks = spec->max_parallel ? spec->max_parallel : SPEC_MAX_PARALLEL;
    if (spec->kind != SPEC_SERVICE)
        tasks = MIN(tasks, MIN(ledger_unmade(ledger), tasks) + ledger->run.counts[TASK_PENDING] +
                               ledger->run.counts[TASK_RUNNING]);
    int64_t sharers = ledger_sharers(ledger);
    return MIN((tasks + sharers - 1) / sharers, ledger->rules.max_workers);
}

/* A service's rollout picks its own, among revisions. */
static void drain_the_idlest(struct ledger *ledger, int64_t keep, int64_t now_ms)
{
    while (ledger->rules.spec->kind != SPEC_SERVICE) {
        struct worker *idlest = NULL;
        int64_t count = 0;
        for (size_t i = 0; i < ledger->worker_count; i++) {
            struct worker *worker = ledger->workers[i];
            count += pool_is_staying(ledger, worker);
            if (pool_is_staying(ledger, worker) &&
                (!idlest || autoscale_is_idler(ledger, worker, idlest, now_ms)))
                idlest = worker;
        }
        if (count <= keep)
            break;
        pool_drain(ledger, idlest);
    }
}

static void scale_to(struct ledger *ledger, int64_t workers, const char *reason, int64_t now_ms)
{
    ledger_record(ledger, (struct event_record){ .at_ms = now_ms,
                                                 .task = NO_TASK,
                                                 .text = xstrdup(reason),
                                                 .scaled_from = ledger_autoscaled(ledger),
                                                 .scaled_to = workers });
    ledger->run.autoscaled = workers;
    drain_the_idlest(ledger, workers, now_ms);
}

static void decide(struct ledger *ledger, int64_t ceiling, int64_t now_ms)
{
    struct autoscaler *self = &ledger->autoscaler;
    AUTO_FREE struct gauge *gauges = xcalloc(ledger->worker_count + 1, sizeof(*gauges));
    struct scaling_input input = {
        .spec = &ledger->rules.spec->autoscale,
        .wanted = MIN(ledger_autoscaled(ledger), ceiling),
        .ceiling = ceiling,
        .gauges = gauges,
        .now_ms = now_ms,
    };

    /* A rollout has a worker too many, which is the newest. */
    for (size_t i = 0; i < ledger->worker_count && (int64_t)input.gauge_count < input.wanted; i++)
        if (pool_is_staying(ledger, ledger->workers[i]))
            gauges[input.gauge_count++] = read_gauge(ledger, ledger->workers[i], now_ms);

    AUTO(buf_free) struct buf reason = { 0 };
    int64_t workers = scaling_decide(&self->memory, &input, &reason);
    bool changes = workers != input.wanted && workers != ledger_autoscaled(ledger);
    if (changes)
        scale_to(ledger, workers, buf_str(&reason), now_ms);
    xstrset(&self->held, !changes && reason.len > 0 ? reason.data : NULL);
}

int64_t autoscale_run(struct ledger *ledger, int64_t now_ms)
{
    const struct spec_autoscale *spec = &ledger->rules.spec->autoscale;
    struct autoscaler *self = &ledger->autoscaler;
    if (!spec->max || ledger_is_halting(ledger) || ledger_needs_prepare(ledger))
        return NEVER_MS;
    if (now_ms < self->next_ms)
        return self->next_ms;

    int64_t ceiling = find_ceiling(ledger);
    if (ceiling == 0) {
        /* The next burst of a queue that waits for more starts small again. */
        if (ledger->rules.spec->items.follow && ledger_autoscaled(ledger) > spec->min)
            scale_to(ledger, spec->min, "there is no work", now_ms);
        xstrset(&self->held, NULL);
        return NEVER_MS;
    }
    decide(ledger, ceiling, now_ms);
    self->next_ms = now_ms + DECIDE_EVERY_MS;
    return self->next_ms;
}
