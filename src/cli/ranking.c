#include "cli/ranking.h"

#include <math.h>

#include "base/text.h"

static bool maximizes(const json_t *metric)
{
    return text_equal(json_get_text(metric, "goal"), "maximize");
}

struct rank ranking_place(const json_t *metric, const json_t *task, size_t row)
{
    double value = json_get_real(task, "value");
    return (struct rank){ isnan(value) ? INFINITY : maximizes(metric) ? -value : value, row };
}

struct importance *ranking_importance(const json_t *status)
{
    const json_t *metric = json_object_get(status, "metric");
    bool applies = text_equal(json_get_text(status, "kind"), "sweep") && json_is_object(metric);
    return applies ? importance_new(maximizes(metric)) : NULL;
}

static int note_trial(void *context, json_t *task, struct error *err)
{
    (void)err;
    importance_add(context, task);
    return 0;
}

int ranking_ask_importance(struct client *client, json_t **out, struct error *err)
{
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    AUTO(importance_free) struct importance *importance = ranking_importance(client_status(client));
    if (importance && client_each_task(client, PREPARE_TASK, note_trial, importance, err) < 0)
        return -1;
    *out = importance ? importance_measure(importance) : NULL;
    return 0;
}
