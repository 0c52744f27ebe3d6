#include "engine/resume.h"

#include <math.h>
#include <strings.h>

/* An epoch and a step make one number, in which the epoch counts for more. */
#define STEPS_PER_EPOCH 1e9

static void drop_after(struct task *task, double step)
{
    struct curve *marks = &task->marks;
    curve_cut(&task->curve, step);
    while (marks->len > 0 && !(curve_last(marks).value <= step))
        marks->len--;
}

/* The step of the point that follows `step`, or `step` itself if there is none. */
static double step_after(const struct curve *curve, double step)
{
    for (size_t i = 0; i < curve->len; i++)
        if (!(curve->points[i].step <= step))
            return curve->points[i].step;
    return step;
}

void resume_begin(struct task *task, const struct commit *start)
{
    struct task_record *row = &task->row;
    row->logged = row->logged || row->offsets[STREAM_METRIC_FILE] > 0;
    if (!start->id && (!row->may_resume || row->falling_back)) {
        drop_after(task, NAN);
        json_object_clear(task->metrics);
    }
    row->logged = row->logged && task->curve.len > 0;
    row->resuming = task->curve.len > 0;
    row->kept_step = row->resuming && start->id ? start->step : NAN;
    if (row->saves_first && start->owes_report)
        row->kept_step = step_after(&task->curve, row->kept_step);
    row->printed_epoch = row->printed_step = NAN;
    struct epochs *epochs = &row->epochs;
    epochs->earliest = row->attempts > 1 ? fmin(epochs->earliest, epochs->first) : NAN;
    epochs->first = epochs->latest = NAN;
}

void resume_forget(struct task *task)
{
    struct task_record *row = &task->row;
    drop_after(task, NAN);
    buf_free(&row->latest_curve);
    row->latest.step = row->previous.step = row->announced.step = row->kept_step = NAN;
    row->resuming = false;
}

void resume_note_value(struct task *task, const struct metric_value *value)
{
    static const char *const steps[] = { "step", "global_step", "iter", "iteration" };
    if (!isfinite(value->value))
        return;
    if (strcasecmp(value->name, "epoch") == 0)
        task->row.printed_epoch = value->value;
    for (size_t i = 0; i < ARRAY_LEN(steps); i++)
        if (strcasecmp(value->name, steps[i]) == 0)
            task->row.printed_step = value->value;
}

void resume_note_epoch(struct task *task, const struct metric_value *value)
{
    struct epochs *epochs = &task->row.epochs;
    if (strcasecmp(value->name, "epoch") != 0 || !isfinite(value->value))
        return;
    task->row.epochs_go_back = task->row.epochs_go_back || value->value < epochs->latest;
    epochs->first = isnan(epochs->first) ? value->value : epochs->first;
    epochs->latest = value->value;
}

bool resume_redid_all(const struct task *task)
{
    const struct epochs *epochs = &task->row.epochs;
    return task->row.restored_working_only && !task->row.epochs_go_back &&
           epochs->first <= epochs->earliest;
}

/* How far the script says that it is; NaN if it has not said. */
static double printed_progress(const struct task_record *row)
{
    if (isnan(row->printed_epoch))
        return row->printed_step;
    return row->printed_epoch * STEPS_PER_EPOCH + fmax(row->printed_step, 0);
}

/* Counters can start again within a run, as they do for each fold. So they never take away what a
 * commit holds, unless the script may well have ignored that. */
static void resume_by_progress(struct task *task, double progress)
{
    struct task_record *row = &task->row;
    const struct curve *marks = &task->marks;
    size_t done = 0;
    while (done < marks->len && marks->points[done].step < progress)
        done++;
    double kept = done < marks->len ? marks->points[done].value - 1 : curve_last(&task->curve).step;
    if (done > 0 || !row->restored_working_only)
        kept = fmax(kept, row->kept_step);
    drop_after(task, kept);
    row->kept_step = done > 0 ? NAN : curve_last(&task->curve).step;
}

static void drop_what_is_redone(const struct spec_metric *metric, struct task *task)
{
    struct task_record *row = &task->row;
    double progress = printed_progress(row);
    if (!isnan(row->last_step)) {
        drop_after(task, nextafter(row->last_step, -INFINITY));
        row->kept_step = NAN;
    } else if (task->marks.len > 0 && !isnan(progress)) {
        resume_by_progress(task, progress);
    } else if (task->marks.len > 0 ||
               (metric->step && json_object_get(task->metrics, metric->step))) {
        return; /* This one comes before the script's loop, or after it. */
    } else {
        drop_after(task, row->kept_step);
    }
    row->resuming = false;
}

double resume_place_report(const struct spec_metric *metric, struct task *task)
{
    struct task_record *row = &task->row;
    if (row->resuming)
        drop_what_is_redone(metric, task);
    if (!isnan(row->last_step))
        return row->last_step;
    double number = task->curve.len > 0 ? curve_last(&task->curve).step + 1 : 1;
    double progress = printed_progress(row);
    if (isfinite(progress) && !(progress <= curve_last(&task->marks).step))
        curve_put(&task->marks, (struct point){ progress, number }, false);
    return number;
}

double resume_reached_step(const struct task *task)
{
    return task->row.resuming ? task->row.kept_step : curve_last(&task->curve).step;
}

bool resume_is_unsure(const struct task *task)
{
    const struct task_record *row = &task->row;
    return row->resuming || (row->restored_working_only && !isnan(row->kept_step));
}

static void renumber(struct commit *commit, double dropped)
{
    commit->step = commit->step > dropped ? commit->step - dropped : NAN;
}

void resume_on_starting_over(struct task *task)
{
    struct task_record *row = &task->row;
    struct curve *curve = &task->curve;
    double dropped = row->kept_step;
    if (!row->reported)
        resume_forget(task);
    if (!row->reported || row->resuming || isnan(dropped))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < curve->len; i++)
        if (curve->points[i].step > dropped)
            curve->points[kept++] =
                (struct point){ curve->points[i].step - dropped, curve->points[i].value };
    curve->len = kept;
    curve_free(&task->marks);
    renumber(&row->latest, dropped);
    renumber(&row->previous, dropped);
}
