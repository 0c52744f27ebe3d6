#include "../unit.h"

#include "base/text.h"
#include "http/url.h"

TEST(a_redirect_is_resolved_against_the_request)
{
    static const char *const cases[][2] = {
        { "d?e=f", "https://a.example/b/d?e=f" },
        { "/d", "https://a.example/d" },
        { "http://other.example/d", "http://other.example/d" },
        { "https://other.example:port/", NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *resolved = url_resolve("https://a.example/b/c", cases[i][0]);
        assert_true(text_equal(resolved, cases[i][1]));
    }
}

TEST(an_origin_is_the_scheme_host_and_port)
{
    static const struct {
        const char *url;
        bool same;
    } cases[] = {
        { "https://A.example:443/other", true },
        { "http://a.example:443", false },
        { "https://a.example:8443", false },
        { "https://b.a.example", false },
    };
    AUTO(arena_free) struct arena arena = { 0 };
    struct url origin;
    assert_true(url_parse(&arena, "a.example/path", "https", &origin));
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct url url;
        assert_true(url_parse(&arena, cases[i].url, "https", &url));
        assert_int_equal(url_same_origin(&origin, &url), cases[i].same);
    }
}

TEST(unescaping_reverses_escaping)
{
    AUTO(buf_free) struct buf escaped = { 0 };
    url_add_escaped(&escaped, "a-b c/%é");
    assert_string_equal(buf_str(&escaped), "a-b%20c%2F%25%C3%A9");
    AUTO_FREE char *plain = url_unescape(buf_str(&escaped));
    assert_string_equal(plain, "a-b c/%é");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_redirect_is_resolved_against_the_request),
        cmocka_unit_test(an_origin_is_the_scheme_host_and_port),
        cmocka_unit_test(unescaping_reverses_escaping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
