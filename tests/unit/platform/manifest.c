#include "fixture.h"

#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/quantity.h"

#define OWNER                                                                                      \
    "[{'apiVersion': 'v1', 'kind': 'ConfigMap', 'name': 'drover-digits-01234567', 'uid': "         \
    "'root-uid'}]"

static const struct pod_plan worker = { .worker = 3 };
static const struct pod_plan coordinator = { .account = "robot" };

static json_t *build(json_t *(*manifest)(const struct pod_plan *), struct pod_plan plan,
                     const char *keys)
{
    AUTO(spec_free) struct spec *spec = cluster_spec(keys);
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "agent");
    strlist_add(&argv, "$(HOME) $$ $");
    plan.run = &digits;
    plan.spec = spec;
    plan.argv = &argv;
    return manifest(&plan);
}

static const json_t *container_of(const json_t *pod)
{
    return pod_merge_find(json_at(pod, "spec.containers"), "name", POD_CONTAINER);
}

static const json_t *variable(const json_t *pod, const char *name)
{
    return pod_merge_find(json_at(container_of(pod), "env"), "name", name);
}

/* The volume that is mounted at `path`. */
static const json_t *volume_at(const json_t *pod, const char *path)
{
    const json_t *mount =
        pod_merge_find(json_at(container_of(pod), "volumeMounts"), "mountPath", path);
    return mount
               ? pod_merge_find(json_at(pod, "spec.volumes"), "name", json_get_text(mount, "name"))
               : NULL;
}

TEST(the_root_owns_all_but_itself)
{
    AUTO(spec_free) struct spec *spec = cluster_spec(NULL);
    AUTO_JSON json_t *root = manifest_root(&digits);
    assert_json(json_at(root, "data"),
                "{'format': '1', 'name': 'digits', 'id': '0123456789abcdef'}");
    assert_json(json_at(root, "metadata.ownerReferences"), "null");

    AUTO_JSON json_t *objects =
        json_pack("[o, o, o, o, o, o]", manifest_agent(&digits, (struct bytes){ "x", 1 }),
                  manifest_secret(&digits, &(struct strlist){ 0 }), manifest_claim(&digits, spec),
                  manifest_coordinator_service(&digits),
                  build(manifest_coordinator_deployment, coordinator, NULL),
                  build(manifest_worker_job, worker, NULL));
    AUTO_JSON json_t *account = manifest_account(&digits, false);
    json_array_extend(objects, account);
    assert_int_equal(json_array_size(objects), 9);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *metadata = json_at(json_array_get(objects, i), "metadata");
        assert_json(json_at(metadata, "ownerReferences"), OWNER);
        assert_json(json_at(metadata, "labels." LABEL_ID), "'0123456789abcdef'");
    }
}

TEST(data_is_encoded_in_base64)
{
    AUTO_JSON json_t *agent = manifest_agent(&digits, (struct bytes){ "\x7f\0\xff", 3 });
    assert_json(json_at(agent, "binaryData"), "{'drover-agent': 'fwD/'}");

    AUTO(strlist_free) struct strlist data = { 0 };
    strlist_add(&data, "token=a=b");
    strlist_add(&data, "secret.EMPTY=");
    AUTO_JSON json_t *secret = manifest_secret(&digits, &data);
    assert_json(json_at(secret, "data"), "{'token': 'YT1i', 'secret.EMPTY': ''}");
}

TEST(a_claim_has_a_class_only_if_the_file_names_one)
{
    static const char *const cases[][3] = {
        { NULL, "'10Gi'", "null" },
        { "storage: {size: 1.5Gi, class: fast}", "'1536Mi'", "'fast'" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = cluster_spec(cases[i][0]);
        AUTO_JSON json_t *claim = manifest_claim(&digits, spec);
        assert_json(json_at(claim, "spec.resources.requests.storage"), cases[i][1]);
        assert_json(json_at(claim, "spec.storageClassName"), cases[i][2]);
    }
}

TEST(only_the_shared_account_may_patch_any_run)
{
    AUTO_JSON json_t *own = manifest_account(&digits, false);
    AUTO_JSON json_t *shared = manifest_account(NULL, false);
    assert_json(json_at(json_array_get(shared, 1), "metadata"), "{'name': 'drover'}");
    const json_t *own_rules = json_at(json_array_get(own, 1), "rules");
    const json_t *shared_rules = json_at(json_array_get(shared, 1), "rules");
    assert_int_equal(json_array_size(own_rules), 6);
    for (size_t i = 0; i < json_array_size(own_rules); i++) {
        const json_t *rule = json_array_get(own_rules, i);
        AUTO_FREE char *verbs = json_format(json_at(rule, "verbs"));
        assert_json(json_at(rule, "resourceNames"),
                    strstr(verbs, "list") ? "null" : "['drover-digits-01234567']");
        assert_null(json_at(json_array_get(shared_rules, i), "resourceNames"));
    }
}

TEST(a_worker_is_one_pod_without_access_to_the_api)
{
    AUTO_JSON json_t *job =
        build(manifest_worker_job, worker, "kueue_queue: team\nsecrets: [HF_TOKEN]");
    const json_t *pod = json_at(job, "spec.template");
    assert_json(json_at(job, "metadata.name"), "'drover-digits-01234567-w3'");
    assert_json(json_at(job, "spec.backoffLimit"), "0");
    assert_json(json_object_get(json_at(job, "metadata.labels"), "kueue.x-k8s.io/queue-name"),
                "'team'");
    assert_json(json_at(pod, "metadata.labels"),
                "{'drover/run': 'digits', 'drover/id': '0123456789abcdef', 'drover/part': 'worker',"
                " 'drover/worker': '3', 'sidecar.istio.io/inject': 'false'}");
    assert_json(json_at(pod, "spec.automountServiceAccountToken"), "false");
    assert_json(json_at(pod, "spec.securityContext"), "null");
    assert_json(json_at(container_of(pod), "command"), "['agent', '$$(HOME) $$$$ $$']");
    assert_json(json_at(variable(pod, "HF_TOKEN"), "valueFrom.secretKeyRef"),
                "{'name': 'drover-digits-01234567', 'key': 'secret.HF_TOKEN'}");
    assert_json(json_at(volume_at(pod, "/dev/shm"), "emptyDir"), "{'medium': 'Memory'}");
    assert_null(variable(pod, VARIABLES_VARIABLE));
}

TEST(the_coordinator_gets_nothing_that_is_meant_for_tasks)
{
    AUTO_JSON json_t *plain = build(manifest_coordinator_deployment, coordinator, NULL);
    AUTO_JSON json_t *rich = build(manifest_coordinator_deployment, coordinator,
                                   "resources: {gpu: 1, gpu_type: l4, spot: true, memory: 9Gi}\n"
                                   "secrets: [HF_TOKEN]\nkueue_queue: team\n"
                                   "volumes: {data: {mount: /data, claim: sets}}\n"
                                   "pod: {spec: {hostname: mine}}");
    assert_true(json_equal(plain, rich));
    const json_t *pod = json_at(rich, "spec.template");
    assert_json(json_at(pod, "spec.serviceAccountName"), "'robot'");
    assert_json(json_at(variable(pod, "NVIDIA_VISIBLE_DEVICES"), "value"), "'void'");
    assert_json(json_at(volume_at(pod, POD_STATE_DIR), "persistentVolumeClaim.claimName"),
                "'drover-digits-01234567'");
}

TEST(a_dry_run_pod_needs_none_of_the_runs_objects)
{
    AUTO_JSON json_t *pod = build(manifest_dry_run_pod, coordinator, NULL);
    assert_json(json_at(pod, "kind"), "'Pod'");
    assert_null(json_at(pod, "spec.serviceAccountName"));
}

TEST(workers_request_what_the_spec_or_the_namespace_requires)
{
    static const struct {
        const char *keys;
        struct pod_plan plan;
        const char *limits;
        bool hides_gpus;
    } cases[] = {
        { NULL, { .worker = 1 }, "null", true },
        { "resources: {gpu: 0}", { .worker = 1 }, "null", true },
        { "resources: {gpu: 2, cpu: 0.5, memory: 2G, disk: 50Gi}",
          { .worker = 1 },
          "{'nvidia.com/gpu': '2', 'cpu': '500m', 'memory': '2G', 'ephemeral-storage': '50Gi'}",
          false },
        { "resources: {gpu: 1, gpu_resource: example.com/npu}",
          { .worker = 1 },
          "{'example.com/npu': '1'}",
          false },
        { "resources: {limits: {nvidia.com/a100: 1}}",
          { .worker = 1 },
          "{'nvidia.com/a100': '1'}",
          false },
        { "resources: {limits: {nvidia.com/a100: 1}}",
          { .worker = 1, .for_prepare = true },
          "null",
          true },
        { "resources: {limits: {amd.com/gpu: 1}}", { .worker = 1 }, "{'amd.com/gpu': '1'}", false },
        { "resources: {gpu: 1, limits: {amd.com/gpu: 1, example.com/fpga: 1}}",
          { .worker = 1, .for_prepare = true },
          "{'example.com/fpga': '1'}",
          true },
        { "resources: {cpu: 4}",
          { .worker = 1, .pod_policy.sizes = { POD_SIZE_USUAL, POD_SIZE_USUAL } },
          "{'cpu': '4', 'memory': '2Gi'}",
          true },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *pod = build(manifest_dry_run_pod, cases[i].plan, cases[i].keys);
        assert_json(json_at(container_of(pod), "resources.limits"), cases[i].limits);
        assert_json(json_at(container_of(pod), "resources.requests"), cases[i].limits);
        assert_int_equal(variable(pod, "NVIDIA_VISIBLE_DEVICES") != NULL, cases[i].hides_gpus);
    }
}

TEST(a_worker_holds_a_share_for_each_of_its_tasks)
{
    static const struct {
        struct pod_plan plan;
        const char *limits;
    } cases[] = {
        { { .worker = 1 },
          "{'cpu': '2', 'memory': '4Gi', 'ephemeral-storage': '8Gi', 'nvidia.com/mig-1g.5gb': "
          "'1'}" },
        { { .worker = 1, .memory_bytes = 6 * GIB },
          "{'cpu': '2', 'memory': '6Gi', 'ephemeral-storage': '8Gi', 'nvidia.com/mig-1g.5gb': "
          "'1'}" },
        { { .worker = 1, .for_prepare = true },
          "{'cpu': '500m', 'memory': '1Gi', 'ephemeral-storage': '2Gi'}" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *pod = build(manifest_dry_run_pod, cases[i].plan,
                                      "items: {list: [a]}\n"
                                      "resources: {gpu: 0.25, gpu_resource: nvidia.com/mig-1g.5gb,"
                                      " cpu: 0.5, memory: 1Gi, disk: 2Gi}");
        assert_json(json_at(container_of(pod), "resources.limits"), cases[i].limits);
    }
}

TEST(a_replica_is_probed_and_has_time_to_drain)
{
    const struct pod_plan replica = { .worker = PLAN_REPLICA, .revision = 4, .secrets_version = 2 };
    AUTO_JSON json_t *pod = build(manifest_dry_run_pod, replica,
                                  "serve: {port: 81, ready: /up, drain: 1500ms}\nsecrets: [KEY]\n"
                                  "pod: {spec: {containers: [{ports: [{containerPort: 9}]}]}}");
    assert_json(json_at(container_of(pod), "ports"),
                "[{'name': 'serve', 'containerPort': 81}, {'containerPort': 9}]");
    assert_json(json_at(container_of(pod), "readinessProbe.httpGet"),
                "{'port': 'serve', 'path': '/up'}");
    assert_json(json_at(pod, "spec.terminationGracePeriodSeconds"), "37");
    assert_json(json_at(pod, "metadata.labels." LABEL_REVISION), "'4'");
    assert_json(json_at(variable(pod, "KEY"), "valueFrom.secretKeyRef.key"), "'secret.2.KEY'");

    AUTO_JSON json_t *plain = build(manifest_dry_run_pod, replica, "serve: {port: 81}");
    assert_json(json_at(container_of(plain), "readinessProbe.tcpSocket"), "{'port': 'serve'}");
}

TEST(the_coordinator_of_a_service_may_change_only_its_own_deployment)
{
    AUTO_JSON json_t *account = manifest_account(&digits, true);
    const json_t *rules = json_at(json_array_get(account, 1), "rules");
    assert_int_equal(json_array_size(rules), 9);
    assert_json(json_at(json_array_get(rules, 6), "resourceNames"),
                "['drover-digits-01234567-serve']");
    assert_json(json_array_get(rules, 7),
                "{'apiGroups': [''], 'resources': ['services'],"
                " 'resourceNames': ['digits'], 'verbs': ['list', 'watch', 'patch']}");
}

TEST(no_pod_changes_the_owner_of_a_shared_volume)
{
    const char *keys = "volumes: {d: {mount: /d, claim: sets, nfs: 'h:/x'}}\nstorage: {volume: d}";
    AUTO_JSON json_t *job =
        build(manifest_controller, (struct pod_plan){ .for_claim_init = true }, keys);
    const json_t *init_pod = json_at(job, "spec.template");
    assert_json(json_at(job, "kind"), "'Job'");
    assert_non_null(json_at(init_pod, "spec.securityContext.fsGroup"));
    assert_null(volume_at(init_pod, POD_VOLUME_DIR));

    const struct pod_plan helper_plan = { .volume_helper_of =
                                              &(struct spec_volume){ .claim = "sets" } };
    AUTO_JSON json_t *coordinator_pod = build(manifest_dry_run_pod, coordinator, keys);
    AUTO_JSON json_t *volume_helper = build(manifest_dry_run_pod, helper_plan, keys);
    const json_t *pods[] = { coordinator_pod, volume_helper };
    for (size_t i = 0; i < ARRAY_LEN(pods); i++) {
        assert_null(json_at(pods[i], "spec.securityContext.fsGroup"));
        assert_json(json_at(volume_at(pods[i], POD_VOLUME_DIR), "persistentVolumeClaim"),
                    "{'claimName': 'sets'}");
    }
    assert_json(json_at(coordinator_pod, "spec.securityContext.supplementalGroups"), "[1000]");
}

TEST(a_claim_that_is_mounted_twice_is_one_volume)
{
    AUTO_JSON json_t *pod =
        build(manifest_dry_run_pod, worker,
              "volumes: {a: {mount: /a, claim: sets}, b: {mount: /b, nfs: 'h:/x'},"
              " c: {mount: /c, claim: sets}}");
    assert_json(json_at(volume_at(pod, "/a"), "persistentVolumeClaim"), "{'claimName': 'sets'}");
    assert_json(json_at(volume_at(pod, "/b"), "nfs"), "{'server': 'h', 'path': '/x'}");
    assert_ptr_equal(volume_at(pod, "/a"), volume_at(pod, "/c"));
}

TEST(the_restricted_policy_keeps_the_coordinators_group)
{
    AUTO_JSON json_t *pod =
        build(manifest_dry_run_pod, (struct pod_plan){ .pod_policy.restricted = true }, NULL);
    assert_json(json_at(pod, "spec.securityContext"),
                "{'runAsNonRoot': true, 'runAsUser': 1000, 'runAsGroup': 1000, 'fsGroup': 1000,"
                " 'fsGroupChangePolicy': 'OnRootMismatch',"
                " 'seccompProfile': {'type': 'RuntimeDefault'}}");
    assert_json(json_at(container_of(pod), "securityContext"),
                "{'allowPrivilegeEscalation': false, 'capabilities': {'drop': ['ALL']},"
                " 'readOnlyRootFilesystem': true}");
}

TEST(the_override_comes_last_but_cannot_remove_the_labels)
{
    AUTO_JSON json_t *pod =
        build(manifest_dry_run_pod, worker,
              "pod: {metadata: {labels: null}, spec: {restartPolicy: Always,"
              " containers: [{image: mine, resources: {limits: {nvidia.com/gpu: 1}}}]}}");
    assert_json(json_at(pod, "metadata.labels." LABEL_WORKER), "'3'");
    assert_json(json_at(pod, "spec.restartPolicy"), "'Never'");
    assert_json(json_at(container_of(pod), "image"), "'mine'");
    assert_null(variable(pod, "NVIDIA_VISIBLE_DEVICES"));
}

TEST(merging_follows_the_documented_rules)
{
    static const char *const cases[][3] = {
        { "{'a': {'b': 1, 'c': 2}}", "{'a': {'b': null, 'd': 3}}", "{'a': {'c': 2, 'd': 3}}" },
        { "{'a': 1}", "{'a': {'b': null, 'c': 2}}", "{'a': {'c': 2}}" },
        { "{'command': ['a', 'b']}", "{'command': ['c']}", "{'command': ['c']}" },
        { "{'tolerations': [{'key': 'a'}]}", "{'tolerations': [{'key': 'a'}]}",
          "{'tolerations': [{'key': 'a'}, {'key': 'a'}]}" },
        { "{'env': [{'name': 'A', 'value': '1'}]}",
          "{'env': [{'name': 'B'}, {'name': 'A', 'value': '2'}, 7]}",
          "{'env': [{'name': 'A', 'value': '2'}, {'name': 'B'}, 7]}" },
        { "{'volumeMounts': [{'name': 'a', 'mountPath': '/a'}]}",
          "{'volumeMounts': [{'name': 'b', 'mountPath': '/a'}]}",
          "{'volumeMounts': [{'name': 'b', 'mountPath': '/a'}]}" },
        { "{'containers': [{'name': 'drover'}]}", "{'containers': [{'name': 'x'}, {'tty': true}]}",
          "{'containers': [{'name': 'drover', 'tty': true}, {'name': 'x'}]}" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *pod = loose_json(cases[i][0]);
        AUTO_JSON json_t *patch = loose_json(cases[i][1]);
        pod_merge(pod, patch);
        assert_json(pod, cases[i][2]);
        assert_json(patch, cases[i][1]);
    }
}

TEST(sizes_are_written_exactly_and_read_back)
{
    static const struct {
        int64_t bytes;
        const char *text;
    } cases[] = {
        { 16 * GIB, "16Gi" },
        { 1536 * MIB, "1536Mi" },
        { 2000000000, "2G" },
        { 1000001, "1000001" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *text = quantity_from_bytes(cases[i].bytes);
        assert_string_equal(text, cases[i].text);
        assert_true(quantity_parse(text) == (double)cases[i].bytes);
    }
    assert_true(quantity_parse("1500m") == 1.5 && quantity_parse("2e3") == 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_root_owns_all_but_itself),
        cmocka_unit_test(data_is_encoded_in_base64),
        cmocka_unit_test(a_claim_has_a_class_only_if_the_file_names_one),
        cmocka_unit_test(only_the_shared_account_may_patch_any_run),
        cmocka_unit_test(a_worker_is_one_pod_without_access_to_the_api),
        cmocka_unit_test(the_coordinator_gets_nothing_that_is_meant_for_tasks),
        cmocka_unit_test(a_dry_run_pod_needs_none_of_the_runs_objects),
        cmocka_unit_test(workers_request_what_the_spec_or_the_namespace_requires),
        cmocka_unit_test(a_worker_holds_a_share_for_each_of_its_tasks),
        cmocka_unit_test(a_replica_is_probed_and_has_time_to_drain),
        cmocka_unit_test(the_coordinator_of_a_service_may_change_only_its_own_deployment),
        cmocka_unit_test(no_pod_changes_the_owner_of_a_shared_volume),
        cmocka_unit_test(a_claim_that_is_mounted_twice_is_one_volume),
        cmocka_unit_test(the_restricted_policy_keeps_the_coordinators_group),
        cmocka_unit_test(the_override_comes_last_but_cannot_remove_the_labels),
        cmocka_unit_test(merging_follows_the_documented_rules),
        cmocka_unit_test(sizes_are_written_exactly_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
