#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/option_groups.h"
#include "cli/optional_run_name.h"
#include "cli/view/curve_chart.h"
#include "cli/view/curve_rows.h"
#include "cli/view/metric_source_text.h"
#include "client/results/curve_query.h"
#include "term/line_chart.h"

#define TASKS_PER_CALL 200

struct curves_options {
    const char *metric;
    struct ranking_options ranking;
    bool json;
    bool csv;
    const char *on;
};

static const struct option option_table[] = {
    CLI_TEXT("metric", "NAME", curves_options, metric,
             "draw this metric (default: the one that ranks the tasks)"),
    CLI_RANKING(curves_options),
    CLI_JSON(curves_options),
    CLI_FLAG(0, "csv", curves_options, csv, "print CSV"),
    CLI_ON(curves_options),
    CLI_END,
};

static int add_named_tasks(struct curve_query *query, const char *list, struct error *err)
{
    AUTO(task_list_free) struct task_list tasks = { 0 };
    if (task_list_parse(&tasks, list, err) < 0)
        return -1;
    for (size_t i = 0; i < tasks.len; i++) {
        AUTO(task_row_free) struct task_row task = { 0 };
        if (client_get_task(query->ranking.client, tasks.ids[i], &task, err) < 0)
            return -1;
        json_array_append_new(query->ids, json_integer(tasks.ids[i]));
    }
    return 0;
}

static int print_rows(struct curve_query *query, bool as_json, struct error *err)
{
    struct curve_rows rows = { .as_json = as_json };
    int64_t thinned = 0;
    while (curve_query_has_more(query)) {
        AUTO(curves_reply_free) struct curves_reply reply = { 0 };
        if (curve_query_fetch(query, TASKS_PER_CALL, &reply, err) < 0)
            return -1;
        for (size_t i = 0; i < reply.curves.len; i++) {
            const struct task_curve *curve = &reply.curves.items[i];
            curve_rows_print(&rows, curve, &reply.source);
            thinned += curve->reports > (int64_t)task_curve_len(curve);
        }
    }
    curve_rows_end(&rows);
    terminal_flush(stdout);
    if (thinned > 0)
        terminal_print_notice(STYLE_PLAIN, "",
                              "%" PRId64
                              " long curve%s thinned, keeping the first, last, best and extreme "
                              "points and the NaNs.",
                              thinned, thinned == 1 ? " is" : "s are");
    return 0;
}

/* Fills the chart with the first tasks that have a curve. */
static int fill_chart(struct curve_query *query, struct curve_chart *chart, struct error *err)
{
    while (curve_query_has_more(query) && chart->len < LINE_CHART_MAX_CURVES) {
        size_t max_tasks =
            query->done < LINE_CHART_MAX_CURVES ? LINE_CHART_MAX_CURVES : TASKS_PER_CALL;
        if (curve_query_fetch(query, max_tasks, &chart->reply, err) < 0)
            return -1;
        for (size_t i = 0; i < chart->reply.curves.len; i++) {
            const struct task_curve *curve = &chart->reply.curves.items[i];
            if (task_curve_len(curve) == 0)
                continue;
            if (chart->len == LINE_CHART_MAX_CURVES) {
                query->done -= chart->reply.curves.len - i;
                break;
            }
            curve_chart_add_curve(chart, curve);
        }
    }
    AUTO_JSON json_t *request = ranking_request(&query->ranking);
    for (size_t i = 0; i < chart->len; i++) {
        int64_t id = chart->task_ids[i];
        if (client_get_task_by(query->ranking.client, request, id, &chart->tasks[i], err) < 0)
            return -1;
        if (id == query->best_task && !query->ranking.status.repeats.present)
            chart->best_task = id;
    }
    return 0;
}

static int draw(struct curve_query *query, const char *named, struct error *err)
{
    const char *run = query->ranking.client->name;
    if (named && json_array_size(query->ids) > LINE_CHART_MAX_CURVES)
        return error_set(err, ERR_INVALID,
                         "a chart holds %d tasks at most; --csv and --json hold any number",
                         LINE_CHART_MAX_CURVES);
    if (named && !query->ranking.is_custom)
        query->best_task = query->ranking.status.best.task;
    AUTO(curve_chart_free)
    struct curve_chart chart = { &query->ranking, query->metric,
                                 .is_ranked = text_equal(query->metric, query->ranking.name) };
    if (fill_chart(query, &chart, err) < 0)
        return -1;
    if (chart.len == 0 && named)
        return error_set(err, ERR_NOT_FOUND, "task %s of %s has not reported %s", named, run,
                         query->metric);
    if (chart.len == 0)
        return error_set(err, ERR_NOT_FOUND, "no task of %s has reported %s", run, query->metric);
    AUTO(buf_free) struct buf text = { 0 };
    curve_chart_draw(&chart, &text);
    if (curve_query_has_more(query))
        buf_addf(&text, "These are the %s %d of %zu tasks; `drover curves %s N,N` draws others.\n",
                 query->best_task ? "best" : "first", LINE_CHART_MAX_CURVES,
                 json_array_size(query->ids), run);
    terminal_write(stdout, &text);
    return 0;
}

static int curves(const struct command_line *line, struct error *err)
{
    const struct curves_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(curve_query_free) struct curve_query query = { 0 };
    struct run_args args = optional_run_name_split(line, task_list_is_word);
    bool as_rows = options->json || options->csv;
    if (options->json && options->csv)
        return error_set(err, ERR_INVALID, "give either --json or --csv, not both");
    if (client_open(args.run, options->on, &client, err) < 0 ||
        curve_query_open(client, options->metric, &options->ranking, &query, err) < 0 ||
        (args.arg ? add_named_tasks(&query, args.arg, err)
                  : curve_query_add_all_tasks(&query, !as_rows, err)) < 0)
        return -1;
    if ((as_rows ? print_rows(&query, options->json, err) : draw(&query, args.arg, err)) < 0)
        return -1;
    AUTO(buf_free) struct buf note = { 0 };
    if (!json_object_get(query.request, "metric"))
        metric_text_add_candidates(&note, &query.ranking.status);
    terminal_write(stderr, &note);
    return 0;
}

const struct command curves_command = {
    .name = "curves",
    .args = "[RUN] [TASK]",
    .max_args = 2,
    .summary = "draw a metric at each step",
    .details = "Draws the learning curves of the six best tasks, for the run's metric or any\n"
               "other that they reported. To choose the tasks yourself, give TASK as one number\n"
               "or a list such as 3,7,12. A NaN or an infinity leaves a gap in the line and is\n"
               "marked below it. The scale is logarithmic if a few large values would otherwise\n"
               "flatten the rest.\n"
               "\n"
               "--json and --csv print one row for each point of every task, with the fields\n"
               "task, step, value, time and source. A very long curve is thinned evenly, but\n"
               "keeps its first, last, best and extreme points and its NaNs.\n",
    .options = option_table,
    .options_size = sizeof(struct curves_options),
    .run = curves,
};
