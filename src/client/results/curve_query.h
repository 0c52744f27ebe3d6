/* Fetches one metric's curves for a list of tasks, a few tasks at a time. */
#pragma once

#include "client/results/ranking.h"

struct curve_query {
    struct ranking ranking;
    const char *metric;
    json_t *request;   /* the fields of a "curves" call that name the metric */
    json_t *ids;       /* an array of the tasks to fetch, in order; the caller may append to it */
    size_t done;       /* how many of `ids` have been fetched */
    int64_t best_task; /* or 0 */
};

/* Starts a query with no tasks. With NULL for `metric` it fetches the metric that ranks the tasks.
 * Another metric does not change their order. `query` starts zeroed, and the caller frees it
 * whether or not this succeeds. */
MUST_CHECK int curve_query_open(struct client *client, const char *metric,
                                const struct ranking_options *options, struct curve_query *query,
                                struct error *err);

/* Adds every task that has had an attempt, in task order or best first. */
MUST_CHECK int curve_query_add_all_tasks(struct curve_query *query, bool best_first,
                                         struct error *err);

bool curve_query_has_more(const struct curve_query *query);

/* Replaces `reply` with the curves of the next tasks: at least one, and at most `max_tasks`. */
MUST_CHECK int curve_query_fetch(struct curve_query *query, size_t max_tasks,
                                 struct curves_reply *reply, struct error *err);

void curve_query_free(struct curve_query *query);
DEFINE_AUTO_STRUCT(struct curve_query, curve_query_free)
