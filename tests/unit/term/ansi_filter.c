#include "../unit.h"

#include "term/ansi_filter.h"

static void assert_passes_as(const char *text, size_t step, const char *expected)
{
    AUTO(buf_free) struct buf input = { 0 };
    AUTO(buf_free) struct buf out = { 0 };
    for (size_t at = 0, len = strlen(text); at < len; at += step) {
        buf_add(&input, text + at, MIN(step, len - at));
        ansi_filter_pass(&input, true, &out);
    }
    assert_string_equal(buf_str(&out), expected);
}

TEST(only_text_colours_and_bars_reach_a_terminal)
{
    static const char *const cases[][2] = {
        { "a\tb\r\né\b\n", "a\tb\r\né\b\n" },
        { "\x1b[1;31mred\x1b[0m\x1b[K\x1b[A", "\x1b[1;31mred\x1b[0m\x1b[K\x1b[A" },
        { "a\x1b[2Jb\x1b[?1049hc\x1b[6n", "abc" },
        { "a\x1b]0;title\ab", "ab" },
        { "a\x1b]52;c;eA==\x1b\\b", "ab" },
        { "a\x1b]0;never ends\nb", "a]0;never ends\nb" },
        { "\a\xff\xc2\x9b.\n", "?"
                               "??"
                               ".\n" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_passes_as(cases[i][0], 1, cases[i][1]);
        assert_passes_as(cases[i][0], KIB, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_text_colours_and_bars_reach_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
