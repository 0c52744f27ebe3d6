#include "ui/query.h"

#include "base/text.h"
#include "cli/view/task_text.h"
#include "client/results/ranking.h"
#include "client/stored_status.h"
#include "ui/log_tail.h"

/* Of a batch, which can be large. */
#define MOST_ITEMS 20

#define LARGEST_EXACT ((INT64_C(1) << 53) - 1)

typedef int ask_fn(const struct ui_query *question, struct client *client, const json_t *details,
                   json_t **out, struct error *err);

struct ui_query {
    const char *name;
    ask_fn *ask;
    bool lets_rest; /* it starts no coordinator, and waits for none */
};

static int pass_on(const struct ui_query *question, struct client *client, const json_t *details,
                   json_t **out, struct error *err)
{
    if (client_call(client, question->name, json_deep_copy(details), err) < 0)
        return -1;
    *out = STEAL(client->answer);
    return 0;
}

/* These calls find fault only with a "metric", so a coordinator that refuses any other request has
 * not heard of them. */
static int pass_on_if_known(const struct ui_query *question, struct client *client,
                            const json_t *details, json_t **out, struct error *err)
{
    if (pass_on(question, client, details, out, err) == 0)
        return 0;
    if (err->kind != ERR_INVALID || !connection_is_open(&client->connection) ||
        json_object_get(details, "metric"))
        return -1;
    *out = json_pack("{sb}", "unknown", true);
    return 0;
}

/* A browser would round a long whole number, such as a seed. */
static void spell_out_long_numbers(json_t *params)
{
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value) {
        json_int_t number = json_integer_value(value);
        spell_out_long_numbers(value);
        if (number > LARGEST_EXACT || number < -LARGEST_EXACT)
            json_object_set_new(params, name, json_sprintf("%" JSON_INTEGER_FORMAT, number));
    }
}

static int ask_tasks(const struct ui_query *question, struct client *client, const json_t *details,
                     json_t **out, struct error *err)
{
    if (pass_on(question, client, details, out, err) < 0)
        return -1;
    const json_t *tasks = json_object_get(*out, "tasks");
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        json_t *task = json_array_get(tasks, i);
        json_t *items = json_object_get(task, "items");
        spell_out_long_numbers(json_object_get(task, "params"));
        if (json_is_array(items))
            json_object_set_new(task, "item_count",
                                json_integer((json_int_t)json_array_size(items)));
        while (json_array_size(items) > MOST_ITEMS)
            json_array_remove(items, json_array_size(items) - 1);
    }
    return 0;
}

/* What a list of runs shows of one, and all that changes when it is set going again. */
static int ask_brief(const struct ui_query *question, struct client *client, const json_t *details,
                     json_t **out, struct error *err)
{
    (void)question;
    (void)details;
    static const char *const keys[] = { "kind",  "state", "profile", "created", "elapsed_seconds",
                                        "tasks", "total", "items",   "service", "revision",
                                        "best",  "metric" };
    AUTO(summary_cache_free) struct summary_cache summaries = { 0 };
    AUTO_JSON json_t *rested = NULL;
    if (summary_cache_read_rested(&summaries, client->handle, &rested, err) < 0 ||
        (!rested && client_call(client, "status", NULL, err) < 0))
        return -1;
    const json_t *status = rested ? rested : client_status(client);
    *out = json_object();
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        json_object_set_new(*out, keys[i], json_deep_copy(json_object_get(status, keys[i])));
    if (!status_is_active(status))
        connection_close(&client->connection);
    return 0;
}

static int ask_importance(const struct ui_query *question, struct client *client,
                          const json_t *details, json_t **out, struct error *err)
{
    (void)question;
    (void)details;
    AUTO(ranking_free) struct ranking ranking = { 0 };
    if (ranking_open(client, NULL, &ranking, err) < 0 ||
        ranking_ask_importance(&ranking, out, err) < 0)
        return -1;
    *out = *out ? *out : json_object();
    return 0;
}

static int ask_log(const struct ui_query *question, struct client *client, const json_t *details,
                   json_t **out, struct error *err)
{
    (void)question;
    struct attempt_id id = { json_get_int(details, "task"), json_get_int(details, "attempt") };
    return log_tail_read(client, id, json_get_int(details, "bytes"), out, err);
}

static const struct ui_query questions[] = {
    { "brief", ask_brief, true },
    { "status", pass_on, false },
    { "tasks", ask_tasks, false },
    { "events", pass_on_if_known, false },
    { "curves", pass_on_if_known, false },
    { "readings", pass_on_if_known, false },
    { "importance", ask_importance, false },
    { "log", ask_log, false },
};

const struct ui_query *ui_query_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(questions); i++)
        if (text_equal(questions[i].name, name))
            return &questions[i];
    return NULL;
}

int ui_query_ask(const struct ui_query *question, struct client *client, const json_t *details,
                 json_t **out, struct error *err)
{
    client->handle->lets_rest = question->lets_rest;
    client->handle->patience = question->lets_rest ? PATIENCE_NONE : PATIENCE_SOME;
    return question->ask(question, client, details, out, err);
}
