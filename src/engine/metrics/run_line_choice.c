#include "engine/metrics/run_line_choice.h"

#include <math.h>

#include "base/text.h"
#include "metric/parse/vocabulary.h"

struct metric_query run_line_choice_query(const struct engine *engine, enum choice_purpose purpose)
{
    const struct spec *spec = engine->rules.spec;
    const struct spec_metric *metric = &spec->metric;
    return (struct metric_query){
        .name = metric->name,
        .line = metric->line,
        .by_pattern = metric_rules_pattern_defines(engine->rules.metric, metric->name) &&
                      (!metric->from_file || metric->file_is_log),
        .in_named_file = metric->from_file,
        .wants_curve = metric->step || spec->stopping.kind != STOPPING_NONE,
        .is_for_rungs = purpose == FOR_RUNGS,
    };
}

struct line_choice run_line_choice_get(const struct engine *engine, enum choice_purpose purpose)
{
    const struct line_choice_record *chosen = &engine->run.batch.lines;
    const struct buf *stored = purpose == FOR_SCORE ? &chosen->for_score : &chosen->for_rungs;
    struct line_choice choice = { 0 };
    line_choice_code(&(struct codec){ .in = { stored->data, stored->len } }, &choice);
    return choice;
}

bool run_line_choice_lacks_rungs(const struct engine *engine)
{
    AUTO(line_choice_free) struct line_choice for_rungs = run_line_choice_get(engine, FOR_RUNGS);
    if (!for_rungs.is_single)
        return false;
    AUTO(line_choice_free) struct line_choice for_score = run_line_choice_get(engine, FOR_SCORE);
    return !line_choice_equal(&for_rungs, &for_score);
}

/* Validation lines are clearly better, for example, than those of a short trial that never
 * validated. */
static bool is_clearly_better(const struct line_choice *a, const struct line_choice *b)
{
    bool is_held_out = (a->roles & WORD_EVALUATION) && !(b->roles & WORD_EVALUATION) &&
                       !(a->roles & WORD_BEST) && a->origin == b->origin;
    int order = line_priority_compare(a->priority, b->priority);
    if (order == 0)
        return a->is_single && b->is_repeated;
    return order > 0 && (a->origin != FROM_OUTPUT || !text_equal(a->shape, b->shape)) &&
           !a->is_provisional &&
           (b->is_provisional || (is_held_out && a->priority.level > b->priority.level));
}

/* A choice from a task that exited with 0 yields only to clearly better lines of another such task.
 */
static bool replaces_final(const struct line_choice *current, const struct line_choice *own,
                           bool has_ended_well)
{
    return has_ended_well && is_clearly_better(own, current);
}

static bool should_replace(const struct line_choice_record *chosen,
                           const struct line_choice *current, const struct line_choice *own,
                           const struct task *task, bool has_ended_well)
{
    if (!current->name)
        return true;
    if (chosen->is_final)
        return replaces_final(current, own, has_ended_well);
    int order = line_priority_compare(own->priority, current->priority);
    bool is_worse =
        is_clearly_better(current, own) || (current->origin == FROM_LOGGER && order < 0);
    return chosen->task == task->row.id || (has_ended_well ? !is_worse : order > 0);
}

static void store_ambiguous(struct engine *engine, const struct ambiguous_lines *ambiguous)
{
    AUTO_JSON json_t *list = json_array();
    for (size_t i = 0; i < ambiguous->samples.len; i++) {
        AUTO_FREE char *setting = xasprintf("metric.line=%s", ambiguous->settings.items[i]);
        json_array_append_new(list,
                              json_pack("{so so}", "sample", json_text(ambiguous->samples.items[i]),
                                        "setting", json_text(setting)));
    }
    free(engine->run.batch.lines.ambiguous_lines);
    engine->run.batch.lines.ambiguous_lines = json_format(list);
}

/* Returns true if the new choice selects other lines than the old one. */
static bool store_choice(struct engine *engine, enum choice_purpose purpose,
                         struct line_choice *choice)
{
    struct line_choice_record *chosen = &engine->run.batch.lines;
    struct buf *stored = purpose == FOR_SCORE ? &chosen->for_score : &chosen->for_rungs;
    AUTO(line_choice_free) struct line_choice earlier = run_line_choice_get(engine, purpose);
    buf_set_len(stored, 0);
    line_choice_code(&(struct codec){ .out = stored }, choice);
    return !line_choice_equal(&earlier, choice);
}

/* Returns true if early stopping needs other lines than `for_score`, and the task has some. */
static bool choose_for_rungs(const struct task *task, struct metric_query query,
                             const struct line_choice *for_score, struct line_choice *out)
{
    query.is_for_rungs = true;
    return for_score->origin == FROM_FOUND_FILE &&
           line_choice_make(&task->journal, &query, out, NULL);
}

void run_line_choice_rescore(struct engine *engine)
{
    struct run_record *run = &engine->run;
    run->batch.lines.needs_scoring |=
        run->last_task > run->counts[TASK_RUNNING] + run->counts[TASK_PENDING];
}

bool run_line_choice_consider(struct engine *engine, const struct task *task, bool has_ended_well)
{
    struct line_choice_record *chosen = &engine->run.batch.lines;
    if (!engine_scores(engine, &task->row) || (chosen->is_final && !has_ended_well))
        return false;
    struct metric_query query = run_line_choice_query(engine, FOR_SCORE);
    AUTO(line_choice_free) struct line_choice current = run_line_choice_get(engine, FOR_SCORE);
    AUTO(line_choice_free) struct line_choice own = { 0 };
    AUTO(line_choice_free) struct line_choice for_rungs = { 0 };
    AUTO(ambiguous_lines_free) struct ambiguous_lines ambiguous = { 0 };
    if (!line_choice_make(&task->journal, &query, &own, &ambiguous))
        return false;
    bool replaces = should_replace(chosen, &current, &own, task, has_ended_well);
    bool is_ambiguous = has_ended_well && ambiguous.samples.len > 0 &&
                        (replaces || current.is_tied || current.is_repeated);
    if (is_ambiguous && !chosen->ambiguous_lines)
        store_ambiguous(engine, &ambiguous);
    if (!replaces)
        return false;

    bool differs = choose_for_rungs(task, query, &own, &for_rungs);
    bool has_changed = store_choice(engine, FOR_SCORE, &own);
    chosen->is_announced = chosen->is_announced && !has_changed;
    has_changed |= store_choice(engine, FOR_RUNGS, differs ? &for_rungs : &own);
    chosen->task = task->row.id;
    chosen->is_final = has_ended_well;
    if (has_changed)
        run_line_choice_rescore(engine);
    engine->dirty = true;
    return has_changed;
}

bool run_line_choice_search_add(struct run_line_choice_search *search, struct scoring *scoring,
                                const struct task *task)
{
    AUTO(line_choice_free) struct line_choice own = { 0 };
    AUTO(ambiguous_lines_free) struct ambiguous_lines ambiguous = { 0 };
    if (!line_choice_make(&task->journal, &scoring->query, &own, &ambiguous))
        return false;
    const struct line_choice *current = &scoring->choice;
    bool has_ended_well = task->row.ended_well;
    bool replaces =
        !current->name || (search->is_final ? replaces_final(current, &own, has_ended_well)
                                            : has_ended_well || is_clearly_better(&own, current));
    if (!replaces && !(current->is_tied && ambiguous.samples.len > 0))
        return true;
    scoring_free(scoring);
    ambiguous_lines_free(&search->ambiguous);
    choose_for_rungs(task, scoring->query, &own, &scoring->fallback);
    scoring->choice = own;
    *search = (struct run_line_choice_search){ task->row.id, has_ended_well, ambiguous };
    own = (struct line_choice){ 0 };
    ambiguous = (struct ambiguous_lines){ 0 };
    return true;
}

/* Lines for whole epochs would have appeared by the third epoch, but validation may start at any
 * time. */
bool run_line_choice_is_provisional(const struct engine *engine, const struct task *task)
{
    const struct series *series = &task->series;
    if (engine->run.batch.lines.is_final || series->curve.len == 0)
        return engine->run.batch.lines.ambiguous_lines != NULL;
    AUTO(line_choice_free) struct line_choice choice = run_line_choice_get(engine, FOR_RUNGS);
    double epochs =
        series->reports[series->curve.len - 1].progress.epoch - series->reports[0].progress.epoch;
    if (choice.origin == FROM_FOUND_FILE && !choice.has_step)
        return true;
    const struct spec_metric *metric = &engine->rules.spec->metric;
    bool is_asked_for = metric->line || (vocabulary_roles(span_of(metric->name)) & WORD_TRAIN);
    bool awaits_better =
        !is_asked_for && ((choice.roles & (WORD_TRAIN | WORD_BATCH)) || epochs < 2);
    return choice.origin == FROM_OUTPUT &&
           (choice.is_tied || (choice.is_provisional && awaits_better));
}

bool run_line_choice_is_ambiguous(const struct engine *engine, const struct task *task)
{
    if (!engine->run.batch.lines.ambiguous_lines || task_is_auxiliary(&task->row))
        return false;
    struct metric_query query = run_line_choice_query(engine, FOR_SCORE);
    AUTO(line_choice_free) struct line_choice unused = { 0 };
    AUTO(ambiguous_lines_free) struct ambiguous_lines ambiguous = { 0 };
    return line_choice_make(&task->journal, &query, &unused, &ambiguous) &&
           ambiguous.samples.len > 0;
}

void run_line_choice_notice(struct engine *engine, const char *name,
                            const struct line_choice *choice)
{
    static const char *const places[METRIC_ORIGIN_COUNT] = {
        [FROM_OUTPUT] = "printed lines",
        [FROM_FOUND_FILE] = ", in rows",
        [FROM_LOGGER] = "what is logged, in rows",
        [FROM_NAMED_FILE] = "metric.file, in rows",
        [FROM_FORMAT_1] = "",
    };
    engine_notice(engine, engine->run.accounted_ms, "%s is %sread from %s%s like: %s", name,
                  choice->is_per_fold ? "the mean over the folds, " : "", choice->file,
                  places[choice->origin], choice->sample);
}

void run_line_choice_announce(struct engine *engine)
{
    struct line_choice_record *chosen = &engine->run.batch.lines;
    if (chosen->is_announced || chosen->ambiguous_lines)
        return;
    AUTO(line_choice_free) struct line_choice choice = run_line_choice_get(engine, FOR_SCORE);
    if (!choice.name)
        return;
    chosen->is_announced = true;
    run_line_choice_notice(engine, engine->rules.spec->metric.name, &choice);
}

void run_line_choice_reset(struct run_record *run)
{
    buf_free(&run->batch.lines.for_score);
    buf_free(&run->batch.lines.for_rungs);
    buf_free(&run->batch.lines.for_measures);
    free(run->batch.lines.ambiguous_lines);
    run->batch.lines = (struct line_choice_record){ .needs_choosing = true, .needs_scoring = true };
    run->batch.reports_repeatedly = run->batch.reports_first = false;
}

json_t *run_line_choice_describe(const struct line_choice *choice)
{
    if (!choice->name)
        return json_null();
    const char *from = choice->origin == FROM_OUTPUT   ? "printed"
                       : choice->origin == FROM_LOGGER ? "logged"
                                                       : "file";
    return json_pack("{ss so so so}", "from", from, "file",
                     json_text(*choice->file ? choice->file : NULL), "line",
                     json_text(choice->shape), "sample", json_text(choice->sample));
}
