#include "cli/view/run_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/view/metric_source_text.h"
#include "cli/view/state_style.h"
#include "spec/workload_traits.h"

void run_text_add_progress(struct buf *out, const struct run_status *status)
{
    struct run_progress progress = run_status_progress(status);
    buf_addf(out, "%" PRId64, progress.ended);
    if (progress.total != NULL_INT)
        buf_addf(out, "/%" PRId64, progress.total);
}

void run_text_add_task_counts(struct buf *out, const struct run_status *status)
{
    static const enum task_state states[] = { TASK_SUCCEEDED, TASK_PRUNED,    TASK_DIVERGED,
                                              TASK_FAILED,    TASK_CANCELLED, TASK_RUNNING,
                                              TASK_PAUSED,    TASK_PENDING };
    const char *separator = "";
    for (size_t i = 0; i < ARRAY_LEN(states); i++) {
        int64_t count = status->tasks[states[i]];
        if (count == 0)
            continue;
        buf_adds(out, separator);
        terminal_add(out, state_style_of_task(states[i]), "%" PRId64 " %s", count,
                     task_state_name(states[i]));
        separator = ", ";
    }
    buf_adds(out, *separator ? "" : "none");
}

void run_text_add_item_counts(struct buf *out, const struct run_status *status)
{
    struct run_progress items = run_status_progress(status);
    int64_t done = status->items.done;
    terminal_add(out, done > 0 ? STYLE_GREEN : STYLE_PLAIN, "%" PRId64 " done", done);
    if (items.failed > 0) {
        buf_adds(out, ", ");
        terminal_add(out, STYLE_RED, "%" PRId64 " failed", items.failed);
    }
    if (status->items.cancelled > 0)
        buf_addf(out, ", %" PRId64 " cancelled", status->items.cancelled);
    if (items.total > items.ended)
        buf_addf(out, ", %" PRId64 " left", items.total - items.ended);
}

static void add_rescore_command(struct buf *out, const char *run, const char *metric)
{
    AUTO_FREE char *setting = xasprintf("metric.name=%s", metric);
    terminal_add(out, STYLE_PLAIN, "`drover resume %s --set ", run);
    text_add_shell_word(out, setting);
    buf_adds(out, "` scores what has trained, without training it again.");
}

/* Setting `metric.name` would replace `metrics`, and does nothing for `require`. */
static bool lacks_further_metric(const struct run_status *status)
{
    const struct failed_task *failure = &status->failures.items[0];
    return failure->unscored &&
           (status->front.present || (status->require.present && !failure->likely_metric));
}

void run_text_add_next_steps(struct buf *out, const struct run_status *status)
{
    const char *name = status->name;
    bool failed = status->state == RUN_FAILED;
    bool stopped = status->state == RUN_STOPPED;
    bool has_failures = status->failures.len > 0;
    bool work_remains =
        status->tasks[TASK_PENDING] + status->tasks[TASK_PAUSED] > 0 || status->total == NULL_INT;
    const char *likely_metric = has_failures ? status->failures.items[0].likely_metric : NULL;
    if (status->kept_items > 0) {
        terminal_add(out, STYLE_PLAIN,
                     "The run keeps %" PRId64 " partly done item%s in the Redis hash %s, until it "
                     "goes on or is removed.",
                     status->kept_items, text_plural(status->kept_items), status->holding);
        buf_addc(out, '\n');
    }
    if (metric_text_add_candidates(out, status) ||
        (status->reason && text_after(status->reason, ONLY_PAUSED_TASKS)))
        return;
    if (!workload_of(status->kind)->runs_to_completion && (failed || stopped))
        terminal_add(out, STYLE_PLAIN, "%s`drover resume %s`%s.",
                     failed ? "Fix it and run its file again, or try again with " : "", name,
                     failed ? "" : " starts it again");
    else if (stopped || (failed && !has_failures && work_remains))
        terminal_add(out, STYLE_PLAIN, "`drover resume %s` goes on from here.", name);
    else if (failed && has_failures && lacks_further_metric(status))
        terminal_add(
            out, STYLE_PLAIN,
            "If a name is wrong, correct it with `drover resume %s` and --set or --update. "
            "That scores what has trained, without training it again.",
            name);
    else if (failed && likely_metric)
        add_rescore_command(out, name, likely_metric);
    else if (failed && (has_failures || text_equal(status->finish.state, "failed")))
        terminal_add(out, STYLE_PLAIN,
                     "`drover retry %s` runs what failed again; add --update if you edit the file.",
                     name);
    else
        return;
    buf_addc(out, '\n');
}

void run_text_add_steering_hint(struct buf *out, const struct run_status *status)
{
    const char *budget = status->reason ? strstr(status->reason, "budget.") : NULL;
    if (status->kind != SPEC_SWEEP)
        return;
    if (run_status_is_active(status)) {
        terminal_add(out, STYLE_DIM, "To try your own values: drover add %s NAME=VALUE...",
                     status->name);
        buf_addc(out, '\n');
        terminal_add(out, STYLE_DIM,
                     "To change limits or ranges: drover resume %s --trials N, or --set KEY=VALUE",
                     status->name);
    } else if (budget) {
        terminal_add(out, STYLE_PLAIN, "`drover resume %s --set %.*s=VALUE` raises the budget.",
                     status->name, (int)strcspn(budget, " "), budget);
    } else {
        return;
    }
    buf_addc(out, '\n');
}
