#include "engine/task.h"

#include "base/clock.h"

struct task *task_new(struct task_record *row)
{
    struct task *task = xmalloc(sizeof(*task));
    *task = (struct task){ .row = *row, .cancel_grace_ms = NEVER_MS };
    task->row.ended_well |= row->state == TASK_SUCCEEDED; /* Format 1 did not store it. */
    *row = (struct task_record){ 0 };
    return task;
}

void task_free(struct task *task)
{
    if (!task)
        return;
    task_drop_ranks(task);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        metric_reader_free(task->readers[stream]);
    strlist_free(&task->masks);
    task_record_free(&task->row);
    journal_free(&task->journal);
    series_free(&task->series);
    trial_words_free(&task->words);
    free(task->unread);
    free(task);
}

struct attempt_id task_attempt(const struct task *task)
{
    return (struct attempt_id){ task->row.id, task->row.attempts };
}

struct cancellation task_cancellation(const struct task *task, int64_t grace_ms)
{
    return (struct cancellation){
        .id = task_attempt(task),
        .grace_ms = grace_ms,
        .keep_output = task->row.pruning,
        .awaits_save =
            (task->row.pause.phase == PAUSE_STOPPING || task_is_stopped_by_hand(&task->row)) &&
            grace_ms > 0,
    };
}

bool task_is_finished(const struct task *task)
{
    return task_state_has_ended(task->row.state);
}

void task_drop_ranks(struct task *task)
{
    for (size_t i = 0; i < task->rank_count; i++) {
        struct rank *rank = &task->ranks[i];
        free(rank->detail);
        free(rank->commit_failure);
        buf_free(&rank->stderr_tail);
        strlist_free(&rank->masks);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            buf_free(&rank->lines[stream]);
    }
    free(STEAL(task->ranks));
    task->rank_count = 0;
}
