#include "engine/metrics/measures.h"

#include <math.h>

#include "engine/metrics/run_line_choice.h"
#include "metric/same_model.h"
#include "spec/sweep/standing.h"

/* How each metric is read. The first is the run's own. */
struct readings {
    struct scoring items[STANDING_MAX_METRICS];
    bool is_final[STANDING_MAX_METRICS]; /* its lines are those of a task that exited with 0 */
    size_t len;
};

static void readings_free(struct readings *readings)
{
    for (size_t i = 0; i < readings->len; i++)
        scoring_free(&readings->items[i]);
}
DEFINE_AUTO_STRUCT(struct readings, readings_free)

static void code_choice(struct codec *codec, struct line_choice *choice)
{
    AUTO(buf_free) struct buf encoded = { 0 };
    if (codec->out)
        line_choice_code(&(struct codec){ .out = &encoded }, choice);
    struct bytes bytes = { encoded.data, encoded.len };
    codec_bytes(codec, &bytes);
    if (!codec->out)
        line_choice_code(&(struct codec){ .in = bytes }, choice);
}

static void code_choices(struct codec *codec, struct readings *readings)
{
    for (size_t i = 1; i < readings->len; i++) {
        code_choice(codec, &readings->items[i].choice);
        code_choice(codec, &readings->items[i].fallback);
        codec_bool(codec, &readings->is_final[i]);
    }
}

/* Where the run's metric has a value for each epoch, the others need one too if they have it. */
static void load_readings(const struct engine *engine, struct readings *out)
{
    struct spec_objective metrics[STANDING_MAX_METRICS];
    const struct buf *stored = &engine->run.batch.lines.for_measures;
    const struct scoring *own = out->items;
    out->len = standing_list_metrics(engine->rules.spec, metrics);
    out->items[0] = scoring_of_run(engine);
    code_choices(&(struct codec){ .in = { stored->data, stored->len } }, out);
    for (size_t i = 1; i < out->len; i++) {
        struct scoring *scoring = &out->items[i];
        scoring->query = (struct metric_query){
            .name = metrics[i].name,
            .line = metrics[i].line,
            .by_pattern = metric_rules_pattern_defines(engine->rules.metric, metrics[i].name),
            .wants_curve = own->query.wants_curve || (own->choice.name && !own->choice.is_single),
        };
        scoring->maximize = metrics[i].maximize;
        scoring->use_last = own->use_last;
    }
}

static bool is_measured(const struct engine *engine, const struct task *task)
{
    return standing_needs_measures(engine->rules.spec) && engine_scores(engine, &task->row);
}

/* Returns true if the task has made the choice select other lines. */
static bool consider(struct scoring *scoring, bool *is_final, const struct task *task)
{
    struct run_line_choice_search search = { .is_final = *is_final };
    AUTO(buf_free) struct buf encoded = { 0 };
    AUTO(line_choice_free) struct line_choice earlier = { 0 };
    line_choice_code(&(struct codec){ .out = &encoded }, &scoring->choice);
    line_choice_code(&(struct codec){ .in = { encoded.data, encoded.len } }, &earlier);
    run_line_choice_search_add(&search, scoring, task);
    ambiguous_lines_free(&search.ambiguous);
    *is_final |= search.is_final;
    return !line_choice_equal(&earlier, &scoring->choice);
}

/* Returns true, and lists the lines, if a person could not tell which of this task's are meant. */
static bool find_ambiguous(const struct scoring *scoring, const struct task *task,
                           struct ambiguous_lines *out)
{
    AUTO(line_choice_free) struct line_choice unused = { 0 };
    return scoring->choice.is_tied &&
           line_choice_make(&task->journal, &scoring->query, &unused, out) && out->samples.len > 0;
}

static bool is_ambiguous(const struct scoring *scoring, const struct task *task)
{
    AUTO(ambiguous_lines_free) struct ambiguous_lines ambiguous = { 0 };
    return find_ambiguous(scoring, task, &ambiguous);
}

void measures_consider_lines(struct engine *engine, const struct task *task)
{
    if (!is_measured(engine, task))
        return;
    struct buf *stored = &engine->run.batch.lines.for_measures;
    AUTO(readings_free) struct readings readings = { 0 };
    load_readings(engine, &readings);
    for (size_t i = 1; i < readings.len; i++) {
        struct scoring *scoring = &readings.items[i];
        bool was_final = readings.is_final[i];
        bool has_changed = consider(scoring, &readings.is_final[i], task);
        if (has_changed)
            run_line_choice_rescore(engine);
        if (readings.is_final[i] && (has_changed || !was_final) && !is_ambiguous(scoring, task))
            run_line_choice_notice(engine, scoring->query.name, &scoring->choice);
    }
    buf_set_len(stored, 0);
    code_choices(&(struct codec){ .out = stored }, &readings);
    engine->dirty = true;
}

/* Until an attempt has ended with the metric, the run has no choice, and each task makes its own.
 */
static void find_series(struct scoring *scoring, const struct task *task, struct series *out)
{
    bool is_final = false;
    if (!scoring->choice.name)
        consider(scoring, &is_final, task);
    if (!is_ambiguous(scoring, task))
        scoring_find_series(scoring, task, out);
}

char *measures_read(const struct engine *engine, const struct task *task)
{
    if (!is_measured(engine, task))
        return NULL;
    size_t objectives = engine->rules.spec->objectives.len;
    AUTO(readings_free) struct readings readings = { 0 };
    struct series series[STANDING_MAX_METRICS] = { 0 };
    load_readings(engine, &readings);
    for (size_t i = 0; i < readings.len; i++)
        find_series(&readings.items[i], task, &series[i]);
    size_t lead = 0;
    while (lead + 1 < objectives && series[lead].curve.len < 2)
        lead++;

    const struct scoring *rule = &readings.items[lead];
    AUTO_JSON json_t *measures = json_object();
    for (size_t i = 0; i < readings.len; i++) {
        if (series[i].curve.len == 0)
            continue;
        double value = i == lead ? series_score(&series[i], rule->maximize, rule->use_last).value
                                 : same_model_value(&task->journal, &series[lead], rule->maximize,
                                                    rule->use_last, &series[i]);
        bool has_diverged = i < objectives && !isfinite(curve_last(&series[i].curve).value);
        json_object_set_new(measures, readings.items[i].query.name,
                            has_diverged ? json_null() : json_finite(value));
    }
    for (size_t i = 0; i < readings.len; i++)
        series_free(&series[i]);
    return json_format(measures);
}

void measures_update(const struct engine *engine, struct task *task)
{
    free(task->row.measures);
    task->row.measures = measures_read(engine, task);
}

static void explain_ambiguous(const char *name, bool is_objective,
                              const struct ambiguous_lines *ambiguous, struct buf *out)
{
    buf_addf(out, "%s is on several kinds of line, which disagree; %s", name,
             is_objective ? "in its entry of `metrics`, add " : "in `require`, write ");
    for (size_t i = 0; i < ambiguous->samples.len; i++) {
        const char *words = ambiguous->settings.items[i];
        buf_adds(out, i > 0 ? ", or " : "");
        if (is_objective)
            buf_addf(out, "line: \"%s\"", words);
        else
            buf_addf(out, "`%s %s`", words, name);
        buf_addf(out, " for \"%s\"", ambiguous->samples.items[i]);
    }
}

enum measures_fault measures_check(const struct engine *engine, const struct task *task,
                                   struct buf *reason)
{
    const struct spec *spec = engine->rules.spec;
    if (!is_measured(engine, task))
        return MEASURES_FINE;
    AUTO_JSON json_t *measures = json_loads(task->row.measures, 0, NULL);
    struct standing standing = standing_of(spec, measures);
    if (standing.has_values && standing.requirement != REQUIREMENT_UNKNOWN)
        return MEASURES_FINE;

    AUTO(readings_free) struct readings readings = { 0 };
    load_readings(engine, &readings);
    for (size_t i = 1; i < readings.len; i++) {
        const struct scoring *scoring = &readings.items[i];
        const char *name = scoring->query.name;
        const json_t *value = json_object_get(measures, name);
        bool is_objective = i < spec->objectives.len;
        AUTO(ambiguous_lines_free) struct ambiguous_lines ambiguous = { 0 };
        if (is_objective && json_is_null(value)) {
            buf_addf(reason, "its %s was not a finite number", name);
            return MEASURES_DIVERGED;
        }
        if (!value && find_ambiguous(scoring, task, &ambiguous)) {
            explain_ambiguous(name, is_objective, &ambiguous, reason);
            return MEASURES_MISSING;
        }
        if (!value && (is_objective || !scoring->choice.name)) {
            buf_adds(reason, is_objective ? "in `metrics`, " : "in `require`, ");
            scoring_explain_missing(scoring, NULL, task, reason);
            return MEASURES_MISSING;
        }
    }
    return MEASURES_FINE;
}

json_t *measures_describe_source(const struct engine *engine, size_t objective)
{
    AUTO(readings_free) struct readings readings = { 0 };
    load_readings(engine, &readings);
    return run_line_choice_describe(&readings.items[objective].choice);
}
