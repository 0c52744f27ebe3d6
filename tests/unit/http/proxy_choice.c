#include "../unit.h"

#include "http/proxy_choice.h"

TEST(no_proxy_follows_the_rules_of_kubectl)
{
    const struct {
        const char *server;
        const char *no_proxy;
        bool bypassed;
    } cases[] = {
        { "a.example", "", false },
        { "LocalHost:6443", "", true },
        { "127.8.8.8", "", true },
        { "[::1]:6443", "", true },
        { "127.0.0.1.example", "", false },
        { "a.example", "b.example, *", true },
        { "a.example", "b.example,,A.example", true },
        { "x.a.example", "a.example", true },
        { "xa.example", "a.example", false },
        { "x.a.example", ".a.example", true },
        { "a.example", ".a.example", false },
        { "x.a.example", "*.a.example", true },
        { "a.example", "a.example:443", true },
        { "a.example:6443", "a.example:443", false },
        { "192.0.2.7", "192.0.2.7", true },
        { "192.0.2.7", "2.7", false },
        { "192.0.2.7:6443", "192.0.2.7:6443", true },
        { "192.0.2.127", "192.0.2.0/25", true },
        { "192.0.2.128", "192.0.2.0/25", false },
        { "192.0.2.7", "192.0.2.0/-1,192.0.2.0/,/8,:,[", false },
        { "[2001:db8::1]", "2001:db8:0::1", true },
        { "[2001:db8::1]", "[2001:db8::1]:443", true },
        { "[2001:db8::1]", "2001:db8::/32", true },
        { "[2001:db8::1]", "0.0.0.0/0", false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct url server;
        assert_true(url_parse(&arena, cases[i].server, "https", &server));
        if (proxy_is_bypassed(&server, cases[i].no_proxy) != cases[i].bypassed)
            fail_msg("%s with NO_PROXY=%s", cases[i].server, cases[i].no_proxy);
    }
}

TEST(a_proxy_has_the_port_of_its_scheme)
{
    AUTO(arena_free) struct arena arena = { 0 };
    assert_string_equal(proxy_parse(&arena, "p.example")->port, "80");
    assert_string_equal(proxy_parse(&arena, "https://p.example/")->port, "443");
    assert_string_equal(proxy_parse(&arena, "socks5://p.example")->port, "1080");
    assert_null(proxy_parse(&arena, "ftp://p.example"));
    assert_null(proxy_parse(&arena, "http://p.example:port"));
}

TEST(the_upper_case_variable_wins_and_is_never_quoted)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct url server;
    const struct url *proxy;
    assert_true(url_parse(&arena, "a.example", "https", &server));
    clearenv();
    setenv("HTTP_PROXY", "plain.example", 1);
    assert_ok(proxy_from_environment(&arena, &server, &proxy, &err));
    assert_null(proxy);

    setenv("https_proxy", "lower.example", 1);
    setenv("HTTPS_PROXY", "upper.example", 1);
    assert_ok(proxy_from_environment(&arena, &server, &proxy, &err));
    assert_string_equal(proxy->host, "upper.example");

    setenv("HTTPS_PROXY", "ftp://me:hunter2@p.example", 1);
    assert_fails(proxy_from_environment(&arena, &server, &proxy, &err), ERR_INVALID,
                 "HTTPS_PROXY or https_proxy is not the URL of");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_proxy_follows_the_rules_of_kubectl),
        cmocka_unit_test(a_proxy_has_the_port_of_its_scheme),
        cmocka_unit_test(the_upper_case_variable_wins_and_is_never_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
