#include "engine/metrics/skipped_report_rewind.h"

#include <math.h>

#include "engine/checkpoint_retention.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/scoring.h"
#include "metric/resume_alignment.h"

/* A task that skipped its first report may show that only in its third epoch. */
#define MAX_REDONE_LATE_MS (3 * MAX_REDONE_MS)

static bool has_report_after(const struct task_record *row, const struct commit *commit)
{
    return row->last_report_row > commit->row;
}

int64_t skipped_reports_interval_ms(const struct task *task)
{
    const struct series *series = &task->series;
    const struct report *last = &series->reports[series->curve.len - 1];
    return series->curve.len > series->resumed_at + 1 ? last->written_ms - last[-1].written_ms
                                                      : last->at_ms - task->row.started_ms;
}

bool skipped_reports_is_awaited(const struct task *task, const struct commit_notice *notice)
{
    const struct series *series = &task->series;
    if (!notice->saved_ms || !task->row.reported || series->curve.len == 0)
        return notice->saved_ms != 0;
    const struct report *last = &series->reports[series->curve.len - 1];
    return !resume_alignment_covers_save(&task->journal.kinds[last->kind], last->written_ms,
                                         notice->saved_ms, skipped_reports_interval_ms(task));
}

bool skipped_reports_may_be_due(const struct task_record *row, const struct commit *commit)
{
    return commit->awaits_report && !has_report_after(row, commit);
}

/* The epoch or step of a report; NaN if it has none. */
static double counter_of(const struct series *series, size_t index)
{
    const struct script_progress *progress = &series->reports[index].progress;
    return !isnan(progress->named_step) ? progress->named_step
           : !isnan(progress->epoch)    ? progress->epoch
                                        : progress->step;
}

static void mark_unverified(struct task_record *row, int64_t commit, bool needs_proof)
{
    row->needs_proof = needs_proof || (row->unverified && row->needs_proof);
    row->unverified = row->unverified ? row->unverified : commit;
}

/* Without a counter, only a report that has followed a save can make up for one that is skipped.
 * The save before has such a report. */
static void vet_without_counter(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    if (engine->run.batch.reports_first || (!row->previous.id && row->spent_ms > MAX_REDONE_MS))
        mark_unverified(row, row->latest.id, true);
    else
        checkpoint_retention_drop_from(engine, task, row->latest.id);
}

/* Until some task has reported twice, the script may be one that reports only at its end. It then
 * keeps its work while a fresh start can still make up for a skipped report. After that it gives up
 * one save, unless that is all that the last attempt achieved, or answered a stop and so is not the
 * one that may lack a report. */
static void vet_before_first_report(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    const struct batch_record *batch = &engine->run.batch;
    bool is_short = row->spent_ms <= MAX_REDONE_MS;
    bool has_two_saves = checkpoint_attempt(row->previous.id) == checkpoint_attempt(row->latest.id);
    bool can_spare_one =
        batch->reports_repeatedly ? row->previous.id != 0 : has_two_saves && !batch->lines.is_final;

    /* Its one remaining report could not show that each attempt had skipped one. */
    bool may_skip_again = row->unverified && row->may_resume && !has_two_saves;
    if (is_short && (batch->reports_repeatedly || may_skip_again))
        checkpoint_retention_drop_from(engine, task, ALL_COMMITS);
    else if (!is_short && can_spare_one && !row->latest.answers_stop)
        checkpoint_retention_drop_from(engine, task, row->latest.id);
    else
        mark_unverified(row, ALL_COMMITS, true);
}

/* Reports of an attempt that was rewound stay in the series until they are made again, because the
 * script may resume from files of its own. No commit accounts for them. */
static bool has_lasting_reports(const struct series *series)
{
    return series->is_resuming
               ? series->restart.awaits_report || series->reports[0].row <= series->restart.kept_row
               : series->curve.len > 0;
}

void skipped_reports_vet_latest(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    const struct series *series = &task->series;
    bool is_untried = row->latest.id > row->restored && !row->falling_back;
    if (is_untried && !has_report_after(row, &row->latest)) {
        bool has_reports = has_lasting_reports(series);
        bool may_be_due = skipped_reports_may_be_due(row, &row->latest);
        if (has_reports && !isnan(counter_of(series, series->curve.len - 1)))
            mark_unverified(row, row->latest.id, may_be_due);
        else if (may_be_due && !has_reports)
            vet_before_first_report(engine, task);
        else if (may_be_due)
            vet_without_counter(engine, task);
    }
    if (row->latest.id < row->unverified)
        row->unverified = 0;

    /* The next report will be the new attempt's, so it does not belong to these commits. */
    if (!has_report_after(row, &row->latest))
        row->latest.awaits_report = false;
    if (!has_report_after(row, &row->previous))
        row->previous.awaits_report = false;
}

/* Falling back drops the reports that led to the latest commit, which may yet be returned to. */
static void track_fallback(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    if (row->falling_back && !row->fallback_attempt) {
        row->fallback_attempt = row->attempts;
    } else if (!row->falling_back && row->fallback_attempt) {
        report_processing_truncate(engine, task, INT64_MAX, row->fallback_attempt);
        row->fallback_attempt = 0;
    }
}

void skipped_reports_begin(struct engine *engine, struct task *task, const struct commit *start)
{
    struct task_record *row = &task->row;
    struct journal_entry mark = {
        ENTRY_RESTART,
        .restart = { .attempt = row->attempts,
                     .kept_row = start->row,
                     .save = start->save,
                     .from_scratch = !start->id && (!row->may_resume || row->falling_back),
                     .may_ignore = start->working_only,
                     .awaits_report = start->awaits_report },
    };
    track_fallback(engine, task);
    if (mark.restart.from_scratch && !row->latest.id)
        report_processing_truncate(engine, task, 0, 0);
    if (task->journal.bytes.len > 0) {
        mark = journal_add_mark(&task->journal, mark);
        series_add_entry(&task->series, &task->journal, &mark);
    }
    row->unreported_ms = 0;
    struct epochs *epochs = &row->epochs;
    epochs->earliest = row->attempts > 1 ? fmin(epochs->earliest, epochs->first) : NAN;
    epochs->first = epochs->latest = NAN;
}

void skipped_reports_track_epoch(struct task *task, const struct journal_row *row)
{
    struct epochs *epochs = &task->row.epochs;
    double epoch = row->progress.epoch;
    if (isnan(epoch) || task->journal.kinds[row->kind].kind.origin == FROM_FOUND_FILE)
        return;
    task->row.epochs_go_back = task->row.epochs_go_back || epoch < epochs->latest;
    epochs->first = isnan(epochs->first) ? epoch : epochs->first;
    epochs->latest = epoch;
}

bool skipped_reports_started_over(const struct task *task)
{
    const struct epochs *epochs = &task->row.epochs;
    return task->row.restored_working_only && !task->row.epochs_go_back &&
           epochs->first <= epochs->earliest;
}

enum finding {
    FOUND_NOTHING_YET,
    FOUND_NO_SKIP,
    FOUND_SKIP,
    FOUND_NO_PATTERN, /* the counters are too irregular to tell */
};

/* How far the report's counter is from the one before. Epochs may count from 0 or from 1. */
static double find_advance(const struct series *series, size_t index)
{
    double counter = counter_of(series, index);
    if (index > 0)
        return counter - counter_of(series, index - 1);
    return counter == 0 || counter == 2 ? 1 : counter;
}

/* Rounded fractions of an epoch are not quite regular, but a skip would still double the advance.
 */
static enum finding check_advance(const struct series *series, size_t index)
{
    double advance = find_advance(series, index);
    double last = find_advance(series, index - 1);
    double before = index < 3 ? last : find_advance(series, index - 2);
    bool is_next_whole = advance == 1 && last == floor(last);
    if (is_next_whole || (advance > 0 && advance < 1.75 * fmin(last, before)))
        return FOUND_NO_SKIP;
    return last > 0 && last == before && advance > 0 ? FOUND_SKIP : FOUND_NO_PATTERN;
}

/* Looks for a gap between the reports that the commit accounts for and the attempt's first. Without
 * a counter, the series finds any gap later. */
static enum finding check_next_report(const struct series *series)
{
    enum finding finding = FOUND_NO_SKIP;
    if (!script_progress_is_known(&series->reports[0].progress) &&
        isnan(counter_of(series, series->curve.len - 1)))
        return finding;
    for (size_t i = series->resumed_at;
         i > 0 && finding == FOUND_NO_SKIP && series->reports[i].row > series->restart.kept_row;
         i--)
        finding = check_advance(series, i);
    return finding;
}

/* Epochs may count from 0 or from 1, so a 1 may be the second, and each earlier attempt may have
 * skipped one. Steps such as 200 and 300 show a skip only at the second report, and so does the
 * lack of any counter, because a script that reports only at its end skips nothing. */
static enum finding check_first_reports(const struct run_record *run, const struct task *task)
{
    const struct series *series = &task->series;
    double first = counter_of(series, 0);
    bool repeats_the_start =
        task->row.attempts == 2 && series->reports[0].progress.epoch <= task->row.epochs.earliest;
    if (first <= 0 || repeats_the_start)
        return FOUND_NO_SKIP;
    if (first <= (double)task->row.attempts || (isnan(first) && run->batch.reports_repeatedly))
        return FOUND_SKIP;
    if (series->curve.len < 2)
        return FOUND_NOTHING_YET;
    return first < 2 * (counter_of(series, 1) - first) ? FOUND_NO_SKIP : FOUND_SKIP;
}

/* Each rewind uses up a commit, so a script that only seems to skip is not rewound for ever. */
static void act_on_finding(struct engine *engine, struct task *task, enum finding finding)
{
    struct task_record *row = &task->row;
    if (finding == FOUND_NOTHING_YET)
        return;
    if (finding == FOUND_SKIP || (finding == FOUND_NO_PATTERN && row->needs_proof)) {
        int64_t spent_ms = row->spent_ms + engine->run.accounted_ms - row->started_ms;
        row->rewinding = (row->previous.id && row->previous.id < row->unverified) ||
                         spent_ms <= MAX_REDONE_LATE_MS;
        row->is_doubtful |= !row->rewinding;
    }
    row->unverified = row->rewinding ? row->unverified : 0;
}

void skipped_reports_on_report(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    const struct series *series = &task->series;
    row->unreported_ms = 0;
    engine->run.batch.reports_repeatedly |= series->curve.len > 1;
    if (row->unverified && !row->rewinding && !series->is_resuming)
        act_on_finding(engine, task,
                       row->unverified == ALL_COMMITS ? check_first_reports(&engine->run, task)
                                                      : check_next_report(series));
}

/* True if the last report says that it is the last, as "Epoch 10/10" does. */
static bool has_last_epoch(const struct series *series)
{
    const struct script_progress *last = &series->reports[series->curve.len - 1].progress;
    bool counts_from_0 = series->reports[0].progress.epoch == 0;
    return last->epoch + counts_from_0 >= last->epoch_total;
}

/* True if the attempt made as many commits as the one that it resumed from, give or take one. Its
 * only report may then be the second of two that are evenly spaced. */
static bool may_be_second_half(const struct task_record *row)
{
    int64_t before = row->restored - checkpoint_id(checkpoint_attempt(row->restored), 0);
    int64_t after = row->announced.id - checkpoint_id(row->attempts, 0);
    bool has_saved = after > row->announced.same_save;
    return has_saved && after <= before + 1 && before <= after + 1;
}

/* True if the task has printed other figures since its commit, and no task has printed the metric.
 * Its name is then wrong, which must cost no training. */
static bool is_misnamed(const struct engine *engine, const struct task *task)
{
    return !engine->run.batch.lines.is_final &&
           task->journal.end.number > task->series.restart.kept_row;
}

static bool has_all_reports(const struct engine *engine, const struct task *task)
{
    const struct series *series = &task->series;
    if (series->curve.len == 0)
        return is_misnamed(engine, task);
    if (task->row.unverified != ALL_COMMITS)
        return has_last_epoch(series);
    return series->curve.len == 1 && !engine->run.batch.reports_repeatedly &&
           !may_be_second_half(&task->row);
}

static bool is_score_doubtful(const struct engine *engine, const struct task *task)
{
    if (!task->journal.has_resumed)
        return false;
    AUTO(scoring_free) struct scoring scoring = scoring_of_run(engine);
    AUTO(series_free) struct series series = { 0 };
    scoring_find_series(&scoring, task, &series);
    return series.is_doubtful;
}

void skipped_reports_on_ending(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    if (row->pruning)
        row->is_doubtful |= is_score_doubtful(engine, task);
    if (!row->ended_well || row->rewinding)
        return;
    if (row->unverified)
        act_on_finding(engine, task,
                       has_all_reports(engine, task) ? FOUND_NO_SKIP : FOUND_NO_PATTERN);
    if (!row->rewinding && is_score_doubtful(engine, task)) {
        row->unverified = ALL_COMMITS;
        act_on_finding(engine, task, FOUND_SKIP);
    }
}
