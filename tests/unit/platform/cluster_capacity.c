#include "fixture.h"

#include "platform/kubernetes/preflight/capacity.h"
#include "platform/kubernetes/preflight/node_constraints.h"

#define ASKS(resources) "{'spec': {'containers': [{'resources': " resources "}]}}"
#define ONE_CPU ASKS("{'limits': {'cpu': '1'}}")
#define ONE_GPU ASKS("{'limits': {'nvidia.com/gpu': '1'}}")
#define COORDINATOR ASKS("{'requests': {'cpu': '50m'}}")
#define READY "'conditions': [{'type': 'Ready', 'status': 'True'}]"

TEST(a_quota_holds_what_the_coordinator_and_others_leave)
{
    static const struct {
        const char *hard;
        const char *used;
        const char *worker;
        int64_t now;
        int64_t ever;
    } cases[] = {
        { "{'requests.nvidia.com/gpu': '4'}", "{'requests.nvidia.com/gpu': '1'}", ONE_GPU, 3, 4 },
        { "{'requests.nvidia.com/gpu': '4'}", "{}", ONE_CPU, CLUSTER_CAPACITY_UNKNOWN,
          CLUSTER_CAPACITY_UNKNOWN },
        { "{'cpu': '4'}", "{}", ONE_CPU, 3, 3 },
        { "{'requests.cpu': '350m'}", "{}", ASKS("{'requests': {'cpu': '0.1'}}"), 3, 3 },
        { "{'pods': '1'}", "{}", ONE_CPU, 0, 0 },
        { "{'count/pods': '1k'}", "{'count/pods': '2k'}", ONE_CPU, 0, 999 },
        { "{'count/jobs.batch': '2', 'pods': '9'}", "{}", ONE_CPU, 2, 2 },
        { "{'secrets': '1', 'requests.storage': '1'}", "{}", ONE_CPU, CLUSTER_CAPACITY_UNKNOWN,
          CLUSTER_CAPACITY_UNKNOWN },
        { "{'limits.memory': '5Gi'}", "{}", ONE_CPU, 4, 4 },
        { "{'memory': '5Gi'}", "{}", ONE_CPU, 9, 9 },
        { "{'memory': '5Gi'}", "{}", ASKS("{'limits': {'memory': '2Gi'}}"), 2, 2 },
        { "{'cpu': '1e30'}", "{}", ONE_CPU, 1000000000, 1000000000 },
        { "{'cpu': '13'}", "{}",
          "{'spec': {'initContainers': [{'restartPolicy': 'Always', 'resources': {'limits': "
          "{'cpu': 1}}}, {'resources': {'limits': {'cpu': 3}}}], 'containers': [{'resources': "
          "{'limits': {'cpu': 1}}}]}}",
          3, 3 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(cluster_scan_free)
        struct cluster_scan scan = {
            .quotas = json_pack("[{s{so} s{so}}]", "spec", "hard", loose_json(cases[i].hard),
                                "status", "used", loose_json(cases[i].used)),
            .limit_ranges = loose_json("[{'spec': {'limits': [{'default': {'memory': '1Gi'}, "
                                       "'defaultRequest': {'memory': '512Mi'}}]}}]"),
        };
        AUTO_JSON json_t *coordinator = loose_json(COORDINATOR);
        AUTO_JSON json_t *worker = loose_json(cases[i].worker);
        assert_int_equal(cluster_capacity_for_workers(&scan, coordinator, worker).workers,
                         cases[i].now);
        assert_int_equal(cluster_capacity_ever_in_quotas(&scan, coordinator, worker).workers,
                         cases[i].ever);
    }
}

TEST(the_tightest_quota_without_scopes_is_named)
{
    AUTO(cluster_scan_free)
    struct cluster_scan scan = {
        .quotas =
            loose_json("[{'metadata': {'name': 'a'}, 'spec': {'hard': {'cpu': '8'}}},"
                       " {'metadata': {'name': 'b'}, 'spec': {'hard': {'cpu': '9', 'pods': '5'}}},"
                       " {'spec': {'hard': {'pods': '0'}, 'scopes': ['BestEffort']}}]"),
    };
    AUTO_JSON json_t *worker = loose_json(ONE_CPU);
    struct cluster_capacity capacity = cluster_capacity_for_workers(&scan, NULL, worker);
    assert_int_equal(capacity.workers, 5);
    assert_string_equal(capacity.quota, "b");
    assert_string_equal(capacity.resource, "pods");
}

TEST(each_schedulable_node_holds_whole_workers_next_to_its_pods)
{
    static const struct {
        const char *worker;
        int64_t now;
        bool ever;
    } cases[] = {
        { ONE_CPU, 3 + 1, true },
        { ONE_GPU, 1, true },
        { ASKS("{}"), 9 + 9, true },
        { ASKS("{'limits': {'cpu': '4'}}"), 0, true },
        { ASKS("{'limits': {'cpu': '16'}}"), 0, true },
        { ASKS("{'limits': {'cpu': '17'}}"), 0, false },
        { ASKS("{'limits': {'cpu': '5', 'nvidia.com/gpu': '1'}}"), 0, false },
        { ASKS("{'limits': {'amd.com/gpu': '1'}}"), 0, false },
    };
    AUTO(cluster_scan_free)
    struct cluster_scan scan = {
        .nodes = loose_json(
            "[{'status': {'allocatable': {'cpu': '4', 'pods': '10'}, " READY "}},"
            " {'metadata': {'name': 'gpu'}, 'status': {'allocatable': {'cpu': '4', 'pods': '10',"
            "  'nvidia.com/gpu': '2'}, " READY "}},"
            " {'status': {'allocatable': {'cpu': '8', 'pods': '10'}}},"
            " {'spec': {'unschedulable': true}, 'status': {'allocatable': {'cpu': '16',"
            "  'pods': '10'}, " READY "}}]"),
        .pods = loose_json("[{'spec': {'nodeName': 'gpu', 'containers': [{'resources': "
                           "{'requests': {'cpu': '2500m', 'nvidia.com/gpu': '1'}}}]}}]"),
    };
    AUTO_JSON json_t *coordinator = loose_json(COORDINATOR);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *worker = loose_json(cases[i].worker);
        struct cluster_capacity capacity = cluster_capacity_for_workers(&scan, coordinator, worker);
        assert_int_equal(capacity.workers, cases[i].now);
        assert_null(capacity.quota);
        assert_int_equal(cluster_capacity_ever_on_nodes(&scan, worker), cases[i].ever);
    }
}

#define REQUIRES(terms)                                                                            \
    "{'tolerations': [{'operator': 'Exists'}], 'affinity': {'nodeAffinity': "                      \
    "{'requiredDuringSchedulingIgnoredDuringExecution': {'nodeSelectorTerms': [" terms "]}}}}"
#define LABEL(key, is, values)                                                                     \
    "{'matchExpressions': [{'key': '" key "', 'operator': '" is "', 'values': [" values "]}]}"

TEST(a_node_matches_a_pod_by_its_labels_and_taints)
{
    static const struct {
        const char *pod_spec;
        bool matches;
    } cases[] = {
        { "{}", false },
        { "{'tolerations': [{'key': 'gpu', 'value': 'present'}]}", true },
        { "{'tolerations': [{'key': 'gpu', 'value': 'other'}]}", false },
        { "{'tolerations': [{'key': 'gpu', 'operator': 'Exists', 'effect': 'NoExecute'}]}", false },
        { "{'tolerations': [{'operator': 'Exists'}], 'nodeSelector': {'a.b/c': '8'}}", true },
        { "{'tolerations': [{'operator': 'Exists'}], 'nodeSelector': {'a.b/c': '9'}}", false },
        { REQUIRES(LABEL("a.b/c", "In", "'7', '8'")), true },
        { REQUIRES(LABEL("a.b/c", "NotIn", "'8'")), false },
        { REQUIRES(LABEL("other", "NotIn", "'8'")), true },
        { REQUIRES(LABEL("other", "Exists", "")), false },
        { REQUIRES(LABEL("other", "Exists", "") ", " LABEL("other", "DoesNotExist", "")), true },
        { REQUIRES(LABEL("a.b/c", "Gt", "'7'")), true },
        { REQUIRES(LABEL("a.b/c", "Lt", "'8'")), false },
        { REQUIRES("{'matchFields': [{'key': 'metadata.name', 'operator': 'NotIn', 'values': "
                   "['n']}]}"),
          false },
    };
    AUTO_JSON json_t *node =
        loose_json("{'metadata': {'name': 'n', 'labels': {'a.b/c': '8'}}, 'spec': {'taints': ["
                   "{'key': 'gpu', 'value': 'present', 'effect': 'NoSchedule'},"
                   "{'key': 'soft', 'effect': 'PreferNoSchedule'},"
                   "{'key': 'node.kubernetes.io/disk-pressure', 'effect': 'NoSchedule'}]}}");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *pod_spec = loose_json(cases[i].pod_spec);
        if (node_matches_pod(node, pod_spec) != cases[i].matches)
            fail_msg("wrong for %s", cases[i].pod_spec);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quota_holds_what_the_coordinator_and_others_leave),
        cmocka_unit_test(the_tightest_quota_without_scopes_is_named),
        cmocka_unit_test(each_schedulable_node_holds_whole_workers_next_to_its_pods),
        cmocka_unit_test(a_node_matches_a_pod_by_its_labels_and_taints),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
