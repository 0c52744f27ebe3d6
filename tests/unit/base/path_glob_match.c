#include "../unit.h"

#include "base/macros.h"
#include "base/path_glob_match.h"

TEST(a_star_stays_within_a_name_and_two_cross_any_number)
{
    static const struct {
        const char *pattern, *path;
        bool matches, leads_through;
    } cases[] = {
        { "*.pt", "a.pt", true, true },
        { "*.pt", ".pt", true, true },
        { "*.pt", "d/a.pt", false, false },
        { "d/[ab]?", "d/b1", true, true },
        { "d/*/x", "d/e", false, true },
        { "d", "d/e", false, false },
        { "**/x", "x", true, false },
        { "**/x", "a/x/b/x", true, false },
        { "d/**", "d", false, true },
        { "d/**", "d/a/b", true, false },
        { "**/a/b/**/c", "a/a/b/c/d", false, false },
        { "a**", "a/b", false, false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        if (glob_match(cases[i].pattern, cases[i].path) != cases[i].matches ||
            glob_leads_through(cases[i].pattern, cases[i].path) != cases[i].leads_through)
            fail_msg("%s on %s", cases[i].pattern, cases[i].path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_star_stays_within_a_name_and_two_cross_any_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
