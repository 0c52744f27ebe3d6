#include "engine/pause/resume_evidence.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "engine/batch/trial_extent.h"

/* A trial must last this many times as long as its start for a probe to be worth its cost. */
#define MIN_STARTS_PER_TRIAL 4

/* The cost of a restart is a moving average over about this many. */
#define AVERAGED_RESTARTS 4

#define PAUSED "doubtful trials are paused"
#define COST "a restart costs about "
#define STOPPED "doubtful trials are stopped and not paused, because "

static bool prints_counter(const struct task *task)
{
    return script_progress_is_known(&task->series.reports[0].progress);
}

static bool is_probing(const struct engine *engine)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (task->row.pause.is_probe && task->row.pause.phase != PAUSE_NONE &&
            !task_is_finished(task))
            return true;
    }
    return false;
}

/* A task without a save would have to start again, which its script may refuse. */
static bool will_have_save(const struct resume_record *resume, const struct task *task)
{
    if (!resume->saves_unasked)
        return resume->saves_when_stopped;
    return task->row.pause.saved_row > 0 || resume->saves_early;
}

/* The time before the attempt's first report, less that between its first two. */
static int64_t estimate_start_ms(const struct task *task)
{
    const struct report *first = &task->series.reports[task->series.resumed_at];
    return MAX(first[0].at_ms - task->row.started_ms - (first[1].at_ms - first[0].at_ms), 0);
}

/* A trial whose length is unknown is taken to end at its latest report. */
static bool is_too_short(const struct resume_record *resume, const struct task *task,
                         struct trial_extent extent)
{
    const struct curve *curve = &task->series.curve;
    double steps = fmax(extent.last_step, curve_last(curve).step) - curve->points[0].step;
    return steps * extent.step_ms < MIN_STARTS_PER_TRIAL * (double)resume->restart_ms;
}

/* Under `preload`, the user may have been told what a cold start costs, and is then told again. */
static void set_cost(struct engine *engine, int64_t restart_ms)
{
    struct resume_record *resume = &engine->run.batch.resume;
    bool has_dropped = resume->restart_ms > 2 * restart_ms + SECOND_MS;
    if (engine->rules.spec->preload.len > 0 && has_dropped && resume->explanation &&
        strstr(resume->explanation, COST))
        xstrset(&resume->explanation, NULL);
    resume->restart_ms = restart_ms;
}

void resume_evidence_estimate_cost(struct engine *engine, const struct task *task,
                                   struct trial_extent extent)
{
    struct resume_record *resume = &engine->run.batch.resume;
    bool is_typical = !task->starts_slowly || resume->restart_ms == 0;
    if (resume->restarts == 0 && is_typical && !isnan(extent.step_ms))
        set_cost(engine, estimate_start_ms(task));
}

bool resume_evidence_wants_probe(const struct engine *engine, const struct task *task,
                                 struct trial_extent extent)
{
    const struct resume_record *resume = &engine->run.batch.resume;
    return engine->rules.spec->stopping.kind == STOPPING_AUTO && !resume->goes_on &&
           resume->failed_revision != run_command_revision(&engine->run) && prints_counter(task) &&
           will_have_save(resume, task) && !is_too_short(resume, task, extent) &&
           !is_probing(engine);
}

static void explain(struct engine *engine, const char *text)
{
    xstrset(&engine->run.batch.resume.explanation, text);
    engine_notice(engine, engine->run.accounted_ms, "%s", text);
}

void resume_evidence_on_probe(struct engine *engine, const struct task *task,
                              enum probe_result result)
{
    static const char *const failures[] = {
        [PROBE_STARTED_OVER] = "started over",
        [PROBE_CRASHED] = "crashed",
        [PROBE_EXITED] = "exited at once",
    };
    struct resume_record *resume = &engine->run.batch.resume;
    if (result == PROBE_WENT_ON) {
        resume->goes_on = true;
        xstrset(&resume->explanation, NULL);
        return;
    }
    resume->failed_revision = run_command_revision(&engine->run);
    AUTO_FREE char *text =
        xasprintf(STOPPED "task %" PRId64 " %s when it was restarted with the files that it had "
                          "saved; to have them paused, make the script resume from its checkpoint",
                  task->row.id, failures[result]);
    explain(engine, text);
}

void resume_evidence_add_cost(struct engine *engine, double wasted_ms)
{
    struct resume_record *resume = &engine->run.batch.resume;
    if (isnan(wasted_ms))
        return;
    int64_t sample_ms = llround(fmin(fmax(wasted_ms, 0), (double)(INT64_MAX / 2)));
    resume->restarts++;
    int64_t change_ms = (sample_ms - resume->restart_ms) / MIN(resume->restarts, AVERAGED_RESTARTS);
    set_cost(engine, resume->restart_ms + change_ms);
}

void resume_evidence_on_save(struct engine *engine, const struct task *task,
                             const struct commit_notice *notice)
{
    struct resume_record *resume = &engine->run.batch.resume;
    resume->saves_unasked |= !notice->at_exit;
    resume->saves_early |= !notice->at_exit && task->series.curve.len == 1;
    resume->saves_when_stopped |= notice->answers_stop;
}

bool resume_evidence_allows_pause(const struct engine *engine, const struct task *task)
{
    const struct resume_record *resume = &engine->run.batch.resume;
    return resume->goes_on && prints_counter(task) && will_have_save(resume, task);
}

static void explain_pausing(struct engine *engine, const char *where)
{
    const struct resume_record *resume = &engine->run.batch.resume;
    if (resume->explanation && text_after(resume->explanation, PAUSED))
        return;
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text,
             PAUSED "%s and may be resumed, because the script goes on from its checkpoint "
                    "and " COST,
             where);
    number_add_duration(&text, resume->restart_ms);
    explain(engine, text.data);
}

void resume_evidence_explain_pause(struct engine *engine)
{
    explain_pausing(engine, "");
}

/* Until a trial has run to its end, the probe may be yet to come. */
void resume_evidence_explain_stop(struct engine *engine, const struct task *task,
                                  struct trial_extent extent)
{
    const struct resume_record *resume = &engine->run.batch.resume;
    bool may_probe_soon =
        !resume->goes_on && (engine->run.counts[TASK_SUCCEEDED] == 0 || is_probing(engine));
    if (resume->explanation)
        return;
    if (!prints_counter(task)) {
        explain(engine, STOPPED "the script prints no epoch or step that would show whether it "
                                "resumes; to have them paused, print one, as in epoch=3");
    } else if (may_probe_soon) {
        return;
    } else if (!resume->saves_unasked && !resume->saves_when_stopped) {
        explain(engine,
                STOPPED "no trial has been seen to save while it trains; to have them paused, "
                        "save in ${checkpoint_dir} after each epoch and resume from there");
    } else if (is_too_short(resume, task, extent)) {
        AUTO(buf_free) struct buf text = { 0 };
        buf_adds(&text, STOPPED COST);
        number_add_duration(&text, resume->restart_ms);
        buf_adds(&text, ", which is too much beside the time between rungs");
        explain(engine, text.data);
    } else if (resume->goes_on) {
        explain_pausing(engine, " at the later rungs");
    }
}

void resume_evidence_on_success(struct engine *engine, const struct task *task)
{
    if (engine->rules.spec->stopping.kind == STOPPING_AUTO && !engine->run.batch.resume.goes_on &&
        engine->run.counts[TASK_PRUNED] > 0 && task->series.curve.len > 0)
        resume_evidence_explain_stop(engine, task,
                                     (struct trial_extent){ NAN, trial_extent_step_ms(task) });
}
