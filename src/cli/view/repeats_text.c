#include "cli/view/repeats_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/view/task_text.h"
#include "spec/sweep/repeats.h"

#define SMALLEST_P_VALUE 0.001

static int64_t task_at(const json_t *tasks, size_t index)
{
    const json_t *entry = json_array_get(tasks, index);
    return json_is_object(entry) ? json_get_int(entry, "task") : json_integer_value(entry);
}

void repeats_text_add_tasks(struct buf *out, const json_t *tasks)
{
    for (size_t start = 0, end; start < json_array_size(tasks); start = end + 1) {
        for (end = start; task_at(tasks, end + 1) == task_at(tasks, end) + 1;)
            end++;
        buf_addf(out, "%s%" PRId64, start ? "," : "", task_at(tasks, start));
        if (end > start)
            buf_addf(out, "-%" PRId64, task_at(tasks, end));
    }
}

void repeats_text_add_spread(struct buf *out, const struct run_status *status)
{
    const struct best_task *best = &status->best;
    int64_t count = (int64_t)json_array_size(best->tasks);
    if (!isnan(best->std))
        buf_addf(out, " (mean of %" PRId64 ", std %.2g)", count, best->std);
    else if (count < status->repeats.count)
        buf_adds(out, " (one run, not confirmed)");
}

static void add_test(struct buf *out, const struct lead_status *lead)
{
    buf_addf(out, "on the %" PRId64 " new repeats it is %s tasks ", lead->pairs,
             lead->difference > 0 ? "ahead of" : "not ahead of");
    repeats_text_add_tasks(out, lead->rival);
    if (lead->difference <= 0)
        return;
    buf_addf(out, " by %.2g (paired t-test, ", lead->difference);
    if (lead->p_value < SMALLEST_P_VALUE)
        buf_addf(out, "p<%g)", SMALLEST_P_VALUE);
    else
        buf_addf(out, "p=%.2g)", lead->p_value);
}

static void add_lead(struct buf *out, const struct run_status *status)
{
    const struct lead_status *lead = &status->best.lead;
    if (lead->pairs < 2) {
        buf_adds(out, "Too few repeats are new to tell the winner's lead from noise; add values to "
                      "`repeats`.");
    } else if (isnan(lead->p_value)) {
        buf_adds(out, "The repeats all gave the same value, so they say nothing about noise; check "
                      "that the script uses ");
        for (size_t i = 0; i < status->repeats.names.len; i++)
            terminal_add(out, STYLE_PLAIN, "%s%s", i ? " and " : "",
                         status->repeats.names.items[i]);
        buf_addc(out, '.');
    } else {
        buf_adds(out, lead->significant ? "The winner's lead is more than noise: "
                                        : "The winner's lead may be noise: ");
        add_test(out, lead);
        buf_adds(out, lead->significant ? "." : ". More repeats can tell smaller leads apart.");
    }
}

void repeats_text_add_verdict(struct buf *out, const struct run_status *status)
{
    const struct repeats_status *repeats = &status->repeats;
    if (!repeats->present || !status->metric.name || run_status_is_active(status))
        return;
    if (status->best.lead.present)
        add_lead(out, status);
    else if (!status->best.present && status->require.missed == 0 &&
             status->tasks[TASK_SUCCEEDED] > 0)
        buf_addf(out, "No trial is the best, since no %s has a score from all %" PRId64 " repeats.",
                 repeats->confirm ? "finalist" : "trial", repeats->count);
}

void repeats_text_add_verdict_line(struct buf *out, const struct run_status *status)
{
    size_t start = out->len;
    repeats_text_add_verdict(out, status);
    buf_adds(out, out->len > start ? "\n" : "");
}

void repeats_text_add_legend(struct buf *out, const struct run_status *status)
{
    if (!status->repeats.present)
        return;
    buf_adds(out,
             "\nEach row has the means of a trial's repeats, and one that lacks some is ranked "
             "after the others.\n--tasks lists each repeat.\n");
}

static void add_names(struct buf *out, const struct spec *spec)
{
    struct space names = repeats_space(spec);
    for (size_t i = 0; i < names.len; i++)
        terminal_add(out, STYLE_PLAIN, "%s%s", i ? " and " : "", names.parameters[i]->name);
}

void repeats_text_add_plan(struct buf *out, const struct spec *spec, int64_t trials)
{
    const struct spec_repeats *repeats = &spec->repeats;
    if (!repeats->count)
        return;
    if (trials > 1)
        buf_addf(out, "Each of its %" PRId64 " trials runs ", trials);
    else
        buf_adds(out, trials ? "Its one trial runs " : "Each trial runs ");
    if (repeats->confirm)
        buf_addf(out,
                 "once. Then the best %" PRId64 " run%s %" PRId64 " more times, with each other ",
                 repeats->confirm, repeats->confirm == 1 ? "s" : "", repeats->count - 1);
    else
        buf_addf(out, "%" PRId64 " time%s, with each ", repeats->count,
                 text_plural(repeats->count));
    add_names(out, spec);
    buf_adds(out, spec->metric.name ? ", and the mean counts.\n" : ".\n");
    if (spec->run_cap)
        buf_adds(out, "run_cap (--trials) counts trials, and not their repeats.\n");
    if (spec->stopping.kind != STOPPING_NONE)
        buf_adds(out,
                 "Only a trial's first run can be stopped early, and then it is not repeated.\n");
    if (spec->budget.time_ms || spec->budget.gpu_hours > 0)
        buf_adds(out, repeats->confirm
                          ? "The search ends early enough for the repeats to fit in the budget.\n"
                          : "A trial that begins within the budget gets all its repeats.\n");
}
