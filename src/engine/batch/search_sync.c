#include "engine/batch/search_sync.h"

#include <math.h>

#include "engine/batch/leaderboard.h"
#include "engine/batch/rung_peers.h"
#include "engine/batch/trial_extent.h"
#include "engine/batch/trials.h"
#include "engine/metrics/run_line_choice.h"
#include "engine/pause/paused_trials.h"
#include "engine/pause/task_pause.h"
#include "search/trial_standing.h"

static bool search_needs_trials(const struct engine *engine)
{
    return engine->rules.spec->kind == SPEC_SWEEP && task_source_needs_trials(engine->rules.source);
}

/* A plain grid needs no tasks of the current revision, since its cursor accounts for them. It does
 * not account for those that were added by hand. */
static bool search_needs_task(const struct engine *engine, int64_t revision)
{
    const struct spec *spec = engine->rules.spec;
    return search_needs_trials(engine) &&
           (revision < engine->run.revision || spec->method != METHOD_GRID || spec->try_first ||
            engine->run.batch.last_added);
}

bool search_sync_need_replay(const struct engine *engine, int64_t revision)
{
    return engine->rules.stopper || engine->batch.trials || engine->batch.leaderboard ||
           search_needs_task(engine, revision);
}

bool search_sync_need_whole_tasks(const struct engine *engine)
{
    return engine->rules.stopper || engine->batch.trials;
}

struct stopper *search_sync_stopper(const struct engine *engine, const struct task_record *row)
{
    return !task_is_auxiliary(row) && trials_is_first(engine, row->id) ? engine->rules.stopper
                                                                       : NULL;
}

static enum trial_state trial_state_of(const struct task_record *row)
{
    switch (row->state) {
    case TASK_PENDING:
    case TASK_RUNNING:
        break;
    case TASK_SUCCEEDED:
        return isfinite(row->value) ? TRIAL_SCORED : TRIAL_UNSCORED;
    case TASK_PRUNED:
        return TRIAL_PRUNED;
    case TASK_PAUSED:
        return task_is_paused_by_hand(row) ? TRIAL_OPEN : TRIAL_PRUNED;
    case TASK_DIVERGED:
    case TASK_FAILED:
        return TRIAL_FAILED;
    case TASK_CANCELLED:
        return task_is_cancelled_by_hand(row) ? TRIAL_UNSCORED : TRIAL_CANCELLED;
    }
    return TRIAL_OPEN;
}

static enum stopper_state stopper_state_of(const struct task_record *row)
{
    if (row->state == TASK_PENDING || row->state == TASK_RUNNING)
        return STOPPER_RUNNING;
    if (row->state == TASK_PAUSED && !task_is_paused_by_hand(row))
        return STOPPER_PAUSED;
    return row->state == TASK_SUCCEEDED ? STOPPER_FINISHED : STOPPER_ENDED;
}

static void tell_search(const struct engine *engine, const struct task_record *row,
                        const json_t *params)
{
    bool has_ended = row->state != TASK_PENDING && row->state != TASK_RUNNING;
    AUTO(curve_free) struct curve curve = curve_decode(&row->curve);
    struct trial trial = {
        .id = row->id,
        .params = params,
        .state = trial_state_of(row),
        .value = task_is_stopped_by_hand(row) ? NAN : row->value,
        .curve = has_ended ? &curve : NULL,
        .inherited = row->revision < engine->run.revision,
        .is_added = row->is_added,
    };
    struct standing standing = standing_of_text(engine->rules.spec, row->measures);
    if (trial.state == TRIAL_SCORED || trial.state == TRIAL_PRUNED)
        trial_set_standing(&trial, engine->rules.spec, &standing);
    task_source_tell(engine->rules.source, &trial);
}

/* The search learns of a trial as if it were one task. Under `confirm` that is its first, so that
 * all trials are compared alike. */
static void tell_search_of_trial(const struct engine *engine, const struct repeated_trial *trial)
{
    struct task_record whole = {
        .id = trial->tasks[0].task,
        .state = trial->first.state,
        .revision = trial->first.task ? trial->first.revision : trial->tasks[0].revision,
        .value = trial->first.value,
        .measures = trial->first.measures,
        .steering = trial->first.steering,
        .curve = trial->first_curve,
        .is_added = trial->is_added,
    };
    if (!engine->rules.spec->repeats.confirm) {
        bool lacks_repeats = trial->state == TASK_SUCCEEDED && !trial->is_complete;
        whole.state = lacks_repeats && trial->is_allowed ? TASK_PENDING : trial->state;
        whole.value = trial->state == TASK_SUCCEEDED ? trial->mean : trial->first.value;
        whole.steering = trial->steering;
        whole.measures = trial->is_complete ? trial->measures : whole.measures;
    }
    tell_search(engine, &whole, trial->configuration);
}

/* A pruned trial's values are not those of a finished model, so it has no place on a front. */
static void tell_leaderboard(const struct engine *engine, const struct task_record *row,
                             const struct repeated_trial *trial)
{
    const struct spec *spec = engine->rules.spec;
    struct leaderboard *leaderboard = engine->batch.leaderboard;
    bool has_result =
        row->state == TASK_SUCCEEDED || (row->state == TASK_PRUNED && spec->objectives.len == 1);
    if (!trial)
        leaderboard_tell(leaderboard, row->id, row->id, has_result ? row->measures : NULL);
    else if (trial->is_complete || !spec->repeats.confirm || trial->first.state != TASK_SUCCEEDED)
        leaderboard_tell(leaderboard, trial->number, trial->repeats[0].task, trial->measures);
    else
        leaderboard_tell(leaderboard, trial->number, trial->first.task, trial->first.measures);
}

static void update(const struct engine *engine, const struct task_record *row)
{
    struct trial_table *trials = engine->batch.trials;
    const struct repeated_trial *trial = trials ? trial_table_tell(trials, row) : NULL;
    struct stopper *stopper = search_sync_stopper(engine, row);
    if (stopper) {
        stopper_set_state(stopper, row->id, stopper_state_of(row));
        rung_peers_review(engine, stopper, row);
    }
    if (engine->batch.leaderboard)
        tell_leaderboard(engine, row, trial);
    if (trial && search_needs_trials(engine)) {
        tell_search_of_trial(engine, trial);
    } else if (search_needs_task(engine, row->revision)) {
        AUTO_JSON json_t *params = json_loads(row->params, 0, NULL);
        tell_search(engine, row, params);
    }
}

void search_sync_on_retry(const struct engine *engine)
{
    if (engine->batch.trials)
        trial_table_retry_failed(engine->batch.trials);
}

void search_sync_update(const struct engine *engine, const struct task *task)
{
    if (!task_is_auxiliary(&task->row))
        update(engine, &task->row);
}

/* Format 1 stored only the curve, and not the stopper's state. */
void search_sync_replay(const struct engine *engine, const struct task_record *row)
{
    if (engine->batch.trials)
        trial_table_tell(engine->batch.trials, row);
    struct stopper *stopper = search_sync_stopper(engine, row);
    if (stopper && row->rungs.len > 0) {
        stopper_restore(stopper, row->id, &row->rungs);
    } else if (stopper) {
        AUTO(curve_free) struct curve curve = curve_decode(&row->curve);
        stopper_update(stopper, row->id, &curve, false);
    }
    update(engine, row);
}

void search_sync_on_series_replaced(struct engine *engine, struct task *task)
{
    buf_free(&task->row.rungs);
    if (!search_sync_stopper(engine, &task->row))
        return;
    stopper_update(engine->rules.stopper, task->row.id, &(struct curve){ 0 }, false);
    stopper_update(engine->rules.stopper, task->row.id, &task->series.curve, false);
    stopper_set_extent(engine->rules.stopper, task->row.id, trial_extent_of_history(engine, task));
    if (task->row.state == TASK_PENDING || task->row.state == TASK_RUNNING)
        rung_peers_review(engine, engine->rules.stopper, &task->row);
}

static void warn_of_missing_step(struct engine *engine, const struct task *task,
                                 const struct journal_row *row)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    if (!metric->step || !isnan(row->progress.named_step) || task->series.curve.len < 2 ||
        engine->batch.warned_of_missing_step)
        return;
    engine->batch.warned_of_missing_step = true;
    engine_notice(engine, engine->run.accounted_ms,
                  "%s has come without any %s, so the rungs count reports; check metric.step",
                  metric->name, metric->step);
}

/* Recognises "Epoch 10/10", "Epoch 9/10" if the first epoch was 0, and "step 500/500". */
static bool is_final_report(const struct task *task, const struct journal_row *row)
{
    const struct series *series = &task->series;
    const struct script_progress *progress = &row->progress;
    size_t len = series->curve.len;
    if (isnan(progress->epoch))
        return progress->step == series->reports[len - 1].step_total;
    bool starts_epoch = len < 2 || series->reports[len - 2].progress.epoch != progress->epoch;
    return starts_epoch &&
           progress->epoch + (series->reports[0].progress.epoch == 0) >= progress->epoch_total;
}

static void judge(struct engine *engine, struct task *task, const struct journal_row *row,
                  struct trial_extent extent)
{
    if (task->row.unverified || series_may_have_duplicates(&task->series) ||
        run_line_choice_is_provisional(engine, task) || run_line_choice_lacks_rungs(engine))
        return;
    warn_of_missing_step(engine, task, row);
    if (!is_final_report(task, row))
        paused_trials_judge(engine, task, extent);
}

void search_sync_on_report(struct engine *engine, struct task *task, const struct journal_row *row,
                           bool may_stop)
{
    struct stopper *stopper = search_sync_stopper(engine, &task->row);
    task_pause_on_report(engine, task, task->series.curve.len > 0 && is_final_report(task, row));
    if (!stopper)
        return;
    struct trial_extent extent = trial_extent_of(engine, task);
    rung_peers_on_report(engine, task);
    stopper_update(stopper, task->row.id, &task->series.curve, task->series.is_downsampled);
    stopper_set_extent(stopper, task->row.id, extent);
    if (may_stop && !task->row.rewinding)
        judge(engine, task, row, extent);
    rung_peers_review(engine, stopper, &task->row);
}

void search_sync_on_ending(struct engine *engine, const struct task *task)
{
    /* Its reports may have been taken out while it ran. Its new state decides again. */
    struct stopper *stopper = search_sync_stopper(engine, &task->row);
    if (stopper && engine->rules.spec->require)
        stopper_update(stopper, task->row.id, &task->series.curve, task->series.is_downsampled);
    if (!engine->rules.stopper || !task->row.ended_well || task->row.assessment.reports < 2 ||
        engine->batch.warned_of_missing_step || !run_line_choice_lacks_rungs(engine))
        return;
    engine->batch.warned_of_missing_step = true;
    engine_notice(
        engine, engine->run.accounted_ms,
        "%s is printed only once, so no trial reaches a rung; to count the rows of its file, "
        "set metric.step to their column of epochs",
        engine->rules.spec->metric.name);
}
