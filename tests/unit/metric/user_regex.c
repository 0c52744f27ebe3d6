#include "../unit.h"
#include "transcript.h"

struct pattern_example {
    const char *pattern;
    const char *text;
    const char *transcript;
};

static void assert_patterns(const struct pattern_example *examples, size_t count)
{
    for (const struct pattern_example *e = examples; e < examples + count; e++) {
        struct setup setup = { .name = "score", .pattern = e->pattern };
        assert_transcript(setup, e->text, strlen(e->text), e->transcript);
    }
}

TEST(the_first_group_or_the_whole_match_is_the_metric)
{
    const struct pattern_example examples[] = {
        { "got (\\S+)", "got 1e-3, got 2. got nan",
          "got~0.001 got~2 got~nan score=0.001 score=2 score=nan\n" },
        { "^[0-9.]+$", "0.5\r\n3 or so\n", "score=0.5\n" },
        { "is \\K\\S+", "7 is 7", "score=7\n" },
        { "(\\d+(\\.\\d+)?) points", "1.5 points", "points~1.5 score=1.5\n" },
        { "won (\\d+)|lost (\\d+)", "lost 3", "lost~3 score=3\n" },
        { "(\\d+)/100", "\x1b[1m97\x1b[0m/100 \xff", "score=97\n" },
        { "got (\\S+)", "got none, 3", "" },
        { "\\d*", "a1b", "score=1\n" },
    };
    assert_patterns(examples, ARRAY_LEN(examples));
}

TEST(groups_can_give_names)
{
    const struct pattern_example examples[] = {
        { "#(?<round>\\d+) -> (?P<score>\\S+)", "#2 -> 0.5", "round=2 score=0.5\n" },
        { "a(?<score>\\d)|b(?<score>\\d)", "b2 a1", "score=2 score=1\n" },
        { "(\\w+) is (\\S+)", "acc is 0.9 and score is 3", "acc~0.9 acc=0.9 score=3\n" },
    };
    assert_patterns(examples, ARRAY_LEN(examples));
}

TEST(a_pattern_wins_only_for_its_own_names)
{
    const struct pattern_example examples[] = {
        { "final score=(\\S+)", "score=1 lr=2\nfinal score=3 score=4", "lr=2\nscore=3\n" },
        { "#(?<round>\\d+)", "round=9 #2 score=1", "score=1 round=2\n" },
    };
    assert_patterns(examples, ARRAY_LEN(examples));
}

TEST(a_bad_pattern_is_refused_with_its_place)
{
    struct metric_rules *rules = NULL;
    struct error err;
    assert_int_equal(metric_rules_new("loss", NULL, "loss (\\d+", &rules, &err), -1);
    assert_int_equal(err.kind, ERR_INVALID);
    assert_contains(err.message, "parenthesis at offset 9");
    assert_null(rules);
}

TEST(a_runaway_pattern_gives_up_on_the_line)
{
    static const char *const patterns[] = { "(?:1+)+!(\\d)", "(?:1|11)*!(\\d)", "\\d*\\d*!(\\d)" };
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "%*s", (int)METRIC_MAX_LINE - 8, "");
    memset(text.data, '1', text.len);
    buf_adds(&text, " !x\n1!5\n");
    for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
        AUTO(buf_free) struct buf found = { 0 };
        struct setup setup = { .name = "score", .pattern = patterns[i] };
        transcribe(setup, text.data, text.len, &found);
        assert_string_equal(buf_str(&found), "score=5\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_group_or_the_whole_match_is_the_metric),
        cmocka_unit_test(groups_can_give_names),
        cmocka_unit_test(a_pattern_wins_only_for_its_own_names),
        cmocka_unit_test(a_bad_pattern_is_refused_with_its_place),
        cmocka_unit_test(a_runaway_pattern_gives_up_on_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
