#include "coordinator/feeds/redis_feed.h"

#include <string.h>

#include "base/text.h"
#include "coordinator/feeds/redis_protocol.h"
#include "coordinator/feeds/redis_reconnect.h"
#include "engine/batch/redis_items.h"
#include "engine/schedule.h"

#define RECOUNT_EVERY_MS 500

/* After this long an outage, no worker is kept for the items on the list. */
#define KEEP_WORKERS_MS (30 * SECOND_MS)

/* A name in a cluster, and the pod behind it, may be only moments old. */
#define CLUSTER_START_MS (30 * SECOND_MS)

struct redis_feed {
    struct feed feed;
    struct durability *durability;
    struct status_file *status_file;
    struct redis_reconnect *line;
    struct redis_protocol talk;
    int64_t began_ms;
    int64_t recount_at_ms;
    bool syncing;

    bool has_answered;
    bool has_worked; /* it has served more than a survey */
    char *trouble;   /* NULL unless it has failed since it last did */
    int64_t trouble_since_ms;
    int64_t give_up_at_ms;
    bool gave_up;
};

static struct engine *engine_of(const struct redis_feed *self)
{
    return &self->feed.run->engine;
}

static bool is_winding_up(const struct engine *engine)
{
    return engine_is_halting(engine) ? engine->run.counts[TASK_RUNNING] == 0
                                     : schedule_is_complete(engine);
}

/* Trouble is waited out once Redis has been seen to work, or while there are tasks to lose. */
static bool is_hopeless(const struct redis_feed *self, enum error_kind kind, int64_t now_ms)
{
    const struct run_record *record = &engine_of(self)->run;
    if (self->has_worked || record->counts[TASK_RUNNING] > 0 || kind == ERR_TRANSIENT)
        return false;
    bool is_early = self->feed.run->host->is_remote && now_ms < self->began_ms + CLUSTER_START_MS;
    bool is_known = self->has_answered || record->batch.last_serial > 0 || record->batch.in_redis;
    return kind == ERR_DENIED || !(is_known || is_early);
}

static void note_trouble(struct redis_feed *self, const struct error *cause, int64_t now_ms)
{
    struct engine *engine = engine_of(self);
    const struct spec_redis *server = &engine->rules.spec->items.redis;
    bool is_ipv6 = strchr(server->host, ':');
    redis_protocol_break_off(&self->talk);
    if (!self->trouble)
        self->trouble_since_ms = now_ms;
    free(self->trouble);
    self->trouble = xasprintf("Redis at %s%s%s:%d: %s", is_ipv6 ? "[" : "", server->host,
                              is_ipv6 ? "]" : "", server->port, cause->message);
    if (!is_hopeless(self, cause->kind, now_ms))
        return;
    const char *remedy = self->feed.run->host->is_remote
                             ? "; items.redis must be an address that the run's pods can reach"
                             : "; start it, or correct items.redis";
    AUTO_FREE char *reason =
        xasprintf("%s%s", self->trouble, cause->kind == ERR_NOT_FOUND ? remedy : "");
    engine_halt(engine, RUN_FAILED, reason, STOP_GRACE_MS);
    self->give_up_at_ms = now_ms;
}

static void hear(struct redis_feed *self, int64_t now_ms)
{
    AUTO(redis_answer_free) struct redis_answer answer = { 0 };
    struct error err;
    int result = redis_reconnect_poll(self->line, now_ms, &answer, &err);
    self->has_answered =
        self->has_answered || result > 0 || (result < 0 && err.kind == ERR_TRANSIENT);
    if (result < 0)
        note_trouble(self, &err, now_ms);
    if (result <= 0)
        return;
    if (self->talk.step != REDIS_PROTOCOL_SURVEY) {
        self->has_worked = true;
        self->give_up_at_ms = NEVER_MS;
        self->recount_at_ms = now_ms + RECOUNT_EVERY_MS;
        xstrset(&self->trouble, NULL);
    }
    if (redis_protocol_hear(&self->talk, &answer, now_ms, &err) < 0)
        loaded_run_halt(self->feed.run, &err);
}

static void count_items(struct redis_feed *self, int64_t now_ms)
{
    struct engine *engine = engine_of(self);
    int64_t backlog = self->talk.backlog;
    if (self->trouble && now_ms - self->trouble_since_ms > KEEP_WORKERS_MS)
        backlog = MIN(backlog, 0);
    int64_t known = backlog == UNCOUNTED ? UNCOUNTED
                                         : engine->run.batch.items_used +
                                               (int64_t)engine->batch.item_buffer.ready.len +
                                               redis_items_count_returning(engine) + backlog;
    engine->dirty = engine->dirty || known != engine->run.batch.items_known;
    engine->run.batch.items_known = known;
}

/* While Redis is away the items stay with their tasks, since it may hold more that go with them. */
static void decide(struct redis_feed *self, int64_t now_ms)
{
    struct loaded_run *run = self->feed.run;
    struct engine *engine = &run->engine;
    struct error err;
    count_items(self, now_ms);
    redis_items_decide(engine);
    if (!is_winding_up(engine) || !redis_protocol_knows_all(&self->talk))
        return;
    if (persist_load_redis_tasks(engine, run->store, &err) < 0) {
        loaded_run_halt(run, &err);
        return;
    }
    bool may_resume = !engine->batch.redis_items.returns_all && !schedule_is_complete(engine);
    self->talk.kept = redis_items_return(engine, may_resume);
    count_items(self, now_ms);
}

/* The feed is freed only after a later sync than this. */
static void on_synced(void *context, const struct error *failure)
{
    struct redis_feed *self = context;
    struct redis_items *redis_items = &engine_of(self)->batch.redis_items;
    self->syncing = false;
    if (!failure)
        redis_items->synced_round = redis_items->ended_round;
}

/* It shares the syncs that agents' receipts wait for, unless nothing else is left to do. */
static int64_t sync_if_due(struct redis_feed *self, int64_t now_ms)
{
    struct loaded_run *run = self->feed.run;
    struct engine *engine = &run->engine;
    if (self->syncing ||
        engine->batch.redis_items.changed_round <= engine->batch.redis_items.synced_round)
        return NEVER_MS;
    bool is_urgent = !engine_is_halting(engine) && schedule_is_complete(engine);
    if (!is_urgent && now_ms < durability_batched_sync_ms(self->durability))
        return durability_batched_sync_ms(self->durability);
    self->syncing = true;
    redis_items_end_round(engine);
    durability_after_sync(self->durability, on_synced, self);
    return NEVER_MS;
}

/* `rm` learns from the summary that Redis may hold items, so that goes out first. */
static void ask(struct redis_feed *self, int64_t now_ms)
{
    struct loaded_run *run = self->feed.run;
    const struct engine *engine = &run->engine;
    if (!redis_reconnect_is_free(self->line, now_ms) ||
        !status_file_is_published(self->status_file))
        return;
    struct redis_protocol_wish wish = { feed_count_needed(&self->feed, now_ms),
                                        now_ms >= self->recount_at_ms, is_winding_up(engine) };
    AUTO(strlist_free) struct strlist command = { 0 };
    struct error err;
    if (redis_protocol_ask(&self->talk, wish, &command, &err) < 0) {
        redis_protocol_break_off(&self->talk);
        loaded_run_halt(run, &err);
    } else if (command.len > 0) {
        redis_reconnect_send(self->line, &command, now_ms);
    }
}

static void give_up(struct redis_feed *self)
{
    struct run_record *record = &engine_of(self)->run;
    self->gave_up = true;
    if (!record->batch.in_redis)
        return;
    AUTO_FREE char *key = redis_queue_hash_key(self->talk.target.key, record->id);
    AUTO(buf_free) struct buf reason = { 0 };
    if (record->reason)
        buf_addf(&reason, "%s. ", record->reason);
    if (self->trouble && !strstr(buf_str(&reason), self->trouble))
        buf_addf(&reason, "%s. ", self->trouble);
    buf_addf(&reason,
             "Unfinished items stay in Redis, in the hash %s, until a `stop` gives them back or a "
             "`resume` runs them",
             key);
    xstrset(&record->reason, reason.data);
}

/* Only a run that is halting waits no longer than a while. */
static int64_t leave_if_done(struct redis_feed *self, int64_t now_ms)
{
    struct engine *engine = engine_of(self);
    struct run_record *record = &engine->run;
    bool has_left = is_winding_up(engine) && redis_protocol_has_left(&self->talk);
    bool is_hurried = !has_left && is_winding_up(engine) && engine_is_halting(engine);
    if (is_hurried)
        self->give_up_at_ms = MIN(self->give_up_at_ms, now_ms + redis_reconnect_patience_ms());
    if (is_hurried && now_ms >= self->give_up_at_ms)
        give_up(self);

    bool was_busy = engine->batch.item_buffer.busy;
    engine->batch.item_buffer.busy = !has_left && !self->gave_up;
    if (has_left && was_busy && record->batch.last_serial == 0 && !engine_is_halting(engine))
        engine_notice(engine, now_ms,
                      "the list %s is empty; fill it with RPUSH, or set items.follow to wait",
                      self->talk.target.key);
    int64_t kept = has_left ? self->talk.kept : 0;
    bool in_redis = record->batch.in_redis && (!has_left || kept > 0);
    engine->dirty =
        engine->dirty || in_redis != record->batch.in_redis || kept != record->batch.items_kept;
    record->batch.in_redis = in_redis;
    record->batch.items_kept = kept;
    return is_hurried ? self->give_up_at_ms : NEVER_MS;
}

static void show_waiting(const struct redis_feed *self)
{
    struct engine *engine = engine_of(self);
    bool is_idle = engine->rules.spec->items.follow && !engine_is_halting(engine) &&
                   !engine_needs_prepare(engine) &&
                   engine->run.batch.items_known == engine->run.batch.items_used;
    if (is_idle)
        engine->run.state = RUN_RUNNING;
    AUTO_FREE char *waiting = NULL;
    if (self->trouble)
        waiting = xasprintf("%s; drover keeps trying", self->trouble);
    else if (is_idle)
        waiting = xasprintf("the list %s is empty; RPUSH adds to it", self->talk.target.key);
    engine->dirty = engine->dirty || !text_equal(waiting, engine->batch.item_buffer.waiting);
    xstrset(&engine->batch.item_buffer.waiting, waiting);
}

static int64_t redis_feed_step(struct feed *feed, int64_t now_ms)
{
    struct redis_feed *self = (struct redis_feed *)feed;
    if (self->gave_up)
        return NEVER_MS;
    hear(self, now_ms);
    decide(self, now_ms);
    int64_t sync_ms = sync_if_due(self, now_ms);
    ask(self, now_ms);
    int64_t leave_ms = leave_if_done(self, now_ms);
    show_waiting(self);
    int64_t recount_ms =
        self->recount_at_ms > now_ms ? self->recount_at_ms : now_ms + RECOUNT_EVERY_MS;
    return MIN(MIN(sync_ms, leave_ms),
               MIN(recount_ms, redis_reconnect_wake_ms(self->line, now_ms)));
}

static void redis_feed_free(struct feed *feed)
{
    struct redis_feed *self = (struct redis_feed *)feed;
    xstrset(&engine_of(self)->batch.item_buffer.waiting, NULL);
    engine_of(self)->batch.redis_items.returns_all = false;
    redis_reconnect_free(self->line);
    redis_protocol_free(&self->talk);
    free(self->trouble);
    free(self);
}

static const struct feed_ops redis_feed_ops = { .step = redis_feed_step, .free = redis_feed_free };

struct feed *redis_feed_new(struct feed_config config)
{
    const struct spec_redis *server = &config.run->revision->spec->items.redis;
    const char *password =
        server->password ? strlist_getenv(&config.run->environment, server->password) : NULL;
    struct redis_feed *self = xmalloc(sizeof(*self));
    *self = (struct redis_feed){
        .feed = { &redis_feed_ops, config.run },
        .durability = config.durability,
        .status_file = config.status_file,
        .line = redis_reconnect_new(config.loop, server, password),
        .talk = redis_protocol_new(&config.run->engine, config.run->store, config.durability),
        .began_ms = event_loop_now_ms(config.loop),
        .give_up_at_ms = NEVER_MS,
    };
    redis_items_take_over(&config.run->engine);
    return &self->feed;
}
