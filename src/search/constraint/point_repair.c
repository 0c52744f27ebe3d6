#include "search/constraint/point_repair.h"

#include <string.h>

#include "search/constraint/part_sampler.h"
#include "search/encoding.h"
#include "search/model/linalg.h"

#define CLIMB_STEPS 20
#define FIRST_RADIUS 0.002
#define RADIUS_GROWTH 1.35
#define BISECTIONS 8
#define DRAWN_ANCHORS 48
#define BEST_ANCHORS 16

struct point_repair {
    struct point_repairer repairer;
    const struct grid_index *grid_index;
    struct encoding encoding;
    struct study study;
    size_t width;
    size_t *part_of; /* for each dimension */
    double *anchors; /* points that are likely to be allowed; NULL until one is needed */
    size_t anchor_count;
    double *start, *trial, *masked; /* space for three more points */
};

/* One part of one point, being repaired. */
struct move {
    struct point_repair *repair;
    size_t part;
    double *point;
    struct rng *rng;
};

static bool is_in_part(const struct move *move, size_t d)
{
    return move->repair->part_of[d] == move->part;
}

static void copy_part(const struct move *move, double *to, const double *from)
{
    for (size_t d = 0; d < move->repair->width; d++)
        if (is_in_part(move, d))
            to[d] = from[d];
}

static double distance_at(const struct move *move, const double *point)
{
    const struct point_repair *repair = move->repair;
    const struct part *part = &repair->grid_index->allowed->parts[move->part];
    for (size_t d = 0; d < repair->width; d++)
        repair->masked[d] = is_in_part(move, d) ? point[d] : NAN;
    AUTO_JSON json_t *params = encoding_decode(&repair->encoding, repair->masked);
    for (size_t i = 0; i < part->len; i++) {
        const struct axis *axis = &repair->grid_index->axes[part->axes[i]];
        if (axis->size == 1 && !axis->parameter->is_group &&
            parameter_is_active(axis->parameter, params))
            parameter_put(axis->parameter, params, axis_value(axis, 0));
    }
    return part_distance(repair->grid_index, part, params);
}

static double snap_trial(const struct move *move)
{
    encoded_space_snap(&move->repair->encoding.space, move->repair->trial, move->rng);
    return distance_at(move, move->repair->trial);
}

/* Takes random steps of growing size, and keeps those that help. Returns true if it arrives. */
static bool climb(const struct move *move, double distance)
{
    const struct point_repair *repair = move->repair;
    double radius = FIRST_RADIUS;
    for (int step = 0; step < CLIMB_STEPS && distance > 0; step++) {
        for (size_t d = 0; d < repair->width; d++) {
            const struct dimension *dimension = &repair->encoding.space.dimensions[d];
            double reach =
                dimension->levels ? fmax(radius, 0.6 / (double)dimension->level_count) : radius;
            repair->trial[d] = move->point[d];
            if (is_in_part(move, d) && !dimension->is_category)
                repair->trial[d] += reach * rng_normal(move->rng);
            else if (is_in_part(move, d) && rng_unit(move->rng) < radius)
                repair->trial[d] = NAN;
        }
        double there = snap_trial(move);
        if (there < distance) {
            copy_part(move, move->point, repair->trial);
            distance = there;
        }
        radius *= RADIUS_GROWTH;
    }
    return distance == 0;
}

/* Brings the allowed point back towards where it started, as far as the boundary. */
static void bisect(const struct move *move)
{
    const struct point_repair *repair = move->repair;
    for (int i = 0; i < BISECTIONS; i++) {
        for (size_t d = 0; d < repair->width; d++) {
            bool moves = is_in_part(move, d) && !isnan(repair->start[d]) &&
                         !repair->encoding.space.dimensions[d].is_category;
            repair->trial[d] = moves ? (move->point[d] + repair->start[d]) / 2 : move->point[d];
        }
        copy_part(move, snap_trial(move) == 0 ? move->point : repair->start, repair->trial);
    }
}

static void gather_anchors(struct point_repair *repair, struct rng *rng)
{
    const struct observation *best[BEST_ANCHORS];
    size_t width = repair->width;
    repair->anchors = vector_new((BEST_ANCHORS + DRAWN_ANCHORS) * width);
    repair->anchor_count = study_best(&repair->study, best, BEST_ANCHORS);
    for (size_t i = 0; i < repair->anchor_count; i++)
        memcpy(repair->anchors + i * width, best[i]->point, width * sizeof(double));
    struct draw draw = { DRAW_RANDOM, (int64_t)rng_up_to(rng, INT64_MAX), 0 };
    for (; draw.position < DRAWN_ANCHORS; draw.position++) {
        AUTO_JSON json_t *params = allowed_space_draw(repair->grid_index, draw, NULL);
        repair->anchor_count += encoding_encode(&repair->encoding, params,
                                                repair->anchors + repair->anchor_count * width);
    }
    for (size_t i = 0; i < repair->anchor_count; i++)
        encoded_space_snap(&repair->encoding.space, repair->anchors + i * width, rng);
}

/* Goes to the nearest of a random number of anchors, so that far ones are reached as well. */
static bool jump_to_anchor(const struct move *move)
{
    struct point_repair *repair = move->repair;
    if (!repair->anchors)
        gather_anchors(repair, move->rng);
    const double *nearest = NULL;
    double least = INFINITY;
    double tries = pow(2 * (double)repair->anchor_count, rng_unit(move->rng));
    for (int i = 0; i < tries && repair->anchor_count > 0; i++) {
        const double *anchor =
            repair->anchors + repair->width * rng_up_to(move->rng, repair->anchor_count - 1);
        double squares = 0;
        for (size_t d = 0; d < repair->width; d++)
            if (is_in_part(move, d) && !isnan(repair->start[d]))
                squares += fmin(pow(anchor[d] - repair->start[d], 2), 1);
        if (squares < least) {
            least = squares;
            nearest = anchor;
        }
    }
    if (!nearest || distance_at(move, nearest) > 0)
        return false;
    copy_part(move, move->point, nearest);
    return true;
}

static void repair_point(struct point_repairer *repairer, double *point, struct rng *rng)
{
    struct point_repair *repair = (struct point_repair *)repairer;
    const struct allowed_space *allowed = repair->grid_index->allowed;
    for (struct move move = { repair, 0, point, rng }; move.part < allowed->part_count;
         move.part++) {
        double distance = allowed->parts[move.part].clause_count ? distance_at(&move, point) : 0;
        if (distance == 0)
            continue;
        memcpy(repair->start, point, repair->width * sizeof(double));
        /* Some points stay at their anchors, or a small region would be tried only at its edge. */
        if (climb(&move, distance) || (jump_to_anchor(&move) && rng_unit(rng) < 0.5))
            bisect(&move);
    }
}

static void destroy(struct point_repairer *repairer)
{
    struct point_repair *repair = (struct point_repair *)repairer;
    encoding_free(&repair->encoding);
    free(repair->part_of);
    free(repair->anchors);
    free(repair->start);
    free(repair);
}

struct point_repairer *point_repair_new(const struct grid_index *grid_index, struct study study)
{
    if (!grid_index->allowed)
        return NULL;
    size_t width = study.space->len;
    struct point_repair *repair = xmalloc(sizeof(*repair));
    *repair = (struct point_repair){
        .repairer = { repair_point, destroy },
        .grid_index = grid_index,
        .encoding = encoding_make(grid_index),
        .study = study,
        .width = width,
        .part_of = xcalloc(width + 1, sizeof(size_t)),
        .start = vector_new(3 * width),
    };
    repair->trial = repair->start + width;
    repair->masked = repair->trial + width;
    for (size_t i = 0, d = 0; i < grid_index->len; i++)
        if (grid_index->axes[i].size != 1)
            repair->part_of[d++] = grid_index->allowed->part_of[i];
    return &repair->repairer;
}
