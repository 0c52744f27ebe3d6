#include "../unit.h"

#include <math.h>

#include "base/clock.h"
#include "base/number.h"

TEST(an_integer_is_all_of_the_text)
{
    static const char *const bad[] = { "",    "-",   " 1",  "1 ",
                                       "1.0", "0x1", "--1", "9223372036854775808" };
    int64_t value = 7;
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_true(!number_parse_int(bad[i], &value) && value == 7);
    assert_true(number_parse_int("+010", &value) && value == 10);
    assert_true(number_parse_int("-9223372036854775808", &value) && value == INT64_MIN);
}

TEST(reals_are_spelt_as_python_spells_them)
{
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        { 0, "0.0" },
        { -0.0, "-0.0" },
        { 100, "100.0" },
        { 0.1, "0.1" },
        { 0.1 + 0.2, "0.30000000000000004" },
        { -12.0625, "-12.0625" },
        { 0.9999, "0.9999" },
        { 0.000123, "0.000123" },
        { 0.123456789012345, "0.123456789012345" },
        { 0.00123456789012345, "0.00123456789012345" },
        { 99999999999999.9, "99999999999999.9" },
        { 999999999999999.0, "999999999999999.0" },
        { 1e-4, "0.0001" },
        { 1e-5, "1e-05" },
        { 1e15, "1000000000000000.0" },
        { 1e16, "1e+16" },
        { 5e-324, "5e-324" },
        { 1.7976931348623157e308, "1.7976931348623157e+308" },
        { NAN, "nan" },
        { -INFINITY, "-inf" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf text = { 0 };
        number_add_real(&text, cases[i].value);
        assert_string_equal(buf_str(&text), cases[i].text);
    }
}

TEST(durations_and_sizes_take_the_unit_that_fits)
{
    static const struct {
        void (*add)(struct buf *out, int64_t value);
        int64_t value;
        const char *text;
    } cases[] = {
        { number_add_duration, -5, "0ms" },
        { number_add_duration, 999, "999ms" },
        { number_add_duration, 1000, "1s" },
        { number_add_duration, 3450, "3.4s" },
        { number_add_duration, MINUTE_MS - 1, "59s" },
        { number_add_duration, 307 * SECOND_MS, "5m07s" },
        { number_add_duration, 150 * MINUTE_MS, "2h30m" },
        { number_add_duration, 76 * HOUR_MS, "3d04h" },
        { number_add_bytes, 1023, "1023 B" },
        { number_add_bytes, 1536, "1.5 KiB" },
        { number_add_bytes, 16 * GIB, "16 GiB" },
        { number_add_bytes, INT64_MAX, "8 EiB" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf text = { 0 };
        cases[i].add(&text, cases[i].value);
        assert_string_equal(buf_str(&text), cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_integer_is_all_of_the_text),
        cmocka_unit_test(reals_are_spelt_as_python_spells_them),
        cmocka_unit_test(durations_and_sizes_take_the_unit_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
