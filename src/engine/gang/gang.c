#include "engine/gang/gang.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/worker_pool_sizing.h"

/* These scale the rules' timeout for a gang's start, which is five minutes on a cluster. Workers
 * that are only slow, as with a large image to pull or a machine on its way, get longer. Those that
 * have no room get much less. */
#define SLOW_START_FACTOR 6
#define SHORTAGE_DIVISOR 30

/* An autoscaler may take most of a minute to give a first sign, so some tries wait that long. */
#define PATIENT_DIVISOR 5
#define PATIENT_EVERY 4

#define STALL_PAUSE_DIVISOR 8
#define MAX_DOUBLINGS 3

struct member_counts {
    int64_t present; /* members that are starting or active */
    int64_t holding; /* members that keep others from room */
    int64_t active;
    int64_t ready;

    /* Of those that have not said hello, the one that decides the gang's prospects; or NULL. */
    const struct worker *pending_worker;
};

struct gang_counts {
    int64_t complete;
    int64_t incomplete;
};

bool gang_includes(const struct engine *engine, const struct worker *worker)
{
    return engine->rules.spec->nodes && !worker->row.for_prepare && !worker->row.for_finish;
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

static enum room awaited_room(const struct worker *worker)
{
    return worker->launched || worker->room == ROOM_HELD ? ROOM_UNKNOWN : worker->room;
}

static bool outweighs(const struct worker *a, const struct worker *b)
{
    return awaited_room(a) != awaited_room(b) ? awaited_room(a) > awaited_room(b) : a->is_stalled;
}

static struct member_counts count_members(const struct engine *engine, const struct worker *member)
{
    struct member_counts members = { 0 };
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        if (!gang_is_same(worker, member) || worker->row.state > WORKER_ACTIVE)
            continue;
        members.present++;
        members.holding +=
            worker->launched || worker->room == ROOM_HELD || worker->room == ROOM_COMING;
        members.active += worker->row.state == WORKER_ACTIVE;
        members.ready += worker->connected && worker->address;
        if (worker->row.state == WORKER_STARTING &&
            (!members.pending_worker || outweighs(worker, members.pending_worker)))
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

/* Returns from 0 to `most_ms`. It differs between runs and between gangs, so that two that hold
 * each other up neither let go together nor try again together. */
static int64_t jitter_ms(const struct engine *engine, const struct worker *leader, int64_t most_ms)
{
    uint64_t mix = (uint64_t)leader->row.id;
    for (const char *c = engine->run.id; c && *c; c++)
        mix = (mix ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
    return (int64_t)((mix >> 16) % (uint64_t)(most_ms + 1));
}

static int64_t choose_pause_ms(const struct engine *engine, const struct worker *leader)
{
    int64_t divisor = leader->gang_short_since_ms ? SHORTAGE_DIVISOR : STALL_PAUSE_DIVISOR;
    int64_t least_ms = engine->rules.gang_start_timeout_ms / divisor
                       << MIN(engine->gang_backoff.failures, MAX_DOUBLINGS);
    return least_ms + jitter_ms(engine, leader, least_ms);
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
    backoff->resume_ms = now_ms + choose_pause_ms(engine, leader);
    backoff->failures++;
    backoff->complete = count_gangs(engine).complete;
    number_add_duration(&pause, backoff->resume_ms - now_ms);
    engine_notice(engine, now_ms, "the workers that came are released, to try again in %s; %s",
                  pause.data, backoff->cause);
    release(engine, leader);
}

/* For a gang that holds room and awaits the worker `pending`. Returns when it must let go. */
static int64_t track_deadline_ms(const struct engine *engine, struct worker *leader,
                                 const struct worker *pending, int64_t now_ms)
{
    enum room room = awaited_room(pending);
    bool is_short = room == ROOM_LACKING || room == ROOM_REFUSED;
    if (!leader->gang_waiting_since_ms)
        leader->gang_waiting_since_ms = now_ms;
    if (!is_short || !leader->gang_short_since_ms)
        leader->gang_short_since_ms = is_short ? now_ms : 0;

    int64_t timeout_ms = engine->rules.gang_start_timeout_ms;
    if (!is_short) {
        bool is_slow = room == ROOM_COMING || !pending->is_stalled;
        return leader->gang_waiting_since_ms + timeout_ms * (is_slow ? SLOW_START_FACTOR : 1);
    }
    bool is_patient = room == ROOM_LACKING && engine->gang_backoff.failures % PATIENT_EVERY == 1;
    return leader->gang_short_since_ms +
           timeout_ms / (is_patient ? PATIENT_DIVISOR : SHORTAGE_DIVISOR) +
           jitter_ms(engine, leader, timeout_ms / SHORTAGE_DIVISOR / 2);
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
        if (!members.pending_worker || members.holding == 0)
            continue;
        int64_t deadline_ms = track_deadline_ms(engine, leader, members.pending_worker, now_ms);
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
