#include "agent/attempts.h"

#include "agent/host_survey.h"
#include "agent/runner/reaper.h"
#include "base/clock.h"

/* While the coordinator is connected, a task's output is not read beyond this much unsent data. */
#define BACKLOG_BYTES (256 * KIB)

/* An attempt's output stays in its pipes for this long after its assignment. A task that ends by
 * then costs the agent and the coordinator one wake-up for both its output and its ending. */
#define FIRST_READ_MS 5

enum {
    POLL_CONTROL = STREAM_COUNT,
    POLL_PROBE,
};

static struct runner_slot *find_running(const struct attempts *attempts, struct attempt_id id)
{
    for (size_t i = 0; i < attempts->slot_count; i++)
        if (attempts->slots[i].result && attempt_id_equal(attempts->slots[i].result->id, id))
            return &attempts->slots[i];
    return NULL;
}

/* Returns the attempt's index in `ended`, or `ended_count` if it is not there. */
static size_t find_ended(const struct attempts *attempts, struct attempt_id id)
{
    size_t index = 0;
    while (index < attempts->ended_count && !attempt_id_equal(attempts->ended[index]->id, id))
        index++;
    return index;
}

static bool has_attempt(const struct attempts *attempts, struct attempt_id id)
{
    return find_running(attempts, id) || find_ended(attempts, id) < attempts->ended_count;
}

bool attempts_is_busy(const struct attempts *attempts)
{
    for (size_t i = 0; i < attempts->slot_count; i++)
        if (attempts->slots[i].result)
            return true;
    return false;
}

void attempts_send_hello(struct attempts *attempts)
{
    struct message message = { .type = MESSAGE_HELLO,
                               .hello = { .worker = attempts->config->worker,
                                          .token = attempts->config->token,
                                          .handle = attempts->config->handle,
                                          .host = host_survey() } };
    for (size_t i = 0; i < attempts->ended_count + attempts->slot_count; i++) {
        struct attempt_result *result = i < attempts->ended_count
                                            ? attempts->ended[i]
                                            : attempts->slots[i - attempts->ended_count].result;
        if (!result)
            continue;
        attempt_result_rewind(result);
        PUSH(message.hello.held, message.hello.held_len, result->id);
    }
    attempts->reported = 0;
    connection_queue(&attempts->coordinator_link->connection, &message);
    message_free(&message);
    if (attempts->leaving)
        connection_queue(&attempts->coordinator_link->connection,
                         &(struct message){ .type = MESSAGE_LEAVING });
}

static int find_idle_slot(struct attempts *attempts, struct runner_slot **out, struct error *err)
{
    for (size_t i = 0; i < attempts->slot_count; i++) {
        *out = &attempts->slots[i];
        if (!attempts->slots[i].result)
            return 0;
    }
    struct runner_slot slot;
    if (runner_slot_open(attempts->config, attempts->signal_fd, &slot, err) < 0)
        return -1;
    PUSH(attempts->slots, attempts->slot_count, slot);
    *out = &attempts->slots[attempts->slot_count - 1];
    return 0;
}

static void end_unstarted(struct attempts *attempts, struct attempt_id id, enum outcome outcome,
                          const char *detail)
{
    struct attempt_result *result = attempt_result_new(id, NULL);
    attempt_result_end(result, &(struct ending){ .outcome = outcome, .detail = detail });
    PUSH(attempts->ended, attempts->ended_count, result);
}

static void on_assign(struct attempts *attempts, const struct message *message)
{
    struct attempt_id id = message->assign.id;
    struct runner_slot *slot;
    struct error err;
    if (has_attempt(attempts, id))
        return;
    if (attempts->leaving) {
        end_unstarted(attempts, id, OUTCOME_CANCELLED, "");
    } else if (find_idle_slot(attempts, &slot, &err) < 0) {
        end_unstarted(attempts, id, OUTCOME_BROKEN, err.message);
    } else {
        bool has_reports = !message->assign.serving.port && message->assign.rank == 0;
        slot->result = attempt_result_new(id, has_reports ? attempts->config->work_dir : NULL);
        slot->result->masker = secret_scanner_new(&message->assign.env);
        if (message->assign.serving.port) {
            slot->result->replica = replica_monitor_new(message, attempts->config->in_container);
            if (attempts->config->ready_port)
                replica_monitor_watch_clients(slot->result->replica,
                                              (int)attempts->config->ready_port);
            attempts->serves = true;
        }
        slot->read_from_ms = clock_steady_ms() + FIRST_READ_MS;
        runner_slot_send(slot, message);
    }
}

static struct replica_monitor *replica_in(const struct runner_slot *slot)
{
    return slot->result ? slot->result->replica : NULL;
}

static void request_stop(struct runner_slot *slot, const struct message *request)
{
    if (replica_in(slot))
        replica_monitor_request_stop(replica_in(slot), request);
    else
        runner_slot_send(slot, request);
}

/* Every cancellation is answered with an ending, even if the assignment never arrived. */
static void on_cancel(struct attempts *attempts, const struct message *message)
{
    struct runner_slot *slot = find_running(attempts, message->cancel.id);
    if (slot)
        request_stop(slot, message);
    else if (!has_attempt(attempts, message->cancel.id))
        end_unstarted(attempts, message->cancel.id, OUTCOME_CANCELLED, "");
}

static void on_time_limit(struct attempts *attempts, const struct message *message)
{
    struct runner_slot *slot = find_running(attempts, message->time_limit.id);
    if (slot)
        runner_slot_send(slot, message);
}

static void on_exec_session(struct attempts *attempts, struct message message)
{
    struct exec_session *session = &message.exec_session;
    struct runner_slot *slot = find_running(attempts, session->id);
    if (slot) {
        runner_slot_send(slot, &message);
        return;
    }
    session->refusal = has_attempt(attempts, session->id) ? EXEC_ENDED : EXEC_NOT_STARTED;
    connection_queue(&attempts->coordinator_link->connection, &message);
}

static struct attempt_result *take_ended(struct attempts *attempts, size_t index)
{
    struct attempt_result *result = attempts->ended[index];
    attempts->reported -= index < attempts->reported;
    for (attempts->ended_count--; index < attempts->ended_count; index++)
        attempts->ended[index] = attempts->ended[index + 1];
    return result;
}

static void on_ack(struct attempts *attempts, const struct ack *ack)
{
    struct runner_slot *slot = find_running(attempts, ack->id);
    if (slot)
        spool_release(&slot->result->spool, ack->offsets);
    size_t index = find_ended(attempts, ack->id);
    if (ack->ended && index < attempts->ended_count)
        attempt_result_free(take_ended(attempts, index));
}

void attempts_take_message(struct attempts *attempts, const struct message *message)
{
    if (message->type == MESSAGE_ASSIGN)
        on_assign(attempts, message);
    else if (message->type == MESSAGE_ACK)
        on_ack(attempts, &message->ack);
    else if (message->type == MESSAGE_CANCEL)
        on_cancel(attempts, message);
    else if (message->type == MESSAGE_EXEC_SESSION)
        on_exec_session(attempts, *message);
    else if (message->type == MESSAGE_TIME_LIMIT)
        on_time_limit(attempts, message);
}

void attempts_leave(struct attempts *attempts)
{
    const struct message leaving = { .type = MESSAGE_LEAVING };
    attempts->leaving = true;
    connection_queue(&attempts->coordinator_link->connection, &leaving);
    for (size_t i = 0; i < attempts->slot_count; i++)
        request_stop(&attempts->slots[i], &leaving);
}

/* A service outlives its coordinator, so a replica whose ending cannot be delivered restarts as
 * the same attempt. No timer is needed, because the reconnection attempts keep waking the loop. */
static void restart_replica_if_offline(struct attempts *attempts)
{
    if (attempts->coordinator_link->answered || attempts->leaving || attempts->ended_count == 0 ||
        attempts_is_busy(attempts))
        return;
    size_t last = attempts->ended_count - 1;
    const struct replica_monitor *replica = attempts->ended[last]->replica;
    struct runner_slot *slot;
    struct error ignored;
    if (!replica || clock_steady_ms() < replica_monitor_restart_ms(replica) ||
        find_idle_slot(attempts, &slot, &ignored) < 0)
        return;
    /* The ending may be queued on this connection. */
    coordinator_link_disconnect(attempts->coordinator_link);
    slot->result = take_ended(attempts, last);
    attempt_result_reopen(slot->result);
    runner_slot_send(slot, replica_monitor_assignment(replica));
}

int64_t attempts_tick(struct attempts *attempts)
{
    int64_t wake_ms = NEVER_MS;
    restart_replica_if_offline(attempts);
    for (size_t i = 0; i < attempts->slot_count; i++) {
        int64_t due_ms =
            attempts->slots[i].result ? attempt_result_tick(attempts->slots[i].result) : NEVER_MS;
        wake_ms = MIN(wake_ms, due_ms);
        struct runner_slot *slot = &attempts->slots[i];
        int64_t check_ms =
            slot->result ? runner_watchdog_tick(&slot->watchdog, slot->runner) : NEVER_MS;
        wake_ms = MIN(wake_ms, check_ms);
        if (clock_steady_ms() >= slot->read_from_ms)
            slot->read_from_ms = 0;
        wake_ms = MIN(wake_ms, slot->read_from_ms ? slot->read_from_ms : NEVER_MS);
        struct replica_monitor *replica = replica_in(slot);
        if (!replica)
            continue;
        due_ms = replica_monitor_tick(replica);
        wake_ms = MIN(wake_ms, due_ms);
        for (struct message request; replica_monitor_next_stop_request(replica, &request);)
            runner_slot_send(slot, &request);
    }
    return wake_ms;
}

static bool queue_next(struct attempts *attempts, struct attempt_result *result)
{
    struct message message;
    if (!result || !attempt_result_next_message(result, &message))
        return false;
    connection_queue(&attempts->coordinator_link->connection, &message);
    return true;
}

/* Ended attempts go first. Running attempts then take turns, so that one with heavy output
 * cannot starve the others. */
void attempts_queue_messages(struct attempts *attempts)
{
    while (attempts->reported < attempts->ended_count &&
           coordinator_link_has_room(attempts->coordinator_link))
        attempts->reported += !queue_next(attempts, attempts->ended[attempts->reported]);
    for (bool more = true; more && coordinator_link_has_room(attempts->coordinator_link);) {
        more = false;
        for (size_t i = 0; i < attempts->slot_count; i++)
            more = queue_next(attempts, attempts->slots[i].result) || more;
    }
}

static bool must_pause_output(const struct attempts *attempts, const struct attempt_result *result)
{
    if (!result || result->replica)
        return false;
    return spool_is_full(&result->spool) ||
           (attempts->coordinator_link->answered &&
            spool_end(&result->spool) - result->spool.unsent > BACKLOG_BYTES);
}

void attempts_fill_polls(const struct attempts *attempts, struct pollfd *polls)
{
    for (size_t i = 0; i < attempts->slot_count; i++) {
        const struct runner_slot *slot = &attempts->slots[i];
        struct pollfd *slot_polls = &polls[i * ATTEMPTS_POLLS_PER_SLOT];
        bool paused = slot->read_from_ms || must_pause_output(attempts, slot->result);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            slot_polls[stream] =
                (struct pollfd){ paused ? -1 : slot->stream_fds[stream], POLLIN, 0 };
        slot_polls[POLL_CONTROL] = connection_pollfd(&slot->control);
        slot_polls[POLL_PROBE] =
            replica_in(slot) ? replica_monitor_poll(replica_in(slot)) : (struct pollfd){ .fd = -1 };
    }
}

static void remove_dead_slot(struct attempts *attempts, struct runner_slot *slot, pid_t keep_pid)
{
    runner_slot_close(slot);
    *slot = attempts->slots[--attempts->slot_count];
    AUTO_FREE pid_t *keep = xcalloc(attempts->slot_count + 1, sizeof(pid_t));
    for (size_t i = 0; i < attempts->slot_count; i++)
        keep[i] = attempts->slots[i].runner;
    keep[attempts->slot_count] = keep_pid;
    reaper_kill(keep, attempts->slot_count + 1);
}

static void on_slot_event(struct attempts *attempts, struct runner_slot *slot, pid_t keep_pid)
{
    enum runner_slot_event event = runner_slot_read_event(slot);
    const struct message *message = &slot->control.message;
    if (event == SLOT_MESSAGE && message->type == MESSAGE_READINESS)
        replica_monitor_set_running(replica_in(slot), message->readiness.ready);
    else if (event == SLOT_MESSAGE)
        connection_queue(&attempts->coordinator_link->connection, message);
    else if (event != SLOT_COMMIT && slot->result)
        PUSH(attempts->ended, attempts->ended_count, STEAL(slot->result));
    if (event == SLOT_DIED)
        remove_dead_slot(attempts, slot, keep_pid);
}

void attempts_handle_polls(struct attempts *attempts, const struct pollfd *polls, pid_t keep_pid)
{
    for (size_t i = attempts->slot_count; i-- > 0;) {
        const struct pollfd *slot_polls = &polls[i * ATTEMPTS_POLLS_PER_SLOT];
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            if (slot_polls[stream].revents)
                runner_slot_read_stream(&attempts->slots[i], stream);
        if (slot_polls[POLL_CONTROL].revents)
            on_slot_event(attempts, &attempts->slots[i], keep_pid);
    }
}

void attempts_shut_down(struct attempts *attempts, pid_t keep_pid)
{
    if (attempts_is_busy(attempts))
        reaper_kill(&keep_pid, 1);
    for (size_t i = 0; i < attempts->slot_count; i++)
        runner_slot_close(&attempts->slots[i]);
    for (size_t i = 0; i < attempts->slot_count; i++)
        runner_watchdog_await_exit(attempts->slots[i].runner);
    for (size_t i = 0; i < attempts->ended_count; i++)
        attempt_result_free(attempts->ended[i]);
    free(attempts->slots);
    free(attempts->ended);
}
