#include "client/submit/warm_start.h"

#include <math.h>

#include "base/text.h"
#include "client/client_queries.h"
#include "client/results/sort_by_score.h"
#include "spec/sweep/standing.h"

#define KEY "warm_start"

json_t *warm_start_select(const json_t *trials, bool maximize, size_t limit)
{
    size_t count = json_array_size(trials);
    AUTO_FREE struct scored_row *ranks = xcalloc(count + 1, sizeof(struct scored_row));
    for (size_t i = 0; i < count; i++) {
        double value = json_get_real(json_array_get(trials, i), "value");
        ranks[i] = scored_row_of(value, maximize, i);
    }
    sort_rows(ranks, count);

    size_t kept = MIN(count, limit);
    size_t best = (kept + 1) / 2;
    json_t *chosen = json_array();
    for (size_t i = 0; i < kept; i++) {
        size_t at = i < best ? i : best + (i - best + 1) * (count - best) / (kept - best) - 1;
        json_array_append(chosen, json_array_get(trials, ranks[at].row));
    }
    return chosen;
}

static int find_run(const struct spec *spec, const char *own_name, struct run_handle **handle,
                    struct error *err)
{
    struct run_query query = { spec->warm_start, .match = RUN_MATCH_NEWEST, .except = own_name };
    if (run_handle_resolve(&query, handle, err) == 0)
        return 0;
    if (err->kind != ERR_NOT_FOUND || text_equal(spec->profile, SPEC_LOCAL))
        return -1;
    query.on = spec->profile;
    return run_handle_resolve(&query, handle, err);
}

static int check_metric(const struct spec *spec, const struct run_status *status, struct error *err)
{
    const char *name = status->metric.name;
    const char *goal = status->metric.goal;
    const char *our_goal = spec->metric.maximize ? "maximize" : "minimize";
    if (!name)
        return error_set(err, ERR_INVALID, "%s has no metric; name a sweep that has one",
                         spec->warm_start);
    if (!text_equal(name, spec->metric.name) || !text_equal(goal, our_goal))
        return error_set(err, ERR_INVALID,
                         "%s was to %s %s, but this run is to %s %s; name a run with the same "
                         "metric and goal",
                         spec->warm_start, goal, name, our_goal,
                         spec->metric.name ? spec->metric.name : "no metric");
    return 0;
}

struct earlier_trials {
    const struct spec *spec;
    json_t *list;
};

/* The earlier run need not have asked for the metrics that this one does. */
static json_t *find_measures(const struct spec *spec, const struct task_row *row)
{
    const json_t *sources[] = { row->metrics, row->at_best, row->measures }; /* the best last */
    struct spec_objective metrics[STANDING_MAX_METRICS];
    json_t *measures = json_object();
    for (size_t i = 0, count = standing_list_metrics(spec, metrics); i < count; i++)
        for (size_t k = 0; k < ARRAY_LEN(sources); k++)
            json_object_set(measures, metrics[i].name,
                            json_object_get(sources[k], metrics[i].name));
    json_object_set_new(measures, spec->metric.name, json_real(row->value));
    return measures;
}

static void keep_if_scored(void *context, const struct task_row *row)
{
    const struct earlier_trials *trials = context;
    const struct spec *spec = trials->spec;
    if (row->state != TASK_SUCCEEDED || isnan(row->value) ||
        json_object_size(row->inputs.params) == 0)
        return;
    AUTO_JSON json_t *measures = standing_needs_measures(spec) ? find_measures(spec, row) : NULL;
    if (!measures || standing_of(spec, measures).has_values)
        json_array_append_new(trials->list, json_pack("{sO sf sO*}", "params", row->inputs.params,
                                                      "value", row->value, "measures", measures));
}

static int read_trials(const struct spec *spec, const char *own_name, json_t *trials,
                       struct error *err)
{
    struct run_handle *handle;
    if (find_run(spec, own_name, &handle, err) < 0)
        return -1;
    AUTO(client_close) struct client *client = client_new(handle);
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client_get_status(client, &status, err) < 0 || check_metric(spec, &status, err) < 0)
        return -1;
    return client_each_trial(client, NULL, keep_if_scored, &(struct earlier_trials){ spec, trials },
                             err);
}

int warm_start_fetch(struct spec *spec, const char *own_name, struct buf *out, struct error *err)
{
    AUTO(buf_free) struct buf place = { 0 };
    AUTO_JSON json_t *trials = json_array();
    spec_add_location(spec, KEY, &place);
    if (read_trials(spec, own_name, trials, err) < 0) {
        err->kind = err->kind == ERR_NOT_FOUND ? ERR_INVALID : err->kind;
        return error_wrap(err, "%s", place.data);
    }
    if (json_array_size(trials) == 0)
        strlist_addf(&spec->warnings,
                     "%s: no trial of %s has succeeded%s, so the search starts cold", place.data,
                     spec->warm_start, spec->objectives.len > 1 ? " with every objective" : "");

    size_t start = out->len;
    for (size_t limit = WARM_START_MAX_TRIALS;; limit /= 2) {
        AUTO_JSON json_t *chosen = warm_start_select(trials, spec->metric.maximize, limit);
        json_add(out, chosen);
        if (out->len - start <= WARM_START_MAX_BYTES)
            return 0;
        buf_set_len(out, start);
    }
}
