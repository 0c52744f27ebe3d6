#include "search/model/bayes.h"

#include "base/alloc.h"
#include "search/model/acquisition.h"
#include "search/model/linalg.h"
#include "search/model/tpe.h"

#define MOST_FOR_WHOLE 300 /* trials that a process over the whole space is fitted to */
#define MOST_FOR_REGION 64
#define LEADERS 16
#define FIT_CALLS 30
#define FAILURE_FIT_CALLS 12
#define FAILURE_DOUBT 0.5
#define BOX_SHARE 0.8
#define LEAST_SPAN 1e-6

/* The trials that a process is given, and the box in which it may suggest. */
struct region {
    struct observation *observations;
    struct study study;
    double *low, *high;
    double span; /* typical of its sides */
};

static void region_free(struct region *region)
{
    free(region->observations);
    free(region->low);
    free(region->high);
}
DEFINE_AUTO_STRUCT(struct region, region_free)

static struct region region_make(const struct encoded_space *shape, size_t most)
{
    struct observation *observations = xcalloc(most, sizeof(*observations));
    struct region region = {
        observations, { shape, observations, 0 }, vector_new(shape->len), vector_new(shape->len), 1
    };
    for (size_t d = 0; d < shape->len; d++)
        region.high[d] = 1;
    return region;
}

static struct region take_whole(const struct study *study)
{
    struct region region = region_make(study->shape, study->len);
    for (size_t i = 0; i < study->len; i++)
        region.observations[region.study.len++] = study->observations[i];
    return region;
}

static double square_gap(double a, double b)
{
    double square = (a - b) * (a - b);
    return isnan(square) ? 0 : square < 1 ? square : 1;
}

/* A dimension on which the leaders disagree probably matters less, so it counts for less. */
static double *measure_distances(const struct study *study, const struct observation **leaders,
                                 size_t leader_count)
{
    size_t width = study->shape->len;
    const double *centre = leaders[0]->point;
    AUTO_FREE double *weights = vector_new(width);
    double total = 0;
    for (size_t d = 0; d < width; d++) {
        for (size_t i = 1; i < leader_count; i++)
            weights[d] += square_gap(centre[d], leaders[i]->point[d]);
        total += weights[d];
    }
    for (size_t d = 0; d < width; d++)
        weights[d] = 1 / (weights[d] + 0.1 * total / (double)width + LEAST_SPAN * LEAST_SPAN);
    double *distances = vector_new(study->len);
    for (size_t i = 0; i < study->len; i++)
        for (size_t d = 0; d < width; d++)
            distances[i] += weights[d] * square_gap(centre[d], study->observations[i].point[d]);
    return distances;
}

/* The box is centred on the best trial, and reaches as far as most of the region's trials. */
static void fit_box(struct region *region, const double *centre)
{
    const struct study *study = &region->study;
    AUTO_FREE double *squares = vector_new(study->len);
    double sum = 0;
    double sides = 0;
    for (size_t d = 0; d < study->shape->len; d++) {
        if (study->shape->dimensions[d].is_category || isnan(centre[d]))
            continue;
        for (size_t i = 0; i < study->len; i++)
            squares[i] = square_gap(centre[d], study->observations[i].point[d]);
        double reach = fmax(sqrt(vector_quantile(squares, study->len, BOX_SHARE)), LEAST_SPAN);
        region->low[d] = fmax(centre[d] - reach, 0);
        region->high[d] = fmin(centre[d] + reach, 1);
        sum += fmin(2 * reach, 1);
        sides++;
    }
    region->span = sides > 0 ? sum / sides : 1;
}

static struct region take_nearest(const struct study *study, const struct observation **leaders,
                                  size_t leader_count, size_t count)
{
    AUTO_FREE double *distances = measure_distances(study, leaders, leader_count);
    double limit = vector_quantile(distances, study->len, (double)(count - 1) / (double)study->len);
    size_t ties = count;
    for (size_t i = 0; i < study->len; i++)
        ties -= distances[i] < limit;
    struct region region = region_make(study->shape, count);
    for (size_t i = 0; i < study->len; i++) {
        bool is_tie = distances[i] == limit && ties > 0;
        ties -= is_tie;
        if (distances[i] < limit || is_tie)
            region.observations[region.study.len++] = study->observations[i];
    }
    fit_box(&region, leaders[0]->point);
    return region;
}

/* With noise the best loss is partly luck, so this is the best that the process believes in. */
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
static void assume_the_rest(struct acquisition *acquisition, const struct study *region,
                            size_t fitted)
{
    struct gp *gp = acquisition->loss;
    double worst = -INFINITY;
    for (size_t i = 0; i < fitted; i++)
        worst = fmax(worst, gp_value(gp, i));
    for (size_t i = 0; i < region->len; i++)
        if (region->observations[i].evidence == EVIDENCE_FAILED)
            gp_assume(gp, region->observations[i].point, (struct belief){ worst, FAILURE_DOUBT });
    for (size_t i = 0; i < region->len; i++) {
        const double *point = region->observations[i].point;
        if (region->observations[i].evidence != EVIDENCE_UNKNOWN)
            continue;
        struct belief belief = gp_predict(gp, point);
        gp_assume(gp, point, (struct belief){ belief.mean, belief.deviation / 10 });
        acquisition->incumbent = fmin(acquisition->incumbent, belief.mean);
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
    AUTO_FREE struct observation *verdicts = xcalloc(len, sizeof(*verdicts));
    struct study fitted = { region->study.shape, losses, 0 };
    struct study ended = { region->study.shape, verdicts, 0 };
    for (size_t i = 0; i < len; i++) {
        const struct observation *observation = &region->observations[i];
        if (observation_has_loss(observation))
            losses[fitted.len++] = *observation;
        if (observation->evidence != EVIDENCE_UNKNOWN)
            verdicts[ended.len++] =
                (struct observation){ observation->point, EVIDENCE_SCORED,
                                      observation->evidence == EVIDENCE_FAILED };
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
    assume_the_rest(&acquisition, &region->study, fitted.len);
    fit_failures(&acquisition, &ended, region->span);
    acquisition_maximise(&acquisition, rng, out);
    gp_free(acquisition.failure);
}

void bayes_suggest(const struct study *study, struct rng *rng, struct top_k *out)
{
    const struct observation *leaders[LEADERS];
    size_t leader_count = study_best(study, leaders, MIN(LEADERS, study->len / 4 + 1));
    struct acquisition acquisition = { study, .leaders = leaders, .leader_count = leader_count };
    if (leader_count == 0)
        return;
    bool is_long = study->len > MOST_FOR_WHOLE;
    if (!is_long || study->len % 2 == 0) {
        AUTO(region_free)
        struct region region = is_long ? take_nearest(study, leaders, leader_count, MOST_FOR_REGION)
                                       : take_whole(study);
        suggest_in(&region, acquisition, rng, out);
    }
    if (is_long && out->len == 0)
        tpe_suggest(study, rng, out);
}
