#include "ui/run_queries.h"

#include "base/text.h"
#include "client/results/ranking.h"
#include "client/stored_status.h"
#include "ui/log_tail.h"
#include "ui/task_files.h"

#define MAX_SAFE_INTEGER ((INT64_C(1) << 53) - 1)

typedef int ask_fn(const struct ui_query *query, struct client *client, const json_t *request,
                   json_t **out, struct error *err);

struct ui_query {
    const char *name;
    ask_fn *ask;
    bool is_passive; /* it neither starts a coordinator nor waits for one */
};

static int forward(const struct ui_query *query, struct client *client, const json_t *request,
                   json_t **out, struct error *err)
{
    if (client_call(client, query->name, json_deep_copy(request), err) < 0)
        return -1;
    *out = STEAL(client->answer);
    return 0;
}

/* These calls reject only a bad "metric". A coordinator that rejects any other request is too old
 * to know the call. */
static int forward_if_known(const struct ui_query *query, struct client *client,
                            const json_t *request, json_t **out, struct error *err)
{
    if (forward(query, client, request, out, err) == 0)
        return 0;
    if (err->kind != ERR_INVALID || !connection_is_open(&client->connection) ||
        json_object_get(request, "metric"))
        return -1;
    *out = json_pack("{sb}", "unknown", true);
    return 0;
}

/* A browser would round a long whole number, such as a seed. */
static void stringify_big_integers(json_t *params)
{
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value) {
        json_int_t number = json_integer_value(value);
        stringify_big_integers(value);
        if (number > MAX_SAFE_INTEGER || number < -MAX_SAFE_INTEGER)
            json_object_set_new(params, name, json_sprintf("%" JSON_INTEGER_FORMAT, number));
    }
}

static int ask_tasks(const struct ui_query *query, struct client *client, const json_t *request,
                     json_t **out, struct error *err)
{
    if (forward(query, client, request, out, err) < 0)
        return -1;
    const json_t *tasks = json_object_get(*out, "tasks");
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        struct task_row row = task_row_decode(json_array_get(tasks, i));
        stringify_big_integers(row.inputs.params);
    }
    return 0;
}

/* The connection to a run that is not going is closed at once, so that its coordinator can exit. */
static int ask_brief(const struct ui_query *query, struct client *client, const json_t *request,
                     json_t **out, struct error *err)
{
    (void)query;
    (void)request;
    AUTO(stored_status_scan_free) struct stored_status_scan scan = { 0 };
    AUTO(run_status_free) struct run_status status = { 0 };
    int is_stored = stored_status_scan_read(&scan, client->handle, &status, err);
    if (is_stored < 0 || (!is_stored && client_get_status(client, &status, err) < 0 &&
                          !stored_status_explain_absence(client->handle, &status)))
        return -1;
    *out = run_status_brief(&status);
    if (!run_status_is_active(&status))
        connection_close(&client->connection);
    return 0;
}

static int ask_importance(const struct ui_query *query, struct client *client,
                          const json_t *request, json_t **out, struct error *err)
{
    (void)query;
    (void)request;
    AUTO(ranking_free) struct ranking ranking = { 0 };
    AUTO(importance_report_free) struct importance_report report = { 0 };
    if (ranking_open(client, NULL, &ranking, err) < 0)
        return -1;
    int applies = ranking_measure_importance(&ranking, &report, err);
    if (applies < 0)
        return -1;
    *out = applies ? json_fields_encode(&importance_report_fields, &report) : json_object();
    return 0;
}

static int ask_log(const struct ui_query *query, struct client *client, const json_t *request,
                   json_t **out, struct error *err)
{
    (void)query;
    struct attempt_id id = { json_get_int(request, "task"), json_get_int(request, "attempt") };
    return log_tail_read(client, id, json_get_int(request, "bytes"), out, err);
}

static int ask_files(const struct ui_query *query, struct client *client, const json_t *request,
                     json_t **out, struct error *err)
{
    (void)query;
    return task_files_read(client, json_get_int(request, "task"), json_get_int(request, "limit"),
                           out, err);
}

static const struct ui_query queries[] = {
    { "brief", ask_brief, true },
    { "status", forward, false },
    { "tasks", ask_tasks, false },
    { "events", forward_if_known, false },
    { "curves", forward_if_known, false },
    { "readings", forward_if_known, false },
    { "importance", ask_importance, false },
    { "log", ask_log, false },
    { "files", ask_files, false },
};

const struct ui_query *ui_query_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(queries); i++)
        if (text_equal(queries[i].name, name))
            return &queries[i];
    return NULL;
}

int ui_query_ask(const struct ui_query *query, struct client *client, const json_t *request,
                 json_t **out, struct error *err)
{
    client->handle->never_starts_coordinator = query->is_passive;
    client->handle->connect_wait = query->is_passive ? CONNECT_WAIT_NONE : CONNECT_WAIT_LIMITED;
    return query->ask(query, client, request, out, err);
}
