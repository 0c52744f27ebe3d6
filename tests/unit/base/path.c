#include "../unit.h"

#include "base/path.h"
#include "base/text.h"

TEST(only_a_relative_path_starts_from_the_folder)
{
    AUTO_FREE char *relative = path_resolve("/work", "a/b");
    AUTO_FREE char *absolute = path_resolve("/work", "/a/b");
    assert_string_equal(relative, "/work/a/b");
    assert_string_equal(absolute, "/a/b");
}

TEST(a_folder_matches_only_whole_names)
{
    static const struct {
        const char *path;
        const char *rest;
        bool is_below;
    } cases[] = {
        { "/work/a/b", "a/b", true },
        { "/work", "", false },
        { "/workshop", NULL, false },
        { "/", NULL, false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_true(text_equal(path_within(cases[i].path, "/work"), cases[i].rest));
        assert_int_equal(path_is_below(cases[i].path, "/work"), cases[i].is_below);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_relative_path_starts_from_the_folder),
        cmocka_unit_test(a_folder_matches_only_whole_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
