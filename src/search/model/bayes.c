#include "search/model/bayes.h"

#include "base/alloc.h"
#include "search/model/acquisition.h"
#include "search/model/linalg.h"
#include "search/model/scalarize.h"
#include "search/model/tpe.h"

#define MAX_GLOBAL_TRIALS 300 /* the most that one process over the whole space is fitted to */
#define MAX_REGION_TRIALS 64
#define MAX_BEST_TRIALS 16
#define FIT_CALLS 30
#define ROUGH_FIT_CALLS 12
#define FAILURE_DEVIATION 0.5
#define BOX_SHARE 0.8
#define MIN_SPAN 1e-6
#define FLOOR_PERIOD 4 /* one suggestion in so many may still look below an objective's floor */
#define MAX_STALLED 8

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
    struct region region = { observations,
                             { space, observations, .len = 0 },
                             vector_new(space->len),
                             vector_new(space->len),
                             1 };
    for (size_t d = 0; d < space->len; d++)
        region.high[d] = 1;
    return region;
}

static struct region region_of_all(const struct study *study)
{
    struct region region = region_make(study->space, study->len);
    region.study.other_objectives = study->other_objectives;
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
        region->low[d] = fmax(fmin(centre[d], 1) - radius, 0);
        region->high[d] = fmin(fmax(centre[d], 0) + radius, 1);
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

/* Returns the value that a process is to learn from a trial, or NaN to leave the trial out. */
typedef double value_fn(const struct observation *observation, size_t objective);

static double loss_of(const struct observation *observation, size_t objective)
{
    return observation_has_loss(observation) ? observation_loss(observation, objective) : NAN;
}

static double violation_of(const struct observation *observation, size_t objective)
{
    (void)objective;
    return observation_has_loss(observation) ? observation->violation : NAN;
}

static double failure_of(const struct observation *observation, size_t objective)
{
    (void)objective;
    if (observation->kind == OBSERVATION_NO_RESULT)
        return NAN;
    return observation->kind == OBSERVATION_FAILED ? 1 : -1;
}

/* Returns NULL unless the values differ. */
static struct gp *fit_process(const struct region *region, value_fn *value_of, size_t objective,
                              int max_calls)
{
    size_t len = region->study.len;
    AUTO_FREE struct observation *observations = xcalloc(len, sizeof(*observations));
    struct study fitted = { region->study.space, observations, .len = 0 };
    for (size_t i = 0; i < len; i++) {
        struct observation observation = region->observations[i];
        observation.loss = value_of(&observation, objective);
        if (value_of == failure_of)
            observation.kind = OBSERVATION_SCORED;
        if (!isnan(observation.loss))
            observations[fitted.len++] = observation;
    }
    /* Hypervolume is measured in the objectives' own units, which a strong warp would distort. */
    bool keeps_scale = value_of == loss_of && region->study.other_objectives > 0;
    return gp_fit(&fitted,
                  (struct gp_options){ len - fitted.len, region->span, max_calls, keeps_scale });
}

/* What makes trials fail or miss a requirement may not affect the loss at all, so each has a
 * process of its own. The limit is 0, and its warped value lies between those of the nearest
 * trials on either side. */
static struct limit fit_limit(const struct region *region, value_fn *value_of)
{
    double nearest[2] = { -INFINITY, INFINITY };
    size_t indexes[2] = { 0 };
    for (size_t i = 0, index = 0; i < region->study.len; i++) {
        double value = value_of(&region->observations[i], 0);
        bool is_over = value > 0;
        if (fabs(value) < fabs(nearest[is_over])) {
            nearest[is_over] = value;
            indexes[is_over] = index;
        }
        index += !isnan(value);
    }
    if (isinf(nearest[0]) || isinf(nearest[1]))
        return (struct limit){ 0 };
    struct gp *gp = fit_process(region, value_of, 0, ROUGH_FIT_CALLS);
    if (!gp)
        return (struct limit){ 0 };
    double within = gp_value(gp, indexes[0]);
    double share = nearest[0] / (nearest[0] - nearest[1]);
    return (struct limit){ gp, within + share * (gp_value(gp, indexes[1]) - within) };
}

/* A failure is taken to be as bad as the worst loss, but loosely, so that it cannot distort what
 * the trials beside it show. */
static void add_failures(struct gp *gp, const struct study *region)
{
    double worst = -INFINITY;
    for (size_t i = 0, index = 0; i < region->len; i++)
        if (observation_has_loss(&region->observations[i]))
            worst = fmax(worst, gp_value(gp, index++));
    for (size_t i = 0; i < region->len; i++)
        if (region->observations[i].kind == OBSERVATION_FAILED)
            gp_add_pseudo_observation(gp, region->observations[i].point,
                                      (struct prediction){ worst, FAILURE_DEVIATION });
}

/* A running trial is taken to end as predicted, which leaves nothing to gain by going near it.
 * Returns whether it is predicted to be feasible. */
static bool add_running(const struct acquisition *acquisition, const double *point, double *means)
{
    for (size_t j = 0; j < acquisition->objectives; j++) {
        struct prediction prediction = gp_predict(acquisition->losses[j], point);
        prediction.deviation /= 10;
        gp_add_pseudo_observation(acquisition->losses[j], point, prediction);
        means[j] = prediction.mean;
    }
    const struct limit *limit = &acquisition->limits[LIMIT_VIOLATION];
    return !limit->gp || gp_predict(limit->gp, point).mean <= limit->most;
}

static bool has_result_to_beat(const struct observation *observation, bool any_is_feasible)
{
    return observation_is_feasible(observation) ||
           (!any_is_feasible && !isnan(violation_of(observation, 0)));
}

static bool has_incumbent_inside(const struct study *region, bool any_is_feasible)
{
    for (size_t i = 0; i < region->len; i++)
        if (has_result_to_beat(&region->observations[i], any_is_feasible) &&
            encoded_space_contains(region->space, region->observations[i].point))
            return true;
    return false;
}

/* With noise a good loss is partly luck, so what has to be improved on is the predicted means. A
 * trial outside the space may be better than any inside can be, so it sets no standard. */
static void find_incumbents(struct acquisition *acquisition, const struct study *region,
                            bool any_is_feasible)
{
    size_t objectives = acquisition->objectives;
    AUTO_FREE double *means = vector_new(region->len * objectives);
    size_t count = 0;
    bool has_inside = has_incumbent_inside(region, any_is_feasible);
    for (size_t i = 0; i < region->len; i++) {
        const struct observation *observation = &region->observations[i];
        if (!has_result_to_beat(observation, any_is_feasible) ||
            (has_inside && !encoded_space_contains(region->space, observation->point)))
            continue;
        for (size_t j = 0; j < objectives; j++)
            means[count * objectives + j] =
                gp_predict(acquisition->losses[j], observation->point).mean;
        count++;
    }
    for (size_t j = 0; j < objectives; j++)
        add_failures(acquisition->losses[j], region);
    for (size_t i = 0; i < region->len; i++)
        if (region->observations[i].kind == OBSERVATION_NO_RESULT &&
            encoded_space_contains(region->space, region->observations[i].point))
            count +=
                add_running(acquisition, region->observations[i].point, means + count * objectives);

    /* Pins may put the best out of reach, and only the least known points would then promise a
     * gain. Against the worst trial, the gain follows the predicted loss. */
    if (objectives > 1)
        acquisition->gain = hypervolume_gain_new(means, count, objectives, acquisition->has_floor);
    else
        acquisition->incumbent = vector_quantile(means, count, region->space->pins ? 1 : 0);
}

/* A front that has stopped advancing shows that the processes are too sure of themselves. Every
 * other suggestion then doubts them, and so looks further from the trials. */
static double measure_doubt(const struct study *study)
{
    if (study->other_objectives == 0 || study->len % 2 == 0)
        return 0;
    return fmax((double)study_count_stalled(study, MAX_STALLED) / 2 - 1, 0);
}

/* Until a trial is feasible, the violation is the only objective. An objective that has been the
 * same in every trial is left out. */
static void suggest_in(const struct region *region, struct acquisition acquisition, struct rng *rng,
                       struct top_k *out)
{
    bool any_is_feasible = observation_is_feasible(acquisition.best_trials[0]);
    bool heeds_floors = region->study.other_objectives > 0 && region->study.len % FLOOR_PERIOD != 0;
    int calls = acquisition.study->is_rough ? ROUGH_FIT_CALLS : FIT_CALLS;
    for (size_t j = 0; j < (any_is_feasible ? study_objectives(&region->study) : 1); j++) {
        struct gp *gp = fit_process(region, any_is_feasible ? loss_of : violation_of, j, calls);
        if (!gp)
            continue;
        acquisition.has_floor[acquisition.objectives] =
            heeds_floors && study_has_floor(&region->study, j);
        acquisition.losses[acquisition.objectives++] = gp;
    }
    if (acquisition.objectives == 0)
        return;
    acquisition.doubt = measure_doubt(&region->study);
    acquisition.low = region->low;
    acquisition.high = region->high;
    acquisition.limits[LIMIT_FAILURE] = fit_limit(region, failure_of);
    acquisition.limits[LIMIT_VIOLATION] = fit_limit(region, violation_of);
    find_incumbents(&acquisition, &region->study, any_is_feasible);
    acquisition_maximize(&acquisition, rng, out);
    acquisition_free(&acquisition);
}

static size_t find_best_trials(const struct study *study, const struct observation **best_trials)
{
    return study_best(study, best_trials, MIN(MAX_BEST_TRIALS, study->len / 4 + 1));
}

static void suggest_anywhere(const struct study *study, struct rng *rng, struct top_k *out)
{
    const struct observation *best_trials[MAX_BEST_TRIALS];
    size_t count =
        study->other_objectives > 0 ? study_front(study, rng, best_trials, MAX_BEST_TRIALS) : 0;
    if (count == 0)
        count = find_best_trials(study, best_trials);
    if (count == 0)
        return;
    AUTO(region_free) struct region region = region_of_all(study);
    suggest_in(&region,
               (struct acquisition){ study, .best_trials = best_trials, .best_count = count }, rng,
               out);
}

static void suggest_near_best(const struct study *study, struct rng *rng, struct top_k *out)
{
    AUTO_FREE struct observation *scalarized =
        study->other_objectives > 0 ? scalarize(study, rng) : NULL;
    struct study single = { study->space, scalarized ? scalarized : study->observations,
                            .len = study->len };
    const struct observation *best_trials[MAX_BEST_TRIALS];
    size_t count = find_best_trials(&single, best_trials);
    if (count == 0)
        return;
    AUTO(region_free)
    struct region region = region_near_best(&single, best_trials, count, MAX_REGION_TRIALS);
    suggest_in(&region,
               (struct acquisition){ study, .best_trials = best_trials, .best_count = count }, rng,
               out);
}

void bayes_suggest(const struct study *study, struct rng *rng, struct top_k *out)
{
    if (study->len <= MAX_GLOBAL_TRIALS) {
        suggest_anywhere(study, rng, out);
        return;
    }
    if (study->len % 2 == 0)
        suggest_near_best(study, rng, out);
    if (out->len == 0)
        tpe_suggest(study, rng, out);
}
