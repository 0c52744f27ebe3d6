#include "../unit.h"

#include <math.h>

#include "metric/curve.h"

TEST(what_is_not_finite_is_never_better)
{
    static const struct {
        double value, other;
        bool maximize, better;
    } cases[] = {
        { 1, 2, false, true },    { 1, 2, true, false },          { 1, 1, true, false },
        { 1, NAN, true, true },   { 1, INFINITY, true, true },    { NAN, NAN, true, false },
        { NAN, 1, false, false }, { -INFINITY, 1, false, false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(value_is_better(cases[i].value, cases[i].other, cases[i].maximize),
                         cases[i].better);
}

TEST(thinning_is_even_and_keeps_the_ends_the_extremes_and_what_is_not_finite)
{
    const size_t len = 10000;
    const size_t most = 100;
    AUTO(curve_free) struct curve curve = { xcalloc(len, sizeof(struct point)), len };
    for (size_t i = 0; i < len; i++)
        curve.points[i] = (struct point){ (double)i, (double)(i % 7) };
    static const struct point marked[] = { { 0, 3 },      { 17, -5 },         { 4321, 50 },
                                           { 5000, NAN }, { 5001, INFINITY }, { 8765, 20 },
                                           { 9999, 3 } };
    for (size_t i = 0; i < ARRAY_LEN(marked); i++)
        curve.points[(size_t)marked[i].step] = marked[i];

    AUTO_FREE bool *stays = curve_downsample(&curve, most);
    for (size_t i = 0; i < ARRAY_LEN(marked); i++)
        assert_true(stays[(size_t)marked[i].step]);
    size_t count = 0;
    for (size_t i = 0, last = 0; i < len; i++) {
        assert_true(i - last <= len / most);
        last = stays[i] ? i : last;
        count += stays[i];
    }
    assert_in_range(count, most, 2 * most + 4);
}

TEST(thinning_keeps_where_a_long_stretch_of_nan_starts_and_ends)
{
    const size_t len = 10000;
    AUTO(curve_free) struct curve curve = { xcalloc(len, sizeof(struct point)), len };
    for (size_t i = 0; i < len; i++)
        curve.points[i] = (struct point){ (double)i, i >= 3033 && i <= 7077 ? NAN : 1 };
    AUTO_FREE bool *stays = curve_downsample(&curve, 10);
    assert_true(stays[3032] && stays[3033] && stays[7077] && stays[7078]);
}

TEST(a_curve_is_stored_exactly)
{
    struct point points[] = { { 0.5, NAN }, { 2, -INFINITY }, { 1e300, 0.1 } };
    AUTO(buf_free) struct buf bytes = { 0 };
    curve_encode(&(struct curve){ points, ARRAY_LEN(points) }, &bytes);
    struct curve curve = curve_decode(&bytes);
    assert_int_equal(curve.len, ARRAY_LEN(points));
    assert_memory_equal(curve.points, points, sizeof(points));
    curve_free(&curve);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_finite_is_never_better),
        cmocka_unit_test(thinning_is_even_and_keeps_the_ends_the_extremes_and_what_is_not_finite),
        cmocka_unit_test(thinning_keeps_where_a_long_stretch_of_nan_starts_and_ends),
        cmocka_unit_test(a_curve_is_stored_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
