#include "coordinator/api/auto_saving.h"

#include <math.h>

#include "base/number.h"
#include "coordinator/api/requested_metric.h"
#include "coordinator/api/shared_reply_fields.h"
#include "engine/batch/trials.h"
#include "engine/metrics/run_line_choice.h"
#include "stopping/replay.h"

#define MIN_TRIALS 6
#define MIN_TOTAL_MS (2 * SECOND_MS) /* with less, a saving may be an accident of timing */

/* The size of the sample. Long journals make it smaller. */
#define MIN_SAMPLE 16
#define MAX_SAMPLE 128
#define MAX_JOURNAL_BYTES (2 * MIB)
#define MAX_POINTS 256

struct sample {
    struct requested_metric requested;
    struct metric_query query; /* this and `choice` pick the reports that a rule would read */
    struct line_choice choice;
    struct replayed_trial *trials;
    size_t len;
    int64_t duration_ms;
};

static void sample_free(struct sample *sample)
{
    requested_metric_free(&sample->requested);
    line_choice_free(&sample->choice);
    for (size_t i = 0; i < sample->len; i++)
        replayed_trial_free(&sample->trials[i]);
    free(sample->trials);
}
DEFINE_AUTO_STRUCT(struct sample, sample_free)

/* The last report is taken to come at the trial's end. If it waited between attempts, the times
 * are squeezed into what it really spent. */
static struct replayed_trial replayed_trial_of(const struct task *task, const struct series *series)
{
    size_t len = series->curve.len;
    const struct report *last = &series->reports[len - 1];
    int64_t spent_ms = task->row.spent_ms;
    double scale =
        fmin((double)spent_ms / (double)MAX(last->at_ms - series->reports[0].at_ms, 1), 1);
    struct replayed_trial trial = {
        .report_ms = xcalloc(MAX_POINTS + 1, sizeof(int64_t)),
        .duration_ms = spent_ms,
        .tells_length =
            !isnan(last->progress.epoch_total) || task->journal.kinds[last->kind].kind.total > 0,
    };
    int64_t at_ms = 0;
    for (size_t i = 0, stride = len / MAX_POINTS + 1; i < len; i++) {
        if (i > 0 && (len - 1 - i) % stride != 0)
            continue;
        int64_t left_ms = llround(scale * (double)MAX(last->at_ms - series->reports[i].at_ms, 0));
        trial.report_ms[trial.curve.len] = at_ms = MAX(at_ms, spent_ms - left_ms);
        PUSH(trial.curve.points, trial.curve.len, series->curve.points[i]);
    }
    return trial;
}

/* Adds the task if it ran to its end and has a curve. */
static int add_task(struct sample *sample, int64_t id, struct error *err)
{
    AUTO(task_record_free) struct task_record row = { 0 };
    struct task *task;
    if (store_get(sample->requested.run->store, QUERY_TASK, id, &row, err) < 0)
        return -1;
    if (row.state != TASK_SUCCEEDED || !row.has_journal)
        return 0;
    if (requested_metric_load_task(&sample->requested, &row, &task, err) < 0)
        return -1;
    AUTO(series_free) struct series series = { 0 };
    series_build(&series, &task->journal, &sample->choice, &sample->query);
    if (series.curve.len == 0)
        return 0;
    PUSH(sample->trials, sample->len, replayed_trial_of(task, &series));
    sample->duration_ms += task->row.spent_ms;
    return 0;
}

/* The sample is every so many trials, counted from the best, so that it has the best in its place
 * among early and late ones. */
static int measure(struct loaded_run *run, double *share, struct error *err)
{
    const struct run_record *record = &run->engine.run;
    int64_t best = engine_best(&run->engine).task;
    AUTO(task_record_free) struct task_record row = { 0 };
    AUTO(sample_free)
    struct sample sample = { .query = run_line_choice_query(&run->engine, FOR_RUNGS),
                             .choice = run_line_choice_get(&run->engine, FOR_RUNGS) };
    if (store_get(run->store, QUERY_TASK, best, &row, err) < 0 ||
        requested_metric_open(&sample.requested, run, NULL, err) < 0)
        return -1;
    int64_t fitting = MAX_JOURNAL_BYTES / (row.journal_stored + (int64_t)row.journal.len + 1);
    int64_t stride = (record->last_task - 1) / MAX(MIN(fitting, MAX_SAMPLE), MIN_SAMPLE) + 1;
    size_t winner = SIZE_MAX;
    for (int64_t id = (best - 1) % stride + 1; id <= record->last_task; id += stride) {
        size_t before = sample.len;
        if (add_task(&sample, id, err) < 0)
            return -1;
        winner = id == best && sample.len > before ? before : winner;
    }
    *share = NAN;
    if (sample.len < MIN_TRIALS || winner == SIZE_MAX)
        return 0;

    struct spec with_auto = *run->revision->spec;
    with_auto.stopping.kind = STOPPING_AUTO;
    double at_once = (double)record->attempts_ms / (double)MAX(record->elapsed_ms, 1);
    size_t slots = (size_t)fmin(ceil(at_once / (double)stride), (double)sample.len);
    int64_t saved_ms = replay_trials(&with_auto, sample.trials, sample.len, MAX(slots, 1));
    *share = sample.trials[winner].was_stopped ? 0 : (double)saved_ms / (double)sample.duration_ms;
    return 0;
}

static bool applies_to(const struct loaded_run *run)
{
    const struct spec *spec = run->revision->spec;
    const struct run_record *record = &run->engine.run;
    return replay_applies_to(spec) &&
           (record->state == RUN_SUCCEEDED || record->state == RUN_STOPPED) &&
           record->counts[TASK_PRUNED] == 0 && record->counts[TASK_SUCCEEDED] >= MIN_TRIALS &&
           engine_best(&run->engine).task;
}

void auto_saving_describe(struct loaded_run *run, struct run_status *status)
{
    struct usage_summary *usage = &status->usage;
    struct auto_saving_cache *cache = &run->revision->auto_saving;
    int64_t attempts_ms = run->engine.run.attempts_ms;
    usage->auto_saving = NAN;
    if (!applies_to(run) || attempts_ms < MIN_TOTAL_MS)
        return;
    struct error ignored;
    if (cache->attempts_ms != attempts_ms && measure(run, &cache->share, &ignored) < 0)
        cache->share = NAN;
    cache->attempts_ms = attempts_ms;
    usage->auto_saving = round(cache->share * 100) / 100;
    if (!(usage->auto_saving >= REPLAY_WORTHWHILE_SAVING))
        return;

    AUTO(buf_free) struct buf saved = { 0 };
    number_add_duration(&saved, llround(cache->share * (double)attempts_ms));
    AUTO_FREE char *text = xasprintf(
        "`early_terminate: auto` would have saved about %.0f%% of these trials' time (%s) "
        "and still finished the best one, going by their curves",
        usage->auto_saving * 100, saved.data);
    api_records_add_advice(status, text);
}
