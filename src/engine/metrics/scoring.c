#include "engine/metrics/scoring.h"

#include <math.h>

#include "engine/metrics/journal_writer.h"
#include "engine/metrics/run_line_choice.h"
#include "metric/score.h"
#include "metric/summary.h"

#define NEAREST_NAMES 3
#define LISTED_NAMES 24

/* Printed figures are rounded, by less than this share as a rule. */
#define PRINT_TOLERANCE 0.01

struct scoring scoring_of_run(const struct engine *engine)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    if (!metric->name)
        return (struct scoring){ 0 };
    return (struct scoring){ run_line_choice_query(engine, FOR_SCORE),
                             run_line_choice_get(engine, FOR_SCORE),
                             run_line_choice_get(engine, FOR_RUNGS), metric->maximize,
                             metric->use_last };
}

void scoring_free(struct scoring *scoring)
{
    line_choice_free(&scoring->choice);
    line_choice_free(&scoring->fallback);
}

/* A killed script may not have flushed rows that it has already printed, and a file that is
 * overwritten may lose a row before it is read. */
static bool is_file_incomplete(const struct scoring *scoring, const struct task_record *row,
                               const struct series *file, const struct series *printed)
{
    if (printed->curve.len <= file->curve.len)
        return false;
    if (!row->ended_well)
        return true;
    double own = series_score(file, scoring->maximize, scoring->use_last).value;
    double other = series_score(printed, scoring->maximize, scoring->use_last).value;
    return scoring->choice.counters && !scoring->fallback.is_provisional &&
           (row->attempts > 1 || !(fabs(own - other) <= PRINT_TOLERANCE * fabs(other)));
}

void scoring_find_series(const struct scoring *scoring, const struct task *task, struct series *out)
{
    const struct task_record *row = &task->row;
    if (!scoring->query.name)
        return;
    series_build(out, &task->journal, &scoring->choice, &scoring->query);
    if (scoring->fallback.name && scoring->fallback.origin != scoring->choice.origin) {
        struct series printed = { 0 };
        series_build(&printed, &task->journal, &scoring->fallback, &scoring->query);
        bool takes_printed = is_file_incomplete(scoring, row, out, &printed);
        series_free(takes_printed ? out : &printed);
        *out = takes_printed ? printed : *out;
    }
    if (!row->ended_well)
        series_drop_partial(out);
}

void scoring_assess(const struct scoring *scoring, const struct task *task, struct assessment *out,
                    char **metrics)
{
    AUTO(series_free) struct series series = { 0 };
    AUTO_JSON json_t *last = summary_last(&task->journal);
    if (journal_writer_is_imported(task))
        json_object_update_missing_new(last, json_loads(task->row.metrics, 0, NULL));
    scoring_find_series(scoring, task, &series);
    struct score score = series_score(&series, scoring->maximize, scoring->use_last);
    size_t len = series.curve.len;
    enum step_unit unit = series_unit(&series);
    free(out->at_best);
    *out = (struct assessment){
        .reports = (int64_t)len,
        .score = scoring->choice.is_per_fold && !task->row.ended_well ? NAN : score.value,
        .reached = curve_best(&series.curve, scoring->maximize),
        .last_value = curve_last(&series.curve).value,
        .last_step = len > 0 ? series_step(&series, len - 1, unit) : NAN,
        .best_step = NAN,
    };
    if (len > 0)
        json_object_set_new(last, scoring->query.name, json_finite(out->last_value));
    size_t best =
        isnan(score.value) ? series_score(&series, scoring->maximize, false).index : score.index;
    if (len > 0 && !isnan(out->reached)) {
        AUTO_JSON json_t *at_best = summary_at(&task->journal, &series, best);
        json_object_set_new(at_best, scoring->query.name,
                            json_finite(series.curve.points[best].value));
        out->best_step = series_step(&series, best, unit);
        out->at_best = json_format(at_best);
    }
    free(*metrics);
    *metrics = json_format(last);
}

static bool add_names(const struct task *task, struct buf *out)
{
    AUTO_JSON json_t *last = summary_last(&task->journal);
    size_t count = 0;
    const char *name;
    json_t *unused;
    json_object_foreach (last, name, unused) {
        if (count++ < LISTED_NAMES)
            buf_addf(out, "%s%s", count == 1 ? "; these did: " : ", ", name);
    }
    if (count > LISTED_NAMES)
        buf_addf(out, " and %zu more", count - LISTED_NAMES);
    return count > 0;
}

static bool has_other_lines(struct metric_query query, const struct task *task)
{
    AUTO(line_choice_free) struct line_choice unused = { 0 };
    query.line = NULL;
    return line_choice_make(&task->journal, &query, &unused, NULL);
}

/* Returns the sample of a line on which the name is an echoed argument, or NULL. */
static const char *find_echo(const struct journal *journal, const char *name)
{
    for (size_t i = 0; i < journal->kind_count; i++) {
        const struct line_kind *kind = &journal->kinds[i].kind;
        int field = line_kind_find_field(kind, name);
        if (field >= 0 && kind->fields[field].is_echo)
            return kind->sample;
    }
    return NULL;
}

void scoring_explain_missing(const struct scoring *scoring, const char *unread,
                             const struct task *task, struct buf *out)
{
    const struct metric_query *metric = &scoring->query;
    const struct line_choice *choice = &scoring->choice;
    AUTO(buf_free) struct buf nearest = { 0 };
    bool has_nearest = summary_add_nearest(&task->journal, metric->name, NEAREST_NAMES, &nearest);
    if (has_other_lines(*metric, task)) {
        if (choice->name)
            buf_addf(out, "it never gave %s as the run reads it, from %s%slines like \"%s\"",
                     metric->name, choice->file, *choice->file ? ", in " : "", choice->sample);
        else
            buf_addf(out, "no line with %s has the words of metric.line", metric->name);
        buf_addf(out, "; it gave only %s", buf_str(&nearest));
        return;
    }
    const char *echo = find_echo(&task->journal, metric->name);
    if (echo) {
        buf_addf(out,
                 "%s stands only in an echo of the arguments, \"%s\"; to read it there, set "
                 "metric.pattern",
                 metric->name, echo);
        return;
    }
    buf_addf(out, "the metric %s never appeared", metric->name);
    bool has_names = add_names(task, out);
    if (unread)
        buf_addf(out, "; %s, so set metric.pattern", unread);
    else if (has_nearest)
        buf_addf(out, "; did you mean %s?", buf_str(&nearest));
    else if (!has_names && metric->in_named_file)
        buf_adds(out, ", nor any other; check the path in metric.file");
    else if (!has_names)
        buf_addf(out, ", nor any other; print a line such as %s=0.5, or set metric.pattern",
                 metric->name);
}
