#include "../unit.h"

#include "client/submit/warm_start.h"

TEST(the_best_trials_are_kept_with_a_spread_of_the_rest)
{
    static const struct {
        int count;
        bool maximize;
        size_t limit;
        const char *kept;
    } cases[] = {
        { 0, false, 4, "" },
        { 3, false, 4, "0 1 2 " },
        { 4, true, 4, "3 2 1 0 " },
        { 5, false, 4, "0 1 2 4 " },
        { 99, false, 6, "0 1 2 34 66 98 " },
        { 99, true, 6, "98 97 96 64 32 0 " },
        { 99, true, 1, "98 " },
        { 99, true, 0, "" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *trials = json_array();
        for (int n = 0; n < cases[i].count; n++)
            json_array_append_new(trials,
                                  json_pack("{sf}", "value", (double)(n * 7 % cases[i].count)));
        AUTO_JSON json_t *chosen = warm_start_select(trials, cases[i].maximize, cases[i].limit);
        AUTO(buf_free) struct buf kept = { 0 };
        for (size_t n = 0; n < json_array_size(chosen); n++)
            buf_addf(&kept, "%g ", json_get_real(json_array_get(chosen, n), "value"));
        assert_string_equal(buf_str(&kept), cases[i].kept);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_trials_are_kept_with_a_spread_of_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
