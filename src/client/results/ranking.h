/* How a run's tasks compare: by its metric, or by the one that --maximize or --minimize names. */
#pragma once

#include "client/client.h"
#include "client/results/importance.h"
#include "client/results/mixed_revisions.h"
#include "client/results/sort_rows.h"

/* Overrides of the run's own metric. Each is NULL if it was not given. */
struct ranking_options {
    const char *maximize;
    const char *minimize;
    const char *line; /* text that the metric's lines contain */
};

struct ranking {
    struct client *client;
    json_t *status;
    const char *name; /* NULL if the run has no metric, and none was asked for */
    bool maximize;
    const char *line;             /* or NULL */
    bool is_custom;               /* it is not how the run itself scores */
    struct mixed_revisions mixed; /* of the tasks that have been listed */
};

/* Fills a zeroed ranking, which needs freeing even after an error. It borrows the client and the
 * options' text. With NULL for `options`, it is the run's own. */
MUST_CHECK int ranking_open(struct client *client, const struct ranking_options *options,
                            struct ranking *ranking, struct error *err);

void ranking_free(struct ranking *ranking);
DEFINE_AUTO_STRUCT(struct ranking, ranking_free)

/* The fields that ask "tasks" or "curves" for its metric, as a new object. */
json_t *ranking_request(const struct ranking *ranking);

/* Calls `visit` for each task in order, with its values by this metric. */
MUST_CHECK int ranking_each_task(struct ranking *ranking, client_task_fn *visit, void *context,
                                 struct error *err);

/* Gives a new object with the metric's "step", the name of what its steps count, and its "source".
 * An earlier drover's coordinator tells neither. */
MUST_CHECK int ranking_ask_source(const struct ranking *ranking, json_t **out, struct error *err);

/* `metric` is as a status gives it. */
bool ranking_maximizes(const json_t *metric);

/* A task without a value comes last. */
struct rank ranking_place(bool maximize, const json_t *task, size_t row);

/* NULL unless the run is a sweep, and there is a metric. */
struct importance *ranking_importance(const struct ranking *ranking);

/* Gives importance_measure() of all the run's tasks, or NULL if that does not apply to it. */
MUST_CHECK int ranking_ask_importance(struct ranking *ranking, json_t **out, struct error *err);
