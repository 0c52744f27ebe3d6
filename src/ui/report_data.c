#include "ui/report_data.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/results/ranking.h"
#include "ui/run_queries.h"

/* The page shows no more than this; see web/script/run.js. */
#define MAX_ENTRIES 100000

/* The best tasks' curves are detailed. All the others share a budget of points. */
#define DETAILED_CURVES 100
#define DETAILED_POINTS 200
#define SHARED_POINTS 200000
#define MIN_POINTS 4
#define CURVES_AT_ONCE 200

/* Of other metrics than the run's, only the best tasks have curves, which share another budget. */
#define OTHER_METRICS 30
#define OTHER_POINTS 100000

/* Logs and lists of files are kept for the first tasks that failed or diverged, and for the best of
 * the others. */
#define FAILED_LOGS 50
#define OTHER_LOGS 150
#define LOGGED_ATTEMPTS 3
#define LOG_BYTES (16 * KIB)
#define LISTED_FILES 50

/* Takes ownership of `request`. */
static int ask(struct client *client, const char *name, json_t *request, json_t **out,
               struct error *err)
{
    AUTO_JSON json_t *owned = request;
    return ui_query_ask(ui_query_find(name), client, owned, out, err);
}

/* Joins the pages of a list into one answer. `key` is the member that holds an entry's id, or NULL
 * if the answer has "next". */
static int gather_list(struct client *client, const char *name, const char *key,
                       json_t *report_data, struct error *err)
{
    AUTO_JSON json_t *all = json_array();
    for (json_int_t after = PREPARE_TASK - 1;;) {
        AUTO_JSON json_t *answer = NULL;
        if (ask(client, name, json_pack("{sI}", "after", after), &answer, err) < 0)
            return -1;
        json_t *page = json_object_get(answer, name);
        size_t len = json_array_size(page);
        json_array_extend(all, page);
        after =
            key ? json_get_int(json_array_get(page, len - 1), key) : json_get_int(answer, "next");
        if (len == 0 || json_array_size(all) >= MAX_ENTRIES) {
            json_object_set(answer, name, all);
            json_object_set(report_data, name, answer);
            return 0;
        }
    }
}

struct ranked_task {
    int64_t id;
    int64_t attempts;
    bool has_failed;
};

/* Best first. */
struct ranked_tasks {
    struct ranked_task *items;
    size_t len;
};

/* The caller frees `items`. */
static struct ranked_tasks rank_tasks(const json_t *tasks, bool maximize)
{
    size_t len = json_array_size(tasks);
    AUTO_FREE struct scored_row *order = xcalloc(len + 1, sizeof(*order));
    for (size_t i = 0; i < len; i++) {
        struct task_row row = task_row_decode(json_array_get(tasks, i));
        row.value = isnan(row.mean) ? row.value : row.mean;
        order[i] = scored_row_of_task(&row, maximize, i);
    }
    sort_rows(order, len);
    struct ranked_tasks ranked = { xcalloc(len + 1, sizeof(struct ranked_task)), len };
    for (size_t i = 0; i < len; i++) {
        struct task_row row = task_row_decode(json_array_get(tasks, order[i].row));
        ranked.items[i] =
            (struct ranked_task){ row.task, row.attempts,
                                  row.state == TASK_FAILED || row.state == TASK_DIVERGED };
    }
    return ranked;
}

struct curve_metric {
    const char *name; /* NULL for the run's own */
    const char *line; /* selects one of several kinds of line, or is NULL */
};

static const struct curve_metric own_metric = { NULL, NULL };

/* Asks for the curves of the tasks from `from` up to `to`, of which the answer may have only the
 * first. Curves with `points` of 0 are detailed. */
static int ask_curves(struct client *client, struct curve_metric metric,
                      const struct ranked_task *from, const struct ranked_task *to, size_t points,
                      json_t **out, struct error *err)
{
    json_t *ids = json_array();
    for (const struct ranked_task *task = from; task < to; task++)
        json_array_append_new(ids, json_integer(task->id));
    json_t *request =
        json_pack("{so ss* ss* sb si sb sb}", "tasks", ids, "metric", metric.name, "line",
                  metric.line, "offer_lines", !metric.line, "points",
                  points ? (int)points : DETAILED_POINTS, "detail", !points, "align", !points);
    return ask(client, "curves", request, out, err);
}

static int gather_curves(struct client *client, struct ranked_tasks ranked, json_t *report_data,
                         struct error *err)
{
    size_t len = ranked.len;
    json_t *all = json_array();
    json_object_set_new(report_data, "curves", json_pack("{so}", "curves", all));
    for (size_t done; (done = json_array_size(all)) < len;) {
        bool is_detailed = done < DETAILED_CURVES;
        size_t points =
            is_detailed ? 0 : MIN(MAX(SHARED_POINTS / len, MIN_POINTS), DETAILED_POINTS);
        size_t end = MIN(len, is_detailed ? DETAILED_CURVES : done + CURVES_AT_ONCE);
        AUTO_JSON json_t *answer = NULL;
        if (ask_curves(client, own_metric, ranked.items + done, ranked.items + end, points, &answer,
                       err) < 0)
            return -1;
        if (json_array_size(json_object_get(answer, "curves")) == 0) {
            json_object_set(report_data, "curves", answer);
            return 0;
        }
        json_array_extend(all, json_object_get(answer, "curves"));
        json_object_update_missing(json_object_get(report_data, "curves"), answer);
    }
    return 0;
}

/* Adds to `others` an answer with the best tasks' curves of `metric`, or with the "error" that the
 * run refused them with. If the answer offers kinds of line instead, one follows for each kind. */
static int gather_other_metric(struct client *client, struct ranked_tasks ranked,
                               struct curve_metric metric, size_t max_points, json_t *others,
                               struct error *err)
{
    size_t len = MIN(ranked.len, DETAILED_CURVES);
    json_t *all = json_array();
    json_t *whole =
        json_pack("{ss ss* so}", "metric", metric.name, "line", metric.line, "curves", all);
    json_array_append_new(others, whole);
    for (size_t done, points = 0; (done = json_array_size(all)) < len && points < max_points;) {
        AUTO_JSON json_t *answer = NULL;
        if (ask_curves(client, metric, ranked.items + done, ranked.items + len, 0, &answer, err) <
            0) {
            json_object_set_new(whole, "error", json_text(err->message));
            bool is_refusal = err->kind == ERR_INVALID || err->kind == ERR_NOT_FOUND;
            return is_refusal && connection_is_open(&client->connection) ? 0 : -1;
        }
        json_object_update_missing(whole, answer);
        const json_t *curves = json_object_get(answer, "curves");
        if (json_array_size(curves) == 0)
            break;
        for (size_t i = 0; i < json_array_size(curves) && points < max_points; i++) {
            json_array_append(all, json_array_get(curves, i));
            points += json_array_size(json_object_get(json_array_get(curves, i), "steps"));
        }
    }
    const json_t *lines = json_object_get(whole, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        metric.line = json_string_value(json_array_get(lines, i));
        if (gather_other_metric(client, ranked, metric, max_points / json_array_size(lines), others,
                                err) < 0)
            return -1;
    }
    return 0;
}

/* A coordinator of release 0.1.0 has only the run's own metric, and does not name it. */
static int gather_other_curves(struct client *client, struct ranked_tasks ranked,
                               json_t *report_data, struct error *err)
{
    json_t *others = json_array();
    json_object_set_new(report_data, "other_curves", others);
    AUTO_JSON json_t *own = NULL;
    if (ask_curves(client, own_metric, ranked.items, ranked.items, 0, &own, err) < 0)
        return -1;
    const json_t *tasks =
        json_object_get(own, "metric") ? json_at(report_data, "tasks.tasks") : NULL;
    AUTO(strlist_free) struct strlist names = { 0 };
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const char *name;
        json_t *unused;
        json_object_foreach (json_object_get(json_array_get(tasks, i), "metrics"), name, unused) {
            bool is_other = !text_equal(name, json_get_text(own, "metric")) &&
                            !text_equal(name, json_get_text(own, "step"));
            if (is_other && names.len < OTHER_METRICS && !strlist_has(&names, name))
                strlist_add(&names, name);
        }
    }
    for (size_t i = 0; i < names.len; i++) {
        struct curve_metric metric = { .name = names.items[i] };
        if (gather_other_metric(client, ranked, metric, OTHER_POINTS / names.len, others, err) < 0)
            return -1;
    }
    return 0;
}

static int gather_log(struct client *client, const struct ranked_task *task, json_t *logs,
                      struct error *err)
{
    json_int_t id = task->id;
    json_int_t last = task->attempts;
    for (json_int_t attempt = MAX(last - LOGGED_ATTEMPTS + 1, 1); attempt <= last; attempt++) {
        json_t *log;
        AUTO_JSON json_t *which =
            json_pack("{sI sI sI}", "task", id, "attempt", attempt, "bytes", (json_int_t)LOG_BYTES);
        if (ask(client, "log", json_incref(which), &log, err) < 0)
            return -1;
        json_object_update(log, which);
        json_array_append_new(logs, log);
    }
    return 0;
}

/* The files may be on a volume that is away, which is no reason to have no report. */
static void gather_files(struct client *client, json_int_t task, json_t *lists)
{
    json_t *list;
    struct error err;
    if (ask(client, "files", json_pack("{sI si}", "task", task, "limit", LISTED_FILES), &list,
            &err) < 0)
        list = json_pack("{so}", "remark", json_text(err.message));
    json_object_set_new(list, "task", json_integer(task));
    json_array_append_new(lists, list);
}

static int gather_details(struct client *client, struct ranked_tasks ranked, json_t *report_data,
                          struct error *err)
{
    json_t *logs = json_array();
    json_t *files = json_array();
    json_object_set_new(report_data, "logs", logs);
    json_object_set_new(report_data, "files", files);
    size_t failures = 0;
    size_t others = 0;
    for (size_t i = 0; i < ranked.len; i++) {
        const struct ranked_task *task = &ranked.items[i];
        bool is_kept = (task->has_failed && failures++ < FAILED_LOGS) || others++ < OTHER_LOGS;
        if (!is_kept)
            continue;
        if (gather_log(client, task, logs, err) < 0)
            return -1;
        gather_files(client, task->id, files);
    }
    return 0;
}

static int gather_one(struct client *client, const char *name, json_t *report_data,
                      struct error *err)
{
    json_t *answer;
    if (ask(client, name, NULL, &answer, err) < 0)
        return -1;
    json_object_set_new(report_data, name, answer);
    return 0;
}

int report_data_gather(struct client *client, json_t **out, struct error *err)
{
    AUTO_JSON json_t *report_data = json_pack("{sI}", "made_ms", (json_int_t)clock_wall_ms());
    if (gather_one(client, "status", report_data, err) < 0 ||
        gather_list(client, "events", "id", report_data, err) < 0 ||
        gather_list(client, "readings", NULL, report_data, err) < 0 ||
        gather_list(client, "tasks", "task", report_data, err) < 0 ||
        gather_one(client, "importance", report_data, err) < 0)
        return -1;
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    status_reply_decode(json_object_get(report_data, "status"), &reply);
    struct ranked_tasks ranked =
        rank_tasks(json_at(report_data, "tasks.tasks"), run_status_maximizes(&reply.status));
    struct ranked_tasks with_curves = { ranked.items,
                                        reply.status.metric.present ? ranked.len : 0 };
    bool failed = gather_curves(client, with_curves, report_data, err) < 0 ||
                  gather_other_curves(client, ranked, report_data, err) < 0 ||
                  gather_details(client, ranked, report_data, err) < 0;
    free(ranked.items);
    if (failed)
        return -1;
    *out = STEAL(report_data);
    return 0;
}
