#include "ui/report_data.h"

#include "base/clock.h"
#include "base/text.h"
#include "client/results/ranking.h"
#include "ui/query.h"

/* The page shows no more; see web/run.js. */
#define MOST_ENTRIES 100000

/* The best tasks' curves are fine, and all the others share a number of points. */
#define FINE_CURVES 100
#define FINE_POINTS 200
#define SHARED_POINTS 200000
#define LEAST_POINTS 4
#define CURVES_AT_ONCE 200

/* Logs are of the first tasks that had trouble, and of the best of the others. */
#define TROUBLED_LOGS 50
#define OTHER_LOGS 150
#define LOGGED_ATTEMPTS 3
#define LOG_BYTES (16 * KIB)

/* Takes `details`. */
static int ask(struct client *client, const char *name, json_t *details, json_t **out,
               struct error *err)
{
    AUTO_JSON json_t *owned = details;
    return ui_query_ask(ui_query_find(name), client, owned, out, err);
}

/* Joins the pages of a list into one answer. `key` is the member by which an entry is known. */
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
        if (len == 0 || json_array_size(all) >= MOST_ENTRIES) {
            json_object_set(answer, name, all);
            json_object_set(report_data, name, answer);
            return 0;
        }
    }
}

/* A new array of the tasks, best first. */
static json_t *rank_tasks(const json_t *report_data)
{
    const json_t *tasks = json_at(report_data, "tasks.tasks");
    size_t len = json_array_size(tasks);
    AUTO_FREE struct rank *ranks = xcalloc(len + 1, sizeof(*ranks));
    bool maximize = ranking_maximizes(json_at(report_data, "status.status.metric"));
    for (size_t i = 0; i < len; i++)
        ranks[i] = ranking_place(maximize, json_array_get(tasks, i), i);
    rank_sort(ranks, len);
    json_t *ranked = json_array();
    for (size_t i = 0; i < len; i++)
        json_array_append(ranked, json_array_get(tasks, ranks[i].row));
    return ranked;
}

static int gather_curves(struct client *client, const json_t *ranked, json_t *report_data,
                         struct error *err)
{
    size_t len =
        json_is_object(json_at(report_data, "status.status.metric")) ? json_array_size(ranked) : 0;
    json_t *all = json_array();
    json_object_set_new(report_data, "curves", json_pack("{so}", "curves", all));
    for (size_t done; (done = json_array_size(all)) < len;) {
        bool is_fine = done < FINE_CURVES;
        size_t points =
            is_fine ? FINE_POINTS : MIN(MAX(SHARED_POINTS / len, LEAST_POINTS), FINE_POINTS);
        json_t *ids = json_array();
        for (size_t i = done; i < MIN(len, is_fine ? FINE_CURVES : done + CURVES_AT_ONCE); i++)
            json_array_append(ids, json_object_get(json_array_get(ranked, i), "task"));
        AUTO_JSON json_t *answer = NULL;
        if (ask(client, "curves", json_pack("{so si}", "tasks", ids, "points", (int)points),
                &answer, err) < 0)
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

static int gather_log(struct client *client, const json_t *task, json_t *logs, struct error *err)
{
    json_int_t id = json_get_int(task, "task");
    json_int_t last = json_get_int(task, "attempts");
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

static int gather_logs(struct client *client, const json_t *ranked, json_t *report_data,
                       struct error *err)
{
    json_t *logs = json_array();
    json_object_set_new(report_data, "logs", logs);
    size_t troubled = 0;
    size_t others = 0;
    for (size_t i = 0; i < json_array_size(ranked); i++) {
        const json_t *task = json_array_get(ranked, i);
        const char *state = json_get_text(task, "state");
        bool had_trouble = text_equal(state, "failed") || text_equal(state, "diverged");
        bool is_kept = (had_trouble && troubled++ < TROUBLED_LOGS) || others++ < OTHER_LOGS;
        if (is_kept && gather_log(client, task, logs, err) < 0)
            return -1;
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
    AUTO_JSON json_t *ranked = rank_tasks(report_data);
    if (gather_curves(client, ranked, report_data, err) < 0 ||
        gather_logs(client, ranked, report_data, err) < 0)
        return -1;
    *out = STEAL(report_data);
    return 0;
}
