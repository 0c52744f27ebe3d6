#include "engine/commits.h"

#include <math.h>
#include <signal.h>

static void discard(struct ledger *ledger, const struct task *task, struct commit *commit)
{
    ledger_discard(ledger, (struct folder_id){ FOLDER_CHECKPOINT, task->row.id, commit->id });
    *commit = (struct commit){ .step = NAN };
}

/* Falling back drops the reports that led to the latest commit, which may yet be returned to. */
struct commit commits_on_beginning(struct task *task)
{
    struct task_record *row = &task->row;
    if (row->falling_back && row->latest_curve.len == 0) {
        curve_encode(&task->curve, &row->latest_curve);
    } else if (!row->falling_back && row->latest_curve.len > 0) {
        curve_free(&task->curve);
        task->curve = curve_decode(&row->latest_curve);
        buf_free(&row->latest_curve);
    }
    return row->falling_back ? row->previous : row->latest;
}

bool commits_made_by_attempt(const struct task *task)
{
    return checkpoint_attempt(task->row.latest.id) == task->row.attempts;
}

void commits_expect(struct task *task, int64_t id, int64_t now_ms)
{
    if (task->arriving.id != id)
        task->arriving = (struct commit){ id, now_ms, curve_last(&task->curve).step };
}

bool commits_add(struct ledger *ledger, struct task *task, int64_t id, int64_t now_ms)
{
    struct task_record *row = &task->row;
    if (checkpoint_attempt(id) != row->attempts || id <= row->latest.id)
        return id == row->latest.id;

    /* A script that chokes on a torn save may still touch the folder, as by writing a log. Until it
     * shows that it got going, its copy is as doubtful as the one it started from, and must not
     * push out the good one before that. */
    bool doubtful = row->suspect && !row->reported && !commits_made_by_attempt(task);
    if (doubtful || (row->falling_back && row->previous.id)) {
        discard(ledger, task, &row->latest);
    } else {
        discard(ledger, task, &row->previous);
        row->previous = row->latest;
    }
    commits_expect(task, id, now_ms);
    row->latest = task->arriving;
    row->suspect = doubtful;
    row->falling_back = false;
    buf_free(&row->latest_curve);
    ledger_touch(ledger, task);
    return true;
}

/* A kill or a timeout says nothing about the checkpoint, and nor does a failure after real work. */
static bool failed_to_resume(const struct task *task, const struct ending *ending)
{
    bool crashed = (ending->outcome == OUTCOME_EXITED && ending->code != 0) ||
                   ending->outcome == OUTCOME_BROKEN ||
                   (ending->outcome == OUTCOME_SIGNALLED && ending->code != SIGKILL &&
                    ending->code != SIGTERM);
    return crashed && !task->row.reported && (task->row.suspect || !commits_made_by_attempt(task));
}

bool commits_on_ending(struct task *task, const struct ending *ending, bool out_of_retries)
{
    struct task_record *row = &task->row;
    if (ending->committed_at_exit && commits_made_by_attempt(task))
        row->latest.step = curve_last(&task->curve).step; /* The copy may overtake the output. */

    /* Rank 0 does the saving, and another's exit cuts it short. */
    enum outcome savers = task->ranks ? task->ranks[0].ending.outcome : ending->outcome;
    if (!failed_to_resume(task, ending)) {
        if (commits_made_by_attempt(task) || (row->reported && !row->falling_back))
            row->suspect = commits_made_by_attempt(task) && savers != OUTCOME_EXITED;
        return false;
    }
    if (row->falling_back) {
        row->falling_back = false; /* It fails from both, so the newer is not the cause. */
        return false;
    }
    /* Starting over throws away all the work so far, so that is only the last resort. */
    bool excused = row->suspect;
    row->falling_back = row->restored && (row->previous.id || (excused && out_of_retries));
    row->suspect = excused && !row->falling_back;
    return excused && row->falling_back;
}

void commits_settle(struct ledger *ledger, struct task *task)
{
    struct task_record *row = &task->row;
    if (row->falling_back) {
        struct commit bad = row->latest;
        row->latest = row->previous;
        row->previous = bad;
        row->falling_back = false;
    }
    buf_free(&row->latest_curve);
    discard(ledger, task, &row->previous);
}
