#include "engine/worker_pool.h"

#include "engine/gang/gang.h"
#include "engine/resources/gpu_packing.h"

static void order(struct ledger *ledger, struct worker *worker, enum worker_state state,
                  enum action_kind kind)
{
    ledger_set_worker_state(ledger, worker, state);
    ledger_act(ledger, (struct action){ .kind = kind, .worker = worker->row.id });
}

int64_t pool_expire(struct ledger *ledger, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        if (!worker->launched || worker->row.state == WORKER_DOOMED)
            continue;
        int64_t deadline_ms = worker->heard_ms + ledger->rules.silence_ms;
        bool forced = ledger_is_halting(ledger) && ledger->stop_grace_ms == 0 && !worker->connected;
        worker->unheard = worker->row.state == WORKER_STARTING && now_ms >= deadline_ms;
        if (now_ms >= deadline_ms || forced)
            order(ledger, worker, WORKER_DOOMED, ACTION_KILL_WORKER);
        else
            wake_ms = MIN(wake_ms, deadline_ms);
    }
    return wake_ms;
}

bool pool_is_usable(const struct ledger *ledger, const struct worker *worker)
{
    return (worker->row.state == WORKER_STARTING || worker->row.state == WORKER_ACTIVE) &&
           worker->row.for_prepare == ledger_needs_prepare(ledger);
}

bool pool_is_staying(const struct ledger *ledger, const struct worker *worker)
{
    return pool_is_usable(ledger, worker) && !worker->surplus;
}

int64_t pool_free_slots(const struct ledger *ledger, const struct worker *worker)
{
    if (!worker->connected || !pool_is_usable(ledger, worker))
        return 0;
    int64_t slots = sharing_slots(ledger, worker);
    int64_t spare = (worker->crowd ? MIN(slots, worker->crowd) : slots) - worker->busy;
    return spare > 0 && gang_is_ready(ledger, worker) ? spare : 0;
}

struct worker *pool_add(struct ledger *ledger)
{
    const struct spec_resources *resources = &ledger->rules.spec->resources;
    int64_t sharers = resources->sharers;
    struct worker_record row = {
        .id = ++ledger->run.last_worker,
        .for_prepare = ledger_needs_prepare(ledger),
        .slots = ledger->rules.slots,
        .revision = ledger->run.revision,
        .gpus = ledger_needs_prepare(ledger) ? 0 : MAX(resources->gpus, 0),
        .memory_bytes = resources->memory_bytes * sharers,
    };
    if (resources->gpu_auto || sharers > 1)
        row.slots = resources->gpu_auto ? SPEC_MAX_SHARERS : sharers;
    struct worker *worker = ledger_add_worker(ledger, &row);
    ledger_set_worker_state(ledger, worker, WORKER_STARTING);
    return worker;
}

struct worker *pool_start(struct ledger *ledger)
{
    size_t first = ledger->worker_count;
    bool is_gang = ledger->rules.spec->nodes && !ledger_needs_prepare(ledger);
    struct worker *worker = is_gang ? gang_add(ledger) : pool_add(ledger);
    for (size_t i = first; i < ledger->worker_count; i++)
        order(ledger, ledger->workers[i], WORKER_STARTING, ACTION_START_WORKER);
    return worker;
}

/* One that has not started goes first, and then the one with the worst record. */
static size_t dispensability(const struct ledger *ledger, const struct worker *worker)
{
    return worker->row.state == WORKER_STARTING || !gang_is_complete(ledger, worker)
               ? MAX_STRIKES + 1
               : worker->strike_count;
}

static struct worker *find_spare(const struct ledger *ledger, int64_t surplus_slots)
{
    struct worker *spare = NULL;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        if (pool_is_usable(ledger, worker) && worker->busy == 0 && worker->claims == 0 &&
            worker->rank == 0 && sharing_slots(ledger, worker) <= surplus_slots &&
            (!spare || dispensability(ledger, worker) >= dispensability(ledger, spare)))
            spare = worker;
    }
    return spare;
}

/* An agent that a backend would only restart has to be removed from outside. */
static void retire(struct ledger *ledger, struct worker *worker)
{
    bool obeys = worker->row.state != WORKER_STARTING && !ledger->rules.makes_replicas;
    order(ledger, worker, WORKER_RETIRED, obeys ? ACTION_RETIRE_WORKER : ACTION_KILL_WORKER);
}

void pool_drain(struct ledger *ledger, struct worker *worker)
{
    if (worker->busy == 0)
        retire(ledger, worker);
    else
        ledger_set_worker_state(ledger, worker, WORKER_DRAINING);
}

void pool_release(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        if (!pool_is_usable(ledger, worker) && worker->row.state < WORKER_RETIRED &&
            worker->busy == 0)
            retire(ledger, worker);
    }
    gang_release_remnants(ledger);
}

static void claim_a_slot(struct ledger *ledger, int64_t memory_bytes, bool may_start)
{
    struct worker *too_small = NULL;
    bool some_fit = false;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        if (!pool_is_usable(ledger, worker))
            continue;
        bool fits = worker->row.memory_bytes >= memory_bytes;
        if (fits && worker->busy + worker->claims < sharing_slots(ledger, worker)) {
            worker->claims++;
            return;
        }
        if (!fits && worker->claims == 0 && (!too_small || worker->busy < too_small->busy))
            too_small = worker;
        some_fit = some_fit || fits;
    }
    if (!may_start || (some_fit && !too_small))
        return;

    /* The small one goes, since it may hold the GPU or the quota that the large one needs. */
    if (too_small)
        pool_drain(ledger, too_small);
    struct worker *large = pool_start(ledger);
    large->row.memory_bytes = memory_bytes;
    large->claims = 1;
}

void pool_enlarge(struct ledger *ledger, int64_t now_ms)
{
    for (size_t i = 0; i < ledger->worker_count; i++)
        ledger->workers[i]->claims = 0;
    for (size_t i = 0; i < ledger->task_count && !ledger_is_halting(ledger); i++) {
        const struct task *task = ledger->tasks[i];
        if (ledger_is_eligible(ledger, task) && sharing_memory_needed(ledger, task))
            claim_a_slot(ledger, sharing_memory_needed(ledger, task),
                         now_ms >= ledger->next_start_ms);
    }
}

int64_t pool_resize(struct ledger *ledger, int64_t demand, int64_t now_ms)
{
    pool_release(ledger);
    int64_t slots = 0;
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (pool_is_usable(ledger, ledger->workers[i]))
            slots += sharing_slots(ledger, ledger->workers[i]);
    for (struct worker *spare; slots > demand && (spare = find_spare(ledger, slots - demand));) {
        slots -= sharing_slots(ledger, spare);
        retire(ledger, spare);
    }
    gang_release_remnants(ledger);

    if (slots < demand && now_ms < ledger->next_start_ms)
        return ledger->next_start_ms;
    while (slots < demand && gang_may_start(ledger, now_ms))
        slots += sharing_slots(ledger, pool_start(ledger));
    return NEVER_MS;
}
