#include "search/model/bayes.h"

#include "base/alloc.h"
#include "search/model/acquisition.h"
#include "search/model/linalg.h"
#include "search/model/tpe.h"

#define MAX_GLOBAL_TRIALS 300 /* the most that one process over the whole space is fitted to */
#define MAX_REGION_TRIALS 64
#define MAX_BEST_TRIALS 16
#define FIT_CALLS 30
#define FAILURE_FIT_CALLS 12
#define FAILURE_DEVIATION 0.5
#define BOX_SHARE 0.8
#define MIN_SPAN 1e-6

/* A trust region: the trials that a process is fitted to, and the box in which it may suggest. */
struct region {
    struct observation *observations;
    struct study study;
    double *low, *high;
    double span; /* the mean length of the box's sides */
};

static void region_free(struct region *region)
{
    free(region->observations);
    free(region->low);
    free(region->high);
}
DEFINE_AUTO_STRUCT(struct region, region_free)

static struct region region_make(const struct encoded_space *space, size_t capacity)
{
    struct observation *observations = xcalloc(capacity, sizeof(*observations));
    struct region region = {
        observations, { space, observations, 0 }, vector_new(space->len), vector_new(space->len), 1
    };
    for (size_t d = 0; d < space->len; d++)
        region.high[d] = 1;
    return region;
}

static struct region region_of_all(const struct study *study)
{
    struct region region = region_make(study->space, study->len);
    for (size_t i = 0; i < study->len; i++)
        region.observations[region.study.len++] = study->observations[i];
    return region;
}

static double square_distance(double a, double b)
{
    double square = (a - b) * (a - b);
    return isnan(square) ? 0 : square < 1 ? square : 1;
}

/* Returns each trial's distance from the best. A dimension on which the best trials disagree
 * probably matters less, so it gets less weight. */
static double *measure_distances(const struct study *study, const struct observation **best_trials,
                                 size_t best_count)
{
    size_t width = study->space->len;
    const double *centre = best_trials[0]->point;
    AUTO_FREE double *weights = vector_new(width);
    double total = 0;
    for (size_t d = 0; d < width; d++) {
        for (size_t i = 1; i < best_count; i++)
            weights[d] += square_distance(centre[d], best_trials[i]->point[d]);
        total += weights[d];
    }
    for (size_t d = 0; d < width; d++)
        weights[d] = 1 / (weights[d] + 0.1 * total / (double)width + MIN_SPAN * MIN_SPAN);
    double *distances = vector_new(study->len);
    for (size_t i = 0; i < study->len; i++)
        for (size_t d = 0; d < width; d++)
            distances[i] +=
                weights[d] * square_distance(centre[d], study->observations[i].point[d]);
    return distances;
}

/* The box is centred on the best trial, and reaches as far as most of the region's trials. */
static void fit_box(struct region *region, const double *centre)
{
    const struct study *study = &region->study;
    AUTO_FREE double *squares = vector_new(study->len);
    double sum = 0;
    double sides = 0;
    for (size_t d = 0; d < study->space->len; d++) {
        if (study->space->dimensions[d].is_category || isnan(centre[d]))
            continue;
        for (size_t i = 0; i < study->len; i++)
            squares[i] = square_distance(centre[d], study->observations[i].point[d]);
        double radius = fmax(sqrt(vector_quantile(squares, study->len, BOX_SHARE)), MIN_SPAN);
        region->low[d] = fmax(centre[d] - radius, 0);
        region->high[d] = fmin(centre[d] + radius, 1);
        sum += fmin(2 * radius, 1);
        sides++;
    }
    region->span = sides > 0 ? sum / sides : 1;
}

static struct region region_near_best(const struct study *study,
                                      const struct observation **best_trials, size_t best_count,
                                      size_t count)
{
    AUTO_FREE double *distances = measure_distances(study, best_trials, best_count);
    double limit = vector_quantile(distances, study->len, (double)(count - 1) / (double)study->len);
    size_t ties = count;
    for (size_t i = 0; i < study->len; i++)
        ties -= distances[i] < limit;
    struct region region = region_make(study->space, count);
    for (size_t i = 0; i < study->len; i++) {
        bool is_tie = distances[i] == limit && ties > 0;
        ties -= is_tie;
        if (distances[i] < limit || is_tie)
            region.observations[region.study.len++] = study->observations[i];
    }
    fit_box(&region, best_trials[0]->point);
    return region;
}

/* With noise the best loss is partly luck, so the incumbent is the best predicted mean. */
static double find_incumbent(struct gp *gp, const struct study *fitted)
{
    double best = INFINITY;
    for (size_t i = 0; i < fitted->len; i++)
        best = fmin(best, gp_predict(gp, fitted->observations[i].point).mean);
    return best;
}

/* A failure is taken to be as bad as the worst loss, but loosely, so that it cannot distort what
 * the trials beside it show. A running trial is taken to end as predicted, which leaves nothing to
 * gain by going near it. */
static void add_failed_and_running(struct acquisition *acquisition, const struct study *region,
                                   size_t fitted)
{
    struct gp *gp = acquisition->loss;
    double worst = -INFINITY;
    for (size_t i = 0; i < fitted; i++)
        worst = fmax(worst, gp_value(gp, i));
    for (size_t i = 0; i < region->len; i++)
        if (region->observations[i].kind == OBSERVATION_FAILED)
            gp_add_pseudo_observation(gp, region->observations[i].point,
                                      (struct prediction){ worst, FAILURE_DEVIATION });
    for (size_t i = 0; i < region->len; i++) {
        const double *point = region->observations[i].point;
        if (region->observations[i].kind != OBSERVATION_NO_RESULT)
            continue;
        struct prediction prediction = gp_predict(gp, point);
        gp_add_pseudo_observation(
            gp, point, (struct prediction){ prediction.mean, prediction.deviation / 10 });
        acquisition->incumbent = fmin(acquisition->incumbent, prediction.mean);
    }
}

/* What makes trials fail may not affect the loss at all, so it has a process of its own. */
static void fit_failures(struct acquisition *acquisition, const struct study *ended, double span)
{
    struct gp *gp = gp_fit(ended, (struct gp_options){ 0, span, FAILURE_FIT_CALLS });
    double values[2] = { 0 };
    for (size_t i = 0; gp && i < ended->len; i++)
        values[ended->observations[i].loss > 0] = gp_value(gp, i);
    acquisition->failure = gp;
    acquisition->failure_above = (values[0] + values[1]) / 2;
}

static void suggest_in(const struct region *region, struct acquisition acquisition, struct rng *rng,
                       struct top_k *out)
{
    size_t len = region->study.len;
    AUTO_FREE struct observation *losses = xcalloc(len, sizeof(*losses));
    AUTO_FREE struct observation *failure_labels = xcalloc(len, sizeof(*failure_labels));
    struct study fitted = { region->study.space, losses, 0 };
    struct study ended = { region->study.space, failure_labels, 0 };
    for (size_t i = 0; i < len; i++) {
        const struct observation *observation = &region->observations[i];
        if (observation_has_loss(observation))
            losses[fitted.len++] = *observation;
        if (observation->kind != OBSERVATION_NO_RESULT)
            failure_labels[ended.len++] =
                (struct observation){ observation->point, OBSERVATION_SCORED,
                                      observation->kind == OBSERVATION_FAILED };
    }
    AUTO(gp_free)
    struct gp *gp =
        gp_fit(&fitted, (struct gp_options){ len - fitted.len, region->span, FIT_CALLS });
    if (!gp)
        return;
    acquisition.loss = gp;
    acquisition.incumbent = find_incumbent(gp, &fitted);
    acquisition.low = region->low;
    acquisition.high = region->high;
    add_failed_and_running(&acquisition, &region->study, fitted.len);
    fit_failures(&acquisition, &ended, region->span);
    acquisition_maximize(&acquisition, rng, out);
    gp_free(acquisition.failure);
}

void bayes_suggest(const struct study *study, struct rng *rng, struct top_k *out)
{
    const struct observation *best_trials[MAX_BEST_TRIALS];
    size_t best_count = study_best(study, best_trials, MIN(MAX_BEST_TRIALS, study->len / 4 + 1));
    struct acquisition acquisition = { study, .best_trials = best_trials,
                                       .best_count = best_count };
    if (best_count == 0)
        return;
    bool is_long = study->len > MAX_GLOBAL_TRIALS;
    if (!is_long || study->len % 2 == 0) {
        AUTO(region_free)
        struct region region =
            is_long ? region_near_best(study, best_trials, best_count, MAX_REGION_TRIALS)
                    : region_of_all(study);
        suggest_in(&region, acquisition, rng, out);
    }
    if (is_long && out->len == 0)
        tpe_suggest(study, rng, out);
}
