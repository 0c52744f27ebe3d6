#include "client/results/importance.h"

#include <math.h>

#include "client/results/flat_params.h"
#include "client/results/sort_by_score.h"
#include "search/model/random_forest.h"
#include "spec/sweep/domain.h"

/* A random sample of this many trials gives each share to about one percentage point. */
#define MAX_TRIALS 2000

struct scored_trial {
    json_t *params; /* flattened */
    double score;   /* lower is better */
};

struct importance {
    bool maximize;
    struct rng rng;
    size_t seen;
    struct scored_trial sample[MAX_TRIALS]; /* a reservoir sample of the `seen` trials */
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

/* Returns NaN for a trial that says nothing about its parameters. */
static double score_of(const struct task_row *row, bool maximize)
{
    bool went_wrong = row->state == TASK_FAILED || row->state == TASK_DIVERGED;
    if (went_wrong && isnan(row->value))
        return INFINITY;
    if (went_wrong || row->state == TASK_SUCCEEDED || row->state == TASK_PRUNED)
        return maximize ? -row->value : row->value;
    return NAN;
}

void importance_add(struct importance *importance, const struct task_row *row)
{
    double score = score_of(row, importance->maximize);
    if (isnan(score))
        return;
    size_t slot = importance->len < MAX_TRIALS ? importance->len++
                                               : rng_up_to(&importance->rng, importance->seen);
    importance->seen++;
    if (slot >= MAX_TRIALS)
        return;
    json_decref(importance->sample[slot].params);
    importance->sample[slot] = (struct scored_trial){ flat_params_new(row->inputs.params), score };
}

/* A number's rank among others. Equal numbers have the same rank. */
struct number_rank {
    double quantile; /* above 0 and below 1 */
    size_t level;    /* how many different numbers are lower */
};

/* Returns how many different numbers there are. */
static size_t rank_numbers(const double *numbers, size_t len, struct number_rank *ranks)
{
    AUTO_FREE struct scored_row *sorted = xcalloc(len, sizeof(*sorted));
    for (size_t row = 0; row < len; row++)
        sorted[row] = (struct scored_row){ numbers[row], .row = row };
    sort_rows(sorted, len);
    size_t levels = 0;
    for (size_t first = 0, end = 0; first < len; first = end, levels++) {
        while (end < len && sorted[end].score == sorted[first].score)
            end++;
        for (size_t i = first; i < end; i++)
            ranks[sorted[i].row] =
                (struct number_rank){ (double)(first + end) / (double)(2 * len), levels };
    }
    return levels;
}

/* The absence of a conditional parameter would reveal the parameter that it depends on, and take
 * credit from that one. So a trial that lacks it borrows the value of a random other trial. */
static void collect_values(const struct importance *importance, const char *name,
                           const json_t **values, struct rng *rng)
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
    AUTO_FREE struct number_rank *ranks = xcalloc(len, sizeof(*ranks));
    AUTO_JSON json_t *categories = json_object();
    struct feature feature = { .is_ordered = true };
    collect_values(importance, name, values, rng);
    for (size_t row = 0; row < len; row++)
        feature.is_ordered &= json_is_number(values[row]);
    for (size_t row = 0; row < len; row++)
        numbers[row] = feature.is_ordered ? json_number_value(values[row])
                                          : category_number(categories, values[row]);
    size_t levels = rank_numbers(numbers, len, ranks);
    if (levels < 2)
        return feature;
    feature.bins = xcalloc(len, sizeof(*feature.bins));
    for (size_t row = 0; row < len; row++)
        feature.bins[row] = (uint8_t)(ranks[row].level * FOREST_BINS / levels);
    return feature;
}

/* The parameters that vary. */
struct feature_set {
    struct strlist names;
    struct feature *features;
    size_t len;
};

static void feature_set_free(struct feature_set *varying)
{
    for (size_t i = 0; i < varying->len; i++)
        free(varying->features[i].bins);
    free(varying->features);
    strlist_free(&varying->names);
}
DEFINE_AUTO_STRUCT(struct feature_set, feature_set_free)

static struct feature_set encode_varying(const struct importance *importance, struct rng *rng)
{
    struct feature_set varying = { 0 };
    AUTO_JSON json_t *names = json_object();
    for (size_t row = 0; row < importance->len; row++)
        json_object_update_missing(names, importance->sample[row].params);
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused) {
        struct feature feature = encode(importance, name, rng);
        if (!feature.bins)
            continue;
        PUSH(varying.features, varying.len, feature);
        strlist_add(&varying.names, name);
    }
    return varying;
}

/* Returns false if every trial scored the same. */
static bool rank_scores(const struct importance *importance, double *targets)
{
    AUTO_FREE struct number_rank *ranks = xcalloc(importance->len, sizeof(*ranks));
    for (size_t row = 0; row < importance->len; row++)
        targets[row] = importance->sample[row].score;
    size_t levels = rank_numbers(targets, importance->len, ranks);
    for (size_t row = 0; row < importance->len; row++)
        targets[row] = ranks[row].quantile;
    return levels > 1;
}

/* Scores that are pure noise seldom seem to be explained this well. */
static double min_explained(size_t trials)
{
    return 1.5 / sqrt((double)trials);
}

static double round_share(double share)
{
    return round(share * 1000) / 1000;
}

static void list_shares(const struct feature_set *varying, struct importance_report *report)
{
    AUTO_FREE struct scored_row *order = xcalloc(varying->len, sizeof(*order));
    double total = 0;
    for (size_t i = 0; i < varying->len; i++) {
        order[i] = (struct scored_row){ -varying->features[i].importance, .row = i };
        total += fmax(varying->features[i].importance, 0);
    }
    sort_rows(order, varying->len);
    report->parameters.len = varying->len;
    report->parameters.items =
        arena_alloc(&report->memory.arena, varying->len * sizeof(struct parameter_share));
    for (size_t i = 0; i < varying->len; i++) {
        double weight = -order[i].score;
        report->parameters.items[i] = (struct parameter_share){
            field_storage_text(&report->memory, varying->names.items[order[i].row]),
            round_share(weight > 0 ? weight / total : 0),
        };
    }
}

static struct importance_report no_answer(const struct importance *importance, const char *reason)
{
    struct importance_report report = { .trials = (int64_t)importance->seen, .explained = NAN };
    report.reason = field_storage_text(&report.memory, reason);
    return report;
}

struct importance_report importance_measure(const struct importance *importance)
{
    size_t len = importance->len;
    if (len < IMPORTANCE_MIN_TRIALS) {
        AUTO_FREE char *reason =
            xasprintf("it takes %d trials that have ended, not %zu", IMPORTANCE_MIN_TRIALS, len);
        return no_answer(importance, reason);
    }
    struct rng rng = importance->rng;
    AUTO(feature_set_free) struct feature_set varying = encode_varying(importance, &rng);
    AUTO_FREE double *targets = xcalloc(len, sizeof(*targets));
    if (varying.len < 2)
        return no_answer(importance, "fewer than two parameters vary");
    if (!rank_scores(importance, targets))
        return no_answer(importance, "every trial did as well as any other");
    double explained = random_forest_measure_importance(
        &(struct dataset){ varying.features, varying.len, targets, len }, &rng);
    if (explained < min_explained(len))
        return no_answer(importance, "these trials show no pattern that stands out "
                                     "from chance; more trials may");
    struct importance_report report = { .trials = (int64_t)importance->seen,
                                        .explained = round_share(explained) };
    list_shares(&varying, &report);
    return report;
}

void importance_report_free(struct importance_report *report)
{
    field_storage_free(&report->memory);
}

#define FIELD_OWNER struct parameter_share
static FIELD_TABLE(parameter_share, FIELD_TEXT(name), FIELD_REAL(share));
#undef FIELD_OWNER

#define FIELD_OWNER struct importance_report
FIELD_TABLE(importance_report, FIELD_INT(trials), FIELD_REAL(explained),
            FIELD_LIST(parameters, parameter_share), FIELD_TEXT(reason));
#undef FIELD_OWNER
