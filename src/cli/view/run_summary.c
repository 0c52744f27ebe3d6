#include "cli/view/run_summary.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/exit_status.h"
#include "cli/view/finish_text.h"
#include "cli/view/log_printer.h"
#include "cli/view/objectives_text.h"
#include "cli/view/pruned_trials.h"
#include "cli/view/repeats_text.h"
#include "cli/view/resource_usage_text.h"
#include "cli/view/run_text.h"
#include "cli/view/service_text.h"
#include "cli/view/state_style.h"
#include "cli/view/task_text.h"
#include "cli/view/time_text.h"
#include "spec/workload_traits.h"

#define QUOTED_LINES 15

static void add_kind_and_size(struct buf *out, const struct run_status *status)
{
    bool is_queue = status->kind == SPEC_QUEUE;
    bool is_service = !workload_of(status->kind)->runs_to_completion;
    int64_t total = run_status_progress(status).total;
    if (is_service)
        buf_adds(out, "a service");
    else if (total > 0)
        buf_addf(out, "a %s of %" PRId64 " %s%s", status->kind_name, total,
                 is_queue ? "item" : "task", text_plural(total));
    else
        buf_adds(out, is_queue ? "a queue" : "a sweep with no set end");

    if (status->autoscale.present)
        buf_addf(out, ", with %" PRId64 " to %" PRId64 " %s", status->autoscale.min,
                 status->autoscale.max, is_service ? "replicas" : "workers");
    else if (is_service)
        buf_addf(out, ", with %" PRId64 " replica%s", status->service.replicas,
                 text_plural(status->service.replicas));
    else if (status->parallel > 0)
        buf_addf(out, ", %" PRId64 " at a time", status->parallel);
}

void run_summary_announce(const struct run_status *status, bool detached)
{
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_BOLD, "%s", status->name);
    buf_adds(&text, ": ");
    if (status->kind == SPEC_JOB)
        buf_adds(&text, "a single job");
    else
        add_kind_and_size(&text, status);
    if (status->metric.name) {
        buf_adds(&text, ", to ");
        objectives_text_add_goals(&text, status);
    }
    if (!text_equal(status->profile, SPEC_LOCAL))
        terminal_add(&text, STYLE_PLAIN, ", on %s", status->profile);
    if (detached)
        buf_addf(&text, ". `drover attach %s` follows it.", status->name);
    buf_addc(&text, '\n');
    service_text_add_directions(&text, status);
    terminal_write(stderr, &text);
}

static void add_outcome(struct buf *out, const struct run_status *status)
{
    const char *reason = status->reason;
    terminal_add(out, STYLE_BOLD, "%s ", status->name);
    terminal_add(out, state_style_of_run(status->state), "%s", status->state_name);
    buf_adds(out, status->state == RUN_SUCCEEDED ? " in " : " after ");
    time_text_add_duration(out, status->elapsed_seconds);
    if (status->kind == SPEC_JOB && status->tasks[TASK_FAILED] > 0)
        reason = status->failures.len > 0 ? status->failures.items[0].reason : NULL;
    if (reason)
        terminal_add(out, STYLE_PLAIN, ": %s", reason);
    if (status->kind == SPEC_QUEUE) {
        buf_adds(out, "\nItems: ");
        run_text_add_item_counts(out, status);
    } else if (status->kind != SPEC_JOB && workload_of(status->kind)->runs_to_completion) {
        buf_adds(out, "\nTasks: ");
        run_text_add_task_counts(out, status);
    }
    buf_addc(out, '\n');
}

/* Empties `text`, and adds nothing if it was empty. */
static void take_line(struct buf *out, const char *label, struct buf *text)
{
    if (text->len > 0)
        buf_addf(out, "%s: %s\n", label, text->data);
    buf_free(text);
}

static void add_usage(struct buf *out, const struct run_status *status)
{
    struct buf text = { 0 };
    usage_text_add_gpus(&text, status);
    take_line(out, "GPUs", &text);
    usage_text_add_host(&text, status);
    take_line(out, "Each worker", &text);
    for (size_t i = 0; i < status->usage.advice.len; i++) {
        terminal_add(&text, STYLE_YELLOW, "%s", status->usage.advice.items[i]);
        take_line(out, "Advice", &text);
    }
}

static int add_last_pruned(struct client *client, const struct run_status *status, struct buf *out,
                           struct error *err)
{
    AUTO(strlist_free) struct strlist pruned = { 0 };
    if (pruned_trials_describe_latest(client, status, 1, &pruned, err) < 0)
        return -1;
    if (pruned.len > 0)
        buf_addf(out, "Last pruned: %s\n", pruned.items[0]);
    return 0;
}

static int add_log_excerpt(struct client *client, struct attempt_id attempt, struct buf *out,
                           struct error *err)
{
    if (log_printer_add_last_lines(client, attempt, QUOTED_LINES, out, err) < 0)
        return -1;
    buf_addf(out, "`drover logs %s %s` shows all that it printed.\n", client->name,
             task_word(attempt.task).text);
    return 0;
}

int run_summary_add_first_failure(struct client *client, const struct run_status *status,
                                  struct buf *out, struct error *err)
{
    if (status->failures.len == 0)
        return 0;
    const struct failed_task *failure = &status->failures.items[0];
    buf_addc(out, '\n');
    task_text_add_failed(out, status, failure);
    terminal_add(out, STYLE_RED, " failed");
    terminal_add(out, STYLE_PLAIN, ": %s", failure->reason);
    buf_addc(out, '\n');
    if (failure->task == PREPARE_TASK && !status->has_prepare)
        return 0;
    if (add_log_excerpt(client, (struct attempt_id){ failure->task, failure->attempts }, out, err) <
        0)
        return -1;
    if (workload_of(status->kind)->runs_to_completion)
        buf_addf(out, "`drover rerun %s %s` runs it again on this terminal.\n", client->name,
                 task_word(failure->task).text);
    return 0;
}

int run_summary_add_finish_failure(struct client *client, const struct run_status *status,
                                   struct buf *out, struct error *err)
{
    if (!text_equal(status->finish.state, "failed"))
        return 0;
    buf_adds(out, "\nfinish");
    terminal_add(out, STYLE_RED, " failed");
    buf_addc(out, '\n');
    return add_log_excerpt(client, (struct attempt_id){ FINISH_TASK, status->finish.attempts }, out,
                           err);
}

static void add_finish(struct buf *out, const struct run_status *status)
{
    struct buf state = { 0 };
    finish_text_add_state(&state, status);
    take_line(out, "Finish", &state);
    if (status->finish.has_output)
        buf_addf(out, "Fetch its output with:\n    drover pull %s --task finish\n", status->name);
}

static void add_best(struct buf *out, const struct run_status *status)
{
    terminal_add(out, STYLE_GREEN, "Best: ");
    task_text_add_best(out, status);
    buf_addc(out, '\n');
    repeats_text_add_verdict_line(out, status);
    if (status->best.command) {
        buf_adds(out, json_array_size(status->best.tasks) > 1
                          ? "Reproduce its first repeat with:\n    "
                          : "Reproduce it with:\n    ");
        terminal_add(out, STYLE_PLAIN, "%s", status->best.command);
        buf_addc(out, '\n');
    }
    if (status->best.has_output)
        buf_addf(out, "Fetch its output with:\n    drover pull %s --best\n", status->name);
}

static void add_front(struct buf *out, const struct run_status *status)
{
    objectives_text_add_front(out, status);
    if (status->best.has_output)
        buf_addf(out, "Fetch their output with:\n    drover pull %s --best\n", status->name);
}

int run_summary_print(struct client *client, const struct run_status *status, bool json,
                      struct error *err)
{
    AUTO(buf_free) struct buf report = { 0 };
    add_outcome(&report, status);
    if (add_last_pruned(client, status, &report, err) < 0)
        return -1;
    add_usage(&report, status);
    /* A job's output has just been shown, so it is not quoted. */
    if (status->state == RUN_FAILED && status->kind != SPEC_JOB &&
        run_summary_add_first_failure(client, status, &report, err) < 0)
        return -1;
    run_text_add_next_steps(&report, status);
    terminal_write(stderr, &report);

    AUTO(buf_free) struct buf result = { 0 };
    if (json)
        terminal_print_json(status->json);
    else if (status->front.size > 0 && status->kind != SPEC_JOB)
        add_front(&result, status);
    else if (status->best.present && status->kind != SPEC_JOB)
        add_best(&result, status);
    else if (status->require.missed > 0)
        objectives_text_add_unmet(&result, status);
    else
        repeats_text_add_verdict_line(&result, status);
    if (!json)
        add_finish(&result, status);
    terminal_write(stdout, &result);

    if (status->state == RUN_SUCCEEDED)
        return 0;
    bool stopped_by_user = status->state == RUN_STOPPED && !status->reason;
    return stopped_by_user ? EXIT_INTERRUPTED : EXIT_FAILED;
}

static int add_failing_rollout(struct client *client, const struct run_status *status,
                               struct attempt_id crash, struct buf *out, struct error *err)
{
    const char *why = status->waiting;
    int64_t old = status->service.ready - status->service.updated;
    terminal_add(out, STYLE_RED, "is failing");
    terminal_add(out, STYLE_PLAIN, "%s%s", why ? ": " : ".", why ? why : "");
    buf_addc(out, '\n');
    if (crash.task && add_log_excerpt(client, crash, out, err) < 0)
        return -1;
    if (old > 0)
        buf_addf(out, "The old version still serves, on %" PRId64 " replica%s.\n", old,
                 text_plural(old));
    else
        buf_adds(out, "No replica of an old version is ready.\n");
    buf_adds(out, "The new one is tried until you run a fixed file, or the old one again.\n");
    return 0;
}

int run_summary_print_rollout(struct client *client, const struct run_status *status,
                              struct attempt_id crash, bool json, struct error *err)
{
    AUTO(buf_free) struct buf report = { 0 };
    bool done = status->service.rollout != ROLLOUT_STATUS_GOING &&
                status->service.rollout != ROLLOUT_STATUS_FAILING;
    terminal_add(&report, STYLE_BOLD, "%s", client->name);
    buf_addf(&report, ": revision %" PRId64 " ", status->revision);
    if (done) {
        buf_adds(&report, status->service.sleep == SLEEP_STATUS_ASLEEP ? "is " : "is serving, ");
        service_text_add_readiness(&report, status);
        buf_adds(&report, ".\n");
        service_text_add_directions(&report, status);
    } else if (add_failing_rollout(client, status, crash, &report, err) < 0) {
        return -1;
    }
    terminal_write(stderr, &report);
    if (json)
        terminal_print_json(status->json);
    return done ? 0 : EXIT_FAILED;
}
