#include "engine/sharing/quota_sharing.h"

#include <inttypes.h>

#include "engine/sharing/fair_shares.h"
#include "engine/sharing/sharing_text.h"
#include "engine/worker_pool_sizing.h"

/* A stall that is shorter than this may only be the platform catching up with a handover. */
#define BRIEF_STALL_MS (20 * SECOND_MS)

/* A cluster autoscaler has added a node by then, if it ever will. */
#define LONG_STALL_MS (10 * MINUTE_MS)

#define FIRST_PAUSE_MS MINUTE_MS
#define MAX_DOUBLINGS 5

/* How far a worker has got, or the slowest member of a gang. The earliest are given up first. */
enum progress {
    PROGRESS_FAILED,  /* it has had room, and could not use it */
    PROGRESS_WAITING, /* for room in the quota */
    PROGRESS_DELAYED, /* it has room, and waits for something else */
    PROGRESS_STARTING,
    PROGRESS_WORKING,
};

/* A usable worker, or a usable gang. */
struct unit {
    struct worker *leader;
    enum progress progress;
    bool holds_gpus; /* for a gang, at least some */
};

struct units {
    struct unit *items;
    size_t len;
    const char *failure; /* why one of them has failed, or NULL */
    int64_t wake_ms;
};

static void units_free(struct units *units)
{
    free(units->items);
}
DEFINE_AUTO_STRUCT(struct units, units_free)

static bool draws_on_quota(const struct engine *engine)
{
    return engine->sharing.quota.worker_gpus > 0 && !engine_needs_prepare(engine);
}

static bool is_limited(const struct engine *engine)
{
    return draws_on_quota(engine) &&
           (engine->sharing.is_contended || engine->sharing.quota.is_loading);
}

static bool holds_gpus(const struct worker *worker)
{
    return worker->row.state != WORKER_STARTING || worker->launched || worker->sharing.is_admitted;
}

static enum progress track_progress(const struct sharing_state *sharing, struct worker *worker,
                                    int64_t now_ms, int64_t *wake_ms)
{
    bool is_admitted = holds_gpus(worker);
    bool has_room = is_admitted || (sharing->is_contended && gpu_quota_unused(&sharing->quota) >=
                                                                 sharing->quota.worker_gpus);
    enum progress usual = is_admitted ? PROGRESS_STARTING : PROGRESS_WAITING;
    int64_t *since_ms = &worker->sharing.stalled_ms;
    if (worker->row.state != WORKER_STARTING || !worker->is_stalled || !has_room) {
        *since_ms = 0;
        return worker->row.state == WORKER_STARTING ? usual : PROGRESS_WORKING;
    }
    if (!*since_ms)
        *since_ms = now_ms;
    int64_t brief_ms = *since_ms + BRIEF_STALL_MS;
    int64_t fails_ms =
        is_admitted && !worker->sharing.is_stuck ? *since_ms + LONG_STALL_MS : brief_ms;
    if (now_ms >= fails_ms)
        return PROGRESS_FAILED;
    *wake_ms = MIN(*wake_ms, now_ms < brief_ms ? brief_ms : fails_ms);
    return now_ms < brief_ms ? usual : PROGRESS_DELAYED;
}

/* The members of a gang follow their leader in the engine's list. */
static struct units list_units(struct engine *engine, int64_t now_ms)
{
    struct units units = { .wake_ms = NEVER_MS };
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (!worker_pool_is_staying(engine, worker))
            continue;
        if (worker->rank == 0)
            PUSH(units.items, units.len, ((struct unit){ worker, .progress = PROGRESS_WORKING }));
        struct unit *unit = units.len > 0 ? &units.items[units.len - 1] : NULL;
        if (!unit || unit->leader->row.id != worker_leader(worker))
            continue;
        enum progress progress = track_progress(&engine->sharing, worker, now_ms, &units.wake_ms);
        unit->progress = MIN(unit->progress, progress);
        unit->holds_gpus |= holds_gpus(worker);
        if (progress == PROGRESS_FAILED)
            units.failure = worker->waiting ? worker->waiting : "a worker cannot start";
    }
    return units;
}

static int64_t count_units(const struct units *units, enum progress progress)
{
    int64_t count = 0;
    for (size_t i = 0; i < units->len; i++)
        count += units->items[i].progress == progress;
    return count;
}

static void update_backoff(struct claim_backoff *backoff, const struct units *units, int64_t now_ms)
{
    int64_t working = count_units(units, PROGRESS_WORKING);
    if (working > backoff->working)
        backoff->failures = backoff->resume_ms = 0;
    backoff->working = working;
    if (!units->failure)
        return;
    backoff->failures += now_ms >= backoff->resume_ms;
    backoff->resume_ms = now_ms + (FIRST_PAUSE_MS << MIN(backoff->failures - 1, MAX_DOUBLINGS));
    xstrset(&backoff->cause, units->failure);
}

/* A run claims only what it can use, so one that is held up by something else takes nothing from
 * the others. After a failure it tries one worker before it claims the rest. */
static int64_t count_claimable(const struct sharing_state *sharing, const struct units *units,
                               int64_t now_ms)
{
    int64_t holding = 0;
    for (size_t i = 0; i < units->len; i++)
        holding += units->items[i].holds_gpus && units->items[i].progress != PROGRESS_FAILED;
    if (!sharing->quota.is_sufficient || now_ms < sharing->backoff.resume_ms ||
        count_units(units, PROGRESS_DELAYED) > 0)
        return holding;
    return sharing->backoff.failures ? MAX(holding, sharing->backoff.working + 1) : INT64_MAX;
}

/* A gang that pauses for lack of quota need not wait once the runs take turns. One that pauses
 * although it had its turn must not claim meanwhile. */
static void align_gang_pause(struct engine *engine, bool was_contended, int64_t now_ms)
{
    struct claim_backoff *backoff = &engine->sharing.backoff;
    struct gang_backoff *pause = &engine->gang_backoff;
    if (now_ms >= pause->resume_ms || backoff->resume_ms >= pause->resume_ms)
        return;
    if (was_contended) {
        backoff->resume_ms = pause->resume_ms;
        xstrset(&backoff->cause, pause->cause);
    } else if (engine->sharing.is_contended) {
        pause->resume_ms = 0;
    }
}

static void compare_claims(struct sharing_state *sharing)
{
    struct gpu_quota *quota = &sharing->quota;
    sharing->request.is_public = sharing->has_rival = false;
    for (size_t i = 0; i < quota->holder_count; i++) {
        if (i == quota->self)
            quota->holders[i].claim = sharing->request.claim;
        else
            sharing->has_rival |= quota->holders[i].claim.unit > 0;
        sharing->request.is_public |= gpu_holder_is_waiting(&quota->holders[i]);
    }
    sharing->is_contended =
        sharing->request.is_public || (quota->limit > 0 && sharing->request.is_short);
}

static void divide(struct sharing_state *sharing)
{
    const struct gpu_quota *quota = &sharing->quota;
    AUTO_FREE int64_t *shares = xcalloc(quota->holder_count, sizeof(*shares));
    int64_t spare = fair_shares_divide(quota, shares);
    int64_t within_reach = quota->holders[quota->self].held + MAX(gpu_quota_unused(quota), 0);
    sharing->share = shares[quota->self];
    sharing->allowed = MIN(sharing->share + spare, within_reach) / sharing->request.claim.unit;
}

/* `needed` and `kept` are numbers of workers. Returns when it next needs a call. */
static int64_t decide(struct engine *engine, const struct units *units, int64_t needed,
                      int64_t kept, int64_t now_ms)
{
    struct sharing_state *sharing = &engine->sharing;
    bool was_contended = sharing->is_contended;
    update_backoff(&sharing->backoff, units, now_ms);
    align_gang_pause(engine, was_contended, now_ms);

    int64_t nodes = engine_is_finishing(engine) ? 1 : MAX(engine->rules.spec->nodes, 1);
    int64_t unit = sharing->quota.worker_gpus * nodes;
    int64_t claimed = MAX(MIN(needed, count_claimable(sharing, units, now_ms)), kept);
    sharing->needed = needed;
    sharing->admitted = 0;
    for (size_t i = 0; i < units->len; i++)
        sharing->admitted += units->items[i].progress > PROGRESS_WAITING;
    int64_t missing = MIN(needed, sharing->before_handover) - sharing->admitted;
    sharing->handed_over = MIN(sharing->handed_over, MAX(missing, 0));
    sharing->request.claim = (struct gpu_claim){ unit, MIN(claimed * unit, GPU_QUOTA_MAX),
                                                 MIN(kept * unit, GPU_QUOTA_MAX) };
    sharing->request.is_short = sharing->admitted < needed;
    compare_claims(sharing);
    align_gang_pause(engine, was_contended, now_ms);

    sharing->allowed = 0;
    if (sharing->is_contended)
        divide(sharing);
    int64_t resume_ms = sharing->backoff.resume_ms;
    return MIN(units->wake_ms, now_ms < resume_ms ? resume_ms : NEVER_MS);
}

static int64_t stand_aside(struct sharing_state *sharing)
{
    sharing->request = (struct gpu_request){ 0 };
    sharing->is_contended = false;
    sharing->needed = sharing->handed_over = 0;
    return NEVER_MS;
}

/* A worker with several tasks becomes idle only if it gets no new ones, so the choice must last. */
static int compare_by_expendability(const void *left, const void *right)
{
    const struct unit *a = left;
    const struct unit *b = right;
    if (a->progress != b->progress)
        return a->progress < b->progress ? -1 : 1;
    if (a->leader->busy != b->leader->busy)
        return a->leader->busy < b->leader->busy ? -1 : 1;
    if (a->leader->sharing.is_yielding != b->leader->sharing.is_yielding)
        return a->leader->sharing.is_yielding ? -1 : 1;
    return a->leader->row.id > b->leader->row.id ? -1 : 1;
}

static void announce_handover(struct engine *engine, const struct worker *worker, int64_t now_ms)
{
    AUTO(buf_free) struct buf waiting = { 0 };
    sharing_text_add_waiting(&engine->sharing.quota, &waiting);
    engine_notice(engine, now_ms, "worker %" PRId64 " is handed over, to share the GPUs with %s",
                  worker->row.id, buf_str(&waiting));
    if (engine->sharing.handed_over++ == 0)
        engine->sharing.before_handover = engine->sharing.admitted;
}

/* Returns true if it has retired a worker. */
static bool give_up_surplus(struct engine *engine, struct units *units, int64_t now_ms)
{
    int64_t kept = MAX(engine->sharing.allowed, count_units(units, PROGRESS_WORKING) > 0);
    bool gives = engine->sharing.is_contended && !engine_is_halting(engine);
    int64_t surplus = gives ? (int64_t)units->len - kept : 0;
    bool has_retired = false;
    if (surplus > 0 && units->len > 1)
        qsort(units->items, units->len, sizeof(*units->items), compare_by_expendability);
    for (size_t i = 0; i < units->len; i++) {
        struct worker *leader = units->items[i].leader;
        leader->sharing.is_yielding = (int64_t)i < surplus;
        if (!leader->sharing.is_yielding || leader->busy > 0)
            continue;
        bool is_needed = (int64_t)(units->len - i) <= engine->sharing.needed;
        if (is_needed && units->items[i].progress == PROGRESS_WORKING)
            announce_handover(engine, leader, now_ms);
        worker_pool_drain(engine, leader);
        has_retired = true;
    }
    return has_retired;
}

static int64_t count_needed(const struct engine *engine, int64_t demand)
{
    int64_t slots = worker_pool_new_slots(engine);
    int64_t busy = 0;
    for (size_t i = 0; i < engine->worker_count; i++)
        busy += engine->workers[i]->rank == 0 && engine->workers[i]->busy > 0;
    return MAX((demand + slots - 1) / slots, busy);
}

int64_t quota_sharing_schedule_batch(struct engine *engine, int64_t demand, int64_t now_ms)
{
    if (!draws_on_quota(engine))
        return stand_aside(&engine->sharing);

    /* What the run gives up changes what it lacks, so it decides again. */
    for (;;) {
        worker_pool_release(engine);
        AUTO(units_free) struct units units = list_units(engine, now_ms);
        int64_t wake_ms = decide(engine, &units, count_needed(engine, demand), 0, now_ms);
        if (!give_up_surplus(engine, &units, now_ms))
            return wake_ms;
    }
}

/* A service keeps the room of a replica that is being replaced. */
int64_t quota_sharing_schedule_service(struct engine *engine, int64_t now_ms)
{
    struct sharing_state *sharing = &engine->sharing;
    if (!draws_on_quota(engine) || engine_is_halting(engine))
        return stand_aside(sharing);
    AUTO(units_free) struct units units = list_units(engine, now_ms);
    int64_t needed = engine_parallel(engine);
    sharing->replicas = MIN(MAX(sharing->replicas, (int64_t)units.len), needed);
    return decide(engine, &units, needed, sharing->replicas, now_ms);
}

bool quota_sharing_may_start(const struct engine *engine)
{
    if (!is_limited(engine))
        return true;
    int64_t count = 0;
    for (size_t i = 0; i < engine->worker_count; i++)
        count += engine->workers[i]->rank == 0 && worker_pool_is_usable(engine, engine->workers[i]);
    return count < engine->sharing.allowed;
}

int64_t quota_sharing_limit_replicas(const struct engine *engine, int64_t wanted)
{
    const struct sharing_state *sharing = &engine->sharing;
    int64_t allowed = MAX(MAX(sharing->allowed, sharing->replicas), 1);
    return sharing->is_contended && sharing->has_rival ? MIN(wanted, allowed) : wanted;
}

bool quota_sharing_is_waiting(const struct engine *engine)
{
    return is_limited(engine) || engine->sharing.request.is_short;
}
