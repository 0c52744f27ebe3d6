#include "platform/kubernetes/preflight/sleep_network_check.h"

#include "fixture.h"

#define POLICY(name, pods, rest)                                                                   \
    "{'metadata': {'name': '" name "'}, 'spec': {'podSelector': " pods ", " rest "}}"
#define IN(rules) "'policyTypes': ['Ingress'], 'ingress': [" rules "]"
#define OUT(rules) "'policyTypes': ['Egress'], 'egress': [" rules "]"
#define RUN "{'matchLabels': {'drover/run': 'digits'}}"
#define REPLICAS                                                                                   \
    "{'matchExpressions': [{'key': 'drover/part', 'operator': 'In', 'values': ['replica']}]}"
#define GATEWAY "{'podSelector': {'matchLabels': {'app': 'gateway'}}}"
#define OWN "{'podSelector': " RUN "}"
#define COORDINATOR "{'podSelector': {'matchLabels': {'drover/part': 'coordinator'}}}"
#define DENY POLICY("deny", "{}", IN("")) ", "
#define FROM(peers, ports) "{'from': [" peers "], 'ports': [" ports "]}"

TEST(policies_that_would_keep_a_service_from_waking_are_refused)
{
    static const struct {
        const char *policies;
        const char *refusal;
    } cases[] = {
        { "", NULL },
        { POLICY("other", "{'matchLabels': {'app': 'db'}}", IN("")), NULL },
        { DENY POLICY("p", "{}", IN(FROM("{'podSelector': {}}", ""))), NULL },
        { DENY POLICY("p", RUN, IN(FROM(GATEWAY ", " OWN, "{'port': 'serve'}"))), NULL },
        { DENY POLICY("p", RUN, IN(FROM("", "{'port': 7000, 'endPort': 9000}"))), NULL },
        { POLICY("p", REPLICAS, IN(FROM(GATEWAY ", " COORDINATOR, "{'port': 8080}"))), NULL },
        { POLICY("p", "{}", IN(FROM("{'namespaceSelector': {}}", ""))) ", " POLICY(
              "q", REPLICAS, IN(FROM(GATEWAY, ""))),
          NULL },
        { POLICY("p", RUN, IN(FROM(GATEWAY, "{'port': 8080}") ", " FROM(OWN, ""))),
          "p keeps clients from" },
        { POLICY("p", RUN, IN(FROM("", "{'port': 8080}, {'port': 7472, 'protocol': 'UDP'}"))),
          "p keeps clients from" },
        { POLICY("p", RUN, IN(FROM(GATEWAY, "{'port': 'serve'}"))),
          "p keeps the coordinator's pod from" },
        { POLICY("p", "{}", OUT("{'ports': [{'port': 443}, {'port': 7471}]}")),
          "p keeps the coordinator's pod from" },
        { POLICY("p", "{}", OUT("{'to': [" OWN "]}")), NULL },
    };
    AUTO(spec_free) struct spec *spec = cluster_spec("serve: {port: 8080}\nautoscale: {min: 0}");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *text = xasprintf("[%s]", cases[i].policies);
        AUTO_JSON json_t *policies = loose_json(text);
        struct error refusal = { 0 };
        int result = sleep_network_check_policies(policies, &digits, spec, &refusal);
        if (cases[i].refusal ? !strstr(refusal.message, cases[i].refusal) : result < 0)
            fail_msg("case %zu gave \"%s\"", i, refusal.message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(policies_that_would_keep_a_service_from_waking_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
