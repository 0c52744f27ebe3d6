#include "client/submit/extra_trials_check.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/client_queries.h"
#include "search/task_source.h"
#include "spec/expr/expr.h"
#include "spec/sweep/sweep_controls.h"

struct trial_scan {
    struct task_source *source;
    int64_t added;
};

static void note_trial(void *context, const struct task_row *row)
{
    struct trial_scan *scan = context;
    scan->added += row->added == OPTIONAL_TRUE;
    bool cancelled = row->state == TASK_CANCELLED && isnan(row->value);
    task_source_tell(scan->source,
                     &(struct trial){ .id = row->task,
                                      .params = row->inputs.params,
                                      .state = cancelled ? TRIAL_CANCELLED : TRIAL_UNSCORED,
                                      .value = NAN,
                                      .inherited = true });
}

static int check_other_ends(const struct run_status *status, const struct spec *spec,
                            struct error *err)
{
    const char *name = status->name;
    const struct spec_budget used = {
        .time_ms = llround(status->elapsed_seconds * SECOND_MS),
        .gpu_hours = status->usage.gpu_hours,
        .failures =
            status->repeats.present ? status->repeats.failed_trials : status->tasks[TASK_FAILED],
    };
    const char *spent = sweep_controls_spent_budget(&spec->budget, used);
    if (spent)
        return error_set(err, ERR_INVALID,
                         "--trials: %s has used up its budget.%s; raise that too, or remove it "
                         "with --set budget.%s=null",
                         name, spent, spent);

    const struct spec_metric *metric = &spec->metric;
    bool same_require =
        text_equal(status->require.condition, spec->require ? spec->require->text : NULL);
    double best = same_require ? status->best.value : NAN;
    if (metric->has_target && !value_is_better(metric->target, best, metric->maximize))
        return error_set(err, ERR_INVALID,
                         "--trials: %s has reached its metric.target; move that too, or remove it "
                         "with --set metric.target=null",
                         name);
    return 0;
}

int extra_trials_check(struct client *client, const struct run_status *status,
                       const struct spec *spec, struct error *err)
{
    if (spec->kind != SPEC_SWEEP || run_status_is_active(status) ||
        status->tasks[TASK_PENDING] + status->tasks[TASK_RUNNING] + status->tasks[TASK_PAUSED] > 0)
        return 0;
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, status->seed);
    struct trial_scan scan = { .source = source };
    if (client_each_trial(client, NULL, note_trial, &scan, err) < 0)
        return -1;
    int64_t made =
        status->repeats.present ? status->repeats.trials : run_status_progress(status).ended;
    made -= scan.added;
    if (spec->run_cap <= made)
        return error_set(err, ERR_INVALID,
                         "--trials: %s has %" PRId64 " trial%s already, and this is the new total; "
                         "for %" PRId64 " more, give --trials %" PRId64,
                         client->name, made, text_plural(made), spec->run_cap,
                         made + spec->run_cap);

    if (check_other_ends(status, spec, err) < 0)
        return -1;

    if (task_source_remaining(source, spec->method == METHOD_GRID ? 0 : made) > 0)
        return 0;
    return error_set(err, ERR_INVALID,
                     "--trials: %s has tried every combination of its parameters; add values to "
                     "its file, and give --update too",
                     client->name);
}
