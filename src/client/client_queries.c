#include "client/client_queries.h"

#include <inttypes.h>

#include "base/text.h"

/* A page with fewer tasks is the last one, or has tasks whose sizes cannot be predicted. */
#define MIN_TASKS_TO_PREFETCH 64

int client_get_status(struct client *client, struct run_status *status, struct error *err)
{
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    run_status_decode(json_object_get(client->answer, "status"), status);
    return 0;
}

int client_get_status_reply(struct client *client, struct status_reply *reply, struct error *err)
{
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    status_reply_decode(client->answer, reply);
    return 0;
}

int client_watch(struct client *client, int64_t wait_ms, int64_t after_event,
                 struct status_reply *reply, struct error *err)
{
    json_t *request = json_pack("{sI sI sI}", "version", (json_int_t)reply->version, "wait_ms",
                                (json_int_t)wait_ms, "after_event", (json_int_t)after_event);
    if (client_call(client, "watch", request, err) < 0)
        return -1;
    status_reply_decode(client->answer, reply);
    return client->answer != NULL;
}

int client_fail_too_old(const struct client *client, const char *limitation, struct error *err)
{
    return error_set(err, ERR_INVALID,
                     "%s keeps the earlier drover that started it, which %s; `drover logs %s` has "
                     "what its tasks printed",
                     client->name, limitation, client->name);
}

int client_check_metric(const struct client *client, const json_t *request, struct error *err)
{
    const char *asked = json_get_text(request, "metric");
    if (!asked || text_equal(asked, json_get_text(client->answer, "metric")))
        return 0;
    return client_fail_too_old(client, "keeps only the curve of the run's own metric", err);
}

static json_t *new_tasks_request(json_t *metric, int64_t after, int limit)
{
    json_t *request =
        json_pack("{ss sI si}", "call", "tasks", "after", (json_int_t)after, "limit", limit);
    json_object_update(request, metric);
    return request;
}

/* Gives a new reference to an array of tasks. A `limit` of 0 asks for as many as fit a page. */
static int get_page(struct client *client, json_t *metric, int64_t after, int limit, json_t **out,
                    struct error *err)
{
    if (limit > 1) {
        AUTO_JSON json_t *next = new_tasks_request(metric, after + limit, limit);
        client->likely_next = json_format(next);
    }
    int result = client_call(client, "tasks", new_tasks_request(metric, after, limit), err);
    xstrset(&client->likely_next, NULL);
    if (result < 0 || client_check_metric(client, metric, err) < 0)
        return -1;
    *out = json_incref(json_object_get(client->answer, "tasks"));
    return 0;
}

/* Ids have no gaps. With a limit that fits in a page, the start of the next page is known in
 * advance, so that page can be prefetched. */
static int choose_limit(int limit, int received)
{
    return received == limit ? limit : received < MIN_TASKS_TO_PREFETCH ? 0 : received * 3 / 4;
}

int client_each_task_by(struct client *client, json_t *metric, int64_t after, client_task_fn *visit,
                        void *context, struct error *err)
{
    for (int limit = 0;;) {
        AUTO_JSON json_t *page = NULL;
        if (get_page(client, metric, after, limit, &page, err) < 0)
            return -1;
        if (json_array_size(page) == 0)
            return 0;
        limit = choose_limit(limit, (int)json_array_size(page));
        for (size_t i = 0; i < json_array_size(page); i++) {
            struct task_row row = task_row_decode(json_array_get(page, i));
            after = row.repeats ? row.trial : row.task;
            visit(context, &row);
        }
    }
}

int client_each_task(struct client *client, int64_t after, client_task_fn *visit, void *context,
                     struct error *err)
{
    return client_each_task_by(client, NULL, after, visit, context, err);
}

int client_each_trial(struct client *client, json_t *metric, client_task_fn *visit, void *context,
                      struct error *err)
{
    AUTO_JSON json_t *request = json_pack("{sb}", "by_trial", true);
    json_object_update(request, metric);
    return client_each_task_by(client, request, FIRST_TASK - 1, visit, context, err);
}

int client_get_task_by(struct client *client, json_t *metric, int64_t id, struct task_row *out,
                       struct error *err)
{
    AUTO_JSON json_t *page = NULL;
    if (get_page(client, metric, id - 1, 1, &page, err) < 0)
        return -1;
    struct task_row row = task_row_decode(json_array_get(page, 0));
    if (row.task != id && id == FINISH_TASK)
        return error_set(err, ERR_NOT_FOUND, "%s has not run a `finish`", client->name);
    if ((!row.json || row.task != id) && id == PREPARE_TASK)
        return error_set(err, ERR_NOT_FOUND,
                         "%s has no task 0, which is `prepare`; its tasks count from 1",
                         client->name);
    if (!row.json || row.task != id)
        return error_set(err, ERR_NOT_FOUND,
                         "%s has no task %" PRId64 "; `drover results %s` lists them", client->name,
                         id, client->name);
    *out = task_row_copy(&row);
    return 0;
}

int client_get_task(struct client *client, int64_t id, struct task_row *out, struct error *err)
{
    return client_get_task_by(client, NULL, id, out, err);
}

int client_get_log(struct client *client, struct attempt_id attempt, int64_t position,
                   struct log_end *end, struct error *err)
{
    json_t *request = json_pack("{sI sI sI}", "task", (json_int_t)attempt.task, "attempt",
                                (json_int_t)attempt.number, "position", (json_int_t)position);
    if (client_call(client, "log", request, err) < 0)
        return -1;
    *end = (struct log_end){ .attempt = json_get_int(client->answer, "attempt"),
                             .position = json_get_int(client->answer, "position"),
                             .finished = json_get_bool(client->answer, "finished") };
    return 0;
}
