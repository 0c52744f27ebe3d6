#include "client/results/ranking.h"

#include <math.h>

#include "base/text.h"

bool ranking_maximizes(const json_t *metric)
{
    return text_equal(json_get_text(metric, "goal"), "maximize");
}

static int choose_metric(struct ranking *ranking, const struct ranking_options *options,
                         struct error *err)
{
    const char *asked = options->maximize ? options->maximize : options->minimize;
    if (options->maximize && options->minimize)
        return error_set(err, ERR_INVALID, "give either --maximize or --minimize, not both");
    if (asked && !*asked)
        return error_set(err, ERR_INVALID, "--%s needs the name of a metric",
                         options->maximize ? "maximize" : "minimize");
    if (asked) {
        bool maximize = options->maximize != NULL;
        ranking->is_custom = !text_equal(asked, ranking->name) || maximize != ranking->maximize;
        ranking->name = asked;
        ranking->maximize = maximize;
    }
    ranking->line = options->line;
    ranking->is_custom |= options->line != NULL;
    if (ranking->line && !ranking->name)
        return error_set(err, ERR_INVALID,
                         "%s has no metric, so --line needs --maximize NAME or --minimize NAME",
                         ranking->client->name);
    return 0;
}

int ranking_open(struct client *client, const struct ranking_options *options,
                 struct ranking *ranking, struct error *err)
{
    ranking->client = client;
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    ranking->status = json_incref(json_object_get(client->answer, "status"));
    ranking->name = json_text_at(ranking->status, "metric.name");
    ranking->maximize = ranking_maximizes(json_object_get(ranking->status, "metric"));
    return options ? choose_metric(ranking, options, err) : 0;
}

void ranking_free(struct ranking *ranking)
{
    json_decref(ranking->status);
    mixed_revisions_free(&ranking->mixed);
}

json_t *ranking_request(const struct ranking *ranking)
{
    if (!ranking->is_custom)
        return json_object();
    return json_pack("{so sb so*}", "metric", json_text(ranking->name), "maximize",
                     ranking->maximize, "line", ranking->line ? json_text(ranking->line) : NULL);
}

struct visitor {
    struct ranking *ranking;
    client_task_fn *visit;
    void *context;
};

static int visit_task(void *context, json_t *task, struct error *err)
{
    const struct visitor *visitor = context;
    static const char *const steps[] = { "best_step", "last_step" };
    for (size_t i = 0; i < ARRAY_LEN(steps); i++)
        json_object_set_new(task, steps[i], json_whole_or_finite(json_get_real(task, steps[i])));
    if (!json_object_get(task, "last_value"))
        json_object_set_new(task, "last_value", json_null());
    if (!json_is_object(json_object_get(task, "at_best")))
        json_object_set_new(task, "at_best", json_object());
    mixed_revisions_note(&visitor->ranking->mixed, task);
    return visitor->visit(visitor->context, task, err);
}

int ranking_each_task(struct ranking *ranking, client_task_fn *visit, void *context,
                      struct error *err)
{
    AUTO_JSON json_t *request = ranking_request(ranking);
    return client_each_task_by(ranking->client, request, PREPARE_TASK, visit_task,
                               &(struct visitor){ ranking, visit, context }, err);
}

int ranking_ask_source(const struct ranking *ranking, json_t **out, struct error *err)
{
    json_t *request = ranking_request(ranking);
    json_object_set_new(request, "tasks", json_array());
    bool answered = client_call(ranking->client, "curves", request, err) == 0;
    if (!answered && err->kind != ERR_INVALID && err->kind != ERR_NOT_FOUND)
        return -1;
    *out = answered ? STEAL(ranking->client->answer) : json_object();
    return 0;
}

struct rank ranking_place(bool maximize, const json_t *task, size_t row)
{
    double value = json_get_real(task, "value");
    return (struct rank){ isnan(value) ? INFINITY : maximize ? -value : value, row };
}

struct importance *ranking_importance(const struct ranking *ranking)
{
    bool applies = text_equal(json_get_text(ranking->status, "kind"), "sweep") && ranking->name;
    return applies ? importance_new(ranking->maximize) : NULL;
}

static int note_trial(void *context, json_t *task, struct error *err)
{
    (void)err;
    importance_add(context, task);
    return 0;
}

int ranking_ask_importance(struct ranking *ranking, json_t **out, struct error *err)
{
    AUTO(importance_free) struct importance *importance = ranking_importance(ranking);
    if (importance && ranking_each_task(ranking, note_trial, importance, err) < 0)
        return -1;
    *out = importance ? importance_measure(importance) : NULL;
    return 0;
}
