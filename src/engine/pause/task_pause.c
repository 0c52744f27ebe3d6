#include "engine/pause/task_pause.h"

#include <math.h>
#include <signal.h>

#include "engine/attempt.h"
#include "engine/batch/search_sync.h"
#include "engine/batch/trial_extent.h"
#include "engine/checkpoint_retention.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/skipped_report_rewind.h"
#include "engine/pause/resume_evidence.h"

/* An agent announces a save within this time, even if the script saves without a break. */
#define MIN_SAVE_WAIT_MS (4 * SECOND_MS)

/* Most paused tasks never resume, so a save is worth only 1/N of the time between two reports. */
#define SAVE_WAIT_SHARE 4

static int64_t spent_so_far_ms(const struct engine *engine, const struct task_record *row)
{
    return row->spent_ms + engine->run.accounted_ms - row->started_ms;
}

/* Returns NULL if the latest report is the only one. */
static const struct report *report_before_last(const struct series *series)
{
    return series->curve.len > 1 ? &series->reports[series->curve.len - 2] : NULL;
}

/* This only times a pause. Whether a save lacks its report is checked when the task resumes. */
static bool is_ahead_of_report(const struct task *task, const struct commit_notice *notice)
{
    const struct series *series = &task->series;
    if (!task->row.announced.awaits_report || !task->row.reported || series->curve.len == 0)
        return task->row.announced.awaits_report;
    int64_t lag_ms = notice->saved_ms - series->reports[series->curve.len - 1].written_ms;
    return lag_ms > skipped_reports_interval_ms(task) / 2;
}

static bool saved_before_last_report(const struct task *task)
{
    const struct report *before = report_before_last(&task->series);
    return task->row.pause.saves_first && (!before || task->row.pause.saved_row >= before->row);
}

static void note_position(const struct engine *engine, struct task *task)
{
    struct pause_record *pause = &task->row.pause;
    pause->step_ms = trial_extent_step_ms(task);
    pause->spent_ms = spent_so_far_ms(engine, &task->row);
    if (saved_before_last_report(task))
        pause->stop_ms = MIN(pause->stop_ms, engine->run.accounted_ms);
}

static int64_t save_wait_ms(const struct engine *engine, const struct task *task)
{
    const struct report *before = report_before_last(&task->series);
    int64_t since_ms = MAX(before ? before->at_ms : 0, task->row.started_ms);
    if (!engine->run.batch.resume.saves_unasked)
        return 0;
    return MAX((engine->run.accounted_ms - since_ms) / SAVE_WAIT_SHARE, MIN_SAVE_WAIT_MS);
}

void task_pause_request(struct engine *engine, struct task *task, const char *reason, bool is_probe)
{
    struct pause_record *pause = &task->row.pause;
    pause->phase = PAUSE_STOPPING;
    pause->is_probe = is_probe;
    pause->stop_ms = engine->run.accounted_ms + save_wait_ms(engine, task);
    note_position(engine, task);
    xstrset(&task->row.reason, reason);
    engine_mark_dirty(engine, task);
}

void task_pause_on_beginning(struct task *task)
{
    if (task->row.pause.phase == PAUSE_STOPPING)
        task->row.pause.phase = PAUSE_NONE;
}

/* Reports that waited for a coordinator would make a restart look dear. */
void task_pause_on_takeover(struct engine *engine)
{
    for (size_t i = 0; i < engine->task_count; i++)
        engine->tasks[i]->row.pause.step_ms = NAN;
}

/* A script that saves first is stopped at its next report, which it would otherwise skip. */
void task_pause_on_commit(struct engine *engine, struct task *task,
                          const struct commit_notice *notice)
{
    struct task_record *row = &task->row;
    row->pause.saves_first = is_ahead_of_report(task, notice);
    if (!notice->has_new_save || !row->last_report_row)
        return; /* A file from before the first report may hold only the script's settings. */
    resume_evidence_on_save(engine, task, notice);
    if (notice->at_exit)
        return;
    row->pause.saved_row = task->journal.end.number;
    if (row->pause.phase == PAUSE_STOPPING && !row->pause.saves_first)
        row->pause.stop_ms = MIN(row->pause.stop_ms, engine->run.accounted_ms);
}

/* Whether or not the series has kept the earlier reports, a script that started over is no further
 * than the first in it. One that prints no counter has to be trusted. */
static bool has_started_over(const struct series *series)
{
    const struct script_progress *first = &series->reports[0].progress;
    const struct script_progress *last = &series->reports[series->curve.len - 1].progress;
    return script_progress_is_known(first) && script_progress_compare(last, first) <= 0;
}

static void check_resume(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    bool went_on = row->restored && !has_started_over(&task->series);
    if (row->pause.is_probe)
        resume_evidence_on_probe(engine, task, went_on ? PROBE_WENT_ON : PROBE_STARTED_OVER);
    row->rewinding |= !went_on && (row->restored || row->pause.is_probe);
    row->pause.phase = row->rewinding ? PAUSE_DISCARDING : PAUSE_CATCHING_UP;
    if (!row->rewinding) {
        row->pause.is_probe = false;
        xstrset(&row->reason, NULL);
    }
}

/* The restart has cost all the time since the pause, less what the new steps would have taken. */
static void check_caught_up(struct engine *engine, struct task *task)
{
    struct pause_record *pause = &task->row.pause;
    double steps = curve_last(&task->series.curve).step - pause->step;
    if (steps <= 0)
        return;
    double taken_ms = (double)(spent_so_far_ms(engine, &task->row) - pause->spent_ms);
    if (!task->starts_slowly)
        resume_evidence_add_cost(engine, taken_ms - steps * pause->step_ms);
    pause->phase = PAUSE_NONE;
}

void task_pause_on_report(struct engine *engine, struct task *task, bool is_final)
{
    struct pause_record *pause = &task->row.pause;
    if ((task->row.rewinding && !task_pause_is_on_probe(task)) || task->series.is_resuming)
        return;
    if (pause->phase == PAUSE_RESUMING)
        check_resume(engine, task);
    if (pause->phase == PAUSE_CATCHING_UP)
        check_caught_up(engine, task);
    if (pause->phase != PAUSE_STOPPING)
        return;
    bool has_diverged = !isfinite(curve_last(&task->series.curve).value);
    if ((is_final || has_diverged) && !task_pause_is_due(engine, task)) {
        pause->phase = PAUSE_NONE;
        xstrset(&task->row.reason, NULL);
    } else {
        note_position(engine, task);
    }
}

bool task_pause_is_due(const struct engine *engine, const struct task *task)
{
    const struct pause_record *pause = &task->row.pause;
    return pause->phase == PAUSE_STOPPING && engine->run.accounted_ms >= pause->stop_ms;
}

int64_t task_pause_wake_ms(const struct engine *engine)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (task->row.pause.phase == PAUSE_STOPPING && !task_pause_is_due(engine, task))
            wake_ms = MIN(wake_ms, task->row.pause.stop_ms);
    }
    return wake_ms;
}

/* After any other ending its files are not all there, so it runs again and is paused later. */
static bool has_stopped_as_asked(const struct engine *engine, const struct task_record *row,
                                 const struct ending *ending, enum exit_class exit_class)
{
    bool was_killed = engine_is_halting(engine) && engine->stop_grace_ms == 0;
    return row->pause.phase == PAUSE_STOPPING && ending->outcome == OUTCOME_CANCELLED &&
           exit_class == EXIT_CLASS_REQUEUE && !was_killed &&
           (row->assessment.reports == 0 || isfinite(row->assessment.last_value));
}

static bool has_crashed(const struct ending *ending)
{
    return ending->outcome == OUTCOME_EXITED ||
           (ending->outcome == OUTCOME_SIGNALLED && ending->code != SIGKILL &&
            ending->code != SIGTERM);
}

/* A task uses its retries first, since the cause may be its worker. */
static bool has_failed_to_resume(const struct engine *engine, const struct task_record *row,
                                 const struct ending *ending, enum exit_class exit_class)
{
    return row->pause.phase == PAUSE_RESUMING && row->restored &&
           exit_class == EXIT_CLASS_FAILURE && has_crashed(ending) &&
           row->failures >= engine->rules.spec->retries;
}

enum pause_effect task_pause_on_ending(struct engine *engine, struct task *task,
                                       const struct ending *ending, enum exit_class exit_class)
{
    struct task_record *row = &task->row;
    if (has_stopped_as_asked(engine, row, ending, exit_class))
        return PAUSE_EFFECT_PAUSED;
    row->pause.step_ms = NAN; /* What a fault costs says nothing about a pause. */
    if (!has_failed_to_resume(engine, row, ending, exit_class))
        return PAUSE_EFFECT_NONE;
    row->failures = 0;
    return PAUSE_EFFECT_DISCARD;
}

bool task_pause_is_on_probe(const struct task *task)
{
    const struct pause_record *pause = &task->row.pause;
    return pause->is_probe && (pause->phase == PAUSE_RESUMING || pause->phase == PAUSE_DISCARDING);
}

/* A probe that exits well has taken its files for a finished run. One that is ended from outside
 * shows nothing, and leaves the question to the next. */
void task_pause_end_probe(struct engine *engine, struct task *task, const struct ending *ending,
                          int64_t now_ms)
{
    struct task_record *row = &task->row;
    AUTO_FREE char *reason = STEAL(row->reason);
    if (row->pause.phase == PAUSE_RESUMING && has_crashed(ending))
        resume_evidence_on_probe(engine, task, row->ended_well ? PROBE_EXITED : PROBE_CRASHED);
    row->ended_well = false;
    checkpoint_retention_drop_attempts(engine, task);
    report_processing_truncate(engine, task, INT64_MAX, row->attempts);
    engine_discard(engine, (struct folder_id){ FOLDER_OUTPUT, row->id, row->attempts });
    attempt_conclude(engine, task, TASK_PRUNED, reason, now_ms);
    task_pause_give_up(engine, task, reason);
}

void task_pause_discard_work(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    checkpoint_retention_drop_from(engine, task, ALL_COMMITS);
    report_processing_truncate(engine, task, 0, 0);
    row->may_resume = false;
    row->pause.phase = PAUSE_CATCHING_UP;
    row->pause.saved_row = 0;
}

/* The step is taken only now, because the lines that give the metric may have changed. */
void task_pause_resume(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    report_processing_open(engine, task);
    row->pause.phase = PAUSE_RESUMING;
    row->pause.step = curve_last(&task->series.curve).step;
    row->value = NAN;
    if (!row->pause.is_probe)
        xstrset(&row->reason, NULL);
    engine_set_task_state(engine, task, TASK_PENDING);
    search_sync_update(engine, task);
}

/* Any attempt that leaves a task pending gives it a reason. The probe has only one attempt. */
bool task_pause_is_just_resumed(const struct task *task)
{
    const struct task_record *row = &task->row;
    return row->state == TASK_PENDING && row->pause.phase == PAUSE_RESUMING &&
           (!row->reason || row->pause.is_probe);
}

void task_pause_give_up(struct engine *engine, struct task *task, const char *reason)
{
    task->row.pause.phase = PAUSE_NONE;
    xstrset(&task->row.reason, reason);
    engine_set_task_state(engine, task, TASK_PRUNED);
    attempt_record_result(engine, task);
    search_sync_update(engine, task);
    checkpoint_retention_finalize(engine, task);
    checkpoint_retention_drop_working_only(engine, task);
}
