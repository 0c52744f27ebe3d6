/* How a run's tasks compare, by its metric. */
#pragma once

#include "cli/client.h"
#include "cli/importance.h"
#include "cli/rank.h"

/* `metric` is as a status gives it. A task without a value comes last. */
struct rank ranking_place(const json_t *metric, const json_t *task, size_t row);

/* NULL unless the run is a sweep with a metric. */
struct importance *ranking_importance(const json_t *status);

/* Gives importance_measure() of all the run's tasks, or NULL if that does not apply to it. */
MUST_CHECK int ranking_ask_importance(struct client *client, json_t **out, struct error *err);
