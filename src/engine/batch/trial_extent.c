#include "engine/batch/trial_extent.h"

#include <math.h>

static double declared_last_step(const struct spec_stopping *stopping, const struct task *task)
{
    if (!stopping->max_iter_parameter)
        return stopping->max_iter ? (double)stopping->max_iter : NAN;
    AUTO_JSON json_t *params = json_loads(task->row.params, 0, NULL);
    double value = json_number_value(params_lookup(params, stopping->max_iter_parameter));
    return value > 0 ? value : NAN;
}

/* Where a step is not an epoch, only an epoch that is over shows how many steps one has. */
static double last_step_by_epochs(const struct series *series)
{
    const struct report *reports = series->reports;
    size_t last = series->curve.len - 1;
    const struct script_progress *progress = &reports[last].progress;
    bool counts_from_zero = reports[0].progress.epoch == 0;
    if (progress->named_step == progress->epoch &&
        series->curve.points[last].step == progress->epoch)
        return progress->epoch_total - counts_from_zero;
    if (last == 0 || !(reports[last - 1].progress.epoch < progress->epoch) ||
        !series_in_same_fold(&reports[0], &reports[last]))
        return NAN;
    double epochs = reports[last - 1].progress.epoch + counts_from_zero;
    return round(series->curve.points[last - 1].step / epochs * progress->epoch_total);
}

static double printed_last_step(const struct task *task, const struct journal_row *row)
{
    if (!isnan(row->progress.epoch))
        return last_step_by_epochs(&task->series);
    double position = journal_value_of_form(&task->journal, row, VALUE_POSITION);
    double total = task->journal.kinds[row->kind].kind.total;
    if (position != row->progress.step || !(position > 0) || !(total >= position))
        return NAN;
    return round(curve_last(&task->series.curve).step / position * total);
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

struct trial_extent trial_extent_of(const struct spec *spec, const struct task *task,
                                    const struct journal_row *row)
{
    if (task->series.curve.len == 0)
        return (struct trial_extent){ NAN, NAN };
    double declared = declared_last_step(&spec->stopping, task);
    bool counts_from_zero = task->series.curve.points[0].step == 0;
    return (struct trial_extent){
        .last_step = isnan(declared) ? printed_last_step(task, row) : declared - counts_from_zero,
        .step_ms = trial_extent_step_ms(task),
    };
}
