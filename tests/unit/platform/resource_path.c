#include "../unit.h"

#include "platform/kubernetes/api/resource_path.h"

TEST(a_path_follows_the_group_and_the_scope_of_its_kind)
{
    const struct {
        const struct kube_kind *kind;
        const char *name;
        const char *path;
    } cases[] = {
        { &kube_pods, "a.b-1", "/api/v1/namespaces/team/pods/a.b-1" },
        { &kube_nodes, "n", "/api/v1/nodes/n" },
        { &kube_deployments, "web/scale", "/apis/apps/v1/namespaces/team/deployments/web/scale" },
        { &kube_nodes, "a?b #%\r\né", "/api/v1/nodes/a%3Fb%20%23%25%0D%0A%C3%A9" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf path = { 0 };
        assert_ok(kube_path_add_object(&path, cases[i].kind, "team", cases[i].name, &err));
        assert_string_equal(buf_str(&path), cases[i].path);
    }
}

TEST(no_name_leads_to_a_collection_or_out_of_the_namespace)
{
    const char *const names[] = { "", ".", "..", "a/", "/a", "../../other" };
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO(buf_free) struct buf path = { 0 };
        assert_fails(kube_path_add_object(&path, &kube_pods, "team", names[i], &err), ERR_INVALID,
                     "cannot be the name of a Pod");
        assert_fails(kube_path_add_collection(&path, &kube_pods, names[i], &err), ERR_INVALID,
                     "cannot be the name of a namespace");
    }
}

TEST(a_query_escapes_its_values_and_skips_those_not_given)
{
    AUTO(buf_free) struct buf path = { 0 };
    kube_path_add_selector(&path, (struct kube_selector){ .fields = "a=b,c!=d" });
    url_add_query(&path, "continue", "x+y&z");
    assert_string_equal(buf_str(&path), "?fieldSelector=a%3Db%2Cc%21%3Dd&continue=x%2By%26z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_follows_the_group_and_the_scope_of_its_kind),
        cmocka_unit_test(no_name_leads_to_a_collection_or_out_of_the_namespace),
        cmocka_unit_test(a_query_escapes_its_values_and_skips_those_not_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
