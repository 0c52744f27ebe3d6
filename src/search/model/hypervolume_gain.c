#include "search/model/hypervolume_gain.h"

#include <float.h>
#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

#define MAX_BOXES 256
#define TAIL_START 5.0 /* in deviations */
#define TAIL_POWER 4

/* The sides of a box are indexes of edges. */
struct box {
    double volume;
    uint16_t low[MAX_OBJECTIVES], high[MAX_OBJECTIVES];
};

/* How far a prediction is expected to lie below a value, and the derivatives of that. */
struct shortfall {
    double value;
    struct prediction slopes;
};

/* In an objective without a floor, the first edge is at minus infinity, and its value serves only
 * to compare the sizes of boxes. The points of the front follow the reference point. */
enum {
    EDGE_BOTTOM,
    EDGE_REFERENCE
};

struct edge {
    double values[MAX_OBJECTIVES];
    struct shortfall shortfalls[MAX_OBJECTIVES]; /* of the latest predictions */
};

struct hypervolume_gain {
    size_t objectives;
    bool has_floor[MAX_OBJECTIVES];
    struct edge *edges;
    size_t edge_count;
    struct box *boxes;
    size_t box_count;
};

static bool is_no_worse(const double *a, const double *b, size_t objectives)
{
    for (size_t j = 0; j < objectives; j++)
        if (a[j] > b[j])
            return false;
    return true;
}

/* Of equal points, only the first is on the front. */
static bool is_on_front(const double *values, size_t len, size_t objectives, size_t index)
{
    const double *point = values + index * objectives;
    for (size_t i = 0; i < len; i++) {
        const double *other = values + i * objectives;
        if (is_no_worse(other, point, objectives) &&
            (i < index || !is_no_worse(point, other, objectives)))
            return false;
    }
    return true;
}

static void place_reference(struct hypervolume_gain *gain, const double *values, size_t len)
{
    for (size_t j = 0; j < gain->objectives; j++) {
        double best = INFINITY;
        double end = -INFINITY;
        double worst = -INFINITY;
        for (size_t e = EDGE_REFERENCE + 1; e < gain->edge_count; e++) {
            best = fmin(best, gain->edges[e].values[j]);
            end = fmax(end, gain->edges[e].values[j]);
        }
        for (size_t i = 0; i < len; i++)
            worst = fmax(worst, values[i * gain->objectives + j]);
        gain->edges[EDGE_BOTTOM].values[j] = gain->has_floor[j] ? best : best - 1;
        gain->edges[EDGE_REFERENCE].values[j] = end + 0.5 * (worst - end) + 0.3;
    }
}

static void add_box(struct hypervolume_gain *gain, struct box box)
{
    box.volume = 1;
    for (size_t j = 0; j < gain->objectives; j++)
        box.volume *= gain->edges[box.high[j]].values[j] - gain->edges[box.low[j]].values[j];
    PUSH(gain->boxes, gain->box_count, box);
}

/* Adds what is left of a box without the part that an edge's point dominates. */
static void add_undominated(struct hypervolume_gain *gain, struct box box, uint16_t edge)
{
    const double *point = gain->edges[edge].values;
    for (size_t j = 0; j < gain->objectives; j++) {
        if (point[j] >= gain->edges[box.high[j]].values[j]) {
            add_box(gain, box);
            return;
        }
    }
    for (size_t j = 0; j < gain->objectives; j++) {
        if (point[j] <= gain->edges[box.low[j]].values[j])
            continue;
        struct box below = box;
        below.high[j] = box.low[j] = edge;
        add_box(gain, below);
    }
}

/* Ties are broken, since qsort() may leave them in any order. */
static int larger_first(const void *a, const void *b)
{
    const struct box *left = a;
    const struct box *right = b;
    int order = (left->volume < right->volume) - (left->volume > right->volume);
    return order ? order : memcmp(left->low, right->low, sizeof(left->low));
}

static int compare_edges(const void *a, const void *b)
{
    const double *left = ((const struct edge *)a)->values;
    const double *right = ((const struct edge *)b)->values;
    size_t j = 0;
    while (j + 1 < MAX_OBJECTIVES && left[j] == right[j])
        j++;
    return (left[j] > right[j]) - (left[j] < right[j]);
}

/* Taking the points in order gives fewer boxes: with two objectives, one more than points. */
static void divide(struct hypervolume_gain *gain)
{
    size_t first = EDGE_REFERENCE + 1;
    qsort(gain->edges + first, gain->edge_count - first, sizeof(struct edge), compare_edges);
    struct box whole = { 0 };
    for (size_t j = 0; j < gain->objectives; j++)
        whole.high[j] = EDGE_REFERENCE;
    add_box(gain, whole);
    for (size_t edge = first; edge < gain->edge_count; edge++) {
        AUTO_FREE struct box *boxes = STEAL(gain->boxes);
        size_t count = gain->box_count;
        gain->box_count = 0;
        for (size_t i = 0; i < count; i++)
            add_undominated(gain, boxes[i], (uint16_t)edge);
        if (gain->box_count > MAX_BOXES) {
            qsort(gain->boxes, gain->box_count, sizeof(struct box), larger_first);
            gain->box_count = MAX_BOXES;
        }
    }
}

struct hypervolume_gain *hypervolume_gain_new(const double *values, size_t len, size_t objectives,
                                              const bool *has_floor)
{
    struct hypervolume_gain *gain = xmalloc(sizeof(*gain));
    *gain = (struct hypervolume_gain){ .objectives = objectives,
                                       .edges = xcalloc(len + 2, sizeof(struct edge)),
                                       .edge_count = 2 };
    memcpy(gain->has_floor, has_floor, objectives * sizeof(*has_floor));
    for (size_t i = 0; i < len; i++)
        if (is_on_front(values, len, objectives, i))
            memcpy(gain->edges[gain->edge_count++].values, values + i * objectives,
                   objectives * sizeof(*values));
    place_reference(gain, values, len);
    divide(gain);
    return gain;
}

void hypervolume_gain_free(struct hypervolume_gain *gain)
{
    if (!gain)
        return;
    free(gain->edges);
    free(gain->boxes);
    free(gain);
}

/* The far tail falls as a power, so that products of these do not underflow and still show in which
 * direction the front lies. */
static struct shortfall expect_shortfall(struct prediction prediction, double value)
{
    double z = (value - prediction.mean) / prediction.deviation;
    if (z > TAIL_START)
        return (struct shortfall){ value - prediction.mean, { -1, 0 } };
    double near = fmax(z, -TAIL_START);
    double share = erfc(-near / M_SQRT2) / 2;
    double expected = exp(-near * near / 2) / sqrt(2 * M_PI) + near * share;
    if (z < near) {
        double base = 1 / (1 + (near - z) * share / (TAIL_POWER * expected));
        double decay = pow(base, TAIL_POWER);
        expected *= decay;
        share *= decay * base;
    }
    return (struct shortfall){ prediction.deviation * expected, { -share, expected - z * share } };
}

/* Returns how much of a box the latest predictions are expected to dominate, and adds the
 * derivatives of that to `slopes`. */
static double expect_in_box(const struct hypervolume_gain *gain, const struct box *box,
                            struct prediction *slopes)
{
    double sides[MAX_OBJECTIVES];
    double volume = 1;
    for (size_t j = 0; j < gain->objectives; j++) {
        sides[j] = gain->edges[box->high[j]].shortfalls[j].value -
                   gain->edges[box->low[j]].shortfalls[j].value;
        volume *= fmax(sides[j], 0);
    }
    for (size_t j = 0; volume > 0 && j < gain->objectives; j++) {
        const struct prediction *high = &gain->edges[box->high[j]].shortfalls[j].slopes;
        const struct prediction *low = &gain->edges[box->low[j]].shortfalls[j].slopes;
        double others = volume / sides[j];
        slopes[j].mean += others * (high->mean - low->mean);
        slopes[j].deviation += others * (high->deviation - low->deviation);
    }
    return volume;
}

double hypervolume_gain_log(struct hypervolume_gain *gain, const struct prediction *predictions,
                            struct prediction *slopes)
{
    for (struct edge *edge = gain->edges; edge < gain->edges + gain->edge_count; edge++)
        for (size_t j = 0; j < gain->objectives; j++)
            if (edge != &gain->edges[EDGE_BOTTOM] || gain->has_floor[j])
                edge->shortfalls[j] = expect_shortfall(predictions[j], edge->values[j]);
    memset(slopes, 0, gain->objectives * sizeof(*slopes));
    double volume = DBL_MIN;
    for (size_t i = 0; i < gain->box_count; i++)
        volume += expect_in_box(gain, &gain->boxes[i], slopes);
    for (size_t j = 0; j < gain->objectives; j++)
        slopes[j] = (struct prediction){ slopes[j].mean / volume, slopes[j].deviation / volume };
    return log(volume);
}
