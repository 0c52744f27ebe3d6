#include "../unit.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "platform/kubernetes/api/credential_parse.h"

/* Single quotes in `status` stand for double quotes. */
static int parse(const char *status, struct kube_credential *out, struct error *err)
{
    AUTO_FREE char *text =
        xasprintf("{'kind': 'ExecCredential', 'apiVersion': 'v1', 'status': {%s}}", status);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return kube_credential_parse(text, "v1", out, err);
}

TEST(an_expiry_is_read_in_any_zone)
{
    const struct {
        const char *status;
        int64_t expires_ms;
    } cases[] = {
        { "'token': 't'", NEVER_MS },
        { "'token': 't', 'expirationTimestamp': null", NEVER_MS },
        { "'token': 't', 'expirationTimestamp': '1970-01-02T00:00:00Z'", DAY_MS },
        { "'token': 't', 'expirationTimestamp': '1970-01-02T00:00:00.123456789Z'", DAY_MS },
        { "'token': 't', 'expirationTimestamp': '1970-01-02T05:30:00+05:30'", DAY_MS },
        { "'token': 't', 'expirationTimestamp': '1970-01-01T16:00:00.5-08:00'", DAY_MS },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(kube_credential_free) struct kube_credential credential = { 0 };
        assert_ok(parse(cases[i].status, &credential, &err));
        assert_string_equal(credential.authorization, "Bearer t");
        assert_int_equal(credential.expires_ms, cases[i].expires_ms);
    }
}

TEST(bad_plugin_output_leaves_the_old_credential)
{
    const char *const cases[][2] = {
        { "", "neither a token nor" },
        { "'token': ''", "neither a token nor" },
        { "'token': 't', 'clientCertificateData': 'c'", "a certificate with its key" },
        { "'token': 't\\r\\nHost: x'", "control character" },
        { "'token': 't', 'expirationTimestamp': '1970-01-02T00:00:00'", "not RFC 3339" },
        { "'token'", "no ExecCredential" },
    };
    AUTO(kube_credential_free) struct kube_credential credential = { 0 };
    assert_ok(parse("'token': 'old'", &credential, &err));
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_fails(parse(cases[i][0], &credential, &err), ERR_SYSTEM, cases[i][1]);
    assert_fails(kube_credential_parse("{\"kind\": \"ExecCredential\"}", "v2", &credential, &err),
                 ERR_SYSTEM, "did not answer in v2");
    assert_string_equal(credential.authorization, "Bearer old");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_expiry_is_read_in_any_zone),
        cmocka_unit_test(bad_plugin_output_leaves_the_old_credential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
