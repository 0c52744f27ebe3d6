#include "coordinator/api/requested_metric.h"

#include "base/text.h"
#include "engine/metrics/journal_writer.h"
#include "engine/metrics/metric_choice.h"
#include "engine/metrics/reports.h"
#include "engine/metrics/rescore.h"
#include "engine/persist.h"
#include "metric/summary.h"

/* The lines are chosen from the first so many tasks that have the name. */
#define TASKS_TO_CHOOSE_FROM 16
#define NEAREST_NAMES 3

/* A store of format 1 has the other metrics only in its logs. */
int api_metrics_load(struct api_metrics *inquiry, struct task_record *row, struct task **out,
                     struct error *err)
{
    struct loaded_run *run = inquiry->run;
    const struct engine *engine = &run->engine;
    bool is_other = inquiry->scoring.query.line != engine->rules.spec->metric.line ||
                    !text_equal(inquiry->scoring.query.name, engine->rules.spec->metric.name);
    bool had_journal = row->has_journal;
    *out = is_other && !had_journal ? NULL : engine_task(engine, row->id);
    if (*out) {
        reports_open(engine, *out);
        return 0;
    }
    if (persist_load_journal(run->store, row, err) < 0)
        return -1;
    task_free(inquiry->loaded);
    *out = inquiry->loaded = task_new(row);
    journal_writer_open(engine, *out);
    bool needs_log = is_other && (!had_journal || journal_writer_is_imported(*out));
    return needs_log ? rescore_read_log(engine, run->store, *out, err) : 0;
}

struct search {
    struct api_metrics *inquiry;
    struct error *err;
    int result;
    size_t found;
    bool has_ended_well; /* the task that the choice is from */
    struct ambiguous_lines rivals;
    struct buf nearest;
};

static void find_fallback(struct scoring *scoring, const struct task *task)
{
    struct metric_query query = scoring->query;
    query.is_for_rungs = true;
    line_choice_free(&scoring->fallback);
    if (scoring->choice.origin == FROM_FOUND_FILE)
        line_choice_make(&task->journal, &query, &scoring->fallback, NULL);
}

static bool consider(void *context, void *record)
{
    struct search *search = context;
    struct scoring *scoring = &search->inquiry->scoring;
    struct task *task;
    AUTO(line_choice_free) struct line_choice own = { 0 };
    AUTO(ambiguous_lines_free) struct ambiguous_lines rivals = { 0 };
    search->result = api_metrics_load(search->inquiry, record, &task, search->err);
    if (search->result < 0)
        return false;
    if (!line_choice_make(&task->journal, &scoring->query, &own, &rivals)) {
        if (search->nearest.len == 0)
            summary_add_nearest(&task->journal, scoring->query.name, NEAREST_NAMES,
                                &search->nearest);
        return true;
    }
    bool ended_well = task->row.ended_well;
    bool is_better = !scoring->choice.name || ended_well > search->has_ended_well ||
                     (ended_well == search->has_ended_well &&
                      metric_choice_is_clearly_better(&own, &scoring->choice));
    if (is_better || (scoring->choice.is_tied && rivals.samples.len > 0)) {
        line_choice_free(&scoring->choice);
        ambiguous_lines_free(&search->rivals);
        scoring->choice = own;
        search->rivals = rivals;
        search->has_ended_well = ended_well;
        find_fallback(scoring, task);
        search->inquiry->task = task->row.id;
        own = (struct line_choice){ 0 };
        rivals = (struct ambiguous_lines){ 0 };
    }
    return ++search->found < TASKS_TO_CHOOSE_FROM || !search->has_ended_well;
}

static int explain(const struct search *search, struct error *err)
{
    const struct metric_query *query = &search->inquiry->scoring.query;
    const char *nearest = buf_str(&search->nearest);
    if (search->found == 0 && query->line)
        return error_set(err, ERR_NOT_FOUND, "no line with %s has the words of --line%s%s",
                         query->name, *nearest ? "; there is " : "", nearest);
    if (search->found == 0)
        return error_set(err, ERR_NOT_FOUND, "no task has given %s%s%s%s", query->name,
                         *nearest ? "; did you mean " : "", nearest, *nearest ? "?" : "");
    AUTO(buf_free) struct buf text = { 0 };
    for (size_t i = 0; i < search->rivals.samples.len; i++) {
        buf_adds(&text, i ? ", or --line " : "--line ");
        text_add_shell_word(&text, search->rivals.settings.items[i]);
        buf_addf(&text, " for \"%s\"", search->rivals.samples.items[i]);
    }
    return text.len == 0 ? 0
                         : error_set(err, ERR_INVALID, "%s is on several kinds of line; add %s",
                                     query->name, text.data);
}

int api_metrics_open(struct api_metrics *inquiry, struct loaded_run *run, const json_t *request,
                     struct error *err)
{
    const struct engine *engine = &run->engine;
    const struct spec_metric *metric = &engine->rules.spec->metric;
    const char *name = json_get_text(request, "metric");
    const char *line = json_get_text(request, "line");
    const json_t *goal = json_object_get(request, "maximize");
    bool has_own_name = !name || text_equal(name, metric->name);
    bool has_own_lines = has_own_name && (!line || !metric->name);
    struct scoring *scoring = &inquiry->scoring;
    *inquiry = (struct api_metrics){ run, .scoring = scoring_of_run(engine),
                                     .task = engine->run.batch.lines.task };
    scoring->maximize = goal ? json_is_true(goal) : scoring->maximize;
    inquiry->is_own = has_own_lines && scoring->maximize == metric->maximize;
    if (has_own_lines)
        return 0;

    scoring_free(scoring);
    scoring->query.line = line;
    if (!has_own_name)
        scoring->query =
            (struct metric_query){ name, line, .wants_curve = scoring->query.wants_curve };
    struct search search = { .inquiry = inquiry, .err = err };
    struct query_args all = { { FIRST_TASK - 1 } };
    bool failed = store_query(run->store, QUERY_TASKS_AFTER, all, consider, &search, err) < 0 ||
                  search.result < 0 || explain(&search, err) < 0;
    ambiguous_lines_free(&search.rivals);
    buf_free(&search.nearest);
    return failed ? -1 : 0;
}

void api_metrics_free(struct api_metrics *inquiry)
{
    scoring_free(&inquiry->scoring);
    task_free(inquiry->loaded);
}
