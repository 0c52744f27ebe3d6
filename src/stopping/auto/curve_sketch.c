#include "stopping/auto/curve_sketch.h"

#include <math.h>

#include "base/alloc.h"

#define MARKS_PER_DOUBLING 8

double curve_sketch_position(const struct curve_sketch *sketch, double step)
{
    return step + sketch->counts_from_zero;
}

static double mark_number(double position)
{
    return MARKS_PER_DOUBLING * log2(fmax(position, 1));
}

static double numbered_mark(double number)
{
    return round(exp2(number / MARKS_PER_DOUBLING));
}

double curve_sketch_mark(double position)
{
    return numbered_mark(round(mark_number(position)));
}

double curve_sketch_mark_from(double position)
{
    return numbered_mark(ceil(mark_number(ceil(position) - 0.5)));
}

/* Returns the highest mark that the position has reached, or 0. */
static double mark_reached(double position)
{
    return position < 1 ? 0 : numbered_mark(ceil(mark_number(floor(position) + 0.5)) - 1);
}

static struct sketch_point next_point(const struct curve_sketch *sketch, struct point point,
                                      bool maximize)
{
    double score = !isfinite(point.value) ? INFINITY : maximize ? -point.value : point.value;
    double best = sketch->count > 1 ? MIN(sketch->settled.best, score) : score;
    return (struct sketch_point){ point.step, score, best };
}

static void settle(struct curve_sketch *sketch, struct sketch_point point)
{
    double before = sketch->count > 1 ? curve_sketch_position(sketch, sketch->settled.step) : 0;
    if (mark_reached(curve_sketch_position(sketch, point.step)) > before)
        PUSH(sketch->points, sketch->len, point);
    sketch->settled = point;
    sketch->count = 2;
}

static void set_last(struct curve_sketch *sketch, struct sketch_point last, bool had_last)
{
    bool revises = had_last && last.step == sketch->last.step && last.score != sketch->last.score;
    if (revises && (sketch->revised_steps == 0 || last.step > sketch->revised_step)) {
        sketch->revised_steps = MIN(sketch->revised_steps + 1, 2);
        sketch->revised_step = last.step;
    }
    sketch->last = last;
    sketch->count = MAX(sketch->count, 1);
}

void curve_sketch_update(struct curve_sketch *sketch, const struct curve *curve, bool maximize,
                         bool is_downsampled)
{
    bool had_last = sketch->count > 0;
    bool was_truncated =
        curve->len == 0 || (sketch->count > 1 && curve_last(curve).step <= sketch->settled.step);
    if (was_truncated && is_downsampled && curve->len > 0)
        return;
    if (was_truncated)
        sketch->count = (int64_t)(sketch->len = 0);
    if (curve->len == 0)
        return;
    sketch->counts_from_zero = curve->points[0].step == 0;
    size_t next = curve->len - 1;
    while (next > 0 && (sketch->count < 2 || curve->points[next - 1].step > sketch->settled.step))
        next--;
    for (; next + 1 < curve->len; next++)
        settle(sketch, next_point(sketch, curve->points[next], maximize));
    set_last(sketch, next_point(sketch, curve_last(curve), maximize), had_last);
}

const struct sketch_point *curve_sketch_at(const struct curve_sketch *sketch, double mark,
                                           bool with_last)
{
    for (size_t i = 0; i < sketch->len; i++)
        if (curve_sketch_position(sketch, sketch->points[i].step) >= mark)
            return &sketch->points[i];
    bool is_last =
        with_last && sketch->count > 0 && curve_sketch_position(sketch, sketch->last.step) >= mark;
    return is_last ? &sketch->last : NULL;
}

bool curve_sketch_agree(const struct curve_sketch *a, const struct curve_sketch *b, double mark)
{
    for (size_t i = 0; i <= MIN(a->len, b->len); i++) {
        const struct sketch_point *x = i < a->len ? &a->points[i] : &a->last;
        const struct sketch_point *y = i < b->len ? &b->points[i] : &b->last;
        if (x->step != y->step || x->score != y->score)
            return false;
        if (curve_sketch_position(a, x->step) >= mark)
            return true;
    }
    return false;
}

static void code_point(struct codec *codec, struct sketch_point *point)
{
    codec_real(codec, &point->step);
    codec_real(codec, &point->score);
    codec_real(codec, &point->best);
    if (isnan(point->score) || isnan(point->best))
        point->score = point->best = INFINITY;
}

void curve_sketch_code(struct codec *codec, struct curve_sketch *sketch)
{
    code_point(codec, &sketch->settled);
    code_point(codec, &sketch->last);
    codec_int(codec, &sketch->count);
    codec_bool(codec, &sketch->counts_from_zero);
    codec_int(codec, &sketch->revised_steps);
    codec_real(codec, &sketch->revised_step);
    if (!codec->out)
        sketch->len = 0;
    for (size_t i = 0; codec_has_more(codec, i < sketch->len) && !codec->failed; i++) {
        if (i == sketch->len)
            PUSH(sketch->points, sketch->len, (struct sketch_point){ 0 });
        code_point(codec, &sketch->points[i]);
    }
}

void curve_sketch_free(struct curve_sketch *sketch)
{
    free(sketch->points);
    *sketch = (struct curve_sketch){ 0 };
}
