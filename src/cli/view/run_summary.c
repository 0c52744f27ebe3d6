#include "cli/view/run_summary.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/exit_status.h"
#include "cli/view/task_text.h"
#include "cli/view/log_printer.h"
#include "cli/view/pruned_trials.h"
#include "cli/view/service_text.h"
#include "cli/view/usage_text.h"

#define QUOTED_LINES 15

static void add_extent(struct buf *out, const json_t *status)
{
    bool is_queue = status_is_queue(status);
    long total = (long)status_progress(status).total;
    long parallel = (long)json_get_int(status, "parallel");
    long replicas = (long)json_integer_value(json_at(status, "service.replicas"));
    const json_t *autoscale = json_object_get(status, "autoscale");
    if (status_is_service(status))
        buf_adds(out, "a service");
    else if (total > 0)
        buf_addf(out, "a %s of %ld %s%s", json_get_text(status, "kind"), total,
                 is_queue ? "item" : "task", text_plural(total));
    else
        buf_adds(out, is_queue ? "a queue" : "a sweep with no set end");

    if (json_is_object(autoscale))
        buf_addf(out, ", with %" PRId64 " to %" PRId64 " %s", json_get_int(autoscale, "min"),
                 json_get_int(autoscale, "max"),
                 status_is_service(status) ? "replicas" : "workers");
    else if (status_is_service(status))
        buf_addf(out, ", with %ld replica%s", replicas, text_plural(replicas));
    else if (parallel > 0)
        buf_addf(out, ", %ld at a time", parallel);
}

void summary_announce(const json_t *status, bool detached)
{
    const char *name = json_get_text(status, "name");
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_BOLD, "%s", name);
    buf_adds(&text, ": ");
    if (status_is_job(status))
        buf_adds(&text, "a single job");
    else
        add_extent(&text, status);
    if (json_text_at(status, "metric.name"))
        terminal_add(&text, STYLE_PLAIN, ", to %s %s", json_text_at(status, "metric.goal"),
                     json_text_at(status, "metric.name"));
    if (!text_equal(json_get_text(status, "profile"), SPEC_LOCAL))
        terminal_add(&text, STYLE_PLAIN, ", on %s", json_get_text(status, "profile"));
    if (detached)
        buf_addf(&text, ". `drover attach %s` follows it.", name);
    buf_addc(&text, '\n');
    service_add_directions(&text, status);
    terminal_write(stderr, &text);
}

static void add_outcome(struct buf *out, const json_t *status)
{
    const char *state = json_get_text(status, "state");
    const char *reason = json_get_text(status, "reason");
    terminal_add(out, STYLE_BOLD, "%s ", json_get_text(status, "name"));
    terminal_add(out, describe_style(state), "%s", state);
    buf_adds(out, text_equal(state, "succeeded") ? " in " : " after ");
    describe_duration(out, json_get_real(status, "elapsed_seconds"));
    if (status_is_job(status) && status_count(status, "failed") > 0)
        reason = json_get_text(json_array_get(json_object_get(status, "failures"), 0), "reason");
    if (reason)
        terminal_add(out, STYLE_PLAIN, ": %s", reason);
    if (status_is_queue(status)) {
        buf_adds(out, "\nItems: ");
        describe_item_counts(out, status);
    } else if (!status_is_job(status) && !status_is_service(status)) {
        buf_adds(out, "\nTasks: ");
        describe_counts(out, status);
    }
    buf_addc(out, '\n');
}

static void add_line(struct buf *out, const char *label, struct buf *text)
{
    if (text->len > 0)
        buf_addf(out, "%s: %s\n", label, text->data);
    buf_free(text);
}

static void add_usage(struct buf *out, const json_t *status)
{
    struct buf text = { 0 };
    usage_add_gpus(&text, status);
    add_line(out, "GPUs", &text);
    usage_add_host(&text, status);
    add_line(out, "Each worker", &text);
    const json_t *advice = json_at(status, "usage.advice");
    for (size_t i = 0; i < json_array_size(advice); i++) {
        terminal_add(&text, STYLE_YELLOW, "%s", json_string_value(json_array_get(advice, i)));
        add_line(out, "Advice", &text);
    }
}

static int add_last_pruned(struct client *client, const json_t *status, struct buf *out,
                           struct error *err)
{
    AUTO_JSON json_t *pruned = NULL;
    struct buf text = { 0 };
    if (pruned_fetch_latest(client, status, 1, &pruned, err) < 0)
        return -1;
    if (json_array_size(pruned) > 0)
        pruned_add(&text, json_array_get(pruned, 0));
    add_line(out, "Last pruned", &text);
    return 0;
}

static int add_quotation(struct client *client, struct attempt_id attempt, struct buf *out,
                         struct error *err)
{
    if (log_printer_add_last_lines(client, attempt, QUOTED_LINES, out, err) < 0)
        return -1;
    buf_addf(out, "`drover logs %s %" PRId64 "` shows all that it printed.\n", client->name,
             attempt.task);
    return 0;
}

int summary_add_first_failure(struct client *client, const json_t *status, struct buf *out,
                              struct error *err)
{
    AUTO_JSON json_t *task = json_incref(json_array_get(json_object_get(status, "failures"), 0));
    if (!task)
        return 0;
    struct attempt_id attempt = { json_get_int(task, "task"), json_get_int(task, "attempts") };
    buf_addc(out, '\n');
    describe_task_and_items(out, status, task);
    terminal_add(out, STYLE_RED, " failed");
    terminal_add(out, STYLE_PLAIN, ": %s", json_get_text(task, "reason"));
    buf_addc(out, '\n');
    if (attempt.task == PREPARE_TASK && !json_get_bool(status, "has_prepare"))
        return 0;
    return add_quotation(client, attempt, out, err);
}

static void add_best(struct buf *out, const json_t *status)
{
    const json_t *best = json_object_get(status, "best");
    const char *command = json_get_text(best, "command");
    terminal_add(out, STYLE_GREEN, "Best: ");
    describe_best(out, status);
    buf_addc(out, '\n');
    if (command) {
        AUTO_FREE char *here = realpath(".", NULL);
        const char *folder = json_get_text(status, "folder"); /* empty for a rendered run */
        buf_adds(out, "Reproduce it with:\n    ");
        if (folder && *folder && !text_equal(here, folder)) {
            buf_adds(out, "cd ");
            text_add_shell_word(out, folder);
            buf_adds(out, " && ");
        }
        terminal_add(out, STYLE_PLAIN, "%s", command);
        buf_addc(out, '\n');
    }
    if (json_get_bool(best, "has_output"))
        buf_addf(out, "Fetch its output with:\n    drover pull %s --best\n",
                 json_get_text(status, "name"));
}

int summary_print(struct client *client, const json_t *status, bool json, struct error *err)
{
    AUTO(buf_free) struct buf story = { 0 };
    add_outcome(&story, status);
    if (add_last_pruned(client, status, &story, err) < 0)
        return -1;
    add_usage(&story, status);
    const char *state = json_get_text(status, "state");
    /* A job's output has just been shown, so it is not quoted. */
    if (text_equal(state, "failed") && !status_is_job(status) &&
        summary_add_first_failure(client, status, &story, err) < 0)
        return -1;
    describe_remedy(&story, status);
    terminal_write(stderr, &story);

    AUTO(buf_free) struct buf result = { 0 };
    if (json)
        terminal_print_json(status);
    else if (json_is_object(json_object_get(status, "best")) && !status_is_job(status))
        add_best(&result, status);
    terminal_write(stdout, &result);

    if (text_equal(state, "succeeded"))
        return 0;
    bool by_the_user = text_equal(state, "stopped") && !json_get_text(status, "reason");
    return by_the_user ? EXIT_INTERRUPTED : EXIT_FAILED;
}

static int add_failing_rollout(struct client *client, const json_t *status, struct attempt_id crash,
                               struct buf *out, struct error *err)
{
    const char *why = json_get_text(status, "waiting");
    int64_t old = service_count_old(status);
    terminal_add(out, STYLE_RED, "is failing");
    terminal_add(out, STYLE_PLAIN, "%s%s", why ? ": " : ".", why ? why : "");
    buf_addc(out, '\n');
    if (crash.task && add_quotation(client, crash, out, err) < 0)
        return -1;
    if (old > 0)
        buf_addf(out, "The old version still serves, on %" PRId64 " replica%s.\n", old,
                 text_plural(old));
    else
        buf_adds(out, "No replica of an old version is ready.\n");
    buf_adds(out, "The new one is tried until you run a fixed file, or the old one again.\n");
    return 0;
}

int summary_print_rollout(struct client *client, const json_t *status, struct attempt_id crash,
                          bool json, struct error *err)
{
    AUTO(buf_free) struct buf story = { 0 };
    bool done = service_rollout(status) == ROLLOUT_DONE;
    terminal_add(&story, STYLE_BOLD, "%s", client->name);
    buf_addf(&story, ": revision %" PRId64 " ", json_get_int(status, "revision"));
    if (done) {
        buf_adds(&story, "is serving, ");
        service_add_readiness(&story, status);
        buf_adds(&story, ".\n");
        service_add_directions(&story, status);
    } else if (add_failing_rollout(client, status, crash, &story, err) < 0) {
        return -1;
    }
    terminal_write(stderr, &story);
    if (json)
        terminal_print_json(status);
    return done ? 0 : EXIT_FAILED;
}
