#include "../unit.h"

#include "agent/checkpoint/appended_lines_check.h"

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){ text, strlen(text) };
}

TEST(added_lines_show_whether_a_script_started_over)
{
    static const struct {
        const char *old, *added;
        enum log_relation relation;
    } cases[] = {
        { "0,0.5\n1,0.4\n", "0,0.6\n", LOG_REPEATS },
        { "0,0.5\n1,0.4\n", "2,0.3\n", LOG_CONTINUES },
        { "epoch 1\n", "epoch 2\nepoch 3\n", LOG_CONTINUES },
        { "epoch 1\nepoch 2\nepoch 1\n", "epoch 1\nepoch 2\n", LOG_REPEATS },
        { "fold 0 step 10\nfold 0 step 20\n", "fold 0 step 10\n", LOG_REPEATS },
        { "2026-01-31 12:00:01,100 epoch 1 lr 1e-05\n2026-01-31 12:00:01,200 epoch 2 lr 0.1\n",
          "2026-02-01 09:00:00,300 epoch  1 lr -0.2\n", LOG_REPEATS },
        { "1790000000 1\n1790000001 2\n", "1790000009 1\n", LOG_REPEATS },
        { "rank 0\nrank 1\nepoch 1\nepoch 2\n", "rank 0\nrank 1\nepoch 3\n", LOG_CONTINUES },
        { "0.5\n0.4\n0.3\n", "0.6\n0.4\n0.3\n", LOG_REPEATS },
        { "0.5\n0.4\n0.3\n", "0.2\n0.1\n", LOG_UNRELATED },
        { "starting\n", "starting\ndone\n", LOG_UNRELATED },
        { "starting\nepoch 1\nepoch 2\n", "starting\nepoch 1", LOG_UNRELATED },
        { "", "1\n2\n", LOG_UNRELATED },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        if (appended_lines_relate(bytes_of(cases[i].old), bytes_of(cases[i].added)) !=
            cases[i].relation)
            fail_msg("%s and then %s", cases[i].old, cases[i].added);
}

TEST(a_header_is_what_comes_before_the_kind_of_line_that_was_added_first)
{
    static const struct {
        const char *old, *added, *header;
    } cases[] = {
        { "epoch,loss\n0,0.5\n", "0,0.6\n", "epoch,loss\n" },
        { "epoch,loss\n", "0,0.6\n", "epoch,loss\n" },
        { "epoch,loss\n0,0.5\n", "epoch,loss\n0,0.6\n", "" },
        { "began on Monday\n0,0.5\n", "began on Friday\n0,0.6\n", "" },
        { "0,0.5\n1,0", "0,0.6\n", "" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(appended_lines_header(bytes_of(cases[i].old), bytes_of(cases[i].added)),
                         strlen(cases[i].header));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(added_lines_show_whether_a_script_started_over),
        cmocka_unit_test(a_header_is_what_comes_before_the_kind_of_line_that_was_added_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
