#include "agent/attempts.h"

#include "agent/runner/reaper.h"
#include "base/clock.h"

/* With this much unsent, a task waits for a connected coordinator. */
#define BACKLOG_BYTES (256 * KIB)

enum {
    POLL_CONTROL = STREAM_COUNT,
    POLL_PROBE,
};

static struct slot *find_running(const struct crew *crew, struct attempt_id id)
{
    for (size_t i = 0; i < crew->slot_count; i++)
        if (crew->slots[i].job && attempt_id_equal(crew->slots[i].job->id, id))
            return &crew->slots[i];
    return NULL;
}

/* The job's index, or `ended_count` if it is not there. */
static size_t find_ended(const struct crew *crew, struct attempt_id id)
{
    size_t index = 0;
    while (index < crew->ended_count && !attempt_id_equal(crew->ended[index]->id, id))
        index++;
    return index;
}

static bool holds(const struct crew *crew, struct attempt_id id)
{
    return find_running(crew, id) || find_ended(crew, id) < crew->ended_count;
}

bool crew_is_busy(const struct crew *crew)
{
    for (size_t i = 0; i < crew->slot_count; i++)
        if (crew->slots[i].job)
            return true;
    return false;
}

void crew_say_hello(struct crew *crew)
{
    struct message message = { .type = MESSAGE_HELLO,
                               .hello = { .worker = crew->config->worker,
                                          .token = crew->config->token,
                                          .handle = crew->config->handle } };
    for (size_t i = 0; i < crew->ended_count + crew->slot_count; i++) {
        struct job *job =
            i < crew->ended_count ? crew->ended[i] : crew->slots[i - crew->ended_count].job;
        if (!job)
            continue;
        job_rewind(job);
        PUSH(message.hello.held, message.hello.held_len, job->id);
    }
    crew->reported = 0;
    link_send(&crew->uplink->link, &message);
    free(message.hello.held);
    if (crew->leaving)
        link_send(&crew->uplink->link, &(struct message){ .type = MESSAGE_LEAVING });
}

static int find_idle_slot(struct crew *crew, struct slot **out, struct error *err)
{
    for (size_t i = 0; i < crew->slot_count; i++) {
        *out = &crew->slots[i];
        if (!crew->slots[i].job)
            return 0;
    }
    struct slot slot;
    if (slot_open(crew->config, crew->signal_fd, &slot, err) < 0)
        return -1;
    PUSH(crew->slots, crew->slot_count, slot);
    *out = &crew->slots[crew->slot_count - 1];
    return 0;
}

static void end_unstarted(struct crew *crew, struct attempt_id id, enum outcome outcome,
                          const char *detail)
{
    struct job *job = job_new(id, NULL);
    job_end(job, &(struct ending){ .outcome = outcome, .detail = detail });
    PUSH(crew->ended, crew->ended_count, job);
}

static void on_assign(struct crew *crew, const struct message *message)
{
    struct attempt_id id = message->assign.id;
    struct slot *slot;
    struct error err;
    if (holds(crew, id))
        return;
    if (crew->leaving) {
        end_unstarted(crew, id, OUTCOME_CANCELLED, "");
    } else if (find_idle_slot(crew, &slot, &err) < 0) {
        end_unstarted(crew, id, OUTCOME_BROKEN, err.message);
    } else {
        bool has_reports = !message->assign.serving.port && message->assign.rank == 0;
        slot->job = job_new(id, has_reports ? crew->config->work_dir : NULL);
        slot->job->masker = masker_new(&message->assign.env);
        if (message->assign.serving.port) {
            slot->job->replica = replica_new(message, crew->config->in_container);
            crew->serves = true;
        }
        slot_send(slot, message);
    }
}

static struct replica *replica_in(const struct slot *slot)
{
    return slot->job ? slot->job->replica : NULL;
}

static void order_to_end(struct slot *slot, const struct message *order)
{
    if (replica_in(slot))
        replica_take_order(replica_in(slot), order);
    else
        slot_send(slot, order);
}

/* Every cancellation leads to an ending, even if the assignment never came. */
static void on_cancel(struct crew *crew, const struct message *message)
{
    struct slot *slot = find_running(crew, message->cancel.id);
    if (slot)
        order_to_end(slot, message);
    else if (!holds(crew, message->cancel.id))
        end_unstarted(crew, message->cancel.id, OUTCOME_CANCELLED, "");
}

static struct job *take_ended(struct crew *crew, size_t index)
{
    struct job *job = crew->ended[index];
    crew->reported -= index < crew->reported;
    for (crew->ended_count--; index < crew->ended_count; index++)
        crew->ended[index] = crew->ended[index + 1];
    return job;
}

static void on_receipt(struct crew *crew, const struct receipt *receipt)
{
    struct slot *slot = find_running(crew, receipt->id);
    if (slot)
        spool_release(&slot->job->spool, receipt->offsets);
    size_t index = find_ended(crew, receipt->id);
    if (receipt->ended && index < crew->ended_count)
        job_free(take_ended(crew, index));
}

void crew_take_message(struct crew *crew, const struct message *message)
{
    if (message->type == MESSAGE_ASSIGN)
        on_assign(crew, message);
    else if (message->type == MESSAGE_RECEIPT)
        on_receipt(crew, &message->receipt);
    else if (message->type == MESSAGE_CANCEL)
        on_cancel(crew, message);
}

void crew_leave(struct crew *crew)
{
    const struct message leaving = { .type = MESSAGE_LEAVING };
    crew->leaving = true;
    link_send(&crew->uplink->link, &leaving);
    for (size_t i = 0; i < crew->slot_count; i++)
        order_to_end(&crew->slots[i], &leaving);
}

/* A service outlives its coordinator, so a replica whose ending nobody takes runs again as the same
 * attempt. The uplink, which is dialling all the while, wakes the loop for this. */
static void restart_unheard_replica(struct crew *crew)
{
    if (crew->uplink->answered || crew->leaving || crew->ended_count == 0 || crew_is_busy(crew))
        return;
    size_t last = crew->ended_count - 1;
    const struct replica *replica = crew->ended[last]->replica;
    struct slot *slot;
    struct error not_yet;
    if (!replica || clock_steady_ms() < replica_restart_ms(replica) ||
        find_idle_slot(crew, &slot, &not_yet) < 0)
        return;
    uplink_hang_up(crew->uplink); /* The ending may be queued there. */
    slot->job = take_ended(crew, last);
    job_reopen(slot->job);
    slot_send(slot, replica_assignment(replica));
}

int64_t crew_tend(struct crew *crew)
{
    int64_t wake_ms = NEVER_MS;
    restart_unheard_replica(crew);
    for (size_t i = 0; i < crew->slot_count; i++) {
        int64_t due_ms = crew->slots[i].job ? job_tend(crew->slots[i].job) : NEVER_MS;
        wake_ms = MIN(wake_ms, due_ms);
        struct slot *slot = &crew->slots[i];
        int64_t look_ms = slot->job ? watchdog_tend(&slot->watchdog, slot->runner) : NEVER_MS;
        wake_ms = MIN(wake_ms, look_ms);
        struct replica *replica = replica_in(slot);
        if (!replica)
            continue;
        due_ms = replica_tend(replica);
        wake_ms = MIN(wake_ms, due_ms);
        for (struct message order; replica_next_order(replica, &order);)
            slot_send(slot, &order);
    }
    return wake_ms;
}

static bool queue_next(struct crew *crew, struct job *job)
{
    struct message message;
    if (!job || !job_next_message(job, &message))
        return false;
    link_send(&crew->uplink->link, &message);
    return true;
}

/* Results go first. Running jobs then take turns, so that a flood starves no other. */
void crew_queue_news(struct crew *crew)
{
    while (crew->reported < crew->ended_count && uplink_has_room(crew->uplink))
        crew->reported += !queue_next(crew, crew->ended[crew->reported]);
    for (bool more = true; more && uplink_has_room(crew->uplink);) {
        more = false;
        for (size_t i = 0; i < crew->slot_count; i++)
            more = queue_next(crew, crew->slots[i].job) || more;
    }
}

static bool must_wait(const struct crew *crew, const struct job *job)
{
    if (!job || job->replica)
        return false;
    return spool_is_full(&job->spool) ||
           (crew->uplink->answered && spool_end(&job->spool) - job->spool.unsent > BACKLOG_BYTES);
}

void crew_fill_polls(const struct crew *crew, struct pollfd *polls)
{
    for (size_t i = 0; i < crew->slot_count; i++) {
        const struct slot *slot = &crew->slots[i];
        struct pollfd *own = &polls[i * CREW_POLLS_PER_SLOT];
        bool paused = must_wait(crew, slot->job);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            own[stream] = (struct pollfd){ paused ? -1 : slot->stream_fds[stream], POLLIN, 0 };
        own[POLL_CONTROL] = (struct pollfd){ slot->control.fd, POLLIN, 0 };
        own[POLL_PROBE] =
            replica_in(slot) ? replica_poll(replica_in(slot)) : (struct pollfd){ .fd = -1 };
    }
}

static void bury(struct crew *crew, struct slot *slot, pid_t spared)
{
    slot_close(slot);
    *slot = crew->slots[--crew->slot_count];
    AUTO_FREE pid_t *living = xcalloc(crew->slot_count + 1, sizeof(pid_t));
    for (size_t i = 0; i < crew->slot_count; i++)
        living[i] = crew->slots[i].runner;
    living[crew->slot_count] = spared;
    reaper_kill(living, crew->slot_count + 1);
}

static void on_slot_news(struct crew *crew, struct slot *slot, pid_t spared)
{
    enum slot_news news = slot_read_news(slot);
    const struct message *said = &slot->control.message;
    if (news == SLOT_SPOKE && said->type == MESSAGE_READINESS)
        replica_set_running(replica_in(slot), said->readiness.ready);
    else if (news == SLOT_SPOKE)
        link_send(&crew->uplink->link, said);
    else if (news != SLOT_ANNOUNCED && slot->job)
        PUSH(crew->ended, crew->ended_count, STEAL(slot->job));
    if (news == SLOT_DIED)
        bury(crew, slot, spared);
}

void crew_handle_polls(struct crew *crew, const struct pollfd *polls, pid_t spared)
{
    for (size_t i = crew->slot_count; i-- > 0;) {
        const struct pollfd *own = &polls[i * CREW_POLLS_PER_SLOT];
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            if (own[stream].revents)
                slot_read_stream(&crew->slots[i], stream);
        if (own[POLL_CONTROL].revents)
            on_slot_news(crew, &crew->slots[i], spared);
    }
}

void crew_dismiss(struct crew *crew, pid_t spared)
{
    if (crew_is_busy(crew))
        reaper_kill(&spared, 1);
    for (size_t i = 0; i < crew->slot_count; i++)
        slot_close(&crew->slots[i]);
    for (size_t i = 0; i < crew->slot_count; i++)
        watchdog_await_exit(crew->slots[i].runner);
    for (size_t i = 0; i < crew->ended_count; i++)
        job_free(crew->ended[i]);
    free(crew->slots);
    free(crew->ended);
}
