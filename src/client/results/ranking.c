#include "client/results/ranking.h"

#include "base/text.h"

static int apply_options(struct ranking *ranking, const struct ranking_options *options,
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
        ranking->is_custom = !text_equal(asked, ranking->name) || maximize != ranking->maximize ||
                             ranking->status.front.present;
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
    if (client_get_status(client, &ranking->status, err) < 0)
        return -1;
    ranking->name = ranking->status.metric.name;
    ranking->maximize = run_status_maximizes(&ranking->status);
    return options ? apply_options(ranking, options, err) : 0;
}

void ranking_free(struct ranking *ranking)
{
    run_status_free(&ranking->status);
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

static void visit_task(void *context, const struct task_row *row)
{
    const struct visitor *visitor = context;
    mixed_revisions_add(&visitor->ranking->mixed, row);
    visitor->visit(visitor->context, row);
}

int ranking_each_task(struct ranking *ranking, client_task_fn *visit, void *context,
                      struct error *err)
{
    AUTO_JSON json_t *request = ranking_request(ranking);
    struct visitor visitor = { ranking, visit, context };
    return ranking->by_task
               ? client_each_task_by(ranking->client, request, FIRST_TASK - 1, visit_task, &visitor,
                                     err)
               : client_each_trial(ranking->client, request, visit_task, &visitor, err);
}

int ranking_describe_metric(const struct ranking *ranking, struct curves_reply *out,
                            struct error *err)
{
    json_t *request = ranking_request(ranking);
    json_object_set_new(request, "tasks", json_array());
    if (client_call(ranking->client, "curves", request, err) < 0)
        return err->kind == ERR_INVALID || err->kind == ERR_NOT_FOUND ? 0 : -1;
    curves_reply_decode(ranking->client->answer, out);
    return 0;
}

struct importance *ranking_new_importance(const struct ranking *ranking)
{
    bool applies = ranking->status.kind == SPEC_SWEEP && ranking->name && !ranking->by_task;
    return applies ? importance_new(ranking->maximize) : NULL;
}

static void add_trial(void *importance, const struct task_row *row)
{
    importance_add(importance, row);
}

int ranking_measure_importance(struct ranking *ranking, struct importance_report *out,
                               struct error *err)
{
    AUTO(importance_free) struct importance *importance = ranking_new_importance(ranking);
    if (!importance)
        return 0;
    if (ranking_each_task(ranking, add_trial, importance, err) < 0)
        return -1;
    *out = importance_measure(importance);
    return 1;
}
