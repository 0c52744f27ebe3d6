#include "agent/agent.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/attempts.h"
#include "agent/runner/artifact_client.h"
#include "agent/runner/reaper.h"
#include "agent/usage/usage_sampler.h"
#include "base/clock.h"
#include "base/fs.h"

/* How long an interrupted agent waits for a coordinator that is away. */
#define LEAVING_PATIENCE_MS (30 * SECOND_MS)

enum {
    POLL_SIGNALS,
    POLL_UPLINK,
    POLL_GAUGE,
    POLL_FIRST_SLOT
};

struct agent {
    const struct agent_config *config;
    struct uplink uplink;
    struct crew crew;
    struct sampler sampler;
    int64_t leaving_since_ms;
    bool retired;
    bool lacks_descriptors; /* its limit is below the number that it polls */
    char *refusal;          /* why the coordinator has turned it away */
};

static void on_message(struct agent *agent, const struct message *message)
{
    if (message->type == MESSAGE_ASSIGN)
        sampler_follow(&agent->sampler, &message->assign);
    if (message->type == MESSAGE_RETIRE)
        agent->retired = true;
    else if (message->type == MESSAGE_VERDICT)
        xstrset(&agent->refusal, message->verdict.message);
    else
        crew_take_message(&agent->crew, message);
}

static void on_signals(struct agent *agent)
{
    struct signalfd_siginfo signals[8];
    ssize_t got = read(agent->crew.signal_fd, signals, sizeof(signals));
    for (ssize_t i = 0; i < got / (ssize_t)sizeof(signals[0]); i++) {
        if (signals[i].ssi_signo == SIGCHLD || agent->crew.leaving)
            continue;
        agent->leaving_since_ms = clock_steady_ms();
        crew_leave(&agent->crew);
    }
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        gauge_reaped(&agent->sampler.gauge, pid);
}

static void send_news(struct agent *agent)
{
    bool was_full;
    do {
        crew_queue_news(&agent->crew);
        was_full = !uplink_has_room(&agent->uplink);
        link_flush(&agent->uplink.link);
    } while (was_full && uplink_has_room(&agent->uplink));
}

static void wait_and_handle(struct agent *agent, int64_t wake_ms)
{
    struct uplink *uplink = &agent->uplink;
    struct gauge *gauge = &agent->sampler.gauge;
    const struct link *link = &uplink->link;
    size_t count = POLL_FIRST_SLOT + agent->crew.slot_count * CREW_POLLS_PER_SLOT;
    AUTO_FREE struct pollfd *polls = xcalloc(count, sizeof(*polls));
    polls[POLL_SIGNALS] = (struct pollfd){ agent->crew.signal_fd, POLLIN, 0 };
    polls[POLL_UPLINK] = (struct pollfd){ link->fd, POLLIN | (link->out.len ? POLLOUT : 0), 0 };
    polls[POLL_GAUGE] = (struct pollfd){ gauge->fd, POLLIN, 0 };
    crew_fill_polls(&agent->crew, polls + POLL_FIRST_SLOT);
    wake_ms = MIN(wake_ms, MIN(uplink->wake_ms, agent->sampler.due_ms));
    int ready = poll(polls, count, clock_timeout_ms(wake_ms));
    agent->lacks_descriptors = ready < 0 && errno == EINVAL;
    if (ready <= 0)
        return;

    if (polls[POLL_SIGNALS].revents)
        on_signals(agent);
    if (polls[POLL_GAUGE].revents)
        gauge_read(gauge);
    crew_handle_polls(&agent->crew, polls + POLL_FIRST_SLOT, gauge->pid);
    if (polls[POLL_UPLINK].revents & ~POLLOUT) {
        uplink_read(uplink);
        for (struct message message; uplink_next(uplink, &message); message_free(&message))
            on_message(agent, &message);
    }
}

/* A service needs no coordinator to go on or to drain, and has no result to wait with. */
static bool has_lost_patience(const struct agent *agent)
{
    const struct crew *crew = &agent->crew;
    if (crew->serves || agent->config->worker == 0)
        return crew->leaving && !crew_is_busy(crew);
    int64_t now_ms = clock_steady_ms();
    return now_ms - agent->uplink.heard_ms > agent->config->patience_ms ||
           (crew->leaving && now_ms - agent->leaving_since_ms > LEAVING_PATIENCE_MS);
}

static bool is_forsaken(const struct agent *agent)
{
    return !agent->uplink.answered &&
           (has_lost_patience(agent) ||
            (access(agent->config->work_dir, F_OK) < 0 && errno == ENOENT));
}

static bool is_done(const struct agent *agent)
{
    const struct crew *crew = &agent->crew;
    return agent->retired || (crew->leaving && !crew_is_busy(crew) && crew->ended_count == 0);
}

/* SIGIO comes of the leases that the checkpoint watch takes. Blocking rather than ignoring lets a
 * command start with every signal as usual. */
static int open_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    sigset_t blocked = set;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGIO);
    sigaddset(&blocked, FILES_WHOLE_SIGNAL);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int agent_run(const struct agent_config *config, struct error *err)
{
    AUTO_FD int signal_fd = open_signals();
    if (signal_fd < 0)
        return error_errno(err, errno, "watch for signals");
    if (fs_make_dirs(config->work_dir, 0700, err) < 0)
        return -1;
    reaper_adopt_orphans();

    struct agent agent = { .config = config };
    agent.crew = (struct crew){ config, &agent.uplink, .signal_fd = signal_fd };
    uplink_init(&agent.uplink, config->address);
    sampler_init(&agent.sampler);
    while (!is_done(&agent) && !agent.refusal && !agent.lacks_descriptors && !is_forsaken(&agent)) {
        int64_t wake_ms = crew_tend(&agent.crew);
        if (uplink_tend(&agent.uplink))
            crew_say_hello(&agent.crew);
        sampler_tend(&agent.sampler, &agent.crew);
        send_news(&agent);
        wait_and_handle(&agent, wake_ms);
    }

    bool done = is_done(&agent);
    crew_dismiss(&agent.crew, agent.sampler.gauge.pid);
    sampler_free(&agent.sampler);
    link_close(&agent.uplink.link);
    AUTO_FREE char *refusal = agent.refusal;
    if (refusal)
        return error_set(err, ERR_DENIED, "turned away: %s", refusal);
    if (agent.lacks_descriptors)
        return error_errno(err, EMFILE, "watch its tasks");
    if (agent.crew.leaving && config->in_container) /* A pod that succeeds loses its reason. */
        return error_set(err, ERR_INTERRUPTED, "was told to end");
    return done ? 0 : error_set(err, ERR_TRANSIENT, "gave up waiting for the coordinator");
}
