#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/option_groups.h"
#include "cli/run_args.h"
#include "cli/view/curve_chart.h"
#include "cli/view/curve_rows.h"
#include "cli/view/metric_text.h"
#include "client/results/ranking.h"
#include "term/line_chart.h"

#define MOST_POINTS 20000
#define TASKS_AT_ONCE 200

struct curves_options {
    const char *metric;
    struct ranking_options ranking;
    bool json;
    bool csv;
    const char *on;
};

static const struct option option_table[] = {
    CLI_TEXT("metric", "NAME", curves_options, metric,
             "the metric to draw (default: the one that ranks the tasks)"),
    CLI_RANKING(curves_options),
    CLI_JSON(curves_options),
    CLI_FLAG(0, "csv", curves_options, csv, "print CSV"),
    CLI_ON(curves_options),
    CLI_END,
};

struct query {
    struct ranking ranking;
    const char *metric;
    json_t *request;   /* the fields of "curves" that name the metric */
    json_t *ids;       /* of the tasks, in the order in which they are shown */
    size_t done;       /* how many of those have been fetched */
    int64_t best_task; /* or 0 */
};

static void query_free(struct query *query)
{
    ranking_free(&query->ranking);
    json_decref(query->request);
    json_decref(query->ids);
}
DEFINE_AUTO_STRUCT(struct query, query_free)

/* A --metric that is not the ranking's leaves the order of the tasks as it is. */
static int choose_metric(struct client *client, const struct curves_options *options,
                         struct query *query, struct error *err)
{
    struct ranking_options ranked = options->ranking;
    ranked.line = options->metric ? NULL : options->ranking.line;
    if (options->metric && !*options->metric)
        return error_set(err, ERR_INVALID, "--metric needs the name of a metric");
    if (ranking_open(client, &ranked, &query->ranking, err) < 0)
        return -1;
    struct ranking *ranking = &query->ranking;
    query->metric = options->metric ? options->metric : ranking->name;
    if (!query->metric)
        return error_set(err, ERR_INVALID,
                         "%s has no metric of its own, so give --metric NAME; `drover results %s` "
                         "shows the names",
                         client->name, client->name);
    if (text_equal(query->metric, ranking->name)) {
        ranking->line = options->ranking.line;
        ranking->is_custom |= options->ranking.line != NULL;
        query->request = ranking_request(ranking);
    } else {
        query->request = json_pack("{so so*}", "metric", json_text(query->metric), "line",
                                   options->ranking.line ? json_text(options->ranking.line) : NULL);
    }
    return 0;
}

struct listing {
    bool maximize;
    struct scored_row *ranks; /* each with the task's id as its row */
    size_t len;
};

static void list_task(void *context, const struct task_row *row)
{
    struct listing *listing = context;
    if (row->attempts > 0)
        PUSH(listing->ranks, listing->len,
             scored_row_of(row->value, listing->maximize, (size_t)row->task));
}

static int list_all_tasks(struct query *query, bool best_first, struct error *err)
{
    struct listing listing = { .maximize = query->ranking.maximize };
    int result = ranking_each_task(&query->ranking, list_task, &listing, err);
    if (best_first)
        sort_rows(listing.ranks, listing.len);
    if (best_first && listing.len > 1 && isfinite(listing.ranks[0].score))
        query->best_task = (int64_t)listing.ranks[0].row;
    for (size_t i = 0; i < listing.len; i++)
        json_array_append_new(query->ids, json_integer((json_int_t)listing.ranks[i].row));
    free(listing.ranks);
    return result;
}

static int list_named_tasks(struct query *query, const char *list, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy; rest;) {
        int64_t id;
        AUTO(task_row_free) struct task_row task = { 0 };
        if (command_line_parse_number("TASK", strsep(&rest, ","), 1, INT64_MAX, &id, err) < 0 ||
            client_get_task(query->ranking.client, id, &task, err) < 0)
            return -1;
        json_array_append_new(query->ids, json_integer(id));
    }
    return 0;
}

/* A coordinator that knows "events" knows "curves" too, so its refusal was of the request. */
static int explain_refusal(struct client *client, struct error *err)
{
    struct error refusal = *err;
    if (err->kind != ERR_INVALID ||
        client_call(client, "events", json_pack("{sI}", "after", (json_int_t)INT64_MAX), err) ==
            0) {
        *err = refusal;
        return -1;
    }
    return err->kind == ERR_INVALID ? client_fail_too_old(client, "cannot give curves", err) : -1;
}

/* Replaces `reply` with the curves of the next few tasks, of which there is at least one. */
static int fetch_next(struct query *query, size_t most, struct curves_reply *reply,
                      struct error *err)
{
    struct client *client = query->ranking.client;
    json_t *ids = json_array();
    for (size_t i = query->done; i < MIN(query->done + most, json_array_size(query->ids)); i++)
        json_array_append(ids, json_array_get(query->ids, i));
    json_t *request = json_pack("{so si sb}", "tasks", ids, "points", MOST_POINTS, "detail", true);
    json_object_update(request, query->request);
    if (client_call(client, "curves", request, err) < 0)
        return explain_refusal(client, err);
    if (client_check_metric(client, query->request, err) < 0)
        return -1;
    curves_reply_decode(client->answer, reply);
    if (reply->curves.len == 0)
        return error_set(err, ERR_SYSTEM, "a bad answer arrived: it has no curve");
    query->done += reply->curves.len;
    return 0;
}

static bool has_more(const struct query *query)
{
    return query->done < json_array_size(query->ids);
}

static int print_rows(struct query *query, bool as_json, struct error *err)
{
    struct curve_rows rows = { .as_json = as_json };
    int64_t thinned = 0;
    while (has_more(query)) {
        AUTO(curves_reply_free) struct curves_reply reply = { 0 };
        if (fetch_next(query, TASKS_AT_ONCE, &reply, err) < 0)
            return -1;
        for (size_t i = 0; i < reply.curves.len; i++) {
            const struct task_curve *curve = &reply.curves.items[i];
            curve_rows_print(&rows, curve, &reply.source);
            thinned += curve->reports > (int64_t)task_curve_len(curve);
        }
    }
    curve_rows_end(&rows);
    fflush(stdout);
    if (thinned > 0)
        terminal_say(STYLE_PLAIN, "",
                     "%" PRId64 " long curve%s thinned, keeping the first, last, best and extreme "
                     "points and the NaNs.",
                     thinned, thinned == 1 ? " is" : "s are");
    return 0;
}

/* Fills the chart with the first tasks that have a curve. */
static int fill_chart(struct query *query, struct curve_chart *chart, struct error *err)
{
    while (has_more(query) && chart->len < LINE_CHART_MAX_CURVES) {
        size_t most = query->done < LINE_CHART_MAX_CURVES ? LINE_CHART_MAX_CURVES : TASKS_AT_ONCE;
        if (fetch_next(query, most, &chart->reply, err) < 0)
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
        chart->best_task = id == query->best_task ? id : chart->best_task;
    }
    return 0;
}

static int draw(struct query *query, const char *named, struct error *err)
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
    if (has_more(query))
        buf_addf(&text, "These are the %s %d of %zu tasks; `drover curves %s N,N` draws others.\n",
                 query->best_task ? "best" : "first", LINE_CHART_MAX_CURVES,
                 json_array_size(query->ids), run);
    terminal_write(stdout, &text);
    return 0;
}

static bool is_task_list(const char *word)
{
    return *word && word[strspn(word, "0123456789,")] == '\0';
}

static int curves(const struct command_line *line, struct error *err)
{
    const struct curves_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(query_free) struct query query = { .ids = json_array() };
    struct run_args args = run_args_split(line, is_task_list);
    bool as_rows = options->json || options->csv;
    if (options->json && options->csv)
        return error_set(err, ERR_INVALID, "give either --json or --csv, not both");
    if (client_open(args.run, options->on, &client, err) < 0 ||
        choose_metric(client, options, &query, err) < 0 ||
        (args.arg ? list_named_tasks(&query, args.arg, err)
                  : list_all_tasks(&query, !as_rows, err)) < 0)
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
    .details = "Draws the run's metric, or any other that its tasks gave, for the six best tasks.\n"
               "TASK is one task instead, or several, as in 3,7,12. A NaN or an infinity breaks\n"
               "the line, and is marked below it. The scale is logarithmic where a few large\n"
               "values would flatten the rest.\n"
               "\n"
               "--json and --csv give a row for each point of every task: task, step, value,\n"
               "time and source. A very long curve is thinned evenly, and keeps its first, last,\n"
               "best and extreme points and its NaNs.\n",
    .options = option_table,
    .options_size = sizeof(struct curves_options),
    .run = curves,
};
