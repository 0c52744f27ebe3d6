#include "../unit.h"

#include "image/image_name.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define HUB "https://registry-1.docker.io/v2/"

TEST(a_name_leads_to_its_registry)
{
    static const char *const cases[][3] = {
        { "python", HUB "library/python/", "latest" },
        { "python:3.12-slim", HUB "library/python/", "3.12-slim" },
        { "pytorch/pytorch", HUB "pytorch/pytorch/", "latest" },
        { "docker.io/python", HUB "library/python/", "latest" },
        { "index.docker.io/a/b", HUB "a/b/", "latest" },
        { "python3.12:5000", HUB "library/python3.12/", "5000" },
        { "localhosts/a", HUB "localhosts/a/", "latest" },
        { "localhost/a", "https://localhost/v2/a/", "latest" },
        { "Example.COM:5000/a__b/c--d.e:V_1", "https://example.com:5000/v2/a__b/c--d.e/", "V_1" },
        { "[::1]:5000/a", "https://[::1]:5000/v2/a/", "latest" },
        { "example.com/a:v1@" DIGEST, "https://example.com/v2/a/", DIGEST },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct image_name name;
        assert_ok(image_name_parse(&arena, cases[i][0], &name, &err));
        AUTO_FREE char *url = image_name_url(&name);
        assert_string_equal(url, cases[i][1]);
        assert_string_equal(name.version, cases[i][2]);
    }
}

TEST(a_name_that_could_lead_elsewhere_is_refused)
{
    static const char *const cases[][2] = {
        { "", "cannot name a repository" },
        { "Python", "lower-case" },
        { "example.com/../a", "cannot name a repository" },
        { "example.com/a/", "cannot name a repository" },
        { "example.com/a?b=c", "cannot name a repository" },
        { "a___b", "cannot name a repository" },
        { "example.com:/a", "not a host" },
        { "example.com#x/a", "not a host" },
        { "[::1/a", "not a host" },
        { "a:", "not a tag" },
        { "a:-b", "not a tag" },
        { "a@sha256:abc", "64 hexadecimal digits" },
        { "me:secret@example.com/a", "64 hexadecimal digits" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct image_name name;
        assert_fails(image_name_parse(&arena, cases[i][0], &name, &err), ERR_INVALID, cases[i][1]);
    }
}

TEST(any_title_names_a_repository_and_only_http_is_plain)
{
    static const char *const cases[][3] = {
        { "example.com/team", "sweep", "https://example.com/v2/team/sweep/" },
        { "https://example.com/team/", "_My Sweep.2_", "https://example.com/v2/team/my-sweep-2/" },
        { "localhost:5000", "\xc3\xa9", "https://localhost:5000/v2/drover/" },
        { "http://localhost:5000", "", "http://localhost:5000/v2/drover/" },
        { "docker.io/team", "a", HUB "team/a/" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct image_name name;
        assert_ok(image_name_in_registry(&arena, cases[i][0], cases[i][1], &name, &err));
        AUTO_FREE char *url = image_name_url(&name);
        assert_string_equal(url, cases[i][2]);
    }
}

TEST(a_registry_starts_with_a_host_and_holds_no_password)
{
    static const char *const cases[][2] = {
        { "", "a host first" },
        { "team", "a host first" },
        { "ftp://example.com", "not a host" },
        { "example.com/team:v1", "cannot name a repository" },
        { "https://me:secret@example.com", "no user, password or digest" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct image_name name;
        assert_fails(image_name_in_registry(&arena, cases[i][0], "a", &name, &err), ERR_INVALID,
                     cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_leads_to_its_registry),
        cmocka_unit_test(a_name_that_could_lead_elsewhere_is_refused),
        cmocka_unit_test(any_title_names_a_repository_and_only_http_is_plain),
        cmocka_unit_test(a_registry_starts_with_a_host_and_holds_no_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
