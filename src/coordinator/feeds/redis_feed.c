#include "coordinator/feeds/redis_feed.h"

#include <string.h>

#include "base/text.h"
#include "coordinator/durability.h"
#include "coordinator/feeds/redis_protocol.h"
#include "coordinator/feeds/redis_reconnect.h"
#include "coordinator/status_file.h"
#include "engine/batch/redis_items.h"
#include "engine/schedule.h"

#define RECOUNT_EVERY_MS 500

/* After this long an outage, no worker is kept for the items on the list. */
#define KEEP_WORKERS_MS (30 * SECOND_MS)

/* A name in a cluster, and the pod behind it, may be only moments old. */
#define CLUSTER_START_MS (30 * SECOND_MS)

struct redis_feed {
    struct feed feed;
    struct redis_line *line;
    struct talk talk;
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

static struct ledger *ledger_of(const struct redis_feed *self)
{
    return &self->feed.coordinator->ledger;
}

static bool is_winding_up(const struct ledger *ledger)
{
    return ledger_is_halting(ledger) ? ledger->run.counts[TASK_RUNNING] == 0
                                     : schedule_is_spent(ledger);
}

/* Trouble is waited out once Redis has been seen to work, or while there are tasks to lose. */
static bool is_hopeless(const struct redis_feed *self, enum error_kind kind, int64_t now_ms)
{
    const struct run_record *run = &ledger_of(self)->run;
    if (self->has_worked || run->counts[TASK_RUNNING] > 0 || kind == ERR_TRANSIENT)
        return false;
    bool is_early = self->feed.coordinator->residence && now_ms < self->began_ms + CLUSTER_START_MS;
    bool is_known = self->has_answered || run->last_serial > 0 || run->in_redis;
    return kind == ERR_DENIED || !(is_known || is_early);
}

static void note_trouble(struct redis_feed *self, const struct error *cause, int64_t now_ms)
{
    struct ledger *ledger = ledger_of(self);
    const struct spec_redis *server = &ledger->rules.spec->items.redis;
    bool is_ipv6 = strchr(server->host, ':');
    talk_break_off(&self->talk);
    if (!self->trouble)
        self->trouble_since_ms = now_ms;
    free(self->trouble);
    self->trouble = xasprintf("Redis at %s%s%s:%d: %s", is_ipv6 ? "[" : "", server->host,
                              is_ipv6 ? "]" : "", server->port, cause->message);
    if (!is_hopeless(self, cause->kind, now_ms))
        return;
    const char *remedy = self->feed.coordinator->residence
                             ? "; items.redis must be an address that the run's pods can reach"
                             : "; start it, or correct items.redis";
    AUTO_FREE char *reason =
        xasprintf("%s%s", self->trouble, cause->kind == ERR_NOT_FOUND ? remedy : "");
    ledger_halt(ledger, RUN_FAILED, reason, STOP_GRACE_MS);
    self->give_up_at_ms = now_ms;
}

static void hear(struct redis_feed *self, int64_t now_ms)
{
    AUTO(redis_answer_free) struct redis_answer answer = { 0 };
    struct error err;
    int result = redis_line_poll(self->line, now_ms, &answer, &err);
    self->has_answered =
        self->has_answered || result > 0 || (result < 0 && err.kind == ERR_TRANSIENT);
    if (result < 0)
        note_trouble(self, &err, now_ms);
    if (result <= 0)
        return;
    if (self->talk.step != TALK_SURVEY) {
        self->has_worked = true;
        self->give_up_at_ms = NEVER_MS;
        self->recount_at_ms = now_ms + RECOUNT_EVERY_MS;
        xstrset(&self->trouble, NULL);
    }
    if (talk_hear(&self->talk, &answer, now_ms, &err) < 0)
        durable_halt(self->feed.coordinator, &err);
}

static void count_items(struct redis_feed *self, int64_t now_ms)
{
    struct ledger *ledger = ledger_of(self);
    int64_t backlog = self->talk.backlog;
    if (self->trouble && now_ms - self->trouble_since_ms > KEEP_WORKERS_MS)
        backlog = MIN(backlog, 0);
    int64_t known = backlog == UNCOUNTED
                        ? UNCOUNTED
                        : ledger->run.items_used + (int64_t)ledger->intake.ready.len +
                              custody_count_returning(ledger) + backlog;
    ledger->dirty = ledger->dirty || known != ledger->run.items_known;
    ledger->run.items_known = known;
}

/* While Redis is away the items stay with their tasks, since it may hold more that go with them. */
static void decide(struct redis_feed *self, int64_t now_ms)
{
    struct coordinator *coordinator = self->feed.coordinator;
    struct ledger *ledger = &coordinator->ledger;
    struct error err;
    count_items(self, now_ms);
    custody_decide(ledger);
    if (!is_winding_up(ledger) || !talk_knows_all(&self->talk))
        return;
    if (persist_load_holders(ledger, coordinator->store, &err) < 0) {
        durable_halt(coordinator, &err);
        return;
    }
    bool may_resume = !ledger->custody.returns_all && !schedule_is_spent(ledger);
    self->talk.kept = custody_give_back(ledger, may_resume);
    count_items(self, now_ms);
}

/* The feed is freed only after a later sync than this. */
static void on_synced(struct coordinator *coordinator, void *context, const struct error *failure)
{
    struct redis_feed *self = context;
    struct custody *custody = &coordinator->ledger.custody;
    self->syncing = false;
    if (!failure)
        custody->synced_round = custody->ended_round;
}

/* It shares the syncs that agents' receipts wait for, unless nothing else is left to do. */
static int64_t sync_if_due(struct redis_feed *self, int64_t now_ms)
{
    struct coordinator *coordinator = self->feed.coordinator;
    struct ledger *ledger = &coordinator->ledger;
    if (self->syncing || ledger->custody.changed_round <= ledger->custody.synced_round)
        return NEVER_MS;
    bool is_urgent = !ledger_is_halting(ledger) && schedule_is_spent(ledger);
    if (!is_urgent && now_ms < coordinator->synced_ms + SYNC_EVERY_MS)
        return coordinator->synced_ms + SYNC_EVERY_MS;
    self->syncing = true;
    custody_end_round(ledger);
    durable_after(coordinator, on_synced, self);
    return NEVER_MS;
}

/* `rm` learns from the summary that Redis may hold items, so that goes out first. */
static void ask(struct redis_feed *self, int64_t now_ms)
{
    struct coordinator *coordinator = self->feed.coordinator;
    const struct ledger *ledger = &coordinator->ledger;
    if (!redis_line_is_free(self->line, now_ms) || !summary_is_out(coordinator))
        return;
    struct talk_wish wish = { feed_lack(&self->feed, now_ms), now_ms >= self->recount_at_ms,
                              is_winding_up(ledger) };
    AUTO(strlist_free) struct strlist command = { 0 };
    struct error err;
    if (talk_ask(&self->talk, wish, &command, &err) < 0) {
        talk_break_off(&self->talk);
        durable_halt(coordinator, &err);
    } else if (command.len > 0) {
        redis_line_send(self->line, &command, now_ms);
    }
}

static void give_up(struct redis_feed *self)
{
    struct run_record *run = &ledger_of(self)->run;
    self->gave_up = true;
    if (!run->in_redis)
        return;
    AUTO_FREE char *key = script_hash_key(self->talk.target.key, run->id);
    AUTO(buf_free) struct buf reason = { 0 };
    if (run->reason)
        buf_addf(&reason, "%s. ", run->reason);
    if (self->trouble && !strstr(buf_str(&reason), self->trouble))
        buf_addf(&reason, "%s. ", self->trouble);
    buf_addf(&reason,
             "Unfinished items stay in Redis, in the hash %s, until a `stop` gives them back or a "
             "`resume` runs them",
             key);
    xstrset(&run->reason, reason.data);
}

/* Only a run that is halting waits no longer than a while. */
static int64_t leave_if_done(struct redis_feed *self, int64_t now_ms)
{
    struct ledger *ledger = ledger_of(self);
    struct run_record *run = &ledger->run;
    bool has_left = is_winding_up(ledger) && talk_has_left(&self->talk);
    bool is_hurried = !has_left && is_winding_up(ledger) && ledger_is_halting(ledger);
    if (is_hurried)
        self->give_up_at_ms = MIN(self->give_up_at_ms, now_ms + redis_line_patience_ms());
    if (is_hurried && now_ms >= self->give_up_at_ms)
        give_up(self);

    bool was_busy = ledger->intake.busy;
    ledger->intake.busy = !has_left && !self->gave_up;
    if (has_left && was_busy && run->last_serial == 0 && !ledger_is_halting(ledger))
        ledger_notice(ledger, now_ms,
                      "the list %s is empty; fill it with RPUSH, or set items.follow to wait",
                      self->talk.target.key);
    int64_t kept = has_left ? self->talk.kept : 0;
    bool in_redis = run->in_redis && (!has_left || kept > 0);
    ledger->dirty = ledger->dirty || in_redis != run->in_redis || kept != run->items_kept;
    run->in_redis = in_redis;
    run->items_kept = kept;
    return is_hurried ? self->give_up_at_ms : NEVER_MS;
}

static void show_waiting(const struct redis_feed *self)
{
    struct ledger *ledger = ledger_of(self);
    bool is_idle = ledger->rules.spec->items.follow && !ledger_is_halting(ledger) &&
                   !ledger_needs_prepare(ledger) &&
                   ledger->run.items_known == ledger->run.items_used;
    if (is_idle)
        ledger->run.state = RUN_RUNNING;
    AUTO_FREE char *waiting = NULL;
    if (self->trouble)
        waiting = xasprintf("%s; drover keeps trying", self->trouble);
    else if (is_idle)
        waiting = xasprintf("the list %s is empty; RPUSH adds to it", self->talk.target.key);
    ledger->dirty = ledger->dirty || !text_equal(waiting, ledger->intake.waiting);
    xstrset(&ledger->intake.waiting, waiting);
}

static int64_t redis_feed_tend(struct feed *feed, int64_t now_ms)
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
    return MIN(MIN(sync_ms, leave_ms), MIN(recount_ms, redis_line_wake_ms(self->line, now_ms)));
}

static void redis_feed_free(struct feed *feed)
{
    struct redis_feed *self = (struct redis_feed *)feed;
    xstrset(&ledger_of(self)->intake.waiting, NULL);
    ledger_of(self)->custody.returns_all = false;
    redis_line_free(self->line);
    talk_free(&self->talk);
    free(self->trouble);
    free(self);
}

static const struct feed_ops redis_feed_ops = { .tend = redis_feed_tend, .free = redis_feed_free };

struct feed *redis_feed_new(struct coordinator *coordinator)
{
    struct redis_feed *self = xmalloc(sizeof(*self));
    *self = (struct redis_feed){
        .feed = { &redis_feed_ops, coordinator },
        .line = redis_line_new(coordinator),
        .talk = talk_new(coordinator),
        .began_ms = coordinator_now_ms(coordinator),
        .give_up_at_ms = NEVER_MS,
    };
    custody_take_over(&coordinator->ledger);
    return &self->feed;
}

char *redis_feed_holding(const struct coordinator *coordinator)
{
    const struct spec *spec = coordinator->revision->spec;
    const struct run_record *run = &coordinator->ledger.run;
    bool may_hold = run->in_redis || (coordinator->backend && spec->kind == SPEC_QUEUE &&
                                      spec->items.from == ITEMS_REDIS);
    return may_hold ? script_hash_key(spec->items.redis.key, run->id) : NULL;
}
