#include "../unit.h"

#include <math.h>

#include "search/model/hypervolume_gain.h"

#define POINTS 6
#define SIDE 6 /* the points lie on a grid, so that counting its cells gives exact volumes */
#define CERTAIN 1e-9

static const bool no_floors[MAX_OBJECTIVES];

static void draw_grid_points(struct rng *rng, double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (double)rng_up_to(rng, SIDE - 1);
}

static bool covers(const double *point, const double *corner, size_t objectives)
{
    for (size_t j = 0; j < objectives; j++)
        if (point[j] > corner[j])
            return false;
    return true;
}

static int count_new_cells(const double *values, size_t len, size_t objectives, const double *point)
{
    int count = 0;
    for (int cell = 0; cell < pow(SIDE, (double)objectives); cell++) {
        double corner[MAX_OBJECTIVES];
        int rest = cell;
        for (size_t j = 0; j < objectives; j++, rest /= SIDE)
            corner[j] = rest % SIDE;
        bool is_new = covers(point, corner, objectives);
        for (size_t i = 0; i < len; i++)
            is_new &= !covers(values + i * objectives, corner, objectives);
        count += is_new;
    }
    return count;
}

static double improvement(struct hypervolume_gain *gain, const struct prediction *predictions)
{
    struct prediction slopes[MAX_OBJECTIVES];
    return hypervolume_gain_log(gain, predictions, slopes);
}

TEST(a_certain_point_adds_the_volume_that_only_it_dominates)
{
    struct rng rng = rng_for(1, 0, "");
    for (size_t round = 0; round < 150; round++) {
        size_t objectives = 2 + round % 3;
        double values[(POINTS + MAX_OBJECTIVES) * MAX_OBJECTIVES];
        draw_grid_points(&rng, values, POINTS * objectives);
        /* These dominate all beyond the grid, so that the reference point does not matter. */
        for (size_t i = 0; i < objectives * objectives; i++)
            values[POINTS * objectives + i] = i / objectives == i % objectives ? SIDE : -1;
        size_t len = POINTS + objectives;
        AUTO(hypervolume_gain_free)
        struct hypervolume_gain *gain = hypervolume_gain_new(values, len, objectives, no_floors);

        double point[MAX_OBJECTIVES];
        struct prediction predictions[MAX_OBJECTIVES];
        draw_grid_points(&rng, point, objectives);
        for (size_t j = 0; j < objectives; j++)
            predictions[j] = (struct prediction){ point[j], CERTAIN };
        assert_float_equal(exp(improvement(gain, predictions)),
                           count_new_cells(values, len, objectives, point), 1e-4);
    }
}

TEST(nothing_is_gained_below_a_floor)
{
    const double values[] = { 0, 3, 3, 0 };
    AUTO(hypervolume_gain_free)
    struct hypervolume_gain *gain = hypervolume_gain_new(values, 2, 2, (bool[]){ true, false });
    const struct prediction below[] = { { -5, CERTAIN }, { 2, CERTAIN } };
    assert_float_equal(exp(improvement(gain, below)), 3, 1e-4);
}

TEST(the_improvement_has_its_slopes_even_far_behind_the_front)
{
    const double values[] = { 0, 3, 1, 1, 1, 1, 2, 2, 3, 0 };
    AUTO(hypervolume_gain_free)
    struct hypervolume_gain *gain =
        hypervolume_gain_new(values, ARRAY_LEN(values) / 2, 2, no_floors);
    const double means[] = { -4, 0.8, 2, 50 };
    const double step = 1e-6;
    for (size_t i = 0; i < ARRAY_LEN(means); i++) {
        struct prediction at[] = { { means[i], 0.3 }, { means[i] + 0.4, 0.5 } };
        struct prediction slopes[2];
        double value = hypervolume_gain_log(gain, at, slopes);
        assert_true(slopes[0].mean < 0 && slopes[1].mean < 0);
        at[0].mean += step;
        assert_float_equal((improvement(gain, at) - value) / step, slopes[0].mean, 1e-3);
        at[0].mean -= step;
        at[1].deviation += step;
        assert_float_equal((improvement(gain, at) - value) / step, slopes[1].deviation, 1e-3);
    }
}

TEST(with_the_most_objectives_a_better_point_still_scores_higher)
{
    struct rng rng = rng_for(1, 0, "");
    double values[300 * MAX_OBJECTIVES];
    for (size_t i = 0; i < ARRAY_LEN(values); i++)
        values[i] = rng_normal(&rng);
    AUTO(hypervolume_gain_free)
    struct hypervolume_gain *gain = hypervolume_gain_new(values, 300, MAX_OBJECTIVES, no_floors);
    double previous = INFINITY;
    for (int mean = -2; mean <= 4; mean++) {
        struct prediction predictions[MAX_OBJECTIVES];
        for (size_t j = 0; j < MAX_OBJECTIVES; j++)
            predictions[j] = (struct prediction){ mean, 0.1 };
        double value = improvement(gain, predictions);
        assert_true(isfinite(value) && value < previous);
        previous = value;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_certain_point_adds_the_volume_that_only_it_dominates),
        cmocka_unit_test(nothing_is_gained_below_a_floor),
        cmocka_unit_test(the_improvement_has_its_slopes_even_far_behind_the_front),
        cmocka_unit_test(with_the_most_objectives_a_better_point_still_scores_higher),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
