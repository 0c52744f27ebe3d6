#include "engine/checkpoint_retention.h"

#include <signal.h>

#include "engine/log_capture.h"
#include "engine/metrics/skipped_report_rewind.h"
#include "engine/pause/task_pause.h"

static void discard(struct engine *engine, const struct task *task, struct commit *commit)
{
    engine_discard(engine, (struct folder_id){ FOLDER_CHECKPOINT, task->row.id, commit->id });
    *commit = (struct commit){ 0 };
}

/* A previous commit of working files alone is used only to redo a skipped report, never as a
 * fallback. */
struct commit checkpoint_retention_on_beginning(const struct task *task)
{
    const struct task_record *row = &task->row;
    if (!row->falling_back)
        return row->latest;
    return row->previous.working_only ? (struct commit){ 0 } : row->previous;
}

bool checkpoint_retention_made_by_attempt(const struct task *task)
{
    return checkpoint_attempt(task->row.latest.id) == task->row.attempts;
}

/* A save in answer to a stop adds no epoch, unless the attempt has reported or saved before it. A
 * commit of logs alone holds no save. */
static int64_t find_save(const struct task *task, const struct commit_notice *notice)
{
    int64_t earlier = checkpoint_retention_on_beginning(task).save;
    bool has_saved = notice->saved_ms || (notice->answers_stop && task->row.reported);
    return has_saved && !(notice->same_save && earlier) ? notice->commit : earlier;
}

void checkpoint_retention_announce(const struct engine *engine, struct task *task,
                                   const struct commit_notice *notice, int64_t now_ms)
{
    struct task_record *row = &task->row;
    if (notice->commit <= row->announced.id || checkpoint_attempt(notice->commit) != row->attempts)
        return;
    row->announced = (struct commit){
        .id = notice->commit,
        .at_ms = now_ms,
        .row = task->journal.end.number,
        .working_only = notice->working_only,
        .same_save = notice->same_save,
        .answers_stop = notice->answers_stop,
        .save = find_save(task, notice),
        .awaits_report = engine_scores(engine, row) && skipped_reports_is_awaited(task, notice),
    };
    row->unreported_ms = row->unreported_ms ? row->unreported_ms : now_ms;
}

/* True if the previous commit is the last that is known to lack no report. Several commits may come
 * before a report, as when an evaluation writes its predictions. If they go on for long, the script
 * saves more often than it reports, and any save but the last will do. */
static bool may_rewind_to_previous(const struct task_record *row)
{
    if (row->unverified > ALL_COMMITS && row->previous.id < row->unverified)
        return row->previous.id != 0;
    return row->last_report_row > 0 && skipped_reports_may_be_due(row, &row->latest) &&
           row->announced.at_ms - row->unreported_ms <= MAX_REDONE_MS;
}

/* True if the latest commit is to become the previous. */
static bool should_keep_latest(const struct task_record *row)
{
    if (!row->latest.id || row->announced.same_save || may_rewind_to_previous(row))
        return false;
    if (row->latest.working_only)
        return row->announced.working_only && !row->falling_back &&
               (row->last_report_row > 0 || row->announced.awaits_report);
    return !(row->falling_back && row->previous.id);
}

bool checkpoint_retention_add(struct engine *engine, struct task *task, int64_t id)
{
    struct task_record *row = &task->row;
    if (checkpoint_attempt(id) != row->attempts || id <= row->latest.id)
        return id == row->latest.id;
    if (id != row->announced.id || row->rewinding)
        return false; /* The runner has abandoned it for a later one. */

    /* An attempt that runs without its working files must make progress before it may replace them.
     */
    if (row->falling_back && row->latest.working_only && row->announced.working_only &&
        !row->reported && row->announced.at_ms - row->started_ms < MINUTE_MS)
        return false;

    /* A script that crashes on a partial save may still change the folder, as by writing a log.
     * Until it has made progress, its commit is as suspect as the one that it started from, and
     * must not push out the good one before that. */
    bool is_suspect =
        row->latest_is_suspect && !row->reported && !checkpoint_retention_made_by_attempt(task);
    bool replaces_latest = task_pause_is_on_probe(task)
                               ? checkpoint_retention_made_by_attempt(task)
                               : (is_suspect && row->previous.id) || !should_keep_latest(row);
    if (replaces_latest) {
        discard(engine, task, &row->latest);
    } else {
        discard(engine, task, &row->previous);
        row->previous = row->latest;
    }
    if (row->previous.working_only && (!row->announced.working_only || row->falling_back))
        discard(engine, task, &row->previous);
    row->latest = row->announced;
    row->latest_is_suspect = is_suspect;
    row->falling_back = false;
    row->fallback_attempt = 0;
    engine_mark_dirty(engine, task);
    return true;
}

static void swap_commits(struct task_record *row)
{
    struct commit latest = row->latest;
    row->latest = row->previous;
    row->previous = latest;
}

/* Makes `previous` the commit to start from, for good. */
static void drop_latest(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    discard(engine, task, &row->latest);
    swap_commits(row);
    row->latest_is_suspect = row->falling_back = false;
    row->fallback_attempt = 0;
}

void checkpoint_retention_drop_working_only(struct engine *engine, struct task *task)
{
    while (task->row.latest.working_only)
        drop_latest(engine, task);
}

void checkpoint_retention_drop_from(struct engine *engine, struct task *task, int64_t id)
{
    while (task->row.latest.id >= MAX(id, ALL_COMMITS))
        drop_latest(engine, task);
}

void checkpoint_retention_drop_attempts(struct engine *engine, struct task *task)
{
    while (checkpoint_retention_made_by_attempt(task))
        drop_latest(engine, task);
}

/* A kill or a timeout says nothing about the checkpoint, and nor does a failure after real work. */
static bool crashed_at_start(const struct task *task, const struct ending *ending)
{
    bool crashed = (ending->outcome == OUTCOME_EXITED && ending->code != 0) ||
                   ending->outcome == OUTCOME_BROKEN ||
                   (ending->outcome == OUTCOME_SIGNALLED && ending->code != SIGKILL &&
                    ending->code != SIGTERM);
    return crashed && !task->row.reported;
}

bool checkpoint_retention_survive_crash(const struct task *task, const struct ending *ending)
{
    const struct task_record *row = &task->row;
    return crashed_at_start(task, ending) &&
           (row->restored_working_only || !checkpoint_retention_made_by_attempt(task));
}

bool checkpoint_retention_on_ending(struct task *task, const struct ending *ending,
                                    bool out_of_retries)
{
    struct task_record *row = &task->row;
    /* Without a notice, the commit's row may have been recorded too early. */
    if (ending->committed_at_exit && checkpoint_retention_made_by_attempt(task))
        row->latest.row = task->journal.end.number;

    bool crashed = crashed_at_start(task, ending);
    if (row->latest.working_only && checkpoint_retention_survive_crash(task, ending)) {
        static const char *const file_exists_errors[] = { "ExistsError", "File exists",
                                                          "already exists", "not empty" };
        row->falling_back =
            !row->falling_back &&
            (out_of_retries || log_capture_tail_contains(&row->stderr_tail, file_exists_errors,
                                                         ARRAY_LEN(file_exists_errors)));
        return row->falling_back;
    }

    /* Rank 0 does the saving, and the exit of another rank can cut its save short. */
    enum outcome saver_outcome = task->ranks ? task->ranks[0].ending.outcome : ending->outcome;
    if (!crashed || (!row->latest_is_suspect && checkpoint_retention_made_by_attempt(task))) {
        if (checkpoint_retention_made_by_attempt(task) || (row->reported && !row->falling_back))
            row->latest_is_suspect =
                checkpoint_retention_made_by_attempt(task) && saver_outcome != OUTCOME_EXITED;
        return false;
    }
    if (row->falling_back) {
        /* It fails from both commits, so the latest is not the cause. */
        row->falling_back = false;
        return false;
    }
    /* Starting over throws away all the work so far, so that is only the last resort. */
    bool excused = row->latest_is_suspect;
    row->falling_back = row->restored && (row->previous.id || (excused && out_of_retries));
    row->latest_is_suspect = excused && !row->falling_back;
    return excused && row->falling_back;
}

void checkpoint_retention_finalize(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    if (row->falling_back && row->previous.working_only)
        discard(engine, task, &row->previous);
    if (row->falling_back)
        swap_commits(row);
    row->falling_back = false;
    row->fallback_attempt = 0;
    discard(engine, task, &row->previous);
}
