#include "client/results/curve_query.h"

#include <math.h>

#include "base/text.h"

#define MAX_POINTS 20000

void curve_query_free(struct curve_query *query)
{
    ranking_free(&query->ranking);
    json_decref(query->request);
    json_decref(query->ids);
}

int curve_query_open(struct client *client, const char *metric,
                     const struct ranking_options *options, struct curve_query *query,
                     struct error *err)
{
    query->ids = json_array();
    struct ranking_options ranked = *options;
    ranked.line = metric ? NULL : options->line;
    if (metric && !*metric)
        return error_set(err, ERR_INVALID, "--metric needs the name of a metric");
    if (ranking_open(client, &ranked, &query->ranking, err) < 0)
        return -1;
    struct ranking *ranking = &query->ranking;
    query->metric = metric ? metric : ranking->name;
    if (!query->metric)
        return error_set(err, ERR_INVALID,
                         "%s has no metric of its own, so give --metric NAME; `drover results %s` "
                         "shows the names",
                         client->name, client->name);
    if (text_equal(query->metric, ranking->name)) {
        ranking->line = options->line;
        ranking->is_custom |= options->line != NULL;
        query->request = ranking_request(ranking);
    } else {
        query->request = json_pack("{so so*}", "metric", json_text(query->metric), "line",
                                   options->line ? json_text(options->line) : NULL);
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
    for (size_t i = 0; row->attempts > 0 && i < MAX(json_array_size(row->repeats), 1); i++) {
        int64_t task = row->repeats ? task_row_repeat(row, i).task : row->task;
        PUSH(listing->ranks, listing->len,
             scored_row_of_task(row, listing->maximize, (size_t)task));
    }
}

int curve_query_add_all_tasks(struct curve_query *query, bool best_first, struct error *err)
{
    struct listing listing = { .maximize = query->ranking.maximize };
    query->ranking.by_task = !best_first;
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

/* Tells a bad request from a coordinator that is too old: one that has the "events" call has
 * "curves" too. */
static int explain_error(struct client *client, struct error *err)
{
    struct error original = *err;
    if (err->kind != ERR_INVALID ||
        client_call(client, "events", json_pack("{sI}", "after", (json_int_t)INT64_MAX), err) ==
            0) {
        *err = original;
        return -1;
    }
    return err->kind == ERR_INVALID ? client_fail_too_old(client, "cannot give curves", err) : -1;
}

int curve_query_fetch(struct curve_query *query, size_t max_tasks, struct curves_reply *reply,
                      struct error *err)
{
    struct client *client = query->ranking.client;
    json_t *ids = json_array();
    for (size_t i = query->done; i < MIN(query->done + max_tasks, json_array_size(query->ids)); i++)
        json_array_append(ids, json_array_get(query->ids, i));
    json_t *request = json_pack("{so si sb}", "tasks", ids, "points", MAX_POINTS, "detail", true);
    json_object_update(request, query->request);
    if (client_call(client, "curves", request, err) < 0)
        return explain_error(client, err);
    if (client_check_metric(client, query->request, err) < 0)
        return -1;
    curves_reply_decode(client->answer, reply);
    if (reply->curves.len == 0)
        return error_set(err, ERR_SYSTEM, "a bad answer arrived: it has no curve");
    query->done += reply->curves.len;
    return 0;
}

bool curve_query_has_more(const struct curve_query *query)
{
    return query->done < json_array_size(query->ids);
}
