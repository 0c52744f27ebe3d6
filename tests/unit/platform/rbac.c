#include "fixture.h"

#include "platform/kubernetes/preflight/rbac.h"

TEST(a_rule_counts_only_if_it_covers_every_object_of_the_resource)
{
    static const struct {
        const char *group;
        const char *resource;
        const char *verb;
        bool allowed;
    } cases[] = {
        { "", "pods", "list", true },
        { "", "pods", "delete", false },
        { "", "pods/portforward", "list", false },
        { "apps", "pods", "list", false },
        { "", "secrets", "get", false },
        { "batch", "jobs/status", "patch", true },
        { "apps", "deployments/scale", "patch", true },
        { "apps", "deployments", "patch", false },
    };
    AUTO_JSON json_t *rules = loose_json(
        "[{'apiGroups': [''], 'resources': ['pods'], 'verbs': ['get', 'list']},"
        " {'apiGroups': [''], 'resources': ['secrets'], 'verbs': ['*'], 'resourceNames': ['a']},"
        " {'apiGroups': ['batch'], 'resources': ['*'], 'verbs': ['*']},"
        " {'apiGroups': ['*'], 'resources': ['*/scale'], 'verbs': ['patch']}]");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        if (rbac_in_rules(rules, cases[i].group, cases[i].resource, cases[i].verb) !=
            cases[i].allowed)
            fail_msg("wrong for %s %s", cases[i].verb, cases[i].resource);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_counts_only_if_it_covers_every_object_of_the_resource),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
