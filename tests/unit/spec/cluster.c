#include "fixture.h"

#include "spec/launch/launch.h"

#define JOB "command: a\n"
#define DATA "volumes: {data: {mount: /mnt/data/, claim: c, local: ./data}}\n"

static struct launch build(const struct spec *spec, const char *folder)
{
    AUTO_JSON json_t *params = json_object();
    AUTO(strlist_free) struct strlist environment = { 0 };
    strlist_add(&environment, "TOKEN=hunter2");
    strlist_add(&environment, "PYTHONUNBUFFERED=0");
    struct launch_context context = launch_preview(spec, "r", 1, params, &environment);
    context.for_display = false;
    context.folder = folder;
    struct launch launch = { 0 };
    assert_ok(launch_build(spec, &context, &launch, &err));
    return launch;
}

TEST(a_bare_file_gets_the_defaults)
{
    AUTO(spec_free) struct spec *spec = parse_on(KUBE(NULL), JOB, NULL);
    assert_true(spec->capabilities.containers);
    assert_string_equal(spec->profile, "kube");
    assert_null(spec->cluster.image);
    assert_null(spec->cluster.pod);
    assert_string_equal(spec->resources.gpu_resource, "nvidia.com/gpu");
    assert_int_equal(spec->resources.spot, SPOT_UNSET);
    assert_int_equal(spec->cluster.storage_bytes, 10 * GIB);

    AUTO(spec_free) struct spec *local = parse(JOB);
    assert_false(local->capabilities.containers);
    assert_string_equal(local->profile, "local");
}

TEST(every_key_for_a_cluster_reaches_its_field)
{
    AUTO(spec_free)
    struct spec *spec = parse_on(
        KUBE(NULL),
        JOB "image: localhost:5000/a_b/c:v1@sha256:0f\ninstall: pip install ${X}\n"
            "resources: {gpu: 1, disk: 50Gi, gpu_resource: nvidia.com/mig-1g.5gb, gpu_type: "
            "[l4, Tesla-T4, l4],\n"
            "  spot: yes, limits: {example.com/fpga: 1, hugepages-2Mi: 1.5Gi, a.b/c: null}}\n"
            "storage: {size: 1Gi, class: fast.ssd}\npull_secrets: one\nkueue_queue: team\n",
        NULL);
    assert_string_equal(spec->cluster.image, "localhost:5000/a_b/c:v1@sha256:0f");
    assert_string_equal(spec->cluster.install, "pip install ${X}");
    assert_int_equal(spec->resources.disk_bytes, 50 * GIB);
    assert_string_equal(spec->resources.gpu_resource, "nvidia.com/mig-1g.5gb");
    assert_items(&spec->resources.gpu_types, "l4|Tesla-T4");
    assert_int_equal(spec->resources.spot, SPOT_WANTED);
    assert_items(&spec->resources.limits, "example.com/fpga=1|hugepages-2Mi=1.5Gi");
    assert_int_equal(spec->cluster.storage_bytes, GIB);
    assert_string_equal(spec->cluster.storage_class, "fast.ssd");
    assert_items(&spec->cluster.pull_secrets, "one");
    assert_string_equal(spec->cluster.kueue_queue, "team");
    assert_int_equal(spec->warnings.len, 0);

    AUTO(spec_free) struct spec *never = parse(JOB "resources: {spot: false}");
    assert_int_equal(never->resources.spot, SPOT_NEVER);
}

TEST(what_kubernetes_would_refuse_is_refused_with_its_place)
{
    const struct example examples[] = {
        { "image: python 3", "f.yaml:2:8: image: expected an image with no spaces" },
        { "image: https://example.com/a", "image: expected an image" },
        { "image: ${envvar:IMAGE}", "image: expected an image" },
        { "pull_secrets: [a, My_Secret]", "2:19: pull_secrets[1]: expected a Kubernetes name" },
        { "pull_secrets: [null]", "got nothing" },
        { "resources: {gpu_label: a=b}", "resources.gpu_label: expected a label's key" },
        { "resources: {spot_label: lifecycle}", "expected a label and its value" },
        { "resources: {spot_label: 'a=b,c=d'}", "expected a label and its value" },
        { "kueue_queue: Team", "expected a queue's name" },
        { "storage: {class: a..b}", "storage.class: expected a Kubernetes name" },
        { "storage: {size: 10GB}", "did you mean 10Gi?" },
        { "storage: {volume: data}", "storage.volume: \"data\" names no volume; add it" },
        { "storage: {path: /runs}", "storage.path: expected a path from the top of the volume" },
        { "storage: {path: a/../..}", "storage.path: expected a path from the top of the volume" },
        { "resources: {gpu_type: A100 80GB}", "expected a label's value" },
        { "resources: {gpu_resource: amd}", "such as amd.com/gpu" },
        { "resources: {spot: maybe}", "expected true, false or prefer" },
        { "resources: {limits: [a]}", "expected a map, such as {example.com/fpga: 1}" },
        { "resources: {limits: {cpu: 1}}", "set resources.cpu instead" },
        { "resources: {limits: {memory: 1Gi}}", "set resources.memory instead" },
        { "resources: {limits: {ephemeral-storage: 1Gi}}", "set resources.disk instead" },
        { "resources: {limits: {nvidia.com/gpu: 1}}", "set resources.gpu instead" },
        { "resources: {limits: {amd.com/gpu: 1}, gpu_resource: amd.com/gpu}",
          "set resources.gpu instead" },
        { "resources: {limits: {fpga: 1}}", "not a resource's full name" },
        { "resources: {limits: {a.b/c=1}}", "not a resource's full name" },
        { "resources: {limits: {a.b/c: 1GB}}", "resources.limits.a.b/c: expected an amount" },
        { "resources: {limits: {a.b/c: -1}}", "expected an amount" },
        { "resources: {limits: {a.b/c: 1K}}", "expected an amount" },
        { "pod: {nodeSelector: {a: b}}", "pod.nodeSelector: unknown key; a pod has only" },
        { "pod: {spec: [a]}", "pod.spec: expected a map" },
        { "pod: {spec: {volumes: [{secret: {defaultMode: 0440}}]}}", "write 0o440" },
        { "secrets: [DROVER_TOKEN]", "drover sets DROVER_TOKEN itself" },
        { "env: {DROVER_TOKEN: a}", "drover sets DROVER_TOKEN itself" },
        { "env: {A: '${envvar:DROVER_TOKEN}'}", "drover sets DROVER_TOKEN itself" },
    };
    assert_all_refused(JOB, examples, ARRAY_LEN(examples));
}

TEST(a_gpu_type_without_a_gpu_is_warned_of)
{
    AUTO(spec_free) struct spec *spec = parse_on(KUBE(NULL), JOB "resources: {gpu_type: l4}", NULL);
    assert_int_equal(spec->warnings.len, 1);
    assert_contains(spec->warnings.items[0], "resources.gpu_type: has no effect");
}

TEST(a_pod_that_cancels_the_placement_is_warned_of)
{
    static const struct {
        const char *text;
        size_t warnings;
    } cases[] = {
        { JOB "resources: {spot: false}\npod: {spec: {affinity: {nodeAffinity: "
              "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}}}",
          1 },
        { JOB "resources: {gpu: 1, gpu_type: l4}\npod: {spec: {affinity: null}}", 1 },
        { JOB "resources: {spot: false}\npod: {spec: {affinity: {podAffinity: {}}}}", 0 },
        { JOB "pod: {spec: {affinity: null}}", 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = parse_on(KUBE(NULL), cases[i].text, NULL);
        assert_int_equal(spec->warnings.len, cases[i].warnings);
    }
}

TEST(a_pod_keeps_its_types_but_labels_are_text)
{
    AUTO(spec_free)
    struct spec *spec = parse_with(
        JOB "pod: {metadata: {labels: {v: 1.10}}, spec: {priority: 5, hostIPC: true, x: null}}",
        "pod.spec.nodeSelector.cloud.google.com/gke-spot=true");
    assert_json(
        spec->cluster.pod,
        "{\"metadata\": {\"labels\": {\"v\": \"1.10\"}}, \"spec\": {\"priority\": 5, \"hostIPC\": "
        "true, \"x\": null, \"nodeSelector\": {\"cloud.google.com/gke-spot\": \"true\"}}}");
}

TEST(a_limit_is_set_removed_and_found_by_a_name_with_dots)
{
    const char *text = JOB "resources: {limits: {a.b/c: 1, d.e/f: 2}}";
    AUTO(spec_free) struct spec *set = parse_with(text, "resources.limits.a.b/c=3");
    assert_items(&set->resources.limits, "a.b/c=3|d.e/f=2");
    AUTO(spec_free) struct spec *removed = parse_with(text, "resources.limits.a.b/c=null");
    assert_items(&removed->resources.limits, "d.e/f=2");

    AUTO(buf_free) struct buf location = { 0 };
    spec_add_location(set, "resources.limits.d.e/f", &location);
    assert_string_equal(buf_str(&location), "f.yaml:2:39: resources.limits.d.e/f");
}

TEST(a_volume_has_a_claim_or_an_export)
{
    AUTO(spec_free)
    struct spec *spec = parse_on(
        KUBE(NULL),
        JOB
        "volumes:\n  a: {mount: /a, claim: c}\n  gone: null\n"
        "  b: {mount: /drovers, nfs: 'files.lan:/x:y'}\n  c: {mount: /a/c, nfs: '[fd00::1]:/'}\n",
        NULL);
    assert_int_equal(spec->volume_count, 3);
    assert_string_equal(spec->volumes[0].claim, "c");
    assert_null(spec->volumes[0].nfs_server);
    assert_string_equal(spec->volumes[1].name, "b");
    assert_string_equal(spec->volumes[1].nfs_server, "files.lan");
    assert_string_equal(spec->volumes[1].nfs_path, "/x:y");
    assert_string_equal(spec->volumes[2].nfs_server, "fd00::1");
}

TEST(a_bad_volume_is_refused)
{
    const struct example examples[] = {
        { "[a]", "volumes: expected a map" },
        { "{a: /mnt}", "volumes.a: expected a map" },
        { "{a.b: {}}", "not a volume's name" },
        { "{a: {mont: /a}}", "volumes.a.mont: unknown key; did you mean \"mount\"?" },
        { "{a: {mount: a}}", "expected an absolute path" },
        { "{a: {mount: /a/../drover}}", "expected an absolute path" },
        { "{a: {mount: //drover}}", "expected an absolute path" },
        { "{a: {mount: /}}", "a pod needs / for itself" },
        { "{a: {mount: /dev/shm/}}", "a pod needs /dev/shm/" },
        { "{a: {mount: /drover/x}}", "a pod needs /drover/x" },
        { "{a: {mount: /a}, b: {mount: /a/}}", "volumes.b.mount: the volume a is mounted there" },
        { "{a: {claim: C}}", "expected a Kubernetes name" },
        { "{a: {nfs: host}}", "expected HOST:/PATH" },
        { "{a: {nfs: 'nfs://host/path'}}", "expected HOST:/PATH" },
        { "{a: {local: ~/data}}", "write the path out" },
        { "{a: {local: ''}}", "expected a path" },
        { "{a: {mount: /a}}\nenv: {A: '${volume.a}'}",
          "env.A: ${volume.a} has no path on this machine; set volumes.a.local" },
        { "{data: {local: a}}\nenv: {A: '${volume.dat}'}", "did you mean \"data\"?" },
        { "{}\nenv: {A: '${volume.a}'}", "names no volume; add it to `volumes`" },
    };
    assert_all_refused(JOB "volumes: ", examples, ARRAY_LEN(examples));
    assert_refused_on(KUBE(NULL), JOB "volumes: {a: {local: a}}", NULL,
                      "f.yaml:2:11: volumes.a: cannot be mounted on a cluster; add `mount`");
    assert_refused_on(KUBE(NULL), JOB "volumes: {a: {mount: /a}}", NULL, "add `claim` or `nfs`");
}

TEST(a_volume_is_its_mount_on_a_cluster_and_its_local_path_here)
{
    const struct {
        struct spec_profile profile;
        const char *setting;
        const char *folder;
        const char *argv;
    } examples[] = {
        { KUBE(NULL), NULL, "/home", "a|/mnt/data/x" },
        { LOCAL, NULL, "/home", "a|/home/data/x" },
        { LOCAL, NULL, NULL, "a|./data/x" },
        { LOCAL, "volumes.data.local=/srv", "/home", "a|/srv/x" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(spec_free)
        struct spec *spec =
            parse_on(examples[i].profile, DATA "command: a ${volume.data}/x", examples[i].setting);
        AUTO(launch_free) struct launch launch = build(spec, examples[i].folder);
        assert_items(&launch.argv, examples[i].argv);
    }
}

TEST(every_variable_that_a_placeholder_names_is_listed_once)
{
    AUTO(spec_free)
    struct spec *spec = parse(
        "command: a ${envvar:A} ${envvar:B}${envvar:A} $${envvar:NO}\nprepare: b ${envvar:C}\n"
        "resume_args: ${envvar:D}\nenv: {X: '${envvar:E}'}\nmetric: {file: '${envvar:F}'}");
    assert_items(&spec->variables, "A|B|C|D|E|F");
}

TEST(on_a_cluster_a_secret_is_in_no_command_and_no_launch)
{
    assert_refused_on(KUBE("secrets: [TOKEN]"), "command: a ${envvar:TOKEN}", NULL,
                      "f.yaml:1:10: command: ${envvar:TOKEN} is in `secrets`, which reach a "
                      "cluster only as a Secret; have the task read the variable itself");
    assert_refused_on(KUBE(NULL), JOB "env: {X: '${envvar:TOKEN}'}\nsecrets: [TOKEN]", NULL,
                      "export it as X, and list that in `secrets`");
    AUTO_FREE char *long_name = xasprintf("secrets=A%0*d", SPEC_MAX_SECRET_NAME, 0);
    assert_refused_on(KUBE(NULL), JOB, long_name, "too long for the key of a Secret");

    AUTO(spec_free) struct spec *spec = parse_on(KUBE(NULL), JOB "secrets: [TOKEN, UNSET]", NULL);
    AUTO(launch_free) struct launch launch = build(spec, NULL);
    assert_null(strlist_getenv(&launch.env, "TOKEN"));
    assert_true(strlist_has(&launch.env, "PYTHONUNBUFFERED=1"));
}

TEST(code_that_is_in_the_image_needs_no_snapshot)
{
    const char *text = "command: a ${item}\nitems: {list: [a]}\nworkdir: /app";
    AUTO(spec_free) struct spec *remote = parse_on(KUBE(NULL), text, NULL);
    AUTO(spec_free) struct spec *sent = parse_on(KUBE(NULL), text, "workdir=null");
    AUTO(spec_free) struct spec *local = parse_with(text, "isolate=true");
    assert_string_equal(remote->cluster.workdir, "/app");
    assert_false(spec_needs_snapshot(remote));
    assert_true(spec_needs_snapshot(sent) && spec_needs_snapshot(local));
    AUTO(spec_free) struct spec *isolated = parse_on(KUBE(NULL), text, "outputs=a");
    assert_true(isolated->isolate && !remote->isolate && !spec_needs_snapshot(isolated));
    assert_refused_on(KUBE(NULL), text, "items={list: null, glob: a}", "your folder is not sent");
    assert_refused_on(KUBE(NULL), text, "workdir=${task}", "write the path out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_file_gets_the_defaults),
        cmocka_unit_test(every_key_for_a_cluster_reaches_its_field),
        cmocka_unit_test(what_kubernetes_would_refuse_is_refused_with_its_place),
        cmocka_unit_test(a_gpu_type_without_a_gpu_is_warned_of),
        cmocka_unit_test(a_pod_that_cancels_the_placement_is_warned_of),
        cmocka_unit_test(a_pod_keeps_its_types_but_labels_are_text),
        cmocka_unit_test(a_limit_is_set_removed_and_found_by_a_name_with_dots),
        cmocka_unit_test(a_volume_has_a_claim_or_an_export),
        cmocka_unit_test(a_bad_volume_is_refused),
        cmocka_unit_test(a_volume_is_its_mount_on_a_cluster_and_its_local_path_here),
        cmocka_unit_test(every_variable_that_a_placeholder_names_is_listed_once),
        cmocka_unit_test(on_a_cluster_a_secret_is_in_no_command_and_no_launch),
        cmocka_unit_test(code_that_is_in_the_image_needs_no_snapshot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
