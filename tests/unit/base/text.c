#include "../unit.h"

#include "base/text.h"

TEST(only_shortest_forms_of_real_characters_are_utf8)
{
    static const char *const bad[] = { "\x80",     "\xc3",         "\xc3(",
                                       "\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                                       "\xff" };
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(text_is_utf8(bad[i], strlen(bad[i])));
    uint32_t code_point = 0;
    assert_int_equal(text_decode("\xf4\x8f\xbf\xbf", 4, &code_point), 4);
    assert_int_equal(code_point, 0x10ffff);
}

TEST(a_character_is_written_in_the_form_that_is_read)
{
    static const uint32_t edges[] = { 1, 0x7f, 0x80, 0x7ff, 0x800, 0xffff, 0x10000, 0x10ffff };
    for (size_t i = 0; i < ARRAY_LEN(edges); i++) {
        char text[TEXT_LONGEST_CHARACTER];
        uint32_t read = 0;
        assert_int_equal(text_encode(edges[i], text), i / 2 + 1);
        assert_int_equal(text_decode(text, i / 2 + 1, &read), i / 2 + 1);
        assert_int_equal(read, edges[i]);
    }
}

TEST(printable_text_has_no_control_characters)
{
    static const char *const cases[][2] = {
        { "caf\xc3\xa9", "caf\xc3\xa9" },
        { "a\n\tb\r", "a\\n\\tb\\x0d" },
        { "\x1b[2J", "\\x1b[2J" },
        { "\xc2\x9b\xff", "\\xc2\\x9b\\xff" },
        { "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf text = { 0 };
        text_add_printable(&text, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(buf_str(&text), cases[i][1]);
    }
}

TEST(a_shell_word_is_quoted_no_more_than_it_needs)
{
    static const char *const cases[][2] = {
        { "--lr=1e-4", "--lr=1e-4" }, { "", "''" },
        { "a b", "'a b'" },           { "$x*", "'$x*'" },
        { "it's", "'it'\\''s'" },     { "'\\\n", "\"$(printf '\\047\\\\')${IFS#??}\"" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf text = { 0 };
        text_add_shell_word(&text, cases[i][0]);
        assert_string_equal(buf_str(&text), cases[i][1]);
    }
}

TEST(a_suggestion_is_the_closest_word_if_that_is_close)
{
    static const char *const words[] = { "parameters", "parallel", "seed", "y" };
    static const char *const cases[][2] = {
        { "paralel", "parallel" }, { "sede", "seed" }, { "SEED", "seed" },
        { "command", "" },         { "x", "" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct suggestion suggestion = { .typed = cases[i][0] };
        for (size_t j = 0; j < ARRAY_LEN(words); j++)
            suggestion_offer(&suggestion, words[j]);
        assert_string_equal(suggestion.best ? suggestion.best : "", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_shortest_forms_of_real_characters_are_utf8),
        cmocka_unit_test(a_character_is_written_in_the_form_that_is_read),
        cmocka_unit_test(printable_text_has_no_control_characters),
        cmocka_unit_test(a_shell_word_is_quoted_no_more_than_it_needs),
        cmocka_unit_test(a_suggestion_is_the_closest_word_if_that_is_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
