#include "../scratch.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/item_list.h"
#include "base/wildcard.h"

static int collect(void *context, const char *item, struct error *err)
{
    (void)err;
    struct buf *found = context;
    buf_addf(found, "%s%s", found->len > 0 ? "|" : "", item);
    return 0;
}

static void assert_glob(const char *pattern, const char *expected)
{
    AUTO(buf_free) struct buf found = { 0 };
    assert_ok(item_list_glob("top", pattern, collect, &found, &err));
    assert_string_equal(found.data, expected);
}

TEST(a_wildcard_takes_characters_and_not_bytes)
{
    static const struct {
        const char *pattern;
        const char *name;
        bool matches;
    } cases[] = {
        { "?.csv", "数.csv", true },    { "??.csv", "é.csv", false },
        { "[а-я]*", "дом", true },      { "[!a-c]", "b", false },
        { "[^a-c]", "é", true },        { "[]x]", "]", true },
        { "[a-]", "-", true },          { "[[:digit:]]x", "7x", true },
        { "[[:no:]]", "n", false },     { "a[", "a[", true },
        { "\\*", "*", true },           { "\\*", "a", false },
        { "*a*b", "aaxab", true },      { "*a*b", "aaxa", false },
        { "*", ".hidden", false },      { "?hidden", ".hidden", false },
        { ".*", ".hidden", true },      { "a\\", "a\\", true },
        { "*", "not \xff text", true },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        if (wildcard_match(cases[i].pattern, cases[i].name) != cases[i].matches)
            fail_msg("%s against %s", cases[i].pattern, cases[i].name);
}

TEST(matches_come_in_byte_order_as_the_pattern_spells_them)
{
    static const char *const paths[] = { "top/a/x", "top/a-b/x",  "top/a/b/x",
                                         "top/B",   "top/.git/x", "top/[1]/y" };
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        put_file(paths[i], "");
    assert_glob("*", "B|[1]|a|a-b");
    assert_glob("a*/", "a-b/|a/");
    assert_glob("./*/x", "./a-b/x|./a/x");
    assert_glob("../top/B", "../top/B");
    assert_glob("**/x", "a-b/x|a/b/x|a/x");
    assert_glob("**/**/x", "a-b/x|a/b/x|a/x");
    assert_glob("a/**", "a/b|a/b/x|a/x");
    assert_glob(".*/x", ".git/x");
    assert_glob("\\[1]/*", "[1]/y");
}

TEST(links_to_folders_are_followed_but_not_in_circles)
{
    put_file("elsewhere/x", "");
    put_file("top/a/x", "");
    assert_int_equal(symlink("../elsewhere", "top/link"), 0);
    assert_int_equal(symlink("..", "top/a/up"), 0);
    assert_int_equal(symlink("self", "top/self"), 0);
    assert_glob("**/x", "a/x|link/x");
}

TEST(a_glob_without_usable_matches_is_an_error)
{
    AUTO(buf_free) struct buf found = { 0 };
    put_file("top/caf\xe9", "");
    assert_fails(item_list_glob("top", "*.csv", collect, &found, &err), ERR_INVALID,
                 "nothing matches *.csv");
    assert_fails(item_list_glob("top", "lost/**", collect, &found, &err), ERR_INVALID,
                 "nothing matches");
    assert_fails(item_list_glob("top", "*", collect, &found, &err), ERR_INVALID,
                 "caf\\xe9 is not UTF-8");
}

struct saved {
    const char *data;
    size_t len;
    const char *outcome;
};
#define SAVED(text, outcome)                                                                       \
    {                                                                                              \
        text, sizeof(text) - 1, outcome                                                            \
    }

TEST(lines_are_read_as_people_save_them)
{
    static const struct saved files[] = {
        SAVED("a", "a"),
        SAVED("\xef\xbb\xbf"
              "a\r\n\r\nb c\rd\n\xef\xbb\xbf"
              "e",
              "a|b c|d|e"),
        SAVED(" \ta  b\t \n\u00a0数\u3000\n \n", "a  b|数"),
        SAVED("# kept\n\"kept\"\n", "# kept|\"kept\""),
        SAVED("\xff\xfe"
              "a\0\r\0\n\0\xe9\0\x3d\xd8\x42\xde",
              "a|é🙂"),
        SAVED("\xfe\xff\0a\0\n\x65\x70", "a|数"),
    };
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        AUTO(buf_free) struct buf found = { 0 };
        assert_ok(fs_replace("list", files[i].data, files[i].len, &err));
        assert_ok(item_list_lines(".", "list", collect, &found, &err));
        assert_string_equal(found.data, files[i].outcome);
    }
}

TEST(a_bad_line_is_named)
{
    static const struct saved files[] = {
        SAVED("", "list has no items"),
        SAVED(" \r\n\n", "list has no items"),
        SAVED("a\r\n\r\ncaf\xe9\r\n", "list:3: not UTF-8"),
        SAVED("a\0\n\0", "list:1: not UTF-8"),
        SAVED("\xff\xfe"
              "a\0\n\0\x3d\xd8"
              "b\0",
              "list:2: not UTF-8"),
        SAVED("\xff\xfe"
              "a\0b",
              "list:1: not UTF-8"),
    };
    AUTO(buf_free) struct buf found = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        assert_ok(fs_replace("list", files[i].data, files[i].len, &err));
        assert_fails(item_list_lines(".", "list", collect, &found, &err), ERR_INVALID,
                     files[i].outcome);
    }
    AUTO_FREE char *text =
        xasprintf("%0*d\n%0*d\n", (int)ITEM_MAX_BYTES, 0, (int)ITEM_MAX_BYTES + 1, 0);
    put_file("list", text);
    assert_fails(item_list_lines(".", "list", collect, &found, &err), ERR_INVALID,
                 "list:2: over the limit");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_fails(item_list_lines(".", "pipe", collect, &found, &err), ERR_INVALID,
                 "not a regular file");
}

TEST(a_path_that_cannot_be_read_is_an_error_and_gives_no_items)
{
    AUTO(buf_free) struct buf found = { 0 };
    AUTO_FREE char *long_name = xasprintf("%0*d/*", NAME_MAX + 1, 0);
    AUTO_FREE char *long_path = xasprintf("%0*d", PATH_MAX, 0);
    assert_fails(item_list_glob(".", long_name, collect, &found, &err), ERR_INVALID,
                 "File name too long; mend that, or narrow the pattern");
    assert_fails(item_list_glob(".", long_path, collect, &found, &err), ERR_INVALID,
                 "longer than any path");
    assert_int_equal(found.len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wildcard_takes_characters_and_not_bytes),
        SCRATCH_TEST(matches_come_in_byte_order_as_the_pattern_spells_them),
        SCRATCH_TEST(links_to_folders_are_followed_but_not_in_circles),
        SCRATCH_TEST(a_glob_without_usable_matches_is_an_error),
        SCRATCH_TEST(lines_are_read_as_people_save_them),
        SCRATCH_TEST(a_bad_line_is_named),
        SCRATCH_TEST(a_path_that_cannot_be_read_is_an_error_and_gives_no_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
