#include "engine/service/rollout.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/resources/autoscale.h"
#include "engine/service/replica.h"
#include "engine/worker_pool.h"

static bool is_fresh(const struct ledger *ledger, const struct worker *worker)
{
    return worker->row.revision == ledger->run.replica_revision;
}

struct roll_call rollout_call_roll(const struct ledger *ledger)
{
    struct roll_call roll = { 0 };
    for (size_t i = 0; i < ledger->worker_count; i++) {
        const struct worker *worker = ledger->workers[i];
        if (!pool_is_staying(ledger, worker)) {
            roll.draining = true;
            roll.lingering = roll.lingering || !is_fresh(ledger, worker);
        } else if (is_fresh(ledger, worker)) {
            roll.fresh++;
            roll.fresh_ready += replica_is_ready(worker);
            roll.held_up = roll.held_up || worker->held_up;
        } else {
            roll.old++;
            roll.old_ready += replica_is_ready(worker);
        }
    }
    return roll;
}

static void dismiss(struct ledger *ledger, struct worker *worker)
{
    worker->surplus = true;
    if (!ledger->rules.makes_replicas || ledger_is_halting(ledger))
        pool_drain(ledger, worker);
}

static void dismiss_the_idlest(struct ledger *ledger, bool fresh, int64_t count, int64_t now_ms)
{
    for (; count > 0; count--) {
        struct worker *idlest = NULL;
        for (size_t i = 0; i < ledger->worker_count; i++) {
            struct worker *worker = ledger->workers[i];
            if (pool_is_staying(ledger, worker) && is_fresh(ledger, worker) == fresh &&
                (!idlest || autoscale_is_idler(ledger, worker, idlest, now_ms)))
                idlest = worker;
        }
        if (idlest)
            dismiss(ledger, idlest);
    }
}

/* Those of a revision that was given up before it served. */
static void dismiss_the_abandoned(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        if (pool_is_staying(ledger, worker) && !is_fresh(ledger, worker) &&
            !replica_is_ready(worker) && worker->row.revision != ledger->run.served_revision)
            dismiss(ledger, worker);
    }
}

/* A backend that makes the replicas may remove others than those marked, or none after all. */
static void reinstate(struct ledger *ledger, int64_t wanted)
{
    struct roll_call roll = rollout_call_roll(ledger);
    int64_t lack = wanted - roll.old - roll.fresh_ready;
    for (size_t i = 0; i < ledger->worker_count && lack > 0 && roll.fresh < wanted; i++) {
        struct worker *worker = ledger->workers[i];
        if (worker->surplus && pool_is_usable(ledger, worker)) {
            worker->surplus = false;
            roll.fresh += is_fresh(ledger, worker);
            lack--;
        }
    }
}

static void shed(struct ledger *ledger, int64_t wanted, int64_t now_ms)
{
    reinstate(ledger, wanted);
    dismiss_the_abandoned(ledger);
    dismiss_the_idlest(ledger, true, rollout_call_roll(ledger).fresh - wanted, now_ms);
    struct roll_call roll = rollout_call_roll(ledger);
    dismiss_the_idlest(ledger, false, roll.old + roll.fresh_ready - wanted, now_ms);

    /* With no GPU to spare for a new one, an old one makes way, if that leaves others serving. */
    if (!ledger->rules.makes_replicas && roll.held_up && !roll.draining &&
        roll.old + roll.fresh_ready == wanted &&
        roll.old_ready + roll.fresh_ready >= MAX(wanted, 2))
        dismiss_the_idlest(ledger, false, 1, now_ms);
}

static void start(struct ledger *ledger, int64_t revision, int64_t count)
{
    for (; count > 0; count--)
        pool_start(ledger)->row.revision = revision;
}

/* Until the latest revision has shown that it works, it gets one worker, and the one that has
 * served makes up any lack. */
static void grow(struct ledger *ledger, int64_t wanted)
{
    const struct run_record *run = &ledger->run;
    struct roll_call roll = rollout_call_roll(ledger);
    bool on_trial = run->served_revision && run->served_revision != run->replica_revision &&
                    roll.fresh_ready == 0;
    int64_t fresh = on_trial ? 1 : MIN(MAX(roll.fresh_ready + 1, wanted - roll.old), wanted);
    start(ledger, run->replica_revision, fresh - roll.fresh);
    if (on_trial)
        start(ledger, run->served_revision,
              MIN(wanted, ledger->rules.max_workers - MAX(fresh, roll.fresh)) - roll.old);
}

static int64_t mark_progress(struct ledger *ledger, int64_t now_ms)
{
    struct run_record *run = &ledger->run;
    struct roll_call roll = rollout_call_roll(ledger);
    if (run->served_revision != run->replica_revision && roll.old == 0 && roll.fresh_ready > 0) {
        run->served_revision = run->replica_revision;
        xstrset(&run->rollout_failure, NULL);
        ledger->dirty = true;
    }
    if (run->served_revision == run->replica_revision || run->rollout_failure)
        return NEVER_MS;
    int64_t deadline_ms = run->rollout_ms + ledger->rules.rollout_ms;
    if (now_ms < deadline_ms)
        return deadline_ms;
    struct buf text = { 0 };
    buf_adds(&text, "no new replica has got ready in ");
    number_add_duration(&text, ledger->rules.rollout_ms);
    run->rollout_failure = buf_steal(&text);
    ledger->dirty = true;
    return NEVER_MS;
}

int64_t rollout_run(struct ledger *ledger, int64_t now_ms)
{
    pool_release(ledger);
    if (ledger_is_halting(ledger)) {
        for (size_t i = 0; i < ledger->worker_count; i++)
            if (pool_is_usable(ledger, ledger->workers[i]))
                dismiss(ledger, ledger->workers[i]);
        return NEVER_MS;
    }
    int64_t wanted = ledger_parallel(ledger);
    shed(ledger, wanted, now_ms);
    int64_t deadline_ms = mark_progress(ledger, now_ms);
    if (ledger->rules.makes_replicas)
        return deadline_ms;
    if (now_ms < ledger->next_start_ms)
        return MIN(deadline_ms, ledger->next_start_ms);
    grow(ledger, wanted);
    return deadline_ms;
}

void rollout_retry(struct ledger *ledger, int64_t now_ms)
{
    ledger->run.rollout_ms = now_ms;
    xstrset(&ledger->run.rollout_failure, NULL);
    ledger->dirty = true;
    for (size_t i = 0; i < ledger->task_count; i++) {
        ledger->tasks[i]->row.failures = ledger->tasks[i]->row.not_before_ms = 0;
        ledger_touch(ledger, ledger->tasks[i]);
    }
}

void rollout_begin(struct ledger *ledger, int64_t now_ms)
{
    ledger->run.replica_revision = ledger->run.revision;
    rollout_retry(ledger, now_ms);
}

const char *rollout_state(const struct ledger *ledger)
{
    const struct run_record *run = &ledger->run;
    if (run->rollout_failure)
        return "failing";
    struct roll_call roll = rollout_call_roll(ledger);
    return run->served_revision == run->replica_revision && roll.old == 0 && !roll.lingering
               ? "done"
               : "going";
}

static void explain_replica(const struct ledger *ledger, const struct worker *worker,
                            struct buf *out)
{
    const struct task *task = ledger_replica(ledger, worker);
    if (!task)
        return;
    if (task->row.state == TASK_PENDING)
        buf_addf(out, "replica %" PRId64 " is started again after a pause: %s", task->row.id,
                 task->row.reason);
    else
        buf_addf(out, "replica %" PRId64 " is not ready: %s", task->row.id,
                 worker->waiting   ? worker->waiting
                 : worker->unready ? worker->unready
                                   : "it is starting");
}

bool rollout_explain(const struct ledger *ledger, struct buf *out)
{
    struct roll_call roll = rollout_call_roll(ledger);
    const struct run_record *run = &ledger->run;
    if (roll.held_up && roll.old == 1 && roll.fresh_ready == 0 && ledger->rules.max_workers == 1) {
        buf_addf(out,
                 "the new replica needs the GPU that the old one holds; `drover stop %s` and then "
                 "`drover retry %s` swap them, with a gap",
                 run->name, run->name);
        return true;
    }
    for (size_t i = 0; i < ledger->worker_count && out->len == 0; i++)
        if (pool_is_staying(ledger, ledger->workers[i]) && !replica_is_ready(ledger->workers[i]))
            explain_replica(ledger, ledger->workers[i], out);
    return out->len > 0;
}
