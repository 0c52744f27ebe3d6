#include "cli/view/follow.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/exit_status.h"
#include "cli/view/task_text.h"
#include "cli/view/live_view.h"
#include "cli/view/log_printer.h"
#include "cli/view/service_text.h"
#include "cli/view/run_summary.h"
#include "client/stop_run.h"

#define LIVE_TICK_MS SECOND_MS
#define PLAIN_TICK_MS (5 * SECOND_MS)
#define MOST_QUICK_RESTARTS 20
#define QUICK_RESTART_MS (2 * SECOND_MS)

struct session {
    struct client *client;
    const struct follow *follow;
    json_t *status;
    int64_t version;
    int64_t after_event;
    bool caught_up; /* no event is left to fetch */
    int interrupts;
    int quick_restarts;
    int64_t restarted_ms;

    bool is_live;
    struct live live;
    char *waiting; /* these three are as last printed in a plain line */
    char *trouble;
    char *readiness;
    struct attempt_id crash; /* a service's latest; its task is 0 if there was none */
    struct log_printer printer;
    struct log_cursor prepare_log;
    struct log_cursor job_log;
};

static void session_free(struct session *session)
{
    log_printer_free(&session->printer);
    json_decref(session->status);
    json_decref(session->live.pruned);
    free(session->waiting);
    free(session->trouble);
    free(session->readiness);
}
DEFINE_AUTO_STRUCT(struct session, session_free)

int follow_catch_interrupts(struct client *client, struct error *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    client->handle->interrupt_fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (client->handle->interrupt_fd < 0)
        return error_errno(err, errno, "watch for Ctrl-C");
    sigprocmask(SIG_BLOCK, &set, NULL);
    return 0;
}

int follow_from_now(struct client *client, struct follow *follow, struct error *err)
{
    AUTO_JSON json_t *first = NULL;
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    *follow = (struct follow){ .after_event = json_get_int(client->answer, "last_event") };
    if (client_get_task(client, 1, &first, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    bool running = text_equal(json_get_text(first, "state"), "running");
    follow->from_attempt = json_get_int(first, "attempts") + !running;
    return 0;
}

/* Prints lines that stay, and on a terminal the live block below them if `status` is given. */
static void print_lines(struct session *session, const struct buf *lines, const json_t *status)
{
    if (lines->len > 0)
        log_printer_pause(&session->printer);
    if (session->is_live)
        live_draw(&session->live, lines, status);
    else
        terminal_write(stderr, lines);
}

static void say(void *context, const char *text)
{
    struct session *session = context;
    AUTO(buf_free) struct buf line = { 0 };
    terminal_add(&line, STYLE_YELLOW, "%s", text);
    buf_addc(&line, '\n');
    print_lines(session, &line, NULL);
}

/* The live block and a job's summary tell of what went well, and the user knows of a stop. */
static bool is_worth_a_line(const struct session *session, const json_t *event)
{
    const char *state = json_get_text(event, "state");
    if (text_equal(json_get_text(event, "text"), "stopped"))
        return false;
    if (status_is_job(session->status))
        return !text_equal(state, "succeeded") && !text_equal(state, "failed");
    if (status_is_service(session->status) && text_equal(state, "cancelled"))
        return false;
    return !session->is_live || !(text_equal(state, "succeeded") || text_equal(state, "pruned"));
}

static void note_event(struct session *session, json_t *event)
{
    const char *state = json_get_text(event, "state");
    session->after_event = json_get_int(event, "id");
    if (text_equal(state, "pruned")) {
        json_decref(session->live.pruned);
        session->live.pruned = json_incref(event);
    } else if (text_equal(state, "pending") || text_equal(state, "failed")) {
        session->crash =
            (struct attempt_id){ json_get_int(event, "task"), json_get_int(event, "attempt") };
    }
}

/* In plain lines, whatever the live block would show is told when it changes. */
static void add_if_new(struct buf *lines, char **last, const char *label, const char *text)
{
    if (text && !text_equal(text, *last))
        buf_addf(lines, "%s: %s\n", label, text);
    xstrset(last, text);
}

static void add_plain_news(struct session *session, struct buf *lines)
{
    const json_t *status = session->status;
    AUTO(buf_free) struct buf waiting = { 0 };
    AUTO(buf_free) struct buf trouble = { 0 };
    AUTO(buf_free) struct buf readiness = { 0 };
    const char *why = json_get_text(status, "waiting");
    if (why && !text_after(why, "task ")) /* A back-off has had its event. */
        terminal_add(&waiting, STYLE_PLAIN, "%s", why);
    if (json_text_at(status, "service.trouble"))
        terminal_add(&trouble, STYLE_PLAIN, "%s", json_text_at(status, "service.trouble"));
    if (status_is_service(status) && status_is_active(status)) {
        AUTO(buf_free) struct buf rollout = { 0 };
        service_add_rollout(&rollout, status);
        service_add_readiness(&readiness, status);
        buf_addf(&readiness, "%s%s", rollout.len ? "; " : "", buf_str(&rollout));
    }
    add_if_new(lines, &session->readiness, "replicas", readiness.data);
    add_if_new(lines, &session->trouble, "trouble", trouble.data);
    add_if_new(lines, &session->waiting, "waiting", waiting.data);
}

static void add_news(struct session *session, const json_t *events, struct buf *lines)
{
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        note_event(session, event);
        if (!is_worth_a_line(session, event))
            continue;
        describe_event(lines, session->status, event);
        buf_addc(lines, '\n');
    }
    if (!session->is_live)
        add_plain_news(session, lines);
}

static bool is_under_way(const struct session *session)
{
    return status_is_active(session->status) && (!session->follow->ends_with_rollout ||
                                                 service_rollout(session->status) == ROLLOUT_GOING);
}

static int show(struct session *session, struct error *err)
{
    struct client *client = session->client;
    AUTO_JSON json_t *answer = json_incref(client->answer);
    json_decref(session->status);
    session->status = json_incref(json_object_get(answer, "status"));
    bool is_job = status_is_job(session->status);
    session->is_live = !is_job && terminal_is_live(stderr);
    if (is_job && (log_printer_drain(&session->printer, client, &session->prepare_log, err) < 0 ||
                   log_printer_drain(&session->printer, client, &session->job_log, err) < 0))
        return -1;

    AUTO(buf_free) struct buf lines = { 0 };
    add_news(session, json_object_get(answer, "events"), &lines);
    print_lines(session, &lines, is_under_way(session) ? session->status : NULL);
    session->caught_up = session->after_event >= json_get_int(answer, "last_event");
    return 0;
}

static int restart_coordinator(struct session *session, struct error *err)
{
    int64_t now_ms = clock_steady_ms();
    session->quick_restarts =
        now_ms - session->restarted_ms < QUICK_RESTART_MS ? session->quick_restarts + 1 : 0;
    session->restarted_ms = now_ms;
    if (session->quick_restarts >= MOST_QUICK_RESTARTS)
        return error_set(err, ERR_SYSTEM, "the coordinator keeps dying; see %s",
                         session->client->handle->log);
    say(session, "The coordinator died. A new one takes over, with this shell's variables.");
    return client_call_to_start(session->client, "recover", NULL, NULL, err);
}

static int stop_on_interrupt(struct session *session, struct error *err)
{
    bool again = session->interrupts++ > 0;
    if (terminal_is_live(stderr) && !session->is_live)
        fputc('\n', stderr); /* after the terminal's ^C */
    say(session, again ? "Killing the running tasks."
                       : "Stopping. Press Ctrl-C again to kill the tasks at once.");
    return halt_ask(session->client, again, err);
}

/* Returns 1 to go on, and 0 once what is followed is over or the user has detached. */
static int follow_once(struct session *session, struct error *err)
{
    struct client *client = session->client;
    int64_t tick_ms = session->is_live ? LIVE_TICK_MS : PLAIN_TICK_MS;
    if (client_watch(client, &session->version, session->caught_up ? tick_ms : 0,
                     session->after_event, err) < 0)
        return -1;
    if (!client->answer) {
        struct signalfd_siginfo taken;
        if (read(client->handle->interrupt_fd, &taken, sizeof(taken)) < 0)
            return error_errno(err, errno, "read a signal");
        if (session->follow->interrupt_stops)
            return stop_on_interrupt(session, err) < 0 ? -1 : 1;
        session->interrupts++;
        return 0;
    }
    if (json_get_bool(client->answer, "orphaned"))
        return restart_coordinator(session, err) < 0 ? -1 : 1;
    if (show(session, err) < 0)
        return -1;
    return is_under_way(session) || !session->caught_up;
}

static int follow_to_the_end(struct client *client, const struct follow *follow, struct error *err)
{
    AUTO(session_free)
    struct session session = {
        .client = client,
        .follow = follow,
        .after_event = follow->after_event,
        .printer = log_printer_new(follow->json ? stderr : stdout, stderr),
        .prepare_log = { PREPARE_TASK, .attempt = follow->from_attempt > 1 ? INT64_MAX : 0 },
        .job_log = { 1, .attempt = follow->from_attempt },
    };
    /* The first answer shows that the cluster can be reached, so a later silence is waited out. */
    struct run_handle before = *client->handle;
    client->handle->say = say;
    client->handle->context = &session;
    int result;
    while ((result = follow_once(&session, err)) > 0)
        client->handle->patience = PATIENCE_ENDLESS;
    *client->handle = before;
    log_printer_pause(&session.printer);
    if (result < 0)
        return -1;
    if (session.interrupts > 0 && !follow->interrupt_stops) {
        AUTO_FREE char *text = xasprintf("Detached. %s goes on; `drover stop %s` stops it.",
                                         client->name, client->name);
        say(&session, text);
        return EXIT_INTERRUPTED;
    }
    if (follow->ends_with_rollout && status_is_active(session.status))
        return summary_print_rollout(client, session.status, session.crash, follow->json, err);
    int status = summary_print(client, session.status, follow->json, err);
    return status > 0 && session.interrupts > 0 ? EXIT_INTERRUPTED : status;
}

/* Whatever goes wrong by now, such as the run being removed, it was no bad call. */
int follow_run(struct client *client, const struct follow *follow, struct error *err)
{
    int status = follow_to_the_end(client, follow, err);
    if (status < 0 && err->kind == ERR_INTERRUPTED)
        return error_set(err, ERR_INTERRUPTED,
                         "%s is out of reach, so it goes on; `drover stop %s` stops it",
                         client->name, client->name);
    if (status < 0)
        err->kind = ERR_SYSTEM;
    return status;
}

/* A service that is run again with no change may have been serving without a coordinator. */
static int ensure_driven(struct client *client, struct error *err)
{
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    if (!json_get_bool(client->answer, "orphaned") || !status_is_service(client_status(client)))
        return 0;
    if (client_call_to_start(client, "recover", NULL, NULL, err) < 0)
        return -1;
    return client_call(client, "status", NULL, err);
}

int follow_started(struct client *client, const struct follow_options *options,
                   struct follow follow, struct error *err)
{
    AUTO(strlist_free) struct strlist warnings = { 0 };
    json_get_texts(client->answer, "warnings", &warnings);
    terminal_warn_all(&warnings);
    if (ensure_driven(client, err) < 0)
        return -1;
    if (options->detach || !follow.ends_with_rollout)
        summary_announce(client_status(client), options->detach);
    follow.json = options->json;
    follow.interrupt_stops = !follow.ends_with_rollout;
    if (!options->detach)
        return follow_run(client, &follow, err);
    if (options->json)
        terminal_print_json(client_status(client));
    else
        puts(client->name);
    return 0;
}

int follow_update(struct update *update, const struct follow_options *options, struct error *err)
{
    struct client *client = update->client;
    struct follow follow;
    if (update_check(update, err) < 0 || follow_from_now(client, &follow, err) < 0 ||
        update_upload(update, err) < 0 || follow_catch_interrupts(client, err) < 0 ||
        update_start(update, err) < 0)
        return -1;
    follow.ends_with_rollout = update->is_rollout;
    return follow_started(client, options, follow, err);
}
