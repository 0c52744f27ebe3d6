#include "engine/gang/gang.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/worker_pool_sizing.h"

/* Workers that are only slow, as with a large image to pull, get this many times as long. */
#define SLOW_START_FACTOR 6
#define MAX_DOUBLINGS 3

struct member_counts {
    int64_t present; /* members that are starting or active */
    int64_t launched;
    int64_t active;
    int64_t ready;

    /* One that has not said hello, by preference a stalled one; or NULL. */
    const struct worker *pending_worker;
};

struct gang_counts {
    int64_t complete;
    int64_t incomplete;
};

bool gang_includes(const struct engine *engine, const struct worker *worker)
{
    return engine->rules.spec->nodes && !worker->row.for_prepare;
}

void gang_restore(struct engine *engine)
{
    engine->gang_backoff.failures = engine->gang_backoff.resume_ms = 0;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (!gang_includes(engine, worker))
            continue;
        worker->rank = (worker->row.id - 1) % engine->rules.spec->nodes;
        engine_recount_worker(engine, worker);
    }
}

static struct member_counts count_members(const struct engine *engine, const struct worker *member)
{
    struct member_counts members = { 0 };
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        if (!gang_is_same(worker, member) || worker->row.state > WORKER_ACTIVE)
            continue;
        members.present++;
        members.launched += worker->launched;
        members.active += worker->row.state == WORKER_ACTIVE;
        members.ready += worker->connected && worker->address;
        if (worker->row.state == WORKER_STARTING && (!members.pending_worker || worker->is_stalled))
            members.pending_worker = worker;
    }
    return members;
}

bool gang_is_complete(const struct engine *engine, const struct worker *worker)
{
    return !gang_includes(engine, worker) ||
           count_members(engine, worker).active == engine->rules.spec->nodes;
}

bool gang_is_ready(const struct engine *engine, const struct worker *worker)
{
    return !gang_includes(engine, worker) ||
           count_members(engine, worker).ready == engine->rules.spec->nodes;
}

static bool is_leader(const struct engine *engine, const struct worker *worker)
{
    return gang_includes(engine, worker) && worker->rank == 0 && worker->row.state <= WORKER_ACTIVE;
}

static struct gang_counts count_gangs(const struct engine *engine)
{
    struct gang_counts gangs = { 0 };
    for (size_t i = 0; i < engine->worker_count; i++) {
        if (!is_leader(engine, engine->workers[i]))
            continue;
        bool is_incomplete = count_members(engine, engine->workers[i]).pending_worker != NULL;
        gangs.incomplete += is_incomplete;
        gangs.complete += !is_incomplete;
    }
    return gangs;
}

static bool is_pausing(const struct engine *engine, int64_t now_ms)
{
    return now_ms < engine->gang_backoff.resume_ms &&
           count_gangs(engine).complete >= engine->gang_backoff.complete;
}

bool gang_may_start(const struct engine *engine, int64_t now_ms)
{
    struct gang_counts gangs = count_gangs(engine);
    return !is_pausing(engine, now_ms) &&
           (gangs.incomplete == 0 ||
            (gangs.incomplete < gangs.complete && !engine->gang_backoff.failures));
}

struct worker *gang_add(struct engine *engine)
{
    int64_t nodes = engine->rules.spec->nodes;
    int64_t *last = &engine->run.last_worker;
    *last += (nodes - *last % nodes) % nodes;
    struct worker *leader = worker_pool_add(engine);
    leader->row.slots = 1;
    for (int64_t rank = 1; rank < nodes; rank++) {
        struct worker *worker = worker_pool_add(engine);
        worker->rank = rank;
        worker->row.slots = 0;
    }
    return leader;
}

static void release(struct engine *engine, const struct worker *member)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        if (gang_is_same(engine->workers[i], member) &&
            engine->workers[i]->row.state < WORKER_RETIRED)
            worker_pool_drain(engine, engine->workers[i]);
}

static void add_shortfall(const struct engine *engine, const struct member_counts *members,
                          struct buf *out)
{
    buf_addf(out, "a task needs %" PRId64 " workers at once, and has %" PRId64,
             engine->rules.spec->nodes, members->active);
    if (members->pending_worker->waiting)
        buf_addf(out, ": %s", members->pending_worker->waiting);
}

/* The pause has jitter, so that two runs that gave up together do not retry together. */
static int64_t choose_pause_ms(const struct engine *engine)
{
    uint64_t mix = (uint64_t)engine->run.last_worker;
    for (const char *c = engine->run.id; c && *c; c++)
        mix = (mix ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
    int64_t least_ms = engine->rules.gang_start_timeout_ms / 8
                       << MIN(engine->gang_backoff.failures, MAX_DOUBLINGS);
    return least_ms + (int64_t)((mix >> 16) % (uint64_t)(least_ms + 1));
}

static void release_and_pause(struct engine *engine, struct worker *leader,
                              const struct member_counts *members, int64_t now_ms)
{
    struct gang_backoff *backoff = &engine->gang_backoff;
    struct buf cause = { 0 };
    add_shortfall(engine, members, &cause);
    free(backoff->cause);
    backoff->cause = buf_steal(&cause);

    AUTO(buf_free) struct buf pause = { 0 };
    backoff->resume_ms = now_ms + choose_pause_ms(engine);
    backoff->failures++;
    backoff->complete = count_gangs(engine).complete;
    number_add_duration(&pause, backoff->resume_ms - now_ms);
    engine_notice(engine, now_ms, "the workers that came are released, to try again in %s; %s",
                  pause.data, backoff->cause);
    release(engine, leader);
}

int64_t gang_expire(struct engine *engine, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *leader = engine->workers[i];
        if (!is_leader(engine, leader))
            continue;
        struct member_counts members = count_members(engine, leader);
        if (!members.pending_worker && leader->gang_waiting_since_ms) {
            leader->gang_waiting_since_ms = 0;
            engine->gang_backoff.failures = 0;
        }
        if (!members.pending_worker || members.launched == 0)
            continue;
        if (!leader->gang_waiting_since_ms)
            leader->gang_waiting_since_ms = now_ms;
        int64_t deadline_ms = leader->gang_waiting_since_ms +
                              engine->rules.gang_start_timeout_ms *
                                  (members.pending_worker->is_stalled ? 1 : SLOW_START_FACTOR);
        if (now_ms >= deadline_ms)
            release_and_pause(engine, leader, &members, now_ms);
        else
            wake_ms = MIN(wake_ms, deadline_ms);
    }
    return now_ms < engine->gang_backoff.resume_ms ? MIN(wake_ms, engine->gang_backoff.resume_ms)
                                                   : wake_ms;
}

void gang_release_broken(struct engine *engine)
{
    const struct worker *last = NULL;
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        if (!gang_includes(engine, worker) || (last && gang_is_same(last, worker)))
            continue;
        last = worker;
        if (worker->busy == 0 && count_members(engine, worker).present < engine->rules.spec->nodes)
            release(engine, worker);
    }
}

bool gang_explain(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    if (engine_is_halting(engine))
        return false;
    for (size_t i = 0; i < engine->worker_count; i++) {
        if (!is_leader(engine, engine->workers[i]))
            continue;
        struct member_counts members = count_members(engine, engine->workers[i]);
        if (members.pending_worker && members.pending_worker->is_stalled &&
            engine->rules.spec->nodes > 1) {
            add_shortfall(engine, &members, out);
            return true;
        }
    }
    bool has_more = engine->run.counts[TASK_PENDING] > 0 || engine_count_uncreated(engine) > 0;
    if (!has_more || !is_pausing(engine, now_ms))
        return false;
    buf_addf(out, "pausing, so that others can have the room; at the last try %s",
             engine->gang_backoff.cause);
    return true;
}
