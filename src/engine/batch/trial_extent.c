#include "engine/batch/trial_extent.h"

#include <math.h>

static double declared_last_step(const struct spec_stopping *stopping, const struct task *task)
{
    double steps = (double)stopping->max_iter;
    if (stopping->max_iter_parameter) {
        AUTO_JSON json_t *params = json_loads(task->row.params, 0, NULL);
        steps = json_number_value(params_lookup(params, stopping->max_iter_parameter));
    }
    bool counts_from_zero = task->series.curve.points[0].step == 0;
    return steps > 0 ? steps - counts_from_zero : NAN;
}

/* Where a step is not an epoch, only an epoch that is over shows how many steps one has. Until
 * then a trial's epochs are taken to be like those of the others. */
static double last_step_by_epochs(struct batch_state *batch, const struct series *series,
                                  size_t index)
{
    const struct report *reports = series->reports;
    const struct script_progress *progress = &reports[index].progress;
    bool counts_from_zero = reports[0].progress.epoch == 0;
    if (progress->named_step == progress->epoch &&
        series->curve.points[index].step == progress->epoch)
        return progress->epoch_total - counts_from_zero;
    if (index > 0) {
        double before = reports[index - 1].progress.epoch;
        if (!(before < progress->epoch) || !series_in_same_fold(&reports[0], &reports[index]))
            return NAN;
        batch->steps_per_epoch = series->curve.points[index - 1].step / (before + counts_from_zero);
    }
    return batch->steps_per_epoch > 0 ? round(batch->steps_per_epoch * progress->epoch_total) : NAN;
}

static double printed_last_step(struct batch_state *batch, const struct series *series,
                                size_t index)
{
    const struct report *report = &series->reports[index];
    double step = report->progress.step;
    if (!isnan(report->progress.epoch))
        return last_step_by_epochs(batch, series, index);
    if (!(step > 0 && step <= report->step_total))
        return NAN;
    return round(series->curve.points[index].step / step * report->step_total);
}

double trial_extent_step_ms(const struct task *task)
{
    const struct series *series = &task->series;
    size_t last = series->curve.len - 1;
    size_t first = series->has_earlier ? series->resumed_at : 0;
    if (first >= last || series->is_resuming)
        return NAN;
    return (double)(series->reports[last].at_ms - series->reports[first].at_ms) /
           (series->curve.points[last].step - series->curve.points[first].step);
}

struct trial_extent trial_extent_of(struct engine *engine, const struct task *task)
{
    const struct series *series = &task->series;
    double last_step = declared_last_step(&engine->rules.spec->stopping, task);
    if (isnan(last_step))
        last_step = printed_last_step(&engine->batch, series, series->curve.len - 1);
    return (struct trial_extent){ last_step, trial_extent_step_ms(task) };
}

/* A number in `max_iter` may have been changed together with the length of the later trials. */
struct trial_extent trial_extent_of_history(struct engine *engine, const struct task *task)
{
    const struct spec_stopping *stopping = &engine->rules.spec->stopping;
    const struct series *series = &task->series;
    if (series->curve.len == 0 || (stopping->max_iter && !stopping->max_iter_parameter))
        return (struct trial_extent){ NAN, NAN };
    struct trial_extent extent = trial_extent_of(engine, task);
    for (size_t i = series->curve.len - 1; i-- > 0 && isnan(extent.last_step);)
        extent.last_step = printed_last_step(&engine->batch, series, i);
    return extent;
}
