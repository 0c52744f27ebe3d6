#include "coordinator/api/trial_rows.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/api/leaderboard_status.h"
#include "search/model/sample_stats.h"
#include "spec/sweep/repeats.h"

/* Under `confirm`, trials compete by their first runs until some finalist is complete. */
static const char *explain_incomplete(const struct engine *engine,
                                      const struct repeated_trial *trial)
{
    if (!engine->rules.spec->repeats.confirm || trial->first.state != TASK_SUCCEEDED ||
        trial_was_repeated(trial))
        return "not all of the trial's repeats have a score";
    const struct repeated_trial *best = trial_table_totals(engine->batch.trials)->best;
    return best && !best->is_complete ? NULL : "not repeated";
}

void trial_rows_annotate(const struct engine *engine, struct task_row *row)
{
    const struct repeated_trial *trial =
        engine->batch.trials ? trial_table_find(engine->batch.trials, row->task) : NULL;
    row->mean = trial ? trial->mean : NAN;
    row->std = trial ? trial->std : NAN;
    if (!trial)
        return;
    row->trial = trial->number;
    row->excluded = trial->is_complete ? NULL : explain_incomplete(engine, trial);
}

json_t *trial_rows_list_tasks(const struct spec *spec, const struct repeated_trial *trial)
{
    json_t *ids = json_array();
    for (int64_t i = 0; i < spec->repeats.count; i++)
        if (trial->repeats[i].task)
            json_array_append_new(ids, json_integer(trial->repeats[i].task));
    if (trial->made == 0)
        json_array_append_new(
            ids, json_integer(trial->first.task ? trial->first.task : trial->tasks[0].task));
    return ids;
}

/* `group` is the member of each row that holds the number, or NULL for the row itself. */
static struct sample sample_of(const json_t *rows, const char *group, const char *name)
{
    struct sample sample = { 0 };
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double value = json_get_real(group ? json_object_get(row, group) : row, name);
        if (!isnan(value))
            sample_add(&sample, value);
    }
    return sample;
}

static double mean_of(const json_t *rows, const char *name)
{
    struct sample sample = sample_of(rows, NULL, name);
    return sample_mean(&sample);
}

/* Returns a new object with the mean of each metric. It leaves out one that a repeat with a score
 * lacks, since that mean would be of other repeats than the score's. */
static json_t *mean_metrics(const json_t *rows, const char *group, size_t scored)
{
    json_t *means = json_object();
    const char *name;
    json_t *unused;
    json_object_foreach (json_object_get(json_array_get(rows, 0), group), name, unused) {
        struct sample sample = sample_of(rows, group, name);
        if (sample.len >= MAX(scored, 1))
            json_object_set_new(means, name, json_finite(sample.mean));
    }
    return means;
}

static json_t *describe_repeat(const struct spec *spec, const struct task_row *row)
{
    struct space names = repeats_space(spec);
    AUTO_JSON json_t *values = json_object();
    for (size_t i = 0; i < names.len; i++)
        json_object_set(values, names.parameters[i]->name,
                        parameter_get(names.parameters[i], row->inputs.params));
    struct repeat_row repeat = { row->task, row->state, values, row->value, row->revision };
    return json_fields_encode(&repeat_row_fields, &repeat);
}

/* Sets the state of a trial whose tasks have all succeeded, but are not all of its repeats. */
static void explain_missing(const struct engine *engine, const struct repeated_trial *trial,
                            struct task_row *merged)
{
    if (trial_table_wants_more(engine->batch.trials, trial)) {
        merged->state = TASK_PENDING;
    } else if (!engine->rules.spec->repeats.confirm) {
        merged->state = TASK_CANCELLED;
        merged->reason =
            trial->is_allowed ? "the target was reached" : "its values are no longer in the file";
    }
}

/* Returns the reason of the first repeat that has the trial's state, or NULL. */
static const char *find_reason(const struct repeated_trial *trial, const json_t *rows,
                               struct field_storage *memory)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct task_row row = task_row_decode(json_array_get(rows, i));
        if (!row.reason || row.state != trial->state)
            continue;
        AUTO_FREE char *reason = xasprintf("task %" PRId64 ": %s", row.task, row.reason);
        return json_array_size(rows) > 1 ? field_storage_text(memory, reason) : row.reason;
    }
    return NULL;
}

/* A trial that went wrong has no score, unless each of its tasks has one by another metric. */
static void set_means(struct task_row *merged, const json_t *rows, struct sample scores,
                      struct field_storage *memory)
{
    bool went_wrong = merged->state == TASK_FAILED || merged->state == TASK_DIVERGED;
    bool has_score = !went_wrong || scores.len == json_array_size(rows);
    merged->value = has_score ? sample_mean(&scores) : NAN;
    merged->std = has_score ? sample_std(&scores) : NAN;
    merged->last_value = has_score ? mean_of(rows, "last_value") : NAN;
    merged->best_step = mean_of(rows, "best_step");
    merged->last_step = mean_of(rows, "last_step");
    merged->mean = merged->reached = NAN;
    merged->metrics = field_storage_keep(memory, mean_metrics(rows, "metrics", scores.len));
    merged->at_best = field_storage_keep(memory, mean_metrics(rows, "at_best", scores.len));
}

json_t *trial_rows_merge(const struct engine *engine, const struct repeated_trial *trial,
                         const json_t *rows)
{
    const struct spec *spec = engine->rules.spec;
    AUTO(field_storage_free) struct field_storage memory = { 0 };
    struct sample scores = sample_of(rows, NULL, "value");
    struct task_row merged = task_row_decode(json_array_get(rows, 0));
    merged.state = trial->state;
    merged.reason = find_reason(trial, rows, &memory);
    merged.inputs.params = trial->configuration;
    merged.repeats = field_storage_keep(&memory, json_array());
    merged.attempts = 0;
    set_means(&merged, rows, scores, &memory);

    int64_t counted = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct task_row row = task_row_decode(json_array_get(rows, i));
        json_array_append_new(merged.repeats, describe_repeat(spec, &row));
        merged.attempts += row.attempts;
        merged.revision = MAX(merged.revision, row.revision);
        counted += isnan(row.value) ? row.state == TASK_SUCCEEDED && scores.len == 0
                                    : row.state == TASK_SUCCEEDED || row.state == TASK_FAILED;
    }
    merged.excluded =
        MIN(counted, trial->made) == spec->repeats.count ? NULL : explain_incomplete(engine, trial);
    if (trial->state == TASK_SUCCEEDED && !trial->is_complete)
        explain_missing(engine, trial, &merged);
    json_t *measures = trial->measures ? json_loads(trial->measures, 0, NULL)
                                       : mean_metrics(rows, "measures", scores.len);
    leaderboard_status_mark_row(engine, field_storage_keep(&memory, measures), &memory, &merged);
    return json_fields_encode(&task_row_fields, &merged);
}
