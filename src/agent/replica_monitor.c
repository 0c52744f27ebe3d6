#include "agent/replica_monitor.h"

#include <assert.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/readiness_probe.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/socket.h"
#include "base/text.h"

#define MIN_STARTING_PROBE_MS 20
#define MAX_STARTING_PROBE_MS 250
#define PROBE_EVERY_MS SECOND_MS
#define FAILURE_THRESHOLD 3
#define DRAIN_CHECK_MS 50
#define FIRST_RESTART_MS SECOND_MS
#define MAX_RESTART_MS (30 * SECOND_MS)

enum phase {
    PHASE_IDLE, /* the command is not running, or may now be stopped */
    PHASE_STARTING,
    PHASE_SERVING, /* it has been ready at least once */
    PHASE_DRAINING,
};

struct replica_monitor {
    struct buf frame;
    struct message assignment; /* points into `frame` */
    struct probe probe;
    enum phase phase;
    int64_t phase_since_ms;
    int64_t due_ms; /* of the next probe or drain check */
    int failures;

    char *why; /* why it is not ready: "" if it is ready, and NULL while unknown */
    bool reported;

    struct message *stop_requests;
    size_t stop_request_count;
    size_t stop_requests_forwarded;

    int ready_port; /* 0 unless its clients are watched */
    int ready_fd;   /* listens there, or -1 */
    int closed_fd;  /* from tcp_connections_subscribe(), or -1 */

    int64_t restart_ms;
    int64_t restart_pause_ms;
};

struct replica_monitor *replica_monitor_new(const struct message *assignment, bool in_pod)
{
    struct replica_monitor *replica = xcalloc(1, sizeof(*replica));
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
    replica->ready_fd = replica->closed_fd = -1;
    return replica;
}

void replica_monitor_watch_clients(struct replica_monitor *replica, int ready_port)
{
    replica->ready_port = ready_port;
    replica->closed_fd = tcp_connections_subscribe();
}

const struct message *replica_monitor_assignment(const struct replica_monitor *replica)
{
    return &replica->assignment;
}

static void set_why(struct replica_monitor *replica, const char *why)
{
    if (replica->why && text_equal(replica->why, why))
        return;
    xstrset(&replica->why, why);
    replica->reported = false;
}

/* It is called after each probe, which is often enough to empty the backlog. */
static void show_readiness(struct replica_monitor *replica, bool is_ready)
{
    if (!is_ready || !replica->ready_port) {
        fd_close(&replica->ready_fd);
        return;
    }
    AUTO_FREE char *address = xasprintf(":%d", replica->ready_port);
    struct error err;
    if (replica->ready_fd < 0 && socket_listen(address, &replica->ready_fd, &err) < 0) {
        AUTO_FREE char *why = xasprintf("its agent cannot %s", err.message);
        set_why(replica, why);
        return;
    }
    for (int fd; (fd = accept4(replica->ready_fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        close(fd);
}

static void set_phase(struct replica_monitor *replica, enum phase phase)
{
    probe_cancel(&replica->probe);
    replica->phase = phase;
    replica->phase_since_ms = replica->due_ms = clock_steady_ms();
}

void replica_monitor_set_running(struct replica_monitor *replica, bool running)
{
    set_phase(replica, running && replica->stop_request_count == 0 ? PHASE_STARTING : PHASE_IDLE);
    show_readiness(replica, false);
    if (!running && replica->stop_request_count == 0)
        set_why(replica, "it has exited");
}

void replica_monitor_request_stop(struct replica_monitor *replica, const struct message *request)
{
    PUSH(replica->stop_requests, replica->stop_request_count, *request);
    set_why(replica, "it is ending");
    if (request->type == MESSAGE_CANCEL && request->cancel.grace_ms == 0) {
        set_phase(replica, PHASE_IDLE);
    } else if (replica->phase == PHASE_STARTING) {
        /* No request can be on its way to a replica that was never ready. */
        set_phase(replica, PHASE_DRAINING);
    } else if (replica->phase == PHASE_SERVING) {
        set_phase(replica, PHASE_DRAINING);
        replica->due_ms += replica->assignment.assign.serving.settle_ms;
    }
}

static int64_t count_connections(const struct replica_monitor *replica, bool closing_too)
{
    AUTO(tcp_connections_free) struct tcp_connections all = { 0 };
    if (!tcp_connections_list(replica->probe.port, &all))
        return USAGE_UNKNOWN;
    int64_t count = 0;
    for (size_t i = 0; i < all.len; i++)
        count +=
            (closing_too || !all.items[i].closing) && !probe_owns(&replica->probe, all.items[i]);
    return count;
}

/* Closing connections are not counted. A server that never closes its end would otherwise seem
 * to be under growing load. */
int64_t replica_monitor_count_connections(const struct replica_monitor *replica)
{
    return count_connections(replica, false);
}

/* A half-closed connection counts, since its client may be waiting for a long answer. */
bool replica_monitor_take_had_clients(struct replica_monitor *replica)
{
    if (!replica->ready_port)
        return false;
    bool had_clients = count_connections(replica, true) > 0;
    AUTO(tcp_connections_free) struct tcp_connections closed = { 0 };
    had_clients |= !tcp_connections_read_closed(replica->closed_fd, replica->probe.port, &closed);
    for (size_t i = 0; i < closed.len; i++)
        had_clients |= !probe_owns(&replica->probe, closed.items[i]);
    return had_clients;
}

static void take_probe_result(struct replica_monitor *replica, int64_t now_ms)
{
    const struct buf *why = &replica->probe.why;
    replica->failures = why->len ? MIN(replica->failures + 1, FAILURE_THRESHOLD) : 0;
    if (replica->failures == 0) {
        replica->phase = PHASE_SERVING;
        replica->restart_pause_ms = FIRST_RESTART_MS;
    }
    bool starting = replica->phase == PHASE_STARTING;
    if (starting || replica->failures == 0 || replica->failures == FAILURE_THRESHOLD)
        set_why(replica, buf_str(why));
    show_readiness(replica, !starting && replica->failures < FAILURE_THRESHOLD);
    int64_t pause_ms = MIN((now_ms - replica->phase_since_ms) / 16, MAX_STARTING_PROBE_MS);
    replica->due_ms = now_ms + (starting ? MAX(pause_ms, MIN_STARTING_PROBE_MS) : PROBE_EVERY_MS);
}

static void check_drain(struct replica_monitor *replica, int64_t now_ms)
{
    const struct serving *serving = &replica->assignment.assign.serving;
    int64_t end_ms = replica->phase_since_ms + serving->settle_ms + serving->drain_ms;
    if (now_ms >= end_ms || count_connections(replica, true) == 0)
        set_phase(replica, PHASE_IDLE);
    replica->due_ms = MIN(now_ms + DRAIN_CHECK_MS, end_ms);
}

int64_t replica_monitor_tick(struct replica_monitor *replica)
{
    int64_t now_ms = clock_steady_ms();
    if (replica->phase != PHASE_IDLE && now_ms >= replica->due_ms) {
        if (replica->phase == PHASE_DRAINING)
            check_drain(replica, now_ms);
        else if (probe_advance(&replica->probe))
            take_probe_result(replica, now_ms);
        else
            return replica->probe.deadline_ms;
    }
    return replica->phase == PHASE_IDLE ? NEVER_MS : replica->due_ms;
}

struct pollfd replica_monitor_poll(const struct replica_monitor *replica)
{
    return probe_poll(&replica->probe);
}

bool replica_monitor_next_stop_request(struct replica_monitor *replica, struct message *request)
{
    if (replica->phase != PHASE_IDLE ||
        replica->stop_requests_forwarded == replica->stop_request_count)
        return false;
    *request = replica->stop_requests[replica->stop_requests_forwarded++];
    return true;
}

bool replica_monitor_next_message(struct replica_monitor *replica, struct message *message)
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

void replica_monitor_rewind(struct replica_monitor *replica)
{
    replica->reported = false;
}

void replica_monitor_end(struct replica_monitor *replica, struct ending *ending)
{
    replica_monitor_set_running(replica, false);
    bool by_itself = ending->outcome == OUTCOME_EXITED || ending->outcome == OUTCOME_SIGNALLED;
    if (by_itself && replica->stop_request_count > 0)
        ending->outcome = replica->stop_requests[0].type == MESSAGE_CANCEL ? OUTCOME_CANCELLED
                                                                           : OUTCOME_INTERRUPTED;
    replica->restart_ms = clock_steady_ms() + replica->restart_pause_ms;
    replica->restart_pause_ms = MIN(2 * replica->restart_pause_ms, MAX_RESTART_MS);
}

int64_t replica_monitor_restart_ms(const struct replica_monitor *replica)
{
    return replica->stop_request_count > 0 ? NEVER_MS : replica->restart_ms;
}

void replica_monitor_free(struct replica_monitor *replica)
{
    if (!replica)
        return;
    fd_close(&replica->ready_fd);
    fd_close(&replica->closed_fd);
    probe_free(&replica->probe);
    message_free(&replica->assignment);
    buf_free(&replica->frame);
    free(replica->why);
    free(replica->stop_requests);
    free(replica);
}
