#include "../plain.h"

#include <float.h>
#include <locale.h>
#include <math.h>

#include "term/line_chart.h"

static struct line_chart chart_of(struct line_chart_point *points, size_t len)
{
    return (struct line_chart){ { { points, len } }, 1,        .title = "loss", .step = "epoch",
                                .columns = 20,       .rows = 4 };
}

static void assert_drawn(const struct line_chart *chart, const char *expected)
{
    AUTO(buf_free) struct buf text = { 0 };
    line_chart_draw(chart, &text);
    assert_plain(&text, expected);
}

TEST(a_value_that_is_not_finite_breaks_the_line_and_is_marked)
{
    struct line_chart_point points[] = { { 0, 4 }, { 1, 3 }, { 2, NAN },
                                         { 3, 1 }, { 4, 2 }, { 5, INFINITY } };
    struct line_chart chart = chart_of(points, ARRAY_LEN(points));
    chart.best = &points[3];
    assert_drawn(&chart, "loss\n"
                         "      4 |*.\n"
                         "        |  *\n"
                         "        |       .*\n"
                         "      1 |      @\n"
                         "nan/inf |    *     *\n"
                         "        ++---------+\n"
                         "         0         5\n"
                         "            epoch\n");
}

TEST(one_spike_among_many_points_reaches_the_top_in_its_place)
{
    static struct line_chart_point points[10001];
    for (size_t i = 0; i < ARRAY_LEN(points); i++)
        points[i] = (struct line_chart_point){ (double)i, i == 5001 ? 1000 : 1 };
    struct line_chart chart = chart_of(points, ARRAY_LEN(points));
    chart.columns = 21;
    assert_drawn(&chart, "loss (log scale)\n"
                         "1000 |       *\n"
                         "     |       .\n"
                         "     |       .\n"
                         "   1 |***************\n"
                         "     ++-------------+\n"
                         "      0         10000\n"
                         "           epoch\n");
}

TEST(without_colour_each_curve_has_its_own_marker)
{
    struct line_chart_point falling[] = { { 1, 0.9994 }, { 2, 0.9991 } };
    struct line_chart_point lone[] = { { 2, 0.9993 } };
    struct line_chart chart = chart_of(falling, ARRAY_LEN(falling));
    chart.curves[chart.len++] = (struct line_chart_curve){ lone, 1 };
    chart.has_unicode = true;
    assert_drawn(&chart, "loss\n"
                         "0.9994 ┤*.\n"
                         "       │  ....     o\n"
                         "       │      ....\n"
                         "0.9991 ┤          .*\n"
                         "       └┬──────────┬\n"
                         "        1          2\n"
                         "           epoch\n");
}

TEST(any_values_fit_any_width)
{
    static const double values[] = { 0, 1, -DBL_MAX, DBL_MAX, DBL_TRUE_MIN, 1 + DBL_EPSILON, NAN };
    const size_t count = ARRAY_LEN(values);
    for (size_t n = 0; n < count * count * (count - 1) * 4; n++) {
        struct line_chart_point points[] = { { 1, values[n % count] },
                                             { values[n / count / count % (count - 1)],
                                               values[n / count % count] } };
        struct line_chart chart = chart_of(points, ARRAY_LEN(points));
        size_t variant = n / (count * count * (count - 1));
        chart.has_unicode = chart.has_color = variant % 2;
        chart.columns = variant < 2 ? 1 : 40;
        AUTO(buf_free) struct buf text = { 0 };
        line_chart_draw(&chart, &text);
        for (char *rest = text.data; rest;)
            assert_in_range(terminal_width(strsep(&rest, "\n")), 0, 40);
    }
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_that_is_not_finite_breaks_the_line_and_is_marked),
        cmocka_unit_test(one_spike_among_many_points_reaches_the_top_in_its_place),
        cmocka_unit_test(without_colour_each_curve_has_its_own_marker),
        cmocka_unit_test(any_values_fit_any_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
