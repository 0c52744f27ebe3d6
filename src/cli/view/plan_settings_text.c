#include "cli/view/plan_settings_text.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "client/submit/dry_run_plan.h"
#include "engine/resources/scaling_rule.h"
#include "platform/platform.h"
#include "spec/workload_traits.h"
#include "term/terminal.h"

static void add_rungs(struct buf *out, const struct spec *spec, const struct rungs *rungs)
{
    bool endless = rungs_are_endless(&spec->stopping);
    terminal_add(out, STYLE_PLAIN, "%s ", rungs_unit(&spec->metric));
    for (size_t i = 0; i < rungs->len; i++) {
        const char *separator = i + 1 == rungs->len && !endless ? " and " : ", ";
        buf_addf(out, "%s%" PRId64, i ? separator : "", rungs->at[i]);
    }
    buf_adds(out, endless ? " and so on" : "");
}

static void add_auto_stopping(struct buf *out, const struct spec *spec)
{
    const struct spec_stopping *stopping = &spec->stopping;
    const char *unit = rungs_unit(&spec->metric);
    buf_adds(out, "Trials are compared at 4%, 11% and 33% of ");
    if (stopping->max_iter_parameter)
        terminal_add(out, STYLE_PLAIN, "their %s", stopping->max_iter_parameter);
    else if (stopping->max_iter)
        terminal_add(out, STYLE_PLAIN, "the way to %s %" PRId64, unit, stopping->max_iter);
    else
        buf_adds(out, "their length");
    if (stopping->min_iter)
        terminal_add(out, STYLE_PLAIN, ", but not before %s %" PRId64, unit, stopping->min_iter);
    buf_adds(out, ". Those that are behind are paused or stopped.\n");
}

static void add_stopping(struct buf *out, const struct spec *spec)
{
    const struct spec_stopping *stopping = &spec->stopping;
    if (stopping->kind == STOPPING_NONE)
        return;
    if (stopping->kind == STOPPING_AUTO) {
        add_auto_stopping(out, spec);
        return;
    }
    struct rungs rungs = plan_rungs(stopping);
    if (rungs.len == 0) {
        buf_adds(out, "Its early_terminate leaves no rung, so no trial is stopped early.\n");
        return;
    }
    if (stopping->kind == STOPPING_MEDIAN)
        buf_adds(out, "Trials worse than the median stop at ");
    else
        buf_addf(out, "Hyperband lets the best 1 in %g go on at ", stopping->eta);
    add_rungs(out, spec, &rungs);
    buf_adds(out, ".\n");
}

static void add_budget(struct buf *out, const struct spec_budget *budget)
{
    const char *const lead = "No trial starts after ";
    const char *separator = lead;
    if (budget->time_ms) {
        buf_adds(out, separator);
        number_add_duration(out, budget->time_ms);
        separator = " or ";
    }
    if (budget->gpu_hours > 0) {
        buf_addf(out, "%s%g GPU-hour%s", separator, budget->gpu_hours,
                 budget->gpu_hours == 1 ? "" : "s");
        separator = " or ";
    }
    if (budget->failures) {
        buf_addf(out, "%s%" PRId64 " failure%s", separator, budget->failures,
                 text_plural(budget->failures));
        separator = " or ";
    }
    buf_adds(out, separator == lead ? "" : ".\n");
}

static void add_autoscale(struct buf *out, const struct spec_autoscale *autoscale)
{
    if (!autoscale->max)
        return;
    const char *lead = "It scales to keep each worker's ";
    const char *separator = lead;
    for (enum autoscale_signal signal = 0; signal < AUTOSCALE_SIGNAL_COUNT; signal++) {
        if (autoscale->targets[signal] <= 0)
            continue;
        buf_addf(out, "%s%s near %g", separator, scaling_signal_name(signal),
                 autoscale->targets[signal]);
        separator = " or ";
    }
    if (separator == lead)
        return;
    buf_adds(out, ": up after ");
    number_add_duration(out, autoscale->up_after_ms);
    buf_adds(out, ", down after ");
    number_add_duration(out, autoscale->down_after_ms);
    buf_adds(out, ".\n");
}

static void add_sleep(struct buf *out, const struct spec *spec)
{
    if (!spec_may_sleep(spec))
        return;
    buf_adds(out, "It sleeps after ");
    number_add_duration(out, spec->autoscale.down_after_ms);
    buf_adds(out, " without a connection. The next one wakes it, and is held for up to ");
    number_add_duration(out, spec->autoscale.wake_timeout_ms);
    buf_adds(out, ".\n");
}

static void add_gpu_sharing(struct buf *out, const struct spec_resources *resources)
{
    if (resources->gpu_auto)
        buf_addf(out, "Each GPU gets up to %d tasks, while more make it faster and fit",
                 SPEC_MAX_TASKS_PER_GPU);
    else if (resources->tasks_per_gpu > 1)
        buf_addf(out, "%" PRId64 " tasks share each GPU", resources->tasks_per_gpu);
    else
        return;
    buf_adds(out, ", with nothing to isolate them.\n");
}

static void add_serving(struct buf *out, const struct spec *spec)
{
    const struct spec_serve *serve = &spec->serve;
    if (!workload_of(spec->kind)->serves_traffic)
        return;
    const struct platform *platform = platform_find(spec->profile);
    if (platform->describe_serving)
        platform->describe_serving(spec, out);
    if (serve->ready)
        terminal_add(out, STYLE_PLAIN, "A replica is ready once it answers GET %s.", serve->ready);
    else
        buf_adds(out, "A replica is ready once its port takes connections.");
    buf_addc(out, '\n');
}

static void add_gang(struct buf *out, const struct spec *spec)
{
    if (spec->launcher == LAUNCHER_RAY)
        buf_addf(out, "Each task gets a Ray cluster of %" PRId64 " node%s, and runs on its head.\n",
                 spec->nodes, text_plural(spec->nodes));
    else if (spec->nodes > 1)
        buf_addf(out, "Each task runs on %" PRId64 " workers that start together.\n", spec->nodes);
}

void plan_settings_text_add(struct buf *out, const struct spec *spec)
{
    add_gang(out, spec);
    add_sleep(out, spec);
    add_serving(out, spec);
    add_autoscale(out, &spec->autoscale);
    add_gpu_sharing(out, &spec->resources);
    add_stopping(out, spec);
    add_budget(out, &spec->budget);
}

static void add_build(struct buf *out, const json_t *build)
{
    if (!json_is_object(build))
        return;
    const char *dockerfile = json_get_text(build, "dockerfile");
    const char *requirements = json_get_text(build, "requirements");
    terminal_add(out, STYLE_PLAIN, "It builds %s from %s, with %s%sits folder and drover.",
                 json_get_text(build, "repository"),
                 dockerfile ? dockerfile : json_get_text(build, "base"),
                 requirements ? requirements : "", requirements ? ", " : "");
    buf_addc(out, '\n');
}

void plan_settings_text_add_platform(struct buf *out, const struct spec *spec, const json_t *plan)
{
    const struct platform *platform = platform_find(spec->profile);
    const json_t *fit = json_object_get(plan, "workers_fit");
    add_build(out, json_object_get(plan, "build"));
    if (spec->capabilities.remote_filesystem) {
        buf_adds(out, "It sends ");
        number_add_bytes(out, json_get_int(plan, "sent_bytes"));
        buf_adds(out, " of its folder.\n");
    }
    if (platform->describe_check)
        platform->describe_check(spec, json_is_integer(fit) ? json_integer_value(fit) : -1, out);
}
