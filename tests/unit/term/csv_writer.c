#include "../unit.h"

#include "term/csv_writer.h"

TEST(a_field_stays_one_field_and_never_a_formula)
{
    static const char *const cases[][2] = {
        { "null", "" },
        { "-1.5", "-1.5" },
        { "\"-1e-3\"", "-1e-3" },
        { "\"=1+1\"", "'=1+1" },
        { "\"-O2\"", "'-O2" },
        { "\"@a,b\"", "\"'@a,b\"" },
        { "\"say \\\"hi\\\"\\n\"", "\"say \"\"hi\"\"\n\"" },
        { "[1, 2]", "\"[1, 2]\"" },
        { "\"\\u001b[31mred\"", "red" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *value = json_loads(cases[i][0], JSON_DECODE_ANY, NULL);
        AUTO(buf_free) struct buf field = { 0 };
        assert_non_null(value);
        csv_add_field(&field, value);
        assert_string_equal(buf_str(&field), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_stays_one_field_and_never_a_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
