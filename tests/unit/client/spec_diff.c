#include "../plain.h"

#include <stdlib.h>

#include "client/submit/spec_diff.h"

#define SERVICE "program: serve.py\nserve: {port: 80}\n"

static struct spec *parse(const char *text, const char *profile)
{
    struct spec *spec = NULL;
    struct spec_input input = { "s.yaml", text, strlen(text), .profile.text = profile };
    assert_ok(spec_parse(&input, &spec, &err));
    return spec;
}

static void assert_diff(const char *from, const char *to, const char *to_profile,
                        const char *expected)
{
    AUTO(spec_free) struct spec *before = parse(from, NULL);
    AUTO(spec_free) struct spec *after = parse(to, to_profile);
    AUTO(buf_free) struct buf told = { 0 };
    spec_diff_add(&told, before, after);
    assert_plain(&told, expected);
}

TEST(each_key_that_differs_is_shown_with_both_values)
{
    static const char *const cases[][3] = {
        { "parallel: 2", "parallel: 3", "  parallel: 2 -> 3\n" },
        { "env: {A: x, B: y}", "env: {C: z, A: x}",
          "  env.C: (unset) -> z\n  env.B: y -> (unset)\n" },
        { "env: {A: 1}", "env: {A: '1'}", "  env.A: 1 -> \"1\"\n" },
        { "env: {A: ''}", "env: {A: \"\\e[2J\"}", "  env.A: \"\" -> \\x1b[2J\n" },
        { "command: [a, b]", "command: ['a, b']", "  command: [a, b] -> [\"a, b\"]\n" },
        { "env: {A: 1, B: 2}", "# a note\nenv:\n  B: 2\n  A: 1", "" },
        { "name: a\ndescription: b\nx-base: c", "retries: null\nresources: {}", "" },
        { "parallel: 2", "parallel: 9\nprofiles: {local: {parallel: 2}, far: {retries: 1}}", "" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *from = xasprintf(SERVICE "%s", cases[i][0]);
        AUTO_FREE char *to = xasprintf(SERVICE "%s", cases[i][1]);
        assert_diff(from, to, NULL, cases[i][2]);
    }
}

TEST(a_change_in_the_profile_counts)
{
    assert_diff(SERVICE, SERVICE, "resources: {cpu: 2}", "  resources.cpu: (unset) -> 2\n");
}

TEST(a_secret_is_never_shown)
{
    setenv("TOKEN", "hunter2", 1);
    assert_diff(SERVICE "env: {TOKEN: old}",
                SERVICE "secrets: [TOKEN]\nenv: {URL: 'http://me:hunter2@db'}", NULL,
                "  secrets: (unset) -> [TOKEN]\n"
                "  env.URL: (unset) -> (secret)\n"
                "  env.TOKEN: (secret) -> (unset)\n");
}

TEST(long_values_are_cut_to_where_they_differ)
{
    AUTO_FREE char *from = xasprintf(SERVICE "env: {A: x%0900dold}", 0);
    AUTO_FREE char *to = xasprintf(SERVICE "env: {A: x%0900dnew}", 0);
    AUTO_FREE char *expected = xasprintf("  env.A:\n    - ...%040dold\n    + ...%040dnew\n", 0, 0);
    assert_diff(from, to, NULL, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_that_differs_is_shown_with_both_values),
        cmocka_unit_test(a_change_in_the_profile_counts),
        cmocka_unit_test(a_secret_is_never_shown),
        cmocka_unit_test(long_values_are_cut_to_where_they_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
