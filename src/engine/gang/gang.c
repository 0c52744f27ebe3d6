#include "engine/gang/gang.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/worker_pool.h"

/* Workers that are only slow, as with a large image to pull, get this many times as long. */
#define SLOW_START_FACTOR 6
#define MOST_DOUBLINGS 3

struct muster {
    int64_t present; /* of these, none is on its way out */
    int64_t launched;
    int64_t active;
    int64_t ready;
    const struct worker *laggard; /* that has not said hello; one that is held up, if any is */
};

struct census {
    int64_t complete;
    int64_t incomplete;
};

bool gang_has(const struct ledger *ledger, const struct worker *worker)
{
    return ledger->rules.spec->nodes && !worker->row.for_prepare;
}

void gang_restore(struct ledger *ledger)
{
    ledger->gathering.failures = ledger->gathering.resume_ms = 0;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        if (!gang_has(ledger, worker))
            continue;
        worker->rank = (worker->row.id - 1) % ledger->rules.spec->nodes;
        ledger_recount(ledger, worker);
    }
}

static struct muster take_muster(const struct ledger *ledger, const struct worker *member)
{
    struct muster muster = { 0 };
    for (size_t i = 0; i < ledger->worker_count; i++) {
        const struct worker *worker = ledger->workers[i];
        if (!gang_is_shared(worker, member) || worker->row.state > WORKER_ACTIVE)
            continue;
        muster.present++;
        muster.launched += worker->launched;
        muster.active += worker->row.state == WORKER_ACTIVE;
        muster.ready += worker->connected && worker->address;
        if (worker->row.state == WORKER_STARTING && (!muster.laggard || worker->held_up))
            muster.laggard = worker;
    }
    return muster;
}

bool gang_is_complete(const struct ledger *ledger, const struct worker *worker)
{
    return !gang_has(ledger, worker) ||
           take_muster(ledger, worker).active == ledger->rules.spec->nodes;
}

bool gang_is_ready(const struct ledger *ledger, const struct worker *worker)
{
    return !gang_has(ledger, worker) ||
           take_muster(ledger, worker).ready == ledger->rules.spec->nodes;
}

static bool leads(const struct ledger *ledger, const struct worker *worker)
{
    return gang_has(ledger, worker) && worker->rank == 0 && worker->row.state <= WORKER_ACTIVE;
}

static struct census take_census(const struct ledger *ledger)
{
    struct census census = { 0 };
    for (size_t i = 0; i < ledger->worker_count; i++) {
        if (!leads(ledger, ledger->workers[i]))
            continue;
        bool gathers = take_muster(ledger, ledger->workers[i]).laggard != NULL;
        census.incomplete += gathers;
        census.complete += !gathers;
    }
    return census;
}

static bool is_pausing(const struct ledger *ledger, int64_t now_ms)
{
    return now_ms < ledger->gathering.resume_ms &&
           take_census(ledger).complete >= ledger->gathering.complete;
}

bool gang_may_start(const struct ledger *ledger, int64_t now_ms)
{
    struct census census = take_census(ledger);
    return !is_pausing(ledger, now_ms) &&
           (census.incomplete == 0 ||
            (census.incomplete < census.complete && !ledger->gathering.failures));
}

struct worker *gang_add(struct ledger *ledger)
{
    int64_t nodes = ledger->rules.spec->nodes;
    int64_t *last = &ledger->run.last_worker;
    *last += (nodes - *last % nodes) % nodes;
    struct worker *leader = pool_add(ledger);
    leader->row.slots = 1;
    for (int64_t rank = 1; rank < nodes; rank++) {
        struct worker *worker = pool_add(ledger);
        worker->rank = rank;
        worker->row.slots = 0;
    }
    return leader;
}

static void release(struct ledger *ledger, const struct worker *member)
{
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (gang_is_shared(ledger->workers[i], member) &&
            ledger->workers[i]->row.state < WORKER_RETIRED)
            pool_drain(ledger, ledger->workers[i]);
}

static void add_shortfall(const struct ledger *ledger, const struct muster *muster, struct buf *out)
{
    buf_addf(out, "a task needs %" PRId64 " workers at once, and has %" PRId64,
             ledger->rules.spec->nodes, muster->active);
    if (muster->laggard->waiting)
        buf_addf(out, ": %s", muster->laggard->waiting);
}

/* Two runs that gave up at the same moment must not come back at the same moment too. */
static int64_t choose_pause_ms(const struct ledger *ledger)
{
    uint64_t mix = (uint64_t)ledger->run.last_worker;
    for (const char *c = ledger->run.id; c && *c; c++)
        mix = (mix ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
    int64_t least_ms = ledger->rules.gather_ms / 8
                       << MIN(ledger->gathering.failures, MOST_DOUBLINGS);
    return least_ms + (int64_t)((mix >> 16) % (uint64_t)(least_ms + 1));
}

static void give_up(struct ledger *ledger, struct worker *leader, const struct muster *muster,
                    int64_t now_ms)
{
    struct gathering *gathering = &ledger->gathering;
    struct buf cause = { 0 };
    add_shortfall(ledger, muster, &cause);
    free(gathering->cause);
    gathering->cause = buf_steal(&cause);

    AUTO(buf_free) struct buf pause = { 0 };
    gathering->resume_ms = now_ms + choose_pause_ms(ledger);
    gathering->failures++;
    gathering->complete = take_census(ledger).complete;
    number_add_duration(&pause, gathering->resume_ms - now_ms);
    ledger_notice(ledger, now_ms, "the workers that came are released, to try again in %s; %s",
                  pause.data, gathering->cause);
    release(ledger, leader);
}

int64_t gang_expire(struct ledger *ledger, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *leader = ledger->workers[i];
        if (!leads(ledger, leader))
            continue;
        struct muster muster = take_muster(ledger, leader);
        if (!muster.laggard && leader->gathering_ms) {
            leader->gathering_ms = 0;
            ledger->gathering.failures = 0;
        }
        if (!muster.laggard || muster.launched == 0)
            continue;
        if (!leader->gathering_ms)
            leader->gathering_ms = now_ms;
        int64_t deadline_ms =
            leader->gathering_ms +
            ledger->rules.gather_ms * (muster.laggard->held_up ? 1 : SLOW_START_FACTOR);
        if (now_ms >= deadline_ms)
            give_up(ledger, leader, &muster, now_ms);
        else
            wake_ms = MIN(wake_ms, deadline_ms);
    }
    return now_ms < ledger->gathering.resume_ms ? MIN(wake_ms, ledger->gathering.resume_ms)
                                                : wake_ms;
}

void gang_release_remnants(struct ledger *ledger)
{
    const struct worker *last = NULL;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        const struct worker *worker = ledger->workers[i];
        if (!gang_has(ledger, worker) || (last && gang_is_shared(last, worker)))
            continue;
        last = worker;
        if (worker->busy == 0 && take_muster(ledger, worker).present < ledger->rules.spec->nodes)
            release(ledger, worker);
    }
}

bool gang_explain(const struct ledger *ledger, int64_t now_ms, struct buf *out)
{
    if (ledger_is_halting(ledger))
        return false;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        if (!leads(ledger, ledger->workers[i]))
            continue;
        struct muster muster = take_muster(ledger, ledger->workers[i]);
        if (muster.laggard && muster.laggard->held_up && ledger->rules.spec->nodes > 1) {
            add_shortfall(ledger, &muster, out);
            return true;
        }
    }
    bool has_more = ledger->run.counts[TASK_PENDING] > 0 || ledger_unmade(ledger) > 0;
    if (!has_more || !is_pausing(ledger, now_ms))
        return false;
    buf_addf(out, "pausing, so that others can have the room; at the last try %s",
             ledger->gathering.cause);
    return true;
}
