#include "../unit.h"

#include "search/model/acquisition.h"
#include "search/model/extrapolate.h"
#include "search/model/lbfgs.h"
#include "search/model/linalg.h"
#include "search/model/quantile.h"
#include "search/model/sobol.h"

#define STEP 1e-5

static void assert_near(double got, double expected, double tolerance)
{
    if (!(fabs(got - expected) <= tolerance))
        fail_msg("%.12g is not within %g of %.12g", got, tolerance, expected);
}

TEST(every_sobol_dimension_puts_one_of_64_points_in_each_64th)
{
    for (size_t dimension = 0; dimension < 70; dimension++) {
        uint64_t cells = 0;
        for (int64_t index = 0; index < 64; index++)
            cells |= UINT64_C(1) << (int)(64 * sobol_coordinate(7, index, dimension));
        assert_true(cells == UINT64_MAX);
    }
}

TEST(the_first_two_sobol_dimensions_fill_an_8_by_8_grid)
{
    uint64_t cells = 0;
    for (int64_t i = 0; i < 64; i++)
        cells |= UINT64_C(1) << (8 * (int)(8 * sobol_coordinate(7, i, 0)) +
                                 (int)(8 * sobol_coordinate(7, i, 1)));
    assert_true(cells == UINT64_MAX);
}

TEST(quantiles_match_their_closed_forms)
{
    assert_near(quantile_normal(0.975), 1.959963984540054, 1e-9);
    assert_near(erfc(-quantile_normal(1e-9) / M_SQRT2) / 2, 1e-9, 1e-15);
    assert_near(quantile_beta(2, 1, 0.25), 0.5, 1e-9);
    assert_near(quantile_beta(0.5, 0.5, 0.25), pow(sin(M_PI / 8), 2), 1e-9);
}

TEST(log_improvement_has_its_slope_far_into_the_tail)
{
    static const double places[] = { -1000, -25, -15, -1, 0, 3 };
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        double slope;
        double rise = acquisition_log_improvement(places[i] + STEP, &slope) -
                      acquisition_log_improvement(places[i] - STEP, &slope);
        assert_near(rise / (2 * STEP), slope, 1e-3 * slope);
    }
}

static double rosenbrock(void *context, const double *x, double *gradient)
{
    (void)context;
    double off = x[1] - x[0] * x[0];
    gradient[0] = 2 * (x[0] - 1) - 400 * off * x[0];
    gradient[1] = 200 * off;
    return (x[0] - 1) * (x[0] - 1) + 100 * off * off;
}

TEST(lbfgs_minimizes_rosenbrock_on_a_bound)
{
    double x[] = { -1, 1 };
    struct lbfgs lbfgs = { rosenbrock,           NULL, 2,     (double[]){ -2, -2 },
                           (double[]){ 0.5, 2 }, 0.1,  1e-14, 500 };
    assert_near(lbfgs_minimize(&lbfgs, x), 0.25, 1e-6);
    assert_true(x[0] == 0.5);
}

TEST(a_gaussian_process_ranks_unseen_points_and_has_its_gradient)
{
    struct encoded_space space = { (struct dimension[2]){ { 0 } }, .len = 2 };
    double points[30][2];
    struct observation observations[ARRAY_LEN(points)];
    for (size_t i = 0; i < ARRAY_LEN(points); i++) {
        points[i][0] = sobol_coordinate(1, (int64_t)i, 0);
        points[i][1] = sobol_coordinate(1, (int64_t)i, 1);
        observations[i] = (struct observation){ points[i], OBSERVATION_SCORED,
                                                .loss = sin(9 * points[i][0]) + points[i][1] };
    }
    struct study study = { &space, observations, .len = ARRAY_LEN(points) };
    AUTO(gp_free) struct gp *gp = gp_fit(&study, (struct gp_options){ .span = 1, .max_calls = 30 });
    assert_true(gp_predict(gp, (double[]){ 0.52, 0.5 }).mean <
                gp_predict(gp, (double[]){ 0.35, 0.5 }).mean);

    double gradient[2] = { 0 };
    gp_predict(gp, (double[]){ 0.3, 0.6 });
    gp_add_gradient(gp, (struct prediction){ 1, 2 }, gradient);
    struct prediction after = gp_predict(gp, (double[]){ 0.3 + 1e-3, 0.6 });
    struct prediction before = gp_predict(gp, (double[]){ 0.3 - 1e-3, 0.6 });
    double rise = after.mean - before.mean + 2 * (after.deviation - before.deviation);
    assert_near(rise / 2e-3, gradient[0], 0.01 * fabs(gradient[0]));
}

TEST(a_pruned_trial_is_extrapolated_but_never_beats_the_median)
{
    struct extrapolator extrapolator = { 0 };
    struct point reports[] = { { 1, 9 }, { 2, 5 }, { 3, 4 } };
    extrapolate_add(&extrapolator, &(struct curve){ reports, ARRAY_LEN(reports) }, false, false);
    extrapolate_prepare(&extrapolator);
    assert_near(extrapolate_loss(&extrapolator, (struct point){ 1, 12 }), 7, 0);
    assert_near(extrapolate_loss(&extrapolator, (struct point){ 2, 12 }), 11, 0);
    assert_near(extrapolate_loss(&extrapolator, (struct point){ 1, 8 }), 4, 0);
    extrapolate_free(&extrapolator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sobol_dimension_puts_one_of_64_points_in_each_64th),
        cmocka_unit_test(the_first_two_sobol_dimensions_fill_an_8_by_8_grid),
        cmocka_unit_test(quantiles_match_their_closed_forms),
        cmocka_unit_test(log_improvement_has_its_slope_far_into_the_tail),
        cmocka_unit_test(lbfgs_minimizes_rosenbrock_on_a_bound),
        cmocka_unit_test(a_gaussian_process_ranks_unseen_points_and_has_its_gradient),
        cmocka_unit_test(a_pruned_trial_is_extrapolated_but_never_beats_the_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
