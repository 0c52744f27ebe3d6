/* Lists a run's tasks with the values by which they are compared: those of the run's own metric, or
 * of the one that --maximize or --minimize names. */
#pragma once

#include "client/client_queries.h"
#include "client/results/importance.h"
#include "client/results/mixed_revisions.h"
#include "client/results/sort_by_score.h"
#include "coordinator/api_types/curves_reply.h"

/* Overrides of the run's own metric. Each is NULL if it was not given. */
struct ranking_options {
    const char *maximize;
    const char *minimize;
    const char *line; /* text that the metric's lines contain */
};

struct ranking {
    struct client *client;
    struct run_status status;
    const char *name; /* of the metric; NULL if the run has none and none was asked for */
    bool maximize;
    const char *line; /* or NULL */
    bool is_custom;   /* the run itself scores its tasks in another way */
    bool by_task;     /* list each repeat, and not each trial; the caller may set this */
    struct mixed_revisions mixed; /* the revisions of the tasks that have been listed */
};

/* Fills a zeroed ranking, which must be freed even after an error. It borrows the client and the
 * options' strings. With NULL for `options`, it ranks by the run's own metric. */
MUST_CHECK int ranking_open(struct client *client, const struct ranking_options *options,
                            struct ranking *ranking, struct error *err);

void ranking_free(struct ranking *ranking);
DEFINE_AUTO_STRUCT(struct ranking, ranking_free)

/* Returns a new object with the members that make a "tasks" or "curves" call use this metric. */
json_t *ranking_request(const struct ranking *ranking);

/* Calls `visit` for each task except `prepare`, in task order. With `repeats` it is called for each
 * trial, unless `by_task` is set. */
MUST_CHECK int ranking_each_task(struct ranking *ranking, client_task_fn *visit, void *context,
                                 struct error *err);

/* Fills the zeroed `out` with the metric's step and source, and no curves. It stays zeroed if the
 * coordinator is too old to tell, or no task has reported the metric. */
MUST_CHECK int ranking_describe_metric(const struct ranking *ranking, struct curves_reply *out,
                                       struct error *err);

/* Returns a new, empty importance, or NULL unless the run is a sweep and there is a metric. */
struct importance *ranking_new_importance(const struct ranking *ranking);

/* Measures the importance of the parameters over all tasks. Returns 1 after filling `out`, or 0 if
 * importance does not apply to the run. */
MUST_CHECK int ranking_measure_importance(struct ranking *ranking, struct importance_report *out,
                                          struct error *err);
