#include "engine/service/sleep.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/resources/autoscale_driver.h"
#include "engine/service/replica_tasks.h"
#include "engine/service/rollout.h"
#include "engine/wait_reason.h"

/* A replica that has a client says so at least this often. */
#define SAMPLE_GAP_MS (2 * SECOND_MS)

/* Diverting takes a cluster about ten seconds. */
#define DIVERTING_IS_LATE_MS MINUTE_MS

static bool applies(const struct engine *engine)
{
    return spec_may_sleep(engine->rules.spec) && engine_is_active(engine) &&
           !engine_is_halting(engine);
}

static bool is_asleep(const struct engine *engine)
{
    return engine_autoscaled_workers(engine) == 0;
}

/* False until the latest revision has had a ready replica since the service started. */
static bool is_proven(const struct engine *engine)
{
    return engine->run.service.served_revision == engine->run.service.replica_revision;
}

static bool has_ready(const struct engine *engine)
{
    struct replica_counts counts = rollout_count_replicas(engine);
    return counts.updated_ready + counts.old_ready > 0;
}

static void note_use(struct sleep_state *sleep, int64_t now_ms)
{
    sleep->used_ms = now_ms;
    sleep->is_diverting = false;
}

static void note_client(struct sleep_state *sleep, int64_t now_ms)
{
    sleep->client_ms = now_ms;
    note_use(sleep, now_ms);
}

static void report_expired(struct engine *engine, int64_t count, int64_t now_ms)
{
    struct sleep_state *sleep = &engine->sleep;
    bool is_first = sleep->expired == 0;
    sleep->expired += count;
    AUTO(buf_free) struct buf why = { 0 };
    if (has_ready(engine))
        buf_adds(&why, "a replica is ready, but the balancer cannot connect to it");
    else if (!wait_reason_explain(engine, now_ms, &why))
        buf_adds(&why, "no replica was ready");

    struct buf text = { 0 };
    buf_addf(&text, "%" PRId64 " connection%s closed after ", sleep->expired,
             sleep->expired == 1 ? " was" : "s were");
    number_add_duration(&text, engine->rules.spec->autoscale.wake_timeout_ms);
    buf_addf(&text, " (autoscale.wake_timeout): %s", why.data);
    free(sleep->expiry_text);
    sleep->expiry_text = buf_steal(&text);
    if (is_first)
        engine_notice(engine, now_ms, "%s", sleep->expiry_text);
    engine->dirty = true;
}

void sleep_on_traffic(struct engine *engine, struct service_traffic traffic, int64_t now_ms)
{
    struct sleep_state *sleep = &engine->sleep;
    if (traffic.arrived > 0 || traffic.open > 0 || sleep->traffic.open > 0)
        note_client(sleep, now_ms);
    engine->dirty |= traffic.held != sleep->traffic.held;
    sleep->traffic = traffic;
    if (traffic.expired > 0 && applies(engine))
        report_expired(engine, traffic.expired, now_ms);
}

void sleep_on_sample(struct engine *engine, const struct usage_sample *sample, int64_t now_ms)
{
    if (sample->had_clients || sample->usage.connections > 0)
        note_client(&engine->sleep, now_ms);
}

static void wake(struct engine *engine, const char *reason, int64_t now_ms)
{
    engine->sleep.woke_ms = now_ms;
    note_use(&engine->sleep, now_ms);
    autoscale_driver_restart_at(engine, 1, reason, now_ms);
}

static void fall_asleep(struct engine *engine, int64_t now_ms)
{
    AUTO(buf_free) struct buf reason = { 0 };
    buf_adds(&reason, "there was no connection for ");
    number_add_duration(&reason, engine->rules.spec->autoscale.down_after_ms);
    autoscale_driver_restart_at(engine, 0, reason.data, now_ms);
}

/* A replica that is still starting gets all of `wake_timeout`, even if its client has left. */
static bool must_stay_awake(const struct engine *engine, int64_t now_ms)
{
    const struct sleep_state *sleep = &engine->sleep;
    return !is_proven(engine) ||
           (!sleep->had_ready &&
            now_ms - sleep->woke_ms < engine->rules.spec->autoscale.wake_timeout_ms);
}

/* True if every replica that may have connections has sent a sample since this time. */
static bool all_sampled_since(const struct engine *engine, int64_t since_ms)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        if (replica_tasks_is_ready(engine->workers[i]) &&
            engine->workers[i]->sampled_ms <= since_ms)
            return false;
    return true;
}

static int64_t watch_for_idleness(struct engine *engine, int64_t now_ms)
{
    struct sleep_state *sleep = &engine->sleep;
    if (!sleep->woke_ms)
        sleep->woke_ms = now_ms;
    if (must_stay_awake(engine, now_ms) || sleep->traffic.open > 0) {
        note_use(sleep, now_ms);
        return NEVER_MS;
    }

    /* Samples come once a second, and a short `down_after` must not fall between two of them. */
    int64_t idle_at_ms = sleep->used_ms + engine->rules.spec->autoscale.down_after_ms;
    if (!sleep->is_diverting) {
        sleep->diverted_ms = 0;
        sleep->is_diverting =
            now_ms > idle_at_ms && sleep->traffic.is_known && all_sampled_since(engine, idle_at_ms);
        return now_ms <= idle_at_ms ? idle_at_ms + 1 : NEVER_MS;
    }
    if (!sleep->traffic.is_diverted)
        sleep->diverted_ms = 0;
    else if (!sleep->diverted_ms)
        sleep->diverted_ms = now_ms;
    else if (all_sampled_since(engine, sleep->diverted_ms))
        fall_asleep(engine, now_ms);
    return NEVER_MS;
}

/* A service that was awake before it was watched may have had a client just then. */
static bool judge_idleness(struct engine *engine, int64_t now_ms)
{
    struct sleep_state *sleep = &engine->sleep;
    if (!applies(engine)) {
        sleep->is_watched = false;
        sleep->traffic = (struct service_traffic){ 0 };
        return false;
    }
    if (!sleep->is_watched && !is_asleep(engine))
        note_client(sleep, now_ms);
    sleep->is_watched = true;
    return now_ms - sleep->client_ms > engine->rules.spec->autoscale.down_after_ms + SAMPLE_GAP_MS;
}

int64_t sleep_run(struct engine *engine, int64_t now_ms)
{
    struct sleep_state *sleep = &engine->sleep;
    bool is_ready = has_ready(engine);
    if (is_ready && !sleep->had_ready) {
        note_use(sleep, now_ms);
        sleep->expired = 0;
        xstrset(&sleep->expiry_text, NULL);
    }
    sleep->had_ready = is_ready;
    sleep->is_idle = judge_idleness(engine, now_ms);
    if (!applies(engine))
        return NEVER_MS;
    if (!is_asleep(engine))
        return watch_for_idleness(engine, now_ms);
    if (sleep->traffic.open > 0)
        wake(engine, "a connection came", now_ms);
    else if (!is_proven(engine))
        wake(engine, "to check that it can start", now_ms);
    return NEVER_MS;
}

bool sleep_diverts(const struct engine *engine)
{
    return applies(engine) && (is_asleep(engine) || engine->sleep.is_diverting);
}

enum sleep_phase sleep_phase(const struct engine *engine)
{
    if (!applies(engine))
        return SLEEP_NEVER;
    if (!engine->run.service.served_revision)
        return SLEEP_AWAKE;
    return is_asleep(engine) ? SLEEP_ASLEEP : has_ready(engine) ? SLEEP_AWAKE : SLEEP_WAKING;
}

const char *sleep_obstacle(const struct engine *engine, int64_t now_ms)
{
    const struct sleep_state *sleep = &engine->sleep;
    if (!applies(engine) || is_asleep(engine))
        return NULL;
    if (engine->run.service.rollout_failure)
        return "it does not sleep while a rollout is failing";
    int64_t idle_ms = now_ms - sleep->used_ms - engine->rules.spec->autoscale.down_after_ms;
    if (!sleep->used_ms || idle_ms < DIVERTING_IS_LATE_MS)
        return NULL;
    return sleep->traffic.is_known
               ? "it cannot sleep, since its connections could not be diverted to its balancer"
               : "it cannot sleep, since its balancer does not report; stop and resume it";
}
