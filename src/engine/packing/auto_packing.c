#include "engine/packing/auto_packing.h"

#include <inttypes.h>
#include <math.h>

#include "engine/packing/memory_watch.h"
#include "engine/packing/packing_summary.h"
#include "engine/packing/speed_watch.h"

#define MIN_SAMPLES 3
#define IDLE_PERCENT 2
#define COLD_USES_IF_PRELOADED 2

/* A reading takes a while, so one that comes soon after an ending may still include that task. The
 * delay is this part of a measurement. */
#define READING_DELAYS_PER_MEASUREMENT 60

static struct watch_clock clock_of(const struct engine *engine, int64_t now_ms)
{
    return (struct watch_clock){ now_ms, engine->run.accounted_ms - engine->run.elapsed_ms,
                                 engine->rules.measure_ms };
}

static void forget_departed_workers(const struct engine *engine, struct packing *packing)
{
    for (size_t i = packing->gpu_count; i-- > 0;) {
        if (engine_worker(engine, packing->gpus[i]->worker))
            continue;
        free(packing->gpus[i]);
        packing->gpus[i] = packing->gpus[--packing->gpu_count];
    }
}

/* The agent too takes the lowest. */
static size_t find_free_slot(const struct watched_gpu *gpu)
{
    unsigned taken = 0;
    for (size_t i = 0; i < gpu->count; i++)
        taken |= 1U << gpu->attempts[i].slot;
    return (size_t)__builtin_ctz(~taken);
}

/* Returns NULL for an attempt that is not watched. */
static struct watched_attempt *watch(struct engine *engine, const struct task *task, int64_t now_ms)
{
    struct packing *packing = engine->packing;
    struct watched_gpu *gpu = packing_find_gpu(packing, task->row.worker);
    if (!gpu) {
        forget_departed_workers(engine, packing);
        gpu = xcalloc(1, sizeof(*gpu));
        gpu->worker = task->row.worker;
        PUSH(packing->gpus, packing->gpu_count, gpu);
    }
    if (task_is_auxiliary(&task->row) || gpu->count == ARRAY_LEN(gpu->attempts))
        return NULL;
    speed_watch_advance(&packing->known, gpu, now_ms);
    gpu->attempts[0].is_alone = false;
    struct watched_attempt attempt = {
        .task = task->row.id,
        .started_ms = task->row.started_ms,
        .features = trial_features_read(&packing->known.features, task->row.params),
        .slot = find_free_slot(gpu),
        .at_start = gpu->time,
        .is_alone = gpu->count == 0,
    };
    gpu->attempts[gpu->count] = attempt;
    memory_watch_on_change(gpu);
    return &gpu->attempts[gpu->count++];
}

void auto_packing_open(struct engine *engine, int64_t now_ms)
{
    int64_t revision = run_command_revision(&engine->run);
    if (engine->packing && engine->packing->known.revision != revision)
        packing_free(STEAL(engine->packing));
    if (engine->packing || !engine->rules.spec->resources.gpu_auto)
        return;
    engine->packing = xcalloc(1, sizeof(*engine->packing));
    struct packing_knowledge *known = &engine->packing->known;
    packing_knowledge_decode(&engine->run.packing, revision, known);
    if (!known->memory[MEMORY_GPU].capacity_bytes)
        engine->run.tasks_per_gpu = 0;
    for (size_t i = 0; i < engine->task_count; i++) {
        struct watched_attempt *attempt = engine->tasks[i]->row.state == TASK_RUNNING
                                              ? watch(engine, engine->tasks[i], now_ms)
                                              : NULL;
        if (!attempt)
            continue;
        attempt->is_cold = attempt->uses_gpu = true; /* so that its start-up is not measured */
        packing_find_gpu(engine->packing, engine->tasks[i]->row.worker)->slot_uses[attempt->slot] =
            COLD_USES_IF_PRELOADED;
    }
}

/* Returns NULL without `gpu: auto`. */
static struct watched_gpu *open_gpu(struct engine *engine, int64_t worker, int64_t now_ms)
{
    auto_packing_open(engine, now_ms);
    return engine->packing ? packing_find_gpu(engine->packing, worker) : NULL;
}

static void save(struct engine *engine)
{
    packing_knowledge_encode(&engine->packing->known, &engine->run.packing);
    engine->dirty = true;
}

/* Returns 0 if it is not known. A limit may come from a namespace or from Slurm, so that only the
 * agent sees it. Workers that are no containers share theirs. */
static int64_t host_bytes(const struct engine *engine, const struct worker *worker)
{
    const struct engine_rules *rules = &engine->rules;
    int64_t stated = worker->row.memory_bytes ? worker->row.memory_bytes : rules->memory_bytes;
    int64_t limit = worker->host.limit_bytes;
    if (!rules->spec->capabilities.containers && !worker->row.memory_bytes)
        limit /= MAX(rules->max_workers, 1);
    return stated && limit ? MIN(stated, limit) : MAX(stated, limit);
}

/* Returns 0 if it is not known. */
static double capacity_bytes(const struct engine *engine, const struct worker *worker,
                             enum memory_kind kind)
{
    int64_t bytes =
        kind == MEMORY_GPU ? worker->usage.gpu_memory_total_bytes : host_bytes(engine, worker);
    return bytes > 0 ? (double)bytes : engine->packing->known.memory[kind].capacity_bytes;
}

/* Returns 0 if it is not known. Workers that are no containers share one machine, but one that
 * waits for a GPU takes none of it. */
static int64_t capacity_millicpus(const struct engine *engine, const struct worker *worker)
{
    const struct worker_host *host = &worker->host;
    int64_t millicpus = 1000 * host->cores;
    if (host->limit_millicpus)
        millicpus = MIN(millicpus, host->limit_millicpus);
    if (engine->rules.spec->capabilities.containers)
        return millicpus;
    int64_t sharers = 0;
    for (size_t i = 0; i < engine->worker_count; i++)
        sharers += engine->workers[i]->busy > 0;
    return millicpus / MAX(sharers, 1);
}

bool auto_packing_fits(const struct engine *engine, const struct worker *worker,
                       const struct task *task)
{
    const struct packing *packing = engine->packing;
    const struct watched_gpu *gpu = packing ? packing_find_gpu(packing, worker->row.id) : NULL;
    if (!gpu || gpu->count == 0)
        return true;
    struct feature_table table = packing->known.features;
    struct trial_features features = trial_features_read(&table, task->row.params);
    double capacities[MEMORY_KINDS] = { capacity_bytes(engine, worker, MEMORY_GPU),
                                        capacity_bytes(engine, worker, MEMORY_HOST) };
    return memory_watch_fits(&packing->known, gpu, &features, capacities);
}

/* A worker's first attempt finds its caches cold, and a slot's first attempts start in a crowd
 * or have nothing preloaded. Among short tasks, such an attempt also flatters its neighbours by
 * leaving the GPU to them. */
void auto_packing_on_beginning(struct engine *engine, const struct task *task, int64_t now_ms)
{
    auto_packing_open(engine, now_ms);
    struct watched_attempt *attempt = engine->packing ? watch(engine, task, now_ms) : NULL;
    if (!attempt)
        return;
    struct watched_gpu *gpu = packing_find_gpu(engine->packing, task->row.worker);
    bool are_short = packing_has_short_tasks(&engine->packing->known, engine->rules.measure_ms);
    int64_t cold_uses =
        engine->rules.spec->preload.len > 0 ? COLD_USES_IF_PRELOADED : are_short || !attempt->slot;
    attempt->is_cold = gpu->slot_uses[attempt->slot]++ < cold_uses;
    attempt->is_timed = !attempt->is_cold;
    for (size_t i = 0; i < gpu->count && are_short; i++)
        if (attempt->is_cold || gpu->attempts[i].is_cold)
            attempt->is_timed = gpu->attempts[i].is_timed = false;
}

void auto_packing_on_ending(struct engine *engine, const struct task *task, enum task_state state,
                            int64_t now_ms)
{
    struct watched_gpu *gpu = open_gpu(engine, task->row.worker, now_ms);
    struct watched_attempt *attempt = packing_find_attempt(gpu, task->row.id);
    if (!attempt)
        return;
    struct packing_knowledge *known = &engine->packing->known;
    speed_watch_advance(known, gpu, now_ms);
    if (state == TASK_SUCCEEDED || state == TASK_PRUNED || state == TASK_PAUSED) {
        if (attempt->is_alone && gpu->memory[MEMORY_GPU].peak_bytes >= GPU_IN_USE_BYTES)
            memory_watch_learn_alone(known, gpu);
        memory_watch_on_success(known, attempt);
        speed_watch_on_success(known, gpu, attempt, state == TASK_SUCCEEDED && !task->row.restored,
                               clock_of(engine, now_ms));
        save(engine);
    }
    *attempt = gpu->attempts[--gpu->count];
    gpu->last_ending_ms = now_ms;
    memory_watch_on_change(gpu);
}

void auto_packing_on_output(struct engine *engine, const struct task *task, int64_t now_ms)
{
    struct watched_gpu *gpu = open_gpu(engine, task->row.worker, now_ms);
    struct watched_attempt *attempt = packing_find_attempt(gpu, task->row.id);
    if (!attempt)
        return;
    const struct journal_cursor *end = &task->journal.end;
    double values[COUNTER_COUNT] = { NAN, NAN, NAN,
                                     task->row.reported ? (double)task->series.row_count : NAN };
    for (size_t stream = 0; stream < JOURNAL_STREAMS; stream++) {
        const struct script_progress *progress = &end->progress[stream];
        if (!(end->active_streams >> stream & 1))
            continue;
        values[COUNTER_NAMED] = fmax(values[COUNTER_NAMED], progress->named_step);
        values[COUNTER_STEP] = fmax(values[COUNTER_STEP], progress->step);
        values[COUNTER_EPOCH] = fmax(values[COUNTER_EPOCH], progress->epoch);
    }
    if (speed_watch_on_progress(&engine->packing->known, gpu, attempt, values,
                                clock_of(engine, now_ms)))
        save(engine);
}

static void set_tasks_per_gpu(struct engine *engine)
{
    const struct packing_knowledge *known = &engine->packing->known;
    engine->run.tasks_per_gpu =
        MIN(level_tasks(known->rule.level), packing_summary_count_fitting(known));
    save(engine);
}

void auto_packing_on_out_of_memory(struct engine *engine, const struct task *task, bool on_gpu,
                                   int64_t now_ms)
{
    const struct worker *worker = engine_worker(engine, task->row.worker);
    struct watched_gpu *gpu = open_gpu(engine, task->row.worker, now_ms);
    const struct watched_attempt *attempt = packing_find_attempt(gpu, task->row.id);
    enum memory_kind kind = on_gpu ? MEMORY_GPU : MEMORY_HOST;
    if (!worker || !gpu || !attempt || attempt->saw_shortage || !engine->run.tasks_per_gpu)
        return;
    memory_watch_on_shortage(&engine->packing->known, gpu, kind,
                             capacity_bytes(engine, worker, kind));
    set_tasks_per_gpu(engine);
}

static void read_memory(struct engine *engine, const struct worker *worker, struct watched_gpu *gpu,
                        int64_t now_ms)
{
    struct packing_knowledge *known = &engine->packing->known;
    const struct usage *usage = &worker->usage;
    int64_t measure_ms = engine->rules.measure_ms;
    bool may_be_stale = now_ms - gpu->last_ending_ms < measure_ms / READING_DELAYS_PER_MEASUREMENT;
    if (usage->gpu_memory_bytes == USAGE_UNKNOWN || usage->gpu_memory_total_bytes <= 0)
        return;
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
        known->memory[kind].capacity_bytes = capacity_bytes(engine, worker, kind);
    if (may_be_stale)
        return;

    /* Memory alone is no sign, since a display has some, and a model may wait for its data. */
    struct watched_attempt *first = &gpu->attempts[0];
    bool is_working = usage->gpu_percent == USAGE_UNKNOWN || usage->gpu_percent > IDLE_PERCENT ||
                      first->timer.is_running;
    if (first->is_alone && !first->uses_gpu && is_working &&
        usage->gpu_memory_bytes >= GPU_IN_USE_BYTES) {
        first->uses_gpu = true;
        gpu->memory[MEMORY_GPU].grown_ms = now_ms;
        recent_mean_add(first->is_cold ? &known->cold_startup_ms : &known->startup_ms,
                        (double)(now_ms - first->started_ms));
    }
    double bytes[MEMORY_KINDS] = { (double)usage->gpu_memory_bytes, (double)usage->memory_bytes };
    memory_watch_on_reading(known, gpu, bytes, measure_ms, now_ms);
}

static void read_load(struct engine *engine, const struct worker *worker, struct watched_gpu *gpu,
                      int64_t now_ms)
{
    struct packing *packing = engine->packing;
    const struct usage *usage = &worker->usage;
    bool is_loading =
        !packing->known.duration_ms && gpu->attempts[0].is_alone && !gpu->attempts[0].uses_gpu;
    if (is_loading)
        return;
    if (usage->gpu_percent != USAGE_UNKNOWN)
        speed_watch_on_reading(&packing->known, gpu, (double)usage->gpu_percent / 100,
                               clock_of(engine, now_ms));
    if (worker->busy != engine_tasks_per_gpu(engine))
        return;
    if (usage->gpu_percent != USAGE_UNKNOWN)
        mean_add(&packing->gpu_busy, (double)usage->gpu_percent / 100);
    int64_t millicpus = capacity_millicpus(engine, worker);
    if (usage->millicpus != USAGE_UNKNOWN && millicpus)
        mean_add(&packing->cpu_busy, (double)usage->millicpus / (double)millicpus);
}

/* Returns true once the memory of a first task is known, or tasks have ended unseen by readings. */
static bool measure_first_task(struct engine *engine, struct watched_gpu *gpu, int64_t now_ms)
{
    struct packing_knowledge *known = &engine->packing->known;
    const struct memory_readings *readings = &gpu->memory[MEMORY_GPU];
    if (known->memory[MEMORY_GPU].model.first_bytes)
        return true;
    bool is_steady = gpu->count == 1 && gpu->attempts[0].uses_gpu &&
                     readings->peak_bytes >= GPU_IN_USE_BYTES &&
                     now_ms - readings->grown_ms >= engine->rules.measure_ms;
    bool is_unseen = gpu->count == 1 && known->rule.endings >= MIN_SAMPLES &&
                     readings->peak_bytes < GPU_IN_USE_BYTES;
    if (is_unseen)
        gpu->memory[MEMORY_GPU].peak_bytes = GPU_IN_USE_BYTES;
    if (is_steady || is_unseen)
        memory_watch_learn_alone(known, gpu);
    return is_steady || is_unseen;
}

static void give_up_if_unreadable(struct engine *engine, const struct watched_gpu *gpu,
                                  int64_t now_ms)
{
    bool has_waited = engine->packing->known.duration_ms ||
                      now_ms - gpu->attempts[0].started_ms >= engine->rules.measure_ms;
    if (engine->run.tasks_per_gpu || !has_waited)
        return;
    engine->run.tasks_per_gpu = 1;
    engine_notice(engine, now_ms,
                  "GPU memory cannot be read, so each task gets a whole GPU; a fraction such as "
                  "resources.gpu=0.5 needs no reading");
}

/* A level is announced once it has been kept for a round, so that probes pass in silence. */
static void announce(struct engine *engine, int64_t now_ms)
{
    struct packing_knowledge *known = &engine->packing->known;
    if (known->announced == level_tasks(known->rule.best))
        return;
    known->announced = level_tasks(known->rule.best);
    AUTO(buf_free) struct buf text = { 0 };
    packing_summary_explain(known, &text);
    engine_notice(engine, now_ms, "%s", text.data);
}

static void decide(struct engine *engine, int64_t now_ms)
{
    struct packing *packing = engine->packing;
    struct packing_knowledge *known = &packing->known;
    struct level_limits limits = {
        .most_tasks = packing_summary_count_fitting(known),
        .gpu_busy = mean_of(packing->gpu_busy),
        .cpu_busy = mean_of(packing->cpu_busy),
        .has_steps = known->has_steps,
    };
    int64_t asked = engine->run.scale ? engine->run.scale : engine->rules.spec->parallel;
    limits.most_tasks = asked ? MIN(limits.most_tasks, asked) : limits.most_tasks;
    int level = known->rule.level;
    bool has_advanced = level_rule_advance(&known->rule, &known->speed, &limits,
                                           now_ms - clock_of(engine, now_ms).origin_ms);
    if (known->rule.level != level) {
        packing->gpu_busy = packing->cpu_busy = (struct mean){ 0 };
        packing->samples = 0;
    } else if (has_advanced) {
        announce(engine, now_ms);
    }
    if (has_advanced || engine->run.tasks_per_gpu)
        set_tasks_per_gpu(engine);
}

void auto_packing_on_sample(struct engine *engine, const struct worker *worker, int64_t now_ms)
{
    struct watched_gpu *gpu = open_gpu(engine, worker->row.id, now_ms);
    if (!gpu || gpu->count == 0)
        return;
    read_memory(engine, worker, gpu, now_ms);
    read_load(engine, worker, gpu, now_ms);
    if (++engine->packing->samples < MIN_SAMPLES)
        return;
    if (!engine->packing->known.memory[MEMORY_GPU].capacity_bytes)
        give_up_if_unreadable(engine, gpu, now_ms);
    else if (measure_first_task(engine, gpu, now_ms))
        decide(engine, now_ms);
}
