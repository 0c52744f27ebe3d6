/* Drawing until the values are allowed keeps the distributions that the file gives. Where that
 * would take too long, values come from the part's diagram, or without one from a Metropolis walk
 * that starts at values which a hill climb has found. */
#include "search/constraint/part_sampler.h"

#include <math.h>

#include "search/param_sample.h"
#include "spec/expr/term.h"

#define PROBE_DRAWS 2048
#define PROBE_HITS 16 /* with fewer, a part is rare */
#define MAX_WITNESSES 16
#define WITNESS_EFFORT 8000000 /* in the units of `effort` */
#define COMPLETION_DRAWS 256
#define COMPLETION_EFFORT 400000
#define VALUE_EFFORT 8
#define PATIENCE 200 /* for each parameter, how many steps in a row may fail to improve */
#define WALK_STEPS 200
#define FINEST_STEP 1e-12

struct sampler {
    const struct grid_index *grid_index;
    const struct part *part;
    const json_t *given;
    struct rng *rng;
    double *shares;
    double *trial;  /* a second set of shares */
    int64_t effort; /* left for climbing, in terms evaluated */
};

static struct sampler sampler_make(const struct grid_index *grid_index, const struct part *part,
                                   const json_t *given, struct rng *rng)
{
    double *shares = xcalloc(2 * part->len, sizeof(*shares));
    return (struct sampler){ grid_index,       part, given, rng, shares, shares + part->len,
                             COMPLETION_EFFORT };
}

static void sampler_free(struct sampler *sampler)
{
    free(sampler->shares);
}
DEFINE_AUTO_STRUCT(struct sampler, sampler_free)

double part_distance(const struct grid_index *grid_index, const struct part *part,
                     const json_t *params)
{
    if (part->clause_count == 0)
        return 0;
    AUTO(arena_free) struct arena arena = { 0 };
    struct expr_value values[EXPR_MAX_NAMES];
    constraint_values(grid_index->allowed->constraint, params, &arena, values);
    double distance = 0;
    for (size_t i = 0; i < part->clause_count; i++)
        distance += term_distance(part->clauses[i].term, values);
    return distance;
}

static json_t *value_at(const struct axis *axis, double share)
{
    if (!axis->is_stepped)
        return param_sample_quantile(&axis->parameter->domain, share);
    return axis_value(axis, (int64_t)fmin(share * (double)axis->size, (double)(axis->size - 1)));
}

static json_t *params_at(const struct sampler *sampler, const double *shares)
{
    json_t *params = json_object();
    for (size_t i = 0; i < sampler->part->len; i++) {
        const struct axis *axis = &sampler->grid_index->axes[sampler->part->axes[i]];
        if (axis->parameter->is_group || !parameter_is_active(axis->parameter, params))
            continue;
        json_t *given = parameter_get(axis->parameter, sampler->given);
        parameter_put(axis->parameter, params,
                      given ? json_incref(given) : value_at(axis, shares[i]));
    }
    return params;
}

static double distance_at(struct sampler *sampler, const double *shares)
{
    const struct part *part = sampler->part;
    sampler->effort -= VALUE_EFFORT * (int64_t)part->len;
    for (size_t i = 0; i < part->clause_count; i++)
        sampler->effort -= (int64_t)part->clauses[i].term->size;
    AUTO_JSON json_t *params = params_at(sampler, shares);
    return part_distance(sampler->grid_index, part, params);
}

static void draw_shares(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->part->len; i++)
        sampler->shares[i] = rng_unit(sampler->rng);
}

static const double *pick_witness(const struct sampler *sampler)
{
    const struct part *part = sampler->part;
    return part->witnesses + part->len * rng_up_to(sampler->rng, part->witness_count - 1);
}

/* Sets `trial` to a random neighbour of `shares`, and returns false if that is out of range. A step
 * of any size moves one parameter, or goes the way from one witness to another, which follows a
 * thin region whatever its direction. */
static bool propose_step(struct sampler *sampler)
{
    struct rng *rng = sampler->rng;
    size_t len = sampler->part->len;
    memcpy(sampler->trial, sampler->shares, len * sizeof(double));
    double scale = pow(FINEST_STEP, pow(rng_unit(rng), 3));
    double step = scale * (2 * rng_unit(rng) - 1);
    if (sampler->part->witness_count > 1 && rng_unit(rng) < 0.5) {
        const double *from = pick_witness(sampler);
        const double *to = pick_witness(sampler);
        for (size_t i = 0; i < len; i++)
            sampler->trial[i] += step * (to[i] - from[i]);
    } else {
        sampler->trial[rng_up_to(rng, len - 1)] += step;
    }
    for (size_t i = 0; i < len; i++)
        if (sampler->trial[i] <= 0 || sampler->trial[i] >= 1)
            return false;
    return true;
}

/* Takes a random step unless that leads further from the allowed values than `distance`. Returns
 * the distance after it. */
static double try_step(struct sampler *sampler, double distance)
{
    if (!propose_step(sampler))
        return distance;
    double there = distance_at(sampler, sampler->trial);
    if (there > distance)
        return distance;
    memcpy(sampler->shares, sampler->trial, sampler->part->len * sizeof(double));
    return there;
}

/* Climbs from one random place after another. Returns true once `shares` are allowed. */
static bool climb(struct sampler *sampler)
{
    while (sampler->effort > 0) {
        draw_shares(sampler);
        double distance = distance_at(sampler, sampler->shares);
        for (size_t idle = 0;
             distance > 0 && idle < PATIENCE * sampler->part->len && sampler->effort > 0; idle++) {
            double before = distance;
            distance = try_step(sampler, distance);
            if (distance < 0.999 * before)
                idle = 0;
        }
        if (distance == 0)
            return true;
    }
    return false;
}

static void walk(struct sampler *sampler, size_t steps)
{
    for (size_t i = 0; i < steps; i++)
        try_step(sampler, 0);
}

void part_sampler_find_witnesses(const struct grid_index *grid_index, struct part *part)
{
    struct rng rng = rng_for(0, (int64_t)part->axes[0], "witnesses");
    AUTO(sampler_free) struct sampler sampler = sampler_make(grid_index, part, NULL, &rng);
    sampler.effort = WITNESS_EFFORT;
    part->witnesses = xcalloc(MAX_WITNESSES * part->len, sizeof(double));
    while (part->witness_count < MAX_WITNESSES && climb(&sampler)) {
        /* A climb ends at the edge of the allowed values. */
        walk(&sampler, WALK_STEPS * MIN(part->len, 8));
        memcpy(part->witnesses + part->witness_count++ * part->len, sampler.shares,
               part->len * sizeof(double));
    }
}

static void note_failure(const struct grid_index *grid_index, struct part *part,
                         const json_t *params)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct expr_value values[EXPR_MAX_NAMES];
    constraint_values(grid_index->allowed->constraint, params, &arena, values);
    for (size_t i = 0; i < part->clause_count; i++) {
        const struct expr_term *term = part->clauses[i].term;
        const char *cause;
        enum expr_result result = term_test(term, values, &cause);
        if (result == EXPR_ERROR) {
            AUTO_FREE char *text = json_format(params);
            part->failure =
                xasprintf("`%.*s` %s for %.300s", TERM_QUOTE(term->source), cause, text);
        }
        /* As in Python, an earlier clause guards the later ones. */
        if (result == EXPR_ERROR || result == EXPR_FALSE)
            return;
    }
}

void part_sampler_probe(const struct grid_index *grid_index, struct part *part)
{
    struct rng rng = rng_for(0, (int64_t)part->axes[0], "probe");
    AUTO(sampler_free) struct sampler sampler = sampler_make(grid_index, part, NULL, &rng);
    int hits = 0;
    for (int i = 0; i < PROBE_DRAWS && (hits < PROBE_HITS || i < PROBE_DRAWS / 8); i++) {
        draw_shares(&sampler);
        AUTO_JSON json_t *params = params_at(&sampler, sampler.shares);
        double distance = part_distance(grid_index, part, params);
        hits += distance == 0;
        if (isinf(distance) && !part->failure)
            note_failure(grid_index, part, params);
    }
    part->is_rare = hits < PROBE_HITS;
}

/* Where there are finitely many configurations, each is equally likely. */
static json_t *draw_from_diagram(const struct sampler *sampler)
{
    struct rng *rng = sampler->rng;
    json_t *params = json_object();
    for (const struct diagram *at = sampler->part->diagram; at->len > 0;) {
        const struct axis *axis = &sampler->grid_index->axes[at->axis];
        const struct branch *branch =
            at->size == AXIS_ENDLESS
                ? &at->branches[rng_up_to(rng, at->len - 1)]
                : diagram_branch_at(at, (int64_t)rng_up_to(rng, (uint64_t)at->size - 1));
        int64_t level = branch->first + (int64_t)rng_up_to(rng, (uint64_t)branch->len - 1);
        parameter_put(axis->parameter, params,
                      axis->size == AXIS_ENDLESS ? param_sample_draw(&axis->parameter->domain, rng)
                                                 : axis_value(axis, level));
        at = branch->rest;
    }
    return params;
}

/* Counts the part's parameters that `params` has a value for. */
static size_t count_values(const struct sampler *sampler, const json_t *params)
{
    size_t count = 0;
    for (size_t i = 0; i < sampler->part->len; i++) {
        const struct axis *axis = &sampler->grid_index->axes[sampler->part->axes[i]];
        count += !axis->parameter->is_group && parameter_get(axis->parameter, params);
    }
    return count;
}

static json_t *complete_given(struct sampler *sampler)
{
    for (int i = 0; i < COMPLETION_DRAWS; i++) {
        draw_shares(sampler);
        AUTO_JSON json_t *params = params_at(sampler, sampler->shares);
        if (part_distance(sampler->grid_index, sampler->part, params) == 0)
            return STEAL(params);
        if (count_values(sampler, params) == count_values(sampler, sampler->given))
            return NULL;
    }
    return climb(sampler) ? params_at(sampler, sampler->shares) : NULL;
}

json_t *part_sampler_draw(const struct grid_index *grid_index, const struct part *part,
                          const json_t *given, struct rng *rng)
{
    if (part_is_empty(part))
        return NULL;
    AUTO(sampler_free) struct sampler sampler = sampler_make(grid_index, part, given, rng);
    if (count_values(&sampler, given) > 0)
        return complete_given(&sampler);
    while (!part->is_rare) {
        draw_shares(&sampler);
        if (distance_at(&sampler, sampler.shares) == 0)
            return params_at(&sampler, sampler.shares);
    }
    if (part->diagram)
        return draw_from_diagram(&sampler);
    memcpy(sampler.shares, pick_witness(&sampler), part->len * sizeof(double));
    walk(&sampler, WALK_STEPS);
    return params_at(&sampler, sampler.shares);
}
