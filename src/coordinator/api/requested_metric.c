#include "coordinator/api/requested_metric.h"

#include "base/text.h"
#include "engine/metrics/journal_writer.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/rescore.h"
#include "engine/metrics/run_line_choice.h"
#include "engine/persist.h"
#include "metric/summary.h"

/* The lines are chosen from at least this many tasks that have the metric. */
#define TASKS_TO_CHOOSE_FROM 16
#define NEAREST_NAMES 3

/* A run of store format 1 has other metrics than its own only in its logs. */
int requested_metric_load_task(struct requested_metric *requested, struct task_record *row,
                               struct task **out, struct error *err)
{
    struct loaded_run *run = requested->run;
    const struct engine *engine = &run->engine;
    bool is_other_metric =
        requested->scoring.query.line != engine->rules.spec->metric.line ||
        !text_equal(requested->scoring.query.name, engine->rules.spec->metric.name);
    bool had_journal = row->has_journal;
    *out = is_other_metric && !had_journal ? NULL : engine_task(engine, row->id);
    if (*out) {
        report_processing_open(engine, *out);
        return 0;
    }
    if (persist_load_journal(run->store, row, err) < 0)
        return -1;
    task_free(requested->loaded);
    *out = requested->loaded = task_new(row);
    journal_writer_open(engine, *out);
    bool needs_log = is_other_metric && (!had_journal || journal_writer_is_imported(*out));
    return needs_log ? rescore_read_log(engine, run->store, *out, err) : 0;
}

struct line_search {
    struct requested_metric *requested;
    struct run_line_choice_search choice;
    size_t found;       /* tasks that have the metric */
    struct buf nearest; /* similar names, from a task that lacks it */
    struct error *err;
    int result;
};

static bool search_task(void *context, void *record)
{
    struct line_search *search = context;
    struct scoring *scoring = &search->requested->scoring;
    struct task *task;
    search->result = requested_metric_load_task(search->requested, record, &task, search->err);
    if (search->result < 0)
        return false;
    if (run_line_choice_search_add(&search->choice, scoring, task))
        return ++search->found < TASKS_TO_CHOOSE_FROM || !search->choice.is_final;
    if (search->nearest.len == 0)
        summary_add_nearest(&task->journal, scoring->query.name, NEAREST_NAMES, &search->nearest);
    return true;
}

static int check_search(const struct line_search *search, struct error *err)
{
    const struct metric_query *query = &search->requested->scoring.query;
    const char *nearest = buf_str(&search->nearest);
    if (search->found == 0 && query->line)
        return error_set(err, ERR_NOT_FOUND, "no line with %s has the words of --line%s%s",
                         query->name, *nearest ? "; there is " : "", nearest);
    if (search->found == 0)
        return error_set(err, ERR_NOT_FOUND, "no task has given %s%s%s%s", query->name,
                         *nearest ? "; did you mean " : "", nearest, *nearest ? "?" : "");
    AUTO(buf_free) struct buf text = { 0 };
    for (size_t i = 0; i < search->choice.ambiguous.samples.len; i++) {
        buf_adds(&text, i ? ", or --line " : "--line ");
        text_add_shell_word(&text, search->choice.ambiguous.settings.items[i]);
        buf_addf(&text, " for \"%s\"", search->choice.ambiguous.samples.items[i]);
    }
    return text.len == 0 ? 0
                         : error_set(err, ERR_INVALID, "%s is on several kinds of line; add %s",
                                     query->name, text.data);
}

int requested_metric_open(struct requested_metric *requested, struct loaded_run *run,
                          const json_t *request, struct error *err)
{
    const struct engine *engine = &run->engine;
    const struct spec_metric *metric = &engine->rules.spec->metric;
    const char *name = json_get_text(request, "metric");
    const char *line = json_get_text(request, "line");
    const json_t *goal = json_object_get(request, "maximize");
    bool has_own_name = !name || text_equal(name, metric->name);
    bool has_own_lines = has_own_name && (!line || !metric->name);
    struct scoring *scoring = &requested->scoring;
    *requested = (struct requested_metric){ run, .scoring = scoring_of_run(engine),
                                            .task = engine->run.batch.lines.task };
    scoring->maximize = goal ? json_is_true(goal) : scoring->maximize;
    requested->is_runs_own = has_own_lines && scoring->maximize == metric->maximize;
    if (has_own_lines)
        return 0;

    scoring_free(scoring);
    scoring->query.line = line;
    if (!has_own_name)
        scoring->query =
            (struct metric_query){ name, line, .wants_curve = scoring->query.wants_curve };
    struct line_search search = { .requested = requested, .err = err };
    struct query_args all = { { FIRST_TASK - 1 } };
    bool failed = store_query(run->store, QUERY_TASKS_AFTER, all, search_task, &search, err) < 0 ||
                  search.result < 0 || check_search(&search, err) < 0;
    requested->task = search.choice.task;
    for (size_t i = 0; i < search.choice.ambiguous.samples.len; i++)
        strlist_add(&requested->lines, search.choice.ambiguous.settings.items[i]);
    ambiguous_lines_free(&search.choice.ambiguous);
    buf_free(&search.nearest);
    return failed ? -1 : 0;
}

void requested_metric_free(struct requested_metric *requested)
{
    scoring_free(&requested->scoring);
    task_free(requested->loaded);
    strlist_free(&requested->lines);
}
