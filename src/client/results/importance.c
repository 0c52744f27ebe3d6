#include "client/results/importance.h"

#include <math.h>

#include "base/text.h"
#include "cli/view/task_text.h"
#include "client/results/sort_rows.h"
#include "search/model/random_forest.h"
#include "spec/sweep/domain.h"

/* A fair sample of this many gives each share to about a point. */
#define MOST_TRIALS 2000

struct outcome {
    json_t *params; /* flattened */
    double score;   /* lower is better */
};

struct importance {
    bool maximize;
    struct rng rng;
    size_t seen;
    struct outcome sample[MOST_TRIALS];
    size_t len;
};

struct importance *importance_new(bool maximize)
{
    struct importance *importance = xcalloc(1, sizeof(*importance));
    importance->maximize = maximize;
    return importance;
}

void importance_free(struct importance *importance)
{
    if (!importance)
        return;
    for (size_t i = 0; i < importance->len; i++)
        json_decref(importance->sample[i].params);
    free(importance);
}

/* NaN for a task that says nothing of its parameters. */
static double score_of(const json_t *task, bool maximize)
{
    const char *state = json_get_text(task, "state");
    double value = json_get_real(task, "value");
    bool went_wrong = text_equal(state, "failed") || text_equal(state, "diverged");
    if (went_wrong && isnan(value))
        return INFINITY;
    if (went_wrong || text_equal(state, "succeeded") || text_equal(state, "pruned"))
        return maximize ? -value : value;
    return NAN;
}

void importance_add(struct importance *importance, const json_t *task)
{
    double score = score_of(task, importance->maximize);
    if (isnan(score))
        return;
    size_t slot = importance->len < MOST_TRIALS ? importance->len++
                                                : rng_up_to(&importance->rng, importance->seen);
    importance->seen++;
    if (slot >= MOST_TRIALS)
        return;
    json_decref(importance->sample[slot].params);
    importance->sample[slot] =
        (struct outcome){ params_flatten(json_object_get(task, "params")), score };
}

/* Where a number stands among others. Equal numbers stand together. */
struct standing {
    double quantile; /* above 0 and below 1 */
    size_t level;    /* how many different numbers are lower */
};

/* Returns how many different numbers there are. */
static size_t rank(const double *numbers, size_t len, struct standing *standings)
{
    AUTO_FREE struct rank *sorted = xcalloc(len, sizeof(*sorted));
    for (size_t row = 0; row < len; row++)
        sorted[row] = (struct rank){ numbers[row], row };
    rank_sort(sorted, len);
    size_t levels = 0;
    for (size_t first = 0, end = 0; first < len; first = end, levels++) {
        while (end < len && sorted[end].score == sorted[first].score)
            end++;
        for (size_t i = first; i < end; i++)
            standings[sorted[i].row] =
                (struct standing){ (double)(first + end) / (double)(2 * len), levels };
    }
    return levels;
}

/* A conditional parameter's absence would tell of the parameter that it depends on, and take that
 * one's credit. So a trial that lacks it borrows the value of another, at random. */
static void gather(const struct importance *importance, const char *name, const json_t **values,
                   struct rng *rng)
{
    AUTO_FREE size_t *holders = xcalloc(importance->len, sizeof(*holders));
    size_t holder_count = 0;
    for (size_t row = 0; row < importance->len; row++) {
        values[row] = json_object_get(importance->sample[row].params, name);
        if (values[row])
            holders[holder_count++] = row;
    }
    for (size_t row = 0; row < importance->len; row++)
        if (!values[row])
            values[row] = values[holders[rng_up_to(rng, holder_count - 1)]];
}

static double category_number(json_t *categories, const json_t *value)
{
    AUTO_FREE char *identity = domain_value_identity(value);
    if (!json_object_get(categories, identity))
        json_object_set_new(categories, identity, json_real((double)json_object_size(categories)));
    return json_get_real(categories, identity);
}

/* The feature has no bins if the parameter never varies. */
static struct feature encode(const struct importance *importance, const char *name, struct rng *rng)
{
    size_t len = importance->len;
    AUTO_FREE const json_t **values = xcalloc(len, sizeof(const json_t *));
    AUTO_FREE double *numbers = xcalloc(len, sizeof(*numbers));
    AUTO_FREE struct standing *standings = xcalloc(len, sizeof(*standings));
    AUTO_JSON json_t *categories = json_object();
    struct feature feature = { .is_ordered = true };
    gather(importance, name, values, rng);
    for (size_t row = 0; row < len; row++)
        feature.is_ordered &= json_is_number(values[row]);
    for (size_t row = 0; row < len; row++)
        numbers[row] = feature.is_ordered ? json_number_value(values[row])
                                          : category_number(categories, values[row]);
    size_t levels = rank(numbers, len, standings);
    if (levels < 2)
        return feature;
    feature.bins = xcalloc(len, sizeof(*feature.bins));
    for (size_t row = 0; row < len; row++)
        feature.bins[row] = (uint8_t)(standings[row].level * FOREST_BINS / levels);
    return feature;
}

/* The parameters that vary. */
struct survey {
    struct strlist names;
    struct feature *features;
    size_t len;
};

static void cluster_scan_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->len; i++)
        free(survey->features[i].bins);
    free(survey->features);
    strlist_free(&survey->names);
}
DEFINE_AUTO_STRUCT(struct survey, cluster_scan_free)

static struct survey take_survey(const struct importance *importance, struct rng *rng)
{
    struct survey survey = { 0 };
    AUTO_JSON json_t *names = json_object();
    for (size_t row = 0; row < importance->len; row++)
        json_object_update_missing(names, importance->sample[row].params);
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused) {
        struct feature feature = encode(importance, name, rng);
        if (!feature.bins)
            continue;
        PUSH(survey.features, survey.len, feature);
        strlist_add(&survey.names, name);
    }
    return survey;
}

/* False if every trial scored the same. */
static bool rank_scores(const struct importance *importance, double *targets)
{
    AUTO_FREE struct standing *standings = xcalloc(importance->len, sizeof(*standings));
    for (size_t row = 0; row < importance->len; row++)
        targets[row] = importance->sample[row].score;
    size_t levels = rank(targets, importance->len, standings);
    for (size_t row = 0; row < importance->len; row++)
        targets[row] = standings[row].quantile;
    return levels > 1;
}

/* Scores that are pure noise seldom seem to be explained this well. */
static double least_explained(size_t trials)
{
    return 1.5 / sqrt((double)trials);
}

static json_t *rounded(double share)
{
    return json_real(round(share * 1000) / 1000);
}

static json_t *list_shares(const struct survey *survey)
{
    AUTO_FREE struct rank *order = xcalloc(survey->len, sizeof(*order));
    double total = 0;
    for (size_t i = 0; i < survey->len; i++) {
        order[i] = (struct rank){ -survey->features[i].importance, i };
        total += fmax(survey->features[i].importance, 0);
    }
    rank_sort(order, survey->len);
    json_t *shares = json_array();
    for (size_t i = 0; i < survey->len; i++) {
        double harm = -order[i].score;
        json_array_append_new(shares,
                              json_pack("{ss so}", "name", survey->names.items[order[i].row],
                                        "share", rounded(harm > 0 ? harm / total : 0)));
    }
    return shares;
}

static json_t *no_answer(const struct importance *importance, json_t *reason)
{
    return json_pack("{sI sn s[] so}", "trials", (json_int_t)importance->seen, "explained",
                     "parameters", "reason", reason);
}

json_t *importance_measure(const struct importance *importance)
{
    size_t len = importance->len;
    if (len < IMPORTANCE_LEAST_TRIALS)
        return no_answer(importance, json_sprintf("it takes %d trials that have ended, not %zu",
                                                  IMPORTANCE_LEAST_TRIALS, len));
    struct rng rng = importance->rng;
    AUTO(cluster_scan_free) struct survey survey = take_survey(importance, &rng);
    AUTO_FREE double *targets = xcalloc(len, sizeof(*targets));
    if (survey.len < 2)
        return no_answer(importance, json_string("fewer than two parameters vary"));
    if (!rank_scores(importance, targets))
        return no_answer(importance, json_string("every trial did as well as any other"));
    double explained = random_forest_measure_importance(
        &(struct dataset){ survey.features, survey.len, targets, len }, &rng);
    if (explained < least_explained(len))
        return no_answer(importance, json_string("these trials show no pattern that stands out "
                                                 "from chance; more trials may"));
    return json_pack("{sI so so sn}", "trials", (json_int_t)importance->seen, "explained",
                     rounded(explained), "parameters", list_shares(&survey), "reason");
}
