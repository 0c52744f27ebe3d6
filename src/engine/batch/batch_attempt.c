#include "engine/batch/batch_attempt.h"

#include <inttypes.h>
#include <signal.h>

#include "engine/attempt.h"
#include "engine/batch/chain.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/finish_step.h"
#include "engine/batch/item_batching.h"
#include "engine/batch/null_flags.h"
#include "engine/batch/prepare.h"
#include "engine/batch/search_sync.h"
#include "engine/checkpoint_retention.h"
#include "engine/classify_exit.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/skipped_report_rewind.h"
#include "engine/metrics/stale_append_check.h"
#include "engine/pause/paused_trials.h"
#include "engine/pause/resume_evidence.h"
#include "engine/pause/task_pause.h"
#include "engine/resources/gpu_packing.h"
#include "engine/steering/task_steering.h"
#include "engine/worker_health.h"

/* An attempt this long that commits a checkpoint shows that the task is not what kills workers. */
#define REAL_PROGRESS_MS (5 * MINUTE_MS)

enum redo {
    REDO_FROM_EARLIER_COMMIT,
    REDO_WITHOUT_WORKING_FILES,
    REDO_FROM_NOTHING,
};

struct commit batch_attempt_begin(struct engine *engine, struct task *task,
                                  const struct worker *worker)
{
    (void)worker;
    task->row.attempt_revision = engine->run.revision;
    task_pause_on_beginning(task);
    null_flags_begin(engine, task);
    finish_step_on_task_beginning(engine, task);
    if (chain_includes(engine, &task->row))
        return chain_on_beginning(engine, task);
    skipped_reports_vet_latest(engine, task);
    return checkpoint_retention_on_beginning(task);
}

struct attempt_inputs batch_attempt_list_inputs(const struct engine *engine,
                                                const struct task_record *task)
{
    const struct batch_record *batch = &engine->run.batch;
    int64_t owner = chain_includes(engine, task) ? batch->chain_task : task->id;
    struct attempt_inputs inputs = { 0 };
    inputs_add(&inputs, INPUT_CHECKPOINT_DIR,
               (struct folder_id){ FOLDER_CHECKPOINT, owner, task->restored });
    inputs_add(&inputs, INPUT_PREPARED_DIR,
               (struct folder_id){ FOLDER_OUTPUT, PREPARE_TASK, batch->prepared });
    if (task_is_finish(task))
        inputs_add(
            &inputs, INPUT_BEST_DIR,
            (struct folder_id){ FOLDER_OUTPUT, batch->finish.winner, batch->finish.winner_output });
    return inputs;
}

static void set_output(struct engine *engine, struct task *task, int64_t attempt)
{
    struct task_record *row = &task->row;
    engine_discard(engine, (struct folder_id){ FOLDER_OUTPUT, row->id, row->output });
    row->output = attempt;
}

/* An attempt's output is kept until a later attempt has a better one to replace it with. */
static void keep_output(struct engine *engine, struct task *task, const struct ending *ending)
{
    struct task_record *row = &task->row;
    bool has_result = row->state == TASK_SUCCEEDED || row->state == TASK_PRUNED;
    bool is_invalid = row->state == TASK_CANCELLED || ending->outcome == OUTCOME_BAD_FOLDER;
    bool is_final = has_result || row->unscored;
    bool is_worse = row->output && row->output_reported && !row->reported && !is_final;
    if (ending->has_output && !is_invalid && !is_worse) {
        set_output(engine, task, row->attempts);
        row->output_reported = row->reported;
    } else if (is_final || row->state == TASK_CANCELLED) {
        set_output(engine, task, 0);
    }
    if (row->state != TASK_SUCCEEDED && row->output != row->attempts)
        engine_discard(engine, (struct folder_id){ FOLDER_OUTPUT, row->id, row->attempts });
}

static enum task_state count_interruption(struct task *task, int64_t now_ms, struct buf *reason)
{
    struct task_record *row = &task->row;
    if (checkpoint_retention_made_by_attempt(task) && now_ms - row->started_ms >= REAL_PROGRESS_MS)
        row->interruptions = 0;
    if (++row->interruptions < MAX_INTERRUPTIONS)
        return TASK_PENDING;
    buf_addf(reason,
             ". After %d interruptions in a row, the task itself is likely taking its "
             "worker down, as by using up its memory",
             MAX_INTERRUPTIONS);
    return TASK_FAILED;
}

static enum task_state next_state(struct engine *engine, struct task *task,
                                  enum exit_class exit_class, int64_t now_ms, struct buf *reason)
{
    switch (exit_class) {
    case EXIT_CLASS_SUCCESS:
        return TASK_SUCCEEDED;
    case EXIT_CLASS_PRUNED:
        return TASK_PRUNED;
    case EXIT_CLASS_DIVERGED:
        return TASK_DIVERGED;
    case EXIT_CLASS_FAILURE:
        attempt_back_off(task, now_ms);
        return task->row.failures > engine->rules.spec->retries ? TASK_FAILED : TASK_PENDING;
    case EXIT_CLASS_FATAL:
    case EXIT_CLASS_UNSCORED:
        return TASK_FAILED;
    case EXIT_CLASS_INTERRUPTION:
        if (task->row.failures <= engine->rules.spec->retries ||
            !engine->rules.spec->capabilities.resource_limits)
            return count_interruption(task, now_ms, reason);
        buf_adds(reason, ", and it has used up its retries by outgrowing its workers; raise "
                         "`resources.disk` or `resources.memory`");
        return TASK_FAILED;
    case EXIT_CLASS_REQUEUE:
    case EXIT_CLASS_BLOCKED:
        break;
    }
    return TASK_PENDING;
}

/* The halves of a split start from nothing, so a batch that has a checkpoint uses its retries
 * first. */
static bool should_split(const struct engine *engine, const struct task *task,
                         enum exit_class exit_class, enum task_state next)
{
    bool can_resume =
        task->row.latest.id && !task->row.latest.working_only && !engine->rules.spec->chain;
    return task->row.item_count > 1 && exit_class != EXIT_CLASS_UNSCORED &&
           (next == TASK_FAILED || (exit_class == EXIT_CLASS_FAILURE && !can_resume));
}

static void prefix_rank(const struct task *task, struct buf *reason)
{
    AUTO_FREE char *cause = buf_steal(reason);
    buf_addf(reason, "rank %" PRId64 ": %s", task->failed_rank, cause);
}

static bool was_ended_from_outside(const struct ending *ending)
{
    return ending->outcome == OUTCOME_TIMED_OUT || ending->outcome == OUTCOME_NO_MEMORY ||
           (ending->outcome == OUTCOME_SIGNALLED &&
            (ending->code == SIGKILL || ending->code == SIGTERM));
}

/* Like classify_exit(), but does not charge a failure that came from too little memory, a rejected
 * None or a damaged checkpoint. */
static enum exit_class classify_for_retry(struct engine *engine, struct task *task,
                                          struct ending ending, int64_t now_ms, struct buf *reason)
{
    const struct spec *spec = engine->rules.spec;
    enum exit_class exit_class = EXIT_CLASS_REQUEUE;
    if (!task->row.pruning && gpu_packing_on_out_of_memory(engine, task, &ending, now_ms, reason))
        ending.outcome = OUTCOME_NO_MEMORY; /* so that its checkpoint is not blamed */
    else
        exit_class = classify_exit(engine, task, &ending, reason);
    if (exit_class == EXIT_CLASS_FAILURE && null_flags_on_failure(engine, task, now_ms, reason))
        exit_class = EXIT_CLASS_REQUEUE;
    if (exit_class == EXIT_CLASS_FAILURE && task->rank_count > 1)
        prefix_rank(task, reason);
    if (reason->len > 0 && ending.commit_failure && *ending.commit_failure)
        buf_addf(reason, "; %s", ending.commit_failure);

    bool excused =
        !chain_includes(engine, &task->row) &&
        checkpoint_retention_on_ending(task, &ending, task->row.failures >= spec->retries);
    task->row.may_resume =
        exit_class == EXIT_CLASS_INTERRUPTION || exit_class == EXIT_CLASS_REQUEUE ||
        exit_class == EXIT_CLASS_BLOCKED ||
        (task->row.latest.working_only &&
         (was_ended_from_outside(&ending) || checkpoint_retention_survive_crash(task, &ending)));
    if (!excused || exit_class != EXIT_CLASS_FAILURE)
        return exit_class;
    buf_adds(reason,
             task->row.restored_working_only
                 ? "; it could not go on from its earlier files, so it starts again without "
                   "them, and this is not charged"
                 : "; its checkpoint may have been cut short, so this is not charged");
    return EXIT_CLASS_REQUEUE;
}

/* Drops what the attempt reported since its last commit, or with `from_its_start` all that it
 * reported and committed. */
static void drop_spoiled_work(struct engine *engine, struct task *task, bool from_its_start)
{
    struct task_record *row = &task->row;
    row->may_resume = false;
    if (from_its_start)
        checkpoint_retention_drop_attempts(engine, task);
    if (!row->latest.id || row->reported)
        report_processing_truncate(
            engine, task, (row->falling_back ? row->previous : row->latest).row, INT64_MAX);
}

/* Has the task do again, without charge, what this attempt and perhaps earlier ones did. */
static void requeue_to_redo(struct engine *engine, struct task *task, const struct ending *ending,
                            enum redo redo, int64_t now_ms)
{
    static const char *const causes[] = {
        [REDO_FROM_EARLIER_COMMIT] = "its reports do not show that it went on where it was "
                                     "interrupted, so it starts again from an earlier point",
        [REDO_WITHOUT_WORKING_FILES] = "it began anew, but appended to a file of its last attempt "
                                       "and read that; it starts again without those files",
        [REDO_FROM_NOTHING] = "it did not go on from its save, so it starts again without it",
    };
    AUTO_FREE char *reason = xasprintf("%s, and this is not charged", causes[redo]);
    attempt_conclude(engine, task, TASK_PENDING, reason, now_ms);

    /* A model that was trained to its end is kept until there is another. */
    bool is_whole = redo == REDO_FROM_EARLIER_COMMIT && task->row.ended_well;
    keep_output(engine, task, is_whole ? ending : &(struct ending){ 0 });
    task->row.ended_well = false;
    switch (redo) {
    case REDO_FROM_EARLIER_COMMIT:
        checkpoint_retention_drop_from(engine, task, task->row.unverified);

        /* It may resume from files of its own, so its reports stay until it repeats them. */
        task->row.may_resume = true;
        break;
    case REDO_WITHOUT_WORKING_FILES:
        checkpoint_retention_drop_attempts(engine, task);
        checkpoint_retention_drop_working_only(engine, task);
        drop_spoiled_work(engine, task, true);
        break;
    case REDO_FROM_NOTHING:
        task_pause_discard_work(engine, task);
        break;
    }
    search_sync_update(engine, task);
}

/* What the ending of a task that is not auxiliary means for the run and for the worker. */
static void account_for_task(struct engine *engine, struct task *task, enum exit_class exit_class,
                             int64_t now_ms)
{
    enum task_state state = task->row.state;
    bool ran_well = state == TASK_SUCCEEDED || state == TASK_PRUNED || state == TASK_PAUSED;
    if (chain_includes(engine, &task->row))
        chain_on_ending(engine, task, now_ms);
    if (state == TASK_SUCCEEDED)
        resume_evidence_on_success(engine, task);
    if (state == TASK_FAILED)
        fail_fast_count_failure(engine, task, 1);
    struct worker *worker = engine_worker(engine, task->row.worker);
    if (worker && exit_class == EXIT_CLASS_FAILURE && state != TASK_CANCELLED)
        worker_health_on_failure(engine, worker, task, now_ms);
    else if (worker && (ran_well || state == TASK_DIVERGED))
        worker_health_on_success(engine, worker, task, now_ms);
}

static void explain_doubt(struct engine *engine, const struct task *task, int64_t now_ms,
                          struct buf *reason)
{
    static const char doubt[] =
        "its reports do not show where it resumed, so one may be missing or kept twice";
    buf_addf(reason, "%s%s", reason->len > 0 ? "; " : "", doubt);
    engine_notice(engine, now_ms, "task %" PRId64 ": %s; print epoch=N with every report",
                  task->row.id, doubt);
}

static void conclude_as_paused(struct engine *engine, struct task *task,
                               const struct ending *ending, int64_t now_ms)
{
    AUTO_FREE char *reason = STEAL(task->row.reason);
    attempt_conclude(engine, task, TASK_PAUSED, reason, now_ms);
    keep_output(engine, task, ending);
    if (!task->row.pause.is_probe) {
        task->row.value = task->row.assessment.score;
        search_sync_update(engine, task);
    } else if (task->row.latest.id) {
        task_pause_resume(engine, task);
    } else {
        task_pause_give_up(engine, task, reason);
    }
    account_for_task(engine, task, EXIT_CLASS_REQUEUE, now_ms);
}

static void end_attempt(struct engine *engine, struct task *task, const struct ending *ending,
                        int64_t now_ms)
{
    struct task_record *row = &task->row;
    if (task_pause_is_on_probe(task)) {
        task_pause_end_probe(engine, task, ending, now_ms);
        return;
    }
    if (row->pause.phase == PAUSE_DISCARDING) {
        requeue_to_redo(engine, task, ending, REDO_FROM_NOTHING, now_ms);
        return;
    }
    if (appended_files_are_stale(task, ending->read_appended)) {
        requeue_to_redo(engine, task, ending, REDO_WITHOUT_WORKING_FILES, now_ms);
        return;
    }
    if (row->rewinding) {
        requeue_to_redo(engine, task, ending, REDO_FROM_EARLIER_COMMIT, now_ms);
        return;
    }

    AUTO(buf_free) struct buf reason = { 0 };
    enum exit_class exit_class = classify_for_retry(engine, task, *ending, now_ms, &reason);
    switch (task_pause_on_ending(engine, task, ending, exit_class)) {
    case PAUSE_EFFECT_PAUSED:
        conclude_as_paused(engine, task, ending, now_ms);
        return;
    case PAUSE_EFFECT_DISCARD:
        requeue_to_redo(engine, task, ending, REDO_FROM_NOTHING, now_ms);
        return;
    case PAUSE_EFFECT_NONE:
        break;
    }
    enum task_state state = next_state(engine, task, exit_class, now_ms, &reason);
    if (should_split(engine, task, exit_class, state)) {
        item_batching_split(engine, task, &reason);
        state = TASK_CANCELLED;
    }
    bool has_result = state == TASK_SUCCEEDED || state == TASK_PRUNED;
    if (has_result && row->is_doubtful)
        explain_doubt(engine, task, now_ms, &reason);
    attempt_conclude(engine, task, state, reason.data, now_ms);

    bool ran_well = has_result || state == TASK_DIVERGED;
    row->unscored = exit_class == EXIT_CLASS_UNSCORED;
    keep_output(engine, task, ending);
    if (ending->outcome == OUTCOME_EXITED && ending->detail && *ending->detail)
        engine_notice(engine, now_ms, "%s: %s", task_label(row->id).text, ending->detail);
    if (has_result && !task_is_auxiliary(row))
        attempt_record_result(engine, task);
    if (ending->outcome == OUTCOME_BAD_FOLDER)
        drop_spoiled_work(engine, task, ending->code == BAD_FOLDER_LEFTOVER);
    search_sync_update(engine, task);
    if (ran_well || row->unscored)
        checkpoint_retention_finalize(engine, task);
    bool keeps_working_files = row->may_resume && (state == TASK_PENDING || state == TASK_FAILED);
    if (!keeps_working_files && !chain_includes(engine, &task->row) &&
        ending->outcome != OUTCOME_BAD_FOLDER)
        checkpoint_retention_drop_working_only(engine, task);
    if (task_is_prepare(row))
        prepare_on_ending(engine, task, exit_class);
    else if (task_is_finish(row))
        finish_step_on_ending(engine, task);
    else
        account_for_task(engine, task, exit_class, now_ms);
    if (exit_class == EXIT_CLASS_BLOCKED)
        engine_halt(engine, RUN_STOPPED, row->reason, STOP_GRACE_MS);
}

void batch_attempt_end(struct engine *engine, struct task *task, const struct ending *ending,
                       int64_t now_ms)
{
    struct ending counted = task_steering_filter_ending(task, *ending);
    paused_trials_request_review(engine);
    end_attempt(engine, task, &counted, now_ms);
    task_steering_on_ending(engine, task);
}
