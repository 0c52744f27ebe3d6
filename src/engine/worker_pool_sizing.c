#include "engine/worker_pool_sizing.h"

#include "engine/gang/gang.h"
#include "engine/resources/gpu_packing.h"
#include "engine/sharing/quota_sharing.h"

static void set_state_and_act(struct engine *engine, struct worker *worker, enum worker_state state,
                              enum action_kind kind)
{
    engine_set_worker_state(engine, worker, state);
    engine_add_action(engine, (struct action){ .kind = kind, .worker = worker->row.id });
}

int64_t worker_pool_expire(struct engine *engine, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (!worker->launched || worker->row.state == WORKER_LOST)
            continue;
        int64_t deadline_ms = worker->last_message_ms + engine->rules.silence_ms;
        bool forced = engine_is_halting(engine) && engine->stop_grace_ms == 0 && !worker->connected;
        worker->never_connected = worker->row.state == WORKER_STARTING && now_ms >= deadline_ms;
        if (now_ms >= deadline_ms || forced)
            set_state_and_act(engine, worker, WORKER_LOST, ACTION_KILL_WORKER);
        else
            wake_ms = MIN(wake_ms, deadline_ms);
    }
    return wake_ms;
}

bool worker_pool_is_usable(const struct engine *engine, const struct worker *worker)
{
    return (worker->row.state == WORKER_STARTING || worker->row.state == WORKER_ACTIVE) &&
           worker->row.for_prepare == engine_needs_prepare(engine) &&
           worker->row.for_finish == engine_is_finishing(engine);
}

bool worker_pool_is_staying(const struct engine *engine, const struct worker *worker)
{
    return worker_pool_is_usable(engine, worker) && !worker->replica.is_surplus;
}

int64_t worker_pool_free_slots(const struct engine *engine, const struct worker *worker)
{
    if (!worker->connected || !worker_pool_is_usable(engine, worker) || worker->sharing.is_yielding)
        return 0;
    int64_t slots = gpu_packing_slots(engine, worker);
    int64_t free_slots =
        (worker->max_colocated ? MIN(slots, worker->max_colocated) : slots) - worker->busy;
    return free_slots > 0 && gang_is_ready(engine, worker) ? free_slots : 0;
}

int64_t worker_pool_new_slots(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    if (spec->nodes)
        return 1;
    bool packs_gpus = spec->resources.gpu_auto || spec->resources.tasks_per_gpu > 1;
    return packs_gpus ? engine_tasks_per_gpu(engine) : engine->rules.slots;
}

struct worker *worker_pool_add(struct engine *engine)
{
    const struct spec_resources *resources = engine_resources(engine);
    int64_t tasks_per_gpu = resources->tasks_per_gpu;
    struct worker_record row = {
        .id = ++engine->run.last_worker,
        .for_prepare = engine_needs_prepare(engine),
        .for_finish = engine_is_finishing(engine),
        .slots = engine->rules.slots,
        .revision = engine->run.revision,
        .gpus = engine_needs_prepare(engine) ? 0 : MAX(resources->gpus, 0),
        .memory_bytes = resources->memory_bytes * tasks_per_gpu,
    };
    if (resources->gpu_auto || tasks_per_gpu > 1)
        row.slots = resources->gpu_auto ? SPEC_MAX_TASKS_PER_GPU : tasks_per_gpu;
    struct worker *worker = engine_add_worker(engine, &row);
    engine_set_worker_state(engine, worker, WORKER_STARTING);
    return worker;
}

struct worker *worker_pool_start(struct engine *engine)
{
    size_t first = engine->worker_count;
    bool is_gang = engine->rules.spec->nodes && engine_is_in_main_phase(engine);
    struct worker *worker = is_gang ? gang_add(engine) : worker_pool_add(engine);
    for (size_t i = first; i < engine->worker_count; i++)
        set_state_and_act(engine, engine->workers[i], WORKER_STARTING, ACTION_START_WORKER);
    return worker;
}

/* A worker that has not started goes first, and then the one with the most failures. */
static size_t removal_priority(const struct engine *engine, const struct worker *worker)
{
    return worker->row.state == WORKER_STARTING || !gang_is_complete(engine, worker)
               ? MAX_WORKER_FAILURES + 1
               : worker->health.failure_count;
}

static struct worker *find_idle_worker(const struct engine *engine, int64_t surplus_slots)
{
    struct worker *idle = NULL;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (worker_pool_is_usable(engine, worker) && worker->busy == 0 && worker->claims == 0 &&
            worker->rank == 0 && gpu_packing_slots(engine, worker) <= surplus_slots &&
            (!idle || removal_priority(engine, worker) >= removal_priority(engine, idle)))
            idle = worker;
    }
    return idle;
}

/* A backend that makes replicas would restart an agent that exits, so it must remove the worker
 * itself. */
static void retire(struct engine *engine, struct worker *worker)
{
    bool exits_on_request = worker->row.state != WORKER_STARTING && !engine->rules.makes_replicas;
    set_state_and_act(engine, worker, WORKER_RETIRED,
                      exits_on_request ? ACTION_RETIRE_WORKER : ACTION_KILL_WORKER);
}

void worker_pool_drain(struct engine *engine, struct worker *worker)
{
    if (worker->busy == 0)
        retire(engine, worker);
    else
        engine_set_worker_state(engine, worker, WORKER_DRAINING);
}

void worker_pool_release(struct engine *engine)
{
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (!worker_pool_is_usable(engine, worker) && worker->row.state < WORKER_RETIRED &&
            worker->busy == 0)
            retire(engine, worker);
    }
    gang_release_broken(engine);
}

static void claim_slot(struct engine *engine, int64_t memory_bytes, bool may_start)
{
    struct worker *too_small = NULL;
    bool some_fit = false;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (!worker_pool_is_usable(engine, worker))
            continue;
        bool fits = worker->row.memory_bytes >= memory_bytes;
        if (fits && worker->busy + worker->claims < gpu_packing_slots(engine, worker)) {
            worker->claims++;
            return;
        }
        if (!fits && worker->claims == 0 && (!too_small || worker->busy < too_small->busy))
            too_small = worker;
        some_fit = some_fit || fits;
    }
    if (!may_start || (!too_small && (some_fit || !quota_sharing_may_start(engine))))
        return;

    /* The small one goes, since it may hold the GPU or the quota that the large one needs. */
    if (too_small)
        worker_pool_drain(engine, too_small);
    struct worker *large = worker_pool_start(engine);
    large->row.memory_bytes = memory_bytes;
    large->claims = 1;
}

void worker_pool_enlarge(struct engine *engine, int64_t now_ms)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        engine->workers[i]->claims = 0;
    for (size_t i = 0; i < engine->task_count && !engine_is_halting(engine); i++) {
        const struct task *task = engine->tasks[i];
        if (engine_is_eligible(engine, task) && gpu_packing_memory_needed(engine, task))
            claim_slot(engine, gpu_packing_memory_needed(engine, task),
                       now_ms >= engine->next_start_ms);
    }
}

int64_t worker_pool_resize(struct engine *engine, int64_t demand, int64_t now_ms)
{
    worker_pool_release(engine);
    int64_t slots = 0;
    for (size_t i = 0; i < engine->worker_count; i++)
        if (worker_pool_is_usable(engine, engine->workers[i]))
            slots += gpu_packing_slots(engine, engine->workers[i]);
    for (struct worker *idle;
         slots > demand && (idle = find_idle_worker(engine, slots - demand));) {
        slots -= gpu_packing_slots(engine, idle);
        retire(engine, idle);
    }
    gang_release_broken(engine);

    if (slots < demand && now_ms < engine->next_start_ms)
        return engine->next_start_ms;
    while (slots < demand && gang_may_start(engine, now_ms) && quota_sharing_may_start(engine))
        slots += gpu_packing_slots(engine, worker_pool_start(engine));
    return NEVER_MS;
}
