#include "search/model/scalarize.h"

#include "base/alloc.h"
#include "search/model/linalg.h"
#include "search/model/warp.h"

#define MIN_EXTENT 0.1 /* in typical gaps, for a front that is still a single point */
#define TIE_WEIGHT 0.1

/* The losses of the trials that have one, objective by objective, as distances from the best. */
struct gaps {
    double *values;
    bool *is_feasible;
    size_t len;
    size_t objectives;
};

static void gaps_free(struct gaps *gaps)
{
    free(gaps->values);
    free(gaps->is_feasible);
}
DEFINE_AUTO_STRUCT(struct gaps, gaps_free)

static double *column(const struct gaps *gaps, size_t objective)
{
    return gaps->values + objective * gaps->len;
}

static struct gaps measure_gaps(const struct study *study)
{
    size_t objectives = study_objectives(study);
    struct gaps gaps = { vector_new(study->len * objectives), xcalloc(study->len, sizeof(bool)), 0,
                         objectives };
    for (size_t i = 0; i < study->len; i++)
        if (observation_has_loss(&study->observations[i]))
            gaps.is_feasible[gaps.len++] = observation_is_feasible(&study->observations[i]);
    for (size_t j = 0; gaps.len > 0 && j < objectives; j++) {
        double *next = column(&gaps, j);
        for (size_t i = 0; i < study->len; i++)
            if (observation_has_loss(&study->observations[i]))
                *next++ = observation_loss(&study->observations[i], j);
        warp_measure_gaps(column(&gaps, j), gaps.len);
    }
    return gaps;
}

/* Returns the end of the front at which this objective is best. The others only break near ties. */
static size_t find_end(const struct gaps *gaps, size_t objective, const double *sums)
{
    size_t end = 0;
    double least = INFINITY;
    for (size_t i = 0; i < gaps->len; i++) {
        double value = column(gaps, objective)[i] + 1e-3 * sums[i];
        if (gaps->is_feasible[i] && value < least) {
            least = value;
            end = i;
        }
    }
    return end;
}

/* Scales each objective so that the front reaches from 0 to about 1. */
static void scale_to_front(struct gaps *gaps)
{
    AUTO_FREE double *sums = vector_new(gaps->len);
    for (size_t j = 0; j < gaps->objectives; j++)
        vector_add(sums, 1, column(gaps, j), gaps->len);
    size_t ends[MAX_OBJECTIVES];
    for (size_t j = 0; j < gaps->objectives; j++)
        ends[j] = find_end(gaps, j, sums);
    for (size_t j = 0; j < gaps->objectives; j++) {
        double *values = column(gaps, j);
        double best = values[ends[j]];
        double extent = 0;
        for (size_t k = 0; k < gaps->objectives; k++)
            extent = fmax(extent, values[ends[k]] - best);
        for (size_t i = 0; i < gaps->len; i++)
            values[i] = (values[i] - best) / (extent + MIN_EXTENT);
    }
}

/* The coordinates are uniform among those that add up to 1. */
static void draw_aim(struct rng *rng, size_t objectives, double *aim)
{
    double total = 0;
    for (size_t j = 0; j < objectives; j++) {
        aim[j] = -log(rng_unit(rng));
        total += aim[j];
    }
    for (size_t j = 0; j < objectives; j++)
        aim[j] /= total;
}

static double distance_from_aim(const struct gaps *gaps, size_t index, const double *aim)
{
    double most = -INFINITY;
    double sum = 0;
    for (size_t j = 0; j < gaps->objectives; j++) {
        double distance = column(gaps, j)[index] - aim[j];
        most = MAX(most, distance);
        sum += distance;
    }
    return most + TIE_WEIGHT * sum;
}

/* Lowers each trial's loss to how much further it is from a new aim than the nearest trial. */
static void add_aim(const struct gaps *gaps, struct rng *rng, double *losses)
{
    double aim[MAX_OBJECTIVES];
    draw_aim(rng, gaps->objectives, aim);
    AUTO_FREE double *distances = vector_new(gaps->len);
    double nearest = INFINITY;
    for (size_t i = 0; i < gaps->len; i++) {
        distances[i] = distance_from_aim(gaps, i, aim);
        if (gaps->is_feasible[i])
            nearest = MIN(nearest, distances[i]);
    }
    for (size_t i = 0; i < gaps->len; i++)
        losses[i] = MIN(losses[i], distances[i] - (isinf(nearest) ? 0 : nearest));
}

struct observation *scalarize_several(const struct study *study, int aims, struct rng *rng)
{
    AUTO(gaps_free) struct gaps gaps = measure_gaps(study);
    scale_to_front(&gaps);
    AUTO_FREE double *losses = vector_new(gaps.len);
    for (size_t i = 0; i < gaps.len; i++)
        losses[i] = INFINITY;
    for (int i = 0; i < aims; i++)
        add_aim(&gaps, rng, losses);
    struct observation *copy = xcalloc(study->len, sizeof(*copy));
    for (size_t i = 0, index = 0; i < study->len; i++) {
        copy[i] = study->observations[i];
        if (observation_has_loss(&copy[i]))
            copy[i].loss = losses[index++];
    }
    return copy;
}

struct observation *scalarize(const struct study *study, struct rng *rng)
{
    return scalarize_several(study, 1, rng);
}
