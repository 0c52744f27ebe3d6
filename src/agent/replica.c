#include "agent/replica.h"

#include <assert.h>

#include "agent/readiness_probe.h"
#include "base/clock.h"
#include "base/text.h"

#define QUICKEST_PROBE_MS 20
#define SLOWEST_STARTING_PROBE_MS 250
#define PROBE_EVERY_MS SECOND_MS
#define MISSES_TO_UNREADY 3
#define DRAIN_LOOK_MS 50
#define FIRST_RESTART_MS SECOND_MS
#define LONGEST_RESTART_MS (30 * SECOND_MS)

enum phase {
    PHASE_IDLE, /* its command is not running, or may now be stopped */
    PHASE_STARTING,
    PHASE_SERVING, /* it has been ready */
    PHASE_DRAINING,
};

struct replica {
    struct buf frame;
    struct message assignment; /* points into `frame` */
    struct probe probe;
    enum phase phase;
    int64_t phase_since_ms;
    int64_t due_ms; /* the next probe, or the next look at a drain */
    int misses;

    char *why; /* it is not ready: "" if it is, and NULL until anything is known */
    bool reported;

    struct message *orders;
    size_t order_count;
    size_t orders_passed;

    int64_t restart_ms;
    int64_t restart_pause_ms;
};

struct replica *replica_new(const struct message *assignment, bool in_pod)
{
    struct replica *replica = xcalloc(1, sizeof(*replica));
    struct error err;
    message_encode(assignment, &replica->frame);
    int result = message_decode((struct bytes){ replica->frame.data, replica->frame.len },
                                &replica->assignment, &err);
    assert(result == 0);

    AUTO(strlist_free) struct strlist addresses = { 0 };
    if (in_pod)
        probe_find_addresses(&addresses);
    const struct serving *serving = &replica->assignment.assign.serving;
    probe_init(&replica->probe, (uint16_t)serving->port, serving->ready_path, &addresses);
    replica->restart_pause_ms = FIRST_RESTART_MS;
    return replica;
}

const struct message *replica_assignment(const struct replica *replica)
{
    return &replica->assignment;
}

static void set_why(struct replica *replica, const char *why)
{
    if (replica->why && text_equal(replica->why, why))
        return;
    xstrset(&replica->why, why);
    replica->reported = false;
}

static void enter(struct replica *replica, enum phase phase)
{
    probe_cancel(&replica->probe);
    replica->phase = phase;
    replica->phase_since_ms = replica->due_ms = clock_steady_ms();
}

void replica_set_running(struct replica *replica, bool running)
{
    enter(replica, running && replica->order_count == 0 ? PHASE_STARTING : PHASE_IDLE);
    if (!running && replica->order_count == 0)
        set_why(replica, "it has exited");
}

void replica_take_order(struct replica *replica, const struct message *order)
{
    PUSH(replica->orders, replica->order_count, *order);
    set_why(replica, "it is ending");
    if (order->type == MESSAGE_CANCEL && order->cancel.grace_ms == 0) {
        enter(replica, PHASE_IDLE);
    } else if (replica->phase == PHASE_STARTING) {
        enter(replica, PHASE_DRAINING); /* Nothing is on its way to one that was never ready. */
    } else if (replica->phase == PHASE_SERVING) {
        enter(replica, PHASE_DRAINING);
        replica->due_ms += replica->assignment.assign.serving.settle_ms;
    }
}

static int64_t count_connections(const struct replica *replica, bool closing_too)
{
    AUTO(connections_free) struct connections all = { 0 };
    if (!connections_list(replica->probe.port, &all))
        return USAGE_UNKNOWN;
    int64_t count = 0;
    for (size_t i = 0; i < all.len; i++)
        count +=
            (closing_too || !all.items[i].closing) && !probe_owns(&replica->probe, all.items[i]);
    return count;
}

/* A server that never closes its end would otherwise seem to be under ever more load. */
int64_t replica_count_connections(const struct replica *replica)
{
    return count_connections(replica, false);
}

static void take_verdict(struct replica *replica, int64_t now_ms)
{
    const struct buf *why = &replica->probe.why;
    replica->misses = why->len ? MIN(replica->misses + 1, MISSES_TO_UNREADY) : 0;
    if (replica->misses == 0) {
        replica->phase = PHASE_SERVING;
        replica->restart_pause_ms = FIRST_RESTART_MS;
    }
    bool starting = replica->phase == PHASE_STARTING;
    if (starting || replica->misses == 0 || replica->misses == MISSES_TO_UNREADY)
        set_why(replica, buf_str(why));
    int64_t pause_ms = MIN((now_ms - replica->phase_since_ms) / 16, SLOWEST_STARTING_PROBE_MS);
    replica->due_ms = now_ms + (starting ? MAX(pause_ms, QUICKEST_PROBE_MS) : PROBE_EVERY_MS);
}

static void look_at_drain(struct replica *replica, int64_t now_ms)
{
    const struct serving *serving = &replica->assignment.assign.serving;
    int64_t end_ms = replica->phase_since_ms + serving->settle_ms + serving->drain_ms;
    if (now_ms >= end_ms || count_connections(replica, true) == 0)
        enter(replica, PHASE_IDLE);
    replica->due_ms = MIN(now_ms + DRAIN_LOOK_MS, end_ms);
}

int64_t replica_tend(struct replica *replica)
{
    int64_t now_ms = clock_steady_ms();
    if (replica->phase != PHASE_IDLE && now_ms >= replica->due_ms) {
        if (replica->phase == PHASE_DRAINING)
            look_at_drain(replica, now_ms);
        else if (probe_advance(&replica->probe))
            take_verdict(replica, now_ms);
        else
            return replica->probe.deadline_ms;
    }
    return replica->phase == PHASE_IDLE ? NEVER_MS : replica->due_ms;
}

struct pollfd replica_poll(const struct replica *replica)
{
    return probe_poll(&replica->probe);
}

bool replica_next_order(struct replica *replica, struct message *order)
{
    if (replica->phase != PHASE_IDLE || replica->orders_passed == replica->order_count)
        return false;
    *order = replica->orders[replica->orders_passed++];
    return true;
}

bool replica_next_message(struct replica *replica, struct message *message)
{
    if (!replica->why || replica->reported)
        return false;
    const struct assignment *assignment = &replica->assignment.assign;
    *message = (struct message){
        .type = MESSAGE_READINESS,
        .readiness = { assignment->id, assignment->serving.port, !*replica->why, replica->why },
    };
    replica->reported = true;
    return true;
}

void replica_rewind(struct replica *replica)
{
    replica->reported = false;
}

void replica_end(struct replica *replica, struct ending *ending)
{
    replica_set_running(replica, false);
    bool by_itself = ending->outcome == OUTCOME_EXITED || ending->outcome == OUTCOME_SIGNALLED;
    if (by_itself && replica->order_count > 0)
        ending->outcome =
            replica->orders[0].type == MESSAGE_CANCEL ? OUTCOME_CANCELLED : OUTCOME_INTERRUPTED;
    replica->restart_ms = clock_steady_ms() + replica->restart_pause_ms;
    replica->restart_pause_ms = MIN(2 * replica->restart_pause_ms, LONGEST_RESTART_MS);
}

int64_t replica_restart_ms(const struct replica *replica)
{
    return replica->order_count > 0 ? NEVER_MS : replica->restart_ms;
}

void replica_free(struct replica *replica)
{
    if (!replica)
        return;
    probe_free(&replica->probe);
    message_free(&replica->assignment);
    buf_free(&replica->frame);
    free(replica->why);
    free(replica->orders);
    free(replica);
}
