/* A few points of a trial's curve, from which its score at any share of its length can be read,
 * even if the length becomes known only later.
 *
 * A score is a value of the metric, negated if need be so that lower is better. A value that is not
 * finite scores infinity. A position is a step, plus 1 if the steps count from 0. A mark is one of
 * the positions 1, 2, 3 and so on, which are about 9% apart once they have passed 11. */
#pragma once

#include "metric/curve.h"

struct sketch_point {
    double step;
    double score;
    double best; /* the best score up to here */
};

/* A zeroed sketch is empty. */
struct curve_sketch {
    struct sketch_point *points; /* the first at or beyond each mark, of all but the last */
    size_t len;
    struct sketch_point settled; /* the point before the last */
    struct sketch_point last;    /* a later report may still replace it */
    int64_t count;               /* of the points read, up to 2 */
    bool counts_from_zero;
    int64_t revised_steps; /* how many steps it reported a second value for, up to 2 */
    double revised_step;   /* the latest of those */
};

/* Has the contract of stopper_update(). */
void curve_sketch_update(struct curve_sketch *sketch, const struct curve *curve, bool maximize,
                         bool is_downsampled);

double curve_sketch_position(const struct curve_sketch *sketch, double step);

/* Returns the mark that is nearest to the position. */
double curve_sketch_mark(double position);

/* Returns the first mark at or beyond the position. */
double curve_sketch_mark_from(double position);

/* Returns the first point at or beyond the mark, or NULL if the curve ends before it. The last
 * point counts only `with_last`. */
const struct sketch_point *curve_sketch_at(const struct curve_sketch *sketch, double mark,
                                           bool with_last);

/* True if both curves have reached the mark, with the same points up to it. */
bool curve_sketch_agree(const struct curve_sketch *a, const struct curve_sketch *b, double mark);

/* Decoding replaces the contents of the sketch. */
void curve_sketch_code(struct codec *codec, struct curve_sketch *sketch);

void curve_sketch_free(struct curve_sketch *sketch);
