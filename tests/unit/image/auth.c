#include "../scratch.h"

#include "base/text.h"
#include "image/auth_challenge.h"
#include "image/docker_credentials.h"

TEST(the_best_challenge_is_read_with_commas_in_its_values)
{
    static const struct {
        const char *header;
        struct auth_challenge expected;
    } cases[] = {
        { "Basic realm=\"a\"", { AUTH_SCHEME_BASIC, "a", NULL } },
        { "Bearer realm=\"https://a/t\",service=\"b,c\",scope=\"repository:d:pull,push\"",
          { AUTH_SCHEME_BEARER, "https://a/t", "b,c" } },
        { "basic realm=x, BEARER Service = s , REALM=\"a\\\"b\",Other realm=y",
          { AUTH_SCHEME_BEARER, "a\"b", "s" } },
        { "Bearer service=s, Basic", { AUTH_SCHEME_BASIC, NULL, NULL } },
        { "Bearer realm=\"cut\\", { AUTH_SCHEME_BEARER, "cut\\", NULL } },
        { "Negotiate abc==", { AUTH_SCHEME_NONE, NULL, NULL } },
        { "=,=\"", { AUTH_SCHEME_NONE, NULL, NULL } },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct auth_challenge found = auth_challenge_parse(&arena, cases[i].header);
        assert_int_equal(found.scheme, cases[i].expected.scheme);
        assert_true(text_equal(found.realm, cases[i].expected.realm));
        assert_true(text_equal(found.service, cases[i].expected.service));
    }
}

static int find(struct arena *arena, const char *config, const char *host,
                struct docker_credential *out, struct error *err)
{
    setenv("DOCKER_CONFIG", ".", true);
    put_file("config.json", config);
    return docker_credentials_find(arena, host, out, err);
}

TEST(credentials_are_found_for_just_their_host)
{
    static const char config[] =
        "{\"auths\": {\"https://index.docker.io/v1/\": {\"auth\": \"bWU6YTpi\"},"
        " \"https://old.example/v2\": {\"username\": \"me\", \"password\": \"old\"},"
        " \"example.com:5000\": {\"username\": \"me\", \"password\": \"port\"},"
        " \"empty.example\": {}}}";
    static const char *const cases[][2] = {
        { "docker.io", "a:b" },  { "old.example", "old" },  { "example.com:5000", "port" },
        { "example.com", NULL }, { "empty.example", NULL }, { "old.example.org", NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct docker_credential credential = { 0 };
        assert_ok(find(&arena, config, cases[i][0], &credential, &err));
        assert_true(text_equal(credential.password, cases[i][1]));
        assert_true(text_equal(credential.user, cases[i][1] ? "me" : NULL));
    }
}

TEST(a_damaged_config_is_named_but_not_quoted)
{
    static const char *const cases[][2] = {
        { "{\"auths\": hunter}", "config.json:1:16: expected JSON" },
        { "{\"auths\": {\"a.b\": {\"auth\": \"hunter\"}}}", "not USER:PASSWORD in base64" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        struct error err = { 0 };
        assert_int_equal(find(&arena, cases[i][0], "a.b", &(struct docker_credential){ 0 }, &err),
                         -1);
        assert_contains(err.message, cases[i][1]);
        assert_null(strstr(err.message, "hunter"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_challenge_is_read_with_commas_in_its_values),
        SCRATCH_TEST(credentials_are_found_for_just_their_host),
        SCRATCH_TEST(a_damaged_config_is_named_but_not_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
