#include "engine/classify_exit.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>

#include "base/number.h"
#include "base/procfs.h"
#include "base/shell_script_argv.h"
#include "base/text.h"
#include "engine/log_capture.h"
#include "engine/metrics/measures.h"
#include "engine/metrics/run_line_choice.h"
#include "engine/metrics/scoring.h"
#include "spec/workload_traits.h"

#define DISK_FULL "the disk is full: "

/* A script that removes its partial file leaves no full disk to be seen, so its stderr is the only
 * sign. If it reports that again right after a resume it is charged, since it could otherwise block
 * its sweep forever. */
static bool reports_full_disk(const struct task *task)
{
    static const char *const phrases[] = { "No space left on device", "Disk quota exceeded" };
    if (task->row.failures > 0 || (task->row.reason && text_after(task->row.reason, DISK_FULL)))
        return false;
    return log_capture_tail_contains(&task->row.stderr_tail, phrases, ARRAY_LEN(phrases));
}

/* Divergence is a result for a set of parameters. If there are none, or the task has a batch of
 * items, it only means that the items were not done. */
static enum exit_class classify_divergence(const struct spec *spec, const struct task *task)
{
    return task->row.item_count > (spec->space.len > 0) ? EXIT_CLASS_FATAL : EXIT_CLASS_DIVERGED;
}

/* For a command that exited with 0. */
static enum exit_class classify_reports(const struct engine *engine, const struct task *task,
                                        struct buf *reason)
{
    if (task->row.assessment.reports == 0) {
        AUTO(scoring_free) struct scoring scoring = scoring_of_run(engine);
        scoring_explain_missing(&scoring, task->unread, task, reason);
        log_capture_add_hints(task, reason);
        return EXIT_CLASS_UNSCORED;
    }
    switch (measures_check(engine, task, reason)) {
    case MEASURES_DIVERGED:
        return classify_divergence(engine->rules.spec, task);
    case MEASURES_MISSING:
        return EXIT_CLASS_UNSCORED;
    case MEASURES_FINE:
        break;
    }
    return EXIT_CLASS_SUCCESS;
}

static enum exit_class classify_command_exit(const struct engine *engine, const struct spec *spec,
                                             const struct task *task, const struct ending *ending,
                                             struct buf *reason)
{
    bool scored = engine_scores(engine, &task->row);
    if (task->row.ended_well && run_line_choice_is_ambiguous(engine, task)) {
        buf_addf(reason, "%s is on several kinds of line, which disagree", spec->metric.name);
        return EXIT_CLASS_UNSCORED;
    }
    if (scored && task->row.assessment.reports > 0 && !isfinite(task->row.assessment.last_value)) {
        buf_addf(reason, "its last %s was ", spec->metric.name);
        number_add_real(reason, task->row.assessment.last_value);
        return classify_divergence(spec, task);
    }
    if (ending->outcome == OUTCOME_TIMED_OUT) {
        buf_adds(reason, "timed out after ");
        number_add_duration(reason, spec->timeout_ms);
    } else if (ending->outcome == OUTCOME_SIGNALLED) {
        buf_addf(reason, "killed by %s (signal %" PRId64 ")", proc_signal_name((int)ending->code),
                 ending->code);
        if (ending->code == SIGKILL)
            buf_adds(reason, ", which often means that memory ran out");
        else
            log_capture_add_stderr_tail(task, reason);
    } else if (ending->code != 0 && reports_full_disk(task)) {
        buf_addf(reason, DISK_FULL "%s found no room", task_label(task->row.id).text);
        log_capture_add_stderr_tail(task, reason);
        return EXIT_CLASS_BLOCKED;
    } else if (ending->code != 0) {
        buf_addf(reason, "exit status %" PRId64, ending->code);
        shell_explain_status(reason,
                             task_is_prepare(&task->row) ? spec->prepare_script : spec->script,
                             (int)ending->code);
        log_capture_add_stderr_tail(task, reason);
    } else if (!workload_of(spec->kind)->runs_to_completion) {
        buf_adds(reason, "exited with status 0, but a service's command must keep running");
    } else {
        return scored ? classify_reports(engine, task, reason) : EXIT_CLASS_SUCCESS;
    }
    return EXIT_CLASS_FAILURE;
}

/* If the worker was killed too, its backend has given the limit and the remedy. */
static void explain_out_of_memory(const struct spec *spec, const struct ending *ending,
                                  struct buf *reason)
{
    const struct spec_resources *resources = &spec->resources;
    if (ending->detail && *ending->detail) {
        buf_adds(reason, ending->detail);
        return;
    }
    int64_t limit = ending->code ? ending->code : resources->memory_bytes;
    if (limit <= 0) {
        buf_addf(reason, "ran out of memory (OOM); ask for enough with --set %s.memory=SIZE",
                 spec_resources_key(spec));
        return;
    }
    buf_adds(reason, "ran out of memory (OOM) at its limit of ");
    number_add_bytes(reason, limit);
    buf_addf(reason, "; try --set %s.%s=%" PRId64 "Mi", spec_resources_key(spec),
             resources->max_memory_bytes ? "max_memory" : "memory",
             2 * (limit / MIB) / resources->tasks_per_gpu);
}

static enum exit_class classify(const struct engine *engine, const struct spec *spec,
                                const struct task *task, const struct ending *ending,
                                struct buf *reason)
{
    bool pruning = task->row.pruning && ending->outcome != OUTCOME_BAD_FOLDER;
    if (pruning && isfinite(task->row.assessment.last_value)) {
        buf_adds(reason, task->row.reason);
        return EXIT_CLASS_PRUNED;
    }
    switch (pruning ? OUTCOME_EXITED : ending->outcome) {
    case OUTCOME_EXITED:
    case OUTCOME_SIGNALLED:
    case OUTCOME_TIMED_OUT:
        break;
    case OUTCOME_BROKEN:
    case OUTCOME_OVERRAN:
        buf_adds(reason, ending->detail);
        return EXIT_CLASS_FAILURE;
    case OUTCOME_NO_ITEMS:
        buf_addf(reason, "items: %s", ending->detail);
        return EXIT_CLASS_FATAL;
    case OUTCOME_NO_MEMORY:
        explain_out_of_memory(spec, ending, reason);
        return EXIT_CLASS_FAILURE;
    case OUTCOME_NO_SPACE:
        buf_addf(reason, DISK_FULL "%s", ending->detail);
        return EXIT_CLASS_BLOCKED;
    case OUTCOME_NO_FOLDER:
        buf_addf(reason, "the run's folder cannot be entered: %s; %s", ending->detail,
                 spec_image_workdir(spec) ? "correct `workdir`" : "put it back");
        return EXIT_CLASS_BLOCKED;
    case OUTCOME_BAD_FOLDER:
        buf_adds(reason, ending->detail);
        return EXIT_CLASS_BLOCKED;
    case OUTCOME_CANCELLED:
        buf_adds(reason, "stopped");
        return EXIT_CLASS_REQUEUE;
    case OUTCOME_INTERRUPTED:
        buf_adds(reason, "interrupted: its worker was told to end");
        return EXIT_CLASS_INTERRUPTION;
    case OUTCOME_LOST:
        buf_addf(reason, "interrupted: %s", ending->detail);
        return EXIT_CLASS_INTERRUPTION;
    }
    return classify_command_exit(engine, spec, task, ending, reason);
}

enum exit_class classify_exit(const struct engine *engine, const struct task *task,
                              const struct ending *ending, struct buf *reason)
{
    if (!task_is_finish(&task->row))
        return classify(engine, engine->rules.spec, task, ending, reason);
    struct spec finish = spec_of_finish(engine->rules.spec);
    return classify(engine, &finish, task, ending, reason);
}
