#include "cli/view/follow.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/exit_status.h"
#include "cli/view/finish_text.h"
#include "cli/view/live_view.h"
#include "cli/view/log_printer.h"
#include "cli/view/pruned_trials.h"
#include "cli/view/run_summary.h"
#include "cli/view/service_text.h"
#include "cli/view/stall_text.h"
#include "cli/view/task_text.h"
#include "client/stop_or_remove.h"
#include "spec/live_keys.h"
#include "spec/workload_traits.h"
#include "term/redraw.h"

#define LIVE_TICK_MS SECOND_MS
#define PLAIN_TICK_MS (5 * SECOND_MS)
#define MAX_QUICK_RESTARTS 20
#define QUICK_RESTART_MS (2 * SECOND_MS)

struct session {
    struct client *client;
    const struct follow *follow;
    struct status_reply reply; /* the latest */
    int64_t after_event;
    bool caught_up; /* no event is left to fetch */
    int interrupts;
    int quick_restarts;
    int64_t restarted_ms;

    bool is_live;
    struct redraw redraw;
    struct buf last_pruned;
    char *additions; /* as last printed */

    /* Without a terminal, the text that was last printed for each of these. */
    char *problem;
    char *readiness;
    struct task_list stalled;
    struct wait_notice waiting; /* zeroed while the run waits for nothing */

    struct attempt_id crash; /* a service's latest crash; zeroed if there was none */
    struct log_printer printer;
    struct log_cursor prepare_log;
    struct log_cursor job_log;
    struct log_cursor finish_log;
    int64_t finish_announced; /* the last of its attempts that has had a heading */
};

static void session_free(struct session *session)
{
    log_printer_free(&session->printer);
    status_reply_free(&session->reply);
    buf_free(&session->last_pruned);
    wait_notice_end(&session->waiting);
    free(session->additions);
    free(session->problem);
    free(session->readiness);
    task_list_free(&session->stalled);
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
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    AUTO(task_row_free) struct task_row first = { 0 };
    if (client_get_status_reply(client, &reply, err) < 0)
        return -1;
    const struct finish_status *finish = &reply.status.finish;
    *follow = (struct follow){ .after_event = reply.last_event,
                               .finish_attempts =
                                   finish->attempts - text_equal(finish->state, "running") };
    if (client_get_task(client, 1, &first, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    follow->from_attempt = first.attempts + (first.state != TASK_RUNNING);
    return 0;
}

/* Prints lines that stay. On a terminal, the live view is erased, or with `show_view` redrawn below
 * them. */
static void print_lines(struct session *session, const struct buf *lines, bool show_view)
{
    if (lines->len > 0)
        log_printer_pause(&session->printer);
    if (!session->is_live) {
        terminal_write(stderr, lines);
        return;
    }
    AUTO(buf_free) struct buf view = { 0 };
    if (show_view)
        live_view_add(&view, &session->reply.status, &session->last_pruned);
    redraw_block(&session->redraw, stderr, lines, &view);
}

static void print_line(struct session *session, enum style style, const char *text)
{
    AUTO(buf_free) struct buf line = { 0 };
    terminal_add(&line, style, "%s", text);
    buf_addc(&line, '\n');
    print_lines(session, &line, false);
}

static void print_notice(void *session, const char *text)
{
    print_line(session, STYLE_YELLOW, text);
}

static void print_plain_line(void *session, const char *text)
{
    print_line(session, STYLE_PLAIN, text);
}

/* The live view and a job's summary cover what went well, and a stop is what the user asked for. */
static bool needs_line(const struct session *session, const struct run_event *event)
{
    enum spec_kind kind = session->reply.status.kind;
    if (text_equal(event->text, "stopped"))
        return false;
    if (kind == SPEC_JOB || event->task == FINISH_TASK)
        return event->state != TASK_SUCCEEDED && event->state != TASK_FAILED;
    if (workload_of(kind)->serves_traffic && event->state == TASK_CANCELLED)
        return false;
    return !session->is_live || (event->state != TASK_SUCCEEDED && event->state != TASK_PRUNED &&
                                 event->state != TASK_PAUSED);
}

static void record_event(struct session *session, const struct run_event *event)
{
    session->after_event = event->id;
    if (event->state == TASK_PRUNED) {
        buf_free(&session->last_pruned);
        pruned_trials_add_one(&session->last_pruned, event->task, event->text);
    } else if (event->state == TASK_PENDING || event->state == TASK_FAILED) {
        session->crash = (struct attempt_id){ event->task, event->attempt };
    }
}

static void add_if_new(struct buf *lines, char **last, const char *label, const char *text)
{
    if (text && !text_equal(text, *last))
        buf_addf(lines, "%s: %s\n", label, text);
    xstrset(last, text);
}

/* Without a terminal, what the live view would show is printed whenever it changes. */
static void add_changes(struct session *session, struct buf *lines)
{
    const struct run_status *status = &session->reply.status;
    AUTO(buf_free) struct buf problem = { 0 };
    AUTO(buf_free) struct buf readiness = { 0 };
    if (status->service.problem)
        terminal_add(&problem, STYLE_PLAIN, "%s", status->service.problem);
    if (workload_of(status->kind)->serves_traffic && run_status_is_active(status)) {
        AUTO(buf_free) struct buf rollout = { 0 };
        service_text_add_rollout(&rollout, status);
        service_text_add_readiness(&readiness, status);
        buf_addf(&readiness, "%s%s", rollout.len ? "; " : "", buf_str(&rollout));
    }
    add_if_new(lines, &session->readiness, "replicas", readiness.data);
    add_if_new(lines, &session->problem, "problem", problem.data);
    stall_text_add_news(lines, status, &session->stalled);
}

/* The coordinator may have to add other limits than the checks before the start foresaw. */
static void add_additions(struct session *session, struct buf *lines)
{
    const char *text = session->reply.status.additions;
    if (!text || text_equal(text, session->additions))
        return;
    terminal_add(lines, STYLE_YELLOW, "warning: ");
    terminal_add(lines, STYLE_PLAIN, "%s", text);
    buf_addc(lines, '\n');
    xstrset(&session->additions, text);
}

static void report_waiting(struct session *session)
{
    const char *reason = session->reply.status.waiting;
    /* A task's back-off has already been printed as an event. */
    if (!reason || text_after(reason, "task ") || text_after(reason, "finish ")) {
        wait_notice_end(&session->waiting);
        return;
    }
    if (!session->waiting.began_ms)
        session->waiting = wait_notice_begin((struct reporter){ print_plain_line, session });
    wait_notice_tell(&session->waiting, "%s", reason);
}

/* What `finish` printed comes between the two kinds of line. */
static void add_events(struct session *session, struct buf *lines, struct buf *of_finish)
{
    for (size_t i = 0; i < session->reply.events.len; i++) {
        const struct run_event *event = &session->reply.events.items[i];
        record_event(session, event);
        if (!needs_line(session, event))
            continue;
        struct buf *out = event->task == FINISH_TASK ? of_finish : lines;
        task_text_add_event(out, &session->reply.status, event);
        buf_addc(out, '\n');
    }
}

static bool is_under_way(const struct session *session)
{
    const struct run_status *status = &session->reply.status;
    return run_status_is_active(status) &&
           (!session->follow->ends_with_rollout || status->service.rollout == ROLLOUT_STATUS_GOING);
}

/* The view would overwrite a task's own output. */
static bool has_live_view(const struct session *session)
{
    const struct run_status *status = &session->reply.status;
    bool shows_finish = text_equal(status->finish.state, "running") &&
                        session->finish_announced == status->finish.attempts;
    return status->kind != SPEC_JOB && !shows_finish && terminal_is_live(stderr);
}

/* Prints `lines` and empties them, and then prints what is new in the log of `finish`. */
static int print_finish_output(struct session *session, struct buf *lines, struct error *err)
{
    const struct run_status *status = &session->reply.status;
    bool has_ended =
        session->finish_log.finished && session->finish_announced == status->finish.attempts;
    if (status->finish.attempts <= session->follow->finish_attempts || has_ended ||
        !session->caught_up)
        return 0;
    if (session->finish_announced < status->finish.attempts) {
        terminal_add(lines, STYLE_BOLD, "finish");
        buf_adds(lines, " runs");
        finish_text_add_winner(lines, status);
        buf_addc(lines, '\n');
        session->finish_announced = status->finish.attempts;
    }
    if (lines->len > 0)
        print_lines(session, lines, false);
    buf_set_len(lines, 0);
    return log_printer_drain(&session->printer, session->client, &session->finish_log, err);
}

static int print_reply(struct session *session, struct error *err)
{
    struct client *client = session->client;
    bool is_job = session->reply.status.kind == SPEC_JOB;
    session->is_live = has_live_view(session);
    if (is_job && (log_printer_drain(&session->printer, client, &session->prepare_log, err) < 0 ||
                   log_printer_drain(&session->printer, client, &session->job_log, err) < 0))
        return -1;

    AUTO(buf_free) struct buf lines = { 0 };
    add_additions(session, &lines);
    AUTO(buf_free) struct buf of_finish = { 0 };
    add_events(session, &lines, &of_finish);
    session->caught_up = session->after_event >= session->reply.last_event;
    if (print_finish_output(session, &lines, err) < 0)
        return -1;
    buf_adds(&lines, buf_str(&of_finish));
    session->is_live = has_live_view(session);
    if (session->is_live)
        log_printer_pause(&session->printer);
    if (!session->is_live)
        add_changes(session, &lines);
    print_lines(session, &lines, is_under_way(session));
    if (!session->is_live)
        report_waiting(session);
    return 0;
}

static int restart_coordinator(struct session *session, struct error *err)
{
    int64_t now_ms = clock_steady_ms();
    session->quick_restarts =
        now_ms - session->restarted_ms < QUICK_RESTART_MS ? session->quick_restarts + 1 : 0;
    session->restarted_ms = now_ms;
    if (session->quick_restarts >= MAX_QUICK_RESTARTS)
        return error_set(err, ERR_SYSTEM, "the coordinator keeps dying; see %s",
                         session->client->handle->log);
    print_notice(session,
                 "The coordinator died. A new one takes over, with this shell's variables.");
    return client_call_to_start(session->client, "recover", NULL, NULL, err);
}

static int stop_on_interrupt(struct session *session, struct error *err)
{
    bool again = session->interrupts++ > 0;
    if (terminal_is_live(stderr) && !session->is_live)
        fputc('\n', stderr); /* after the terminal's ^C */
    print_notice(session, again ? "Killing the running tasks."
                                : "Stopping. Press Ctrl-C again to kill the tasks at once.");
    return stop_run_request(session->client, again, err);
}

/* Returns 1 to go on, and 0 once what is followed is over or the user has detached. */
static int follow_once(struct session *session, struct error *err)
{
    struct client *client = session->client;
    int64_t tick_ms = session->is_live ? LIVE_TICK_MS : PLAIN_TICK_MS;
    int answered = client_watch(client, session->caught_up ? tick_ms : 0, session->after_event,
                                &session->reply, err);
    if (answered < 0)
        return -1;
    if (!answered) {
        struct signalfd_siginfo taken;
        if (read(client->handle->interrupt_fd, &taken, sizeof(taken)) < 0)
            return error_errno(err, errno, "read a signal");
        if (session->follow->interrupt_stops)
            return stop_on_interrupt(session, err) < 0 ? -1 : 1;
        session->interrupts++;
        return 0;
    }
    if (session->reply.orphaned)
        return restart_coordinator(session, err) < 0 ? -1 : 1;
    if (print_reply(session, err) < 0)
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
        .finish_log = { FINISH_TASK, .attempt = follow->finish_attempts + 1 },
    };
    xstrset(&session.additions, client->handle->printed_additions);

    /* The first answer shows that the cluster can be reached, so a later outage is waited out. */
    struct run_handle before = *client->handle;
    client->handle->reporter = (struct reporter){ print_notice, &session };
    int result;
    while ((result = follow_once(&session, err)) > 0)
        client->handle->connect_wait = CONNECT_WAIT_FOREVER;
    *client->handle = before;
    log_printer_pause(&session.printer);
    if (result < 0)
        return -1;
    if (session.interrupts > 0 && !follow->interrupt_stops) {
        AUTO_FREE char *text = xasprintf("Detached. %s goes on; `drover stop %s` stops it.",
                                         client->name, client->name);
        print_notice(&session, text);
        return EXIT_INTERRUPTED;
    }
    if (follow->ends_with_rollout && run_status_is_active(&session.reply.status))
        return run_summary_print_rollout(client, &session.reply.status, session.crash, follow->json,
                                         err);
    int status = run_summary_print(client, &session.reply.status, follow->json, err);
    return status > 0 && session.interrupts > 0 ? EXIT_INTERRUPTED : status;
}

/* An error this late, such as the run being removed, is never the fault of the command line, so it
 * must not give the exit status for that. */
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
static int ensure_coordinator(struct client *client, struct status_reply *reply, struct error *err)
{
    if (client_get_status_reply(client, reply, err) < 0)
        return -1;
    if (!reply->orphaned || !workload_of(reply->status.kind)->serves_traffic)
        return 0;
    if (client_call_to_start(client, "recover", NULL, NULL, err) < 0)
        return -1;
    return client_get_status_reply(client, reply, err);
}

int follow_started(struct client *client, const struct follow_options *options,
                   struct follow follow, struct error *err)
{
    AUTO(strlist_free) struct strlist warnings = { 0 };
    json_get_texts(client->answer, "warnings", &warnings);
    terminal_warn_all(&warnings);
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    if (ensure_coordinator(client, &reply, err) < 0)
        return -1;
    if (options->detach || !follow.ends_with_rollout)
        run_summary_announce(&reply.status, options->detach);
    follow.json = options->json;
    follow.interrupt_stops = !follow.ends_with_rollout && !client->handle->is_foreign;
    if (!options->detach)
        return follow_run(client, &follow, err);
    if (options->json)
        terminal_print_json(reply.status.json);
    else
        puts(client->name);
    return 0;
}

/* The run is likely being followed elsewhere, and Ctrl-C here must not stop it. */
static int report_live_update(const struct restart_run *update, bool json, struct error *err)
{
    struct client *client = update->client;
    AUTO(buf_free) struct buf changes = { 0 };
    live_keys_describe_changes(&changes, update->current->spec, update->run_request->spec);
    terminal_print_notice(STYLE_PLAIN, "", "%s goes on as revision %" PRId64 "%s%s.", client->name,
                          update->current->revision + 1,
                          changes.len ? ", which changes " : ", with the same settings",
                          buf_str(&changes));
    const char *warning = json_get_text(client->answer, "warning");
    if (warning)
        terminal_print_notice(STYLE_YELLOW, "warning: ", "%s", warning);
    AUTO(run_status_free) struct run_status status = { 0 };
    if (json && client_get_status(client, &status, err) < 0)
        return -1;
    if (json)
        terminal_print_json(status.json);
    return 0;
}

int follow_update(struct restart_run *update, const struct follow_options *options,
                  struct error *err)
{
    struct client *client = update->client;
    struct follow follow;
    if (restart_run_check(update, err) < 0 || follow_from_now(client, &follow, err) < 0 ||
        restart_run_upload(update, err) < 0 || follow_catch_interrupts(client, err) < 0 ||
        restart_run_start(update, err) < 0)
        return -1;
    if (json_get_bool(client->answer, "live"))
        return report_live_update(update, options->json, err);
    follow.ends_with_rollout = update->is_rollout;
    return follow_started(client, options, follow, err);
}
