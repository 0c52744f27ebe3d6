#include "fixture.h"

#define JOB "command: a\n"

TEST(each_layer_overrides_those_before_it)
{
    const struct spec_profile profile = KUBE("{parallel: 1, retries: 1, seed: 1, timeout: 1}");
    const char *text = JOB "retries: 2\nseed: 2\ntimeout: 2\nprofiles:\n  kube: {seed: 3, timeout: "
                           "3}\n  local: {seed: 5}\n";
    AUTO(spec_free) struct spec *spec = parse_on(profile, text, "timeout=4");
    assert_int_equal(spec->parallel, 1);
    assert_int_equal(spec->retries, 2);
    assert_int_equal(spec->seed, 3);
    assert_int_equal(spec->timeout_ms, 4000);

    AUTO(spec_free) struct spec *local = parse(text);
    assert_int_equal(local->seed, 5);
    assert_int_equal(local->timeout_ms, 2000);
}

TEST(maps_merge_lists_replace_and_a_null_removes)
{
    const struct spec_profile profile =
        KUBE("resources: {gpu: 1, cpu: 2, gpu_type: [a, b], limits: {a.b/c: 1}}\nimage: "
             "i\nkueue_queue: q\n"
             "volumes: {data: {claim: c}}\npod: {spec: {a: 1, b: [1], c: 1}}");
    AUTO(spec_free)
    struct spec *spec =
        parse_on(profile,
                 JOB "resources: {cpu: null, gpu_type: [c], limits: {d.e/f: 2}}\nimage: null\n"
                     "volumes: {data: {mount: /data}}\npod: {spec: {b: [2]}}\nprofiles: {kube: "
                     "{pod: {spec: {c: null}}}}",
                 "kueue_queue=null");
    assert_int_equal(spec->resources.gpus, 1);
    assert_int_equal(spec->resources.millicpus, 0);
    assert_items(&spec->resources.gpu_types, "c");
    assert_items(&spec->resources.limits, "a.b/c=1|d.e/f=2");
    assert_null(spec->cluster.image);
    assert_null(spec->cluster.kueue_queue);
    assert_string_equal(spec->volumes[0].claim, "c");
    assert_string_equal(spec->volumes[0].mount, "/data");
    assert_json(spec->cluster.pod, "{\"spec\": {\"a\": 1, \"b\": [2]}}");
}

TEST(an_entry_may_change_what_runs)
{
    AUTO(spec_free)
    struct spec *spec =
        parse("command: a ${x}\nparameters: {x: {min: 0.0, max: 1.0}}\n"
              "profiles: {local: {name: small, parameters: {x: {values: [1, 2]}}}}");
    assert_string_equal(spec->name, "small");
    assert_int_equal(space_grid_size(&spec->space), 2);
}

TEST(a_profile_alone_holds_its_own_keys)
{
    const struct spec_profile profile =
        KUBE("context: arn:aws/a b\nnamespace: ml\nmax_parallel: 8\nservice_account: "
             "sa\ncoordinator_image: busybox\n"
             "quota: {gpu: 0, cpu: 0.5, disk: 1Ti, count/jobs.batch: 1e3}\ndefault_limits: "
             "{memory: 4Gi}\n"
             "env: {A: '${lr} ${volume.later}'}\nvolumes: {half: {mount: /a}, whole: {claim: c}}"
             "\nstorage: {volume: later}");
    AUTO(spec_free) struct spec *spec = NULL;
    assert_ok(spec_parse_profile(profile, &spec, &err));
    assert_string_equal(spec->cluster.context, "arn:aws/a b");
    assert_string_equal(spec->cluster.namespace, "ml");
    assert_int_equal(spec->max_parallel, 8);
    assert_string_equal(spec->cluster.service_account, "sa");
    assert_string_equal(spec->cluster.coordinator_image, "busybox");
    assert_items(&spec->cluster.quota, "gpu=0|cpu=0.5|disk=1Ti|count/jobs.batch=1e3");
    assert_items(&spec->cluster.default_limits, "memory=4Gi");
    assert_int_equal(spec->volume_count, 1);
    assert_string_equal(spec->volumes[0].name, "whole");
}

TEST(max_parallel_is_left_for_the_backend_to_apply)
{
    AUTO(spec_free) struct spec *spec = parse_on(KUBE("max_parallel: 2"), JOB "parallel: 9", NULL);
    assert_int_equal(spec->parallel, 9);
    assert_int_equal(spec->max_parallel, 2);
}

TEST(a_bad_profile_is_named_as_the_place)
{
    const struct example examples[] = {
        { "[a]", "profile kube: expected a map" },
        { "command: a", "profile kube: command: a profile does not say what to run" },
        { "name: a", "name: a profile does not say what to run" },
        { "parameters: {}", "parameters: a profile does not say what to run" },
        { "profiles: {}", "works only at the top of a run's file" },
        { "namspace: a", "did you mean \"namespace\"?" },
        { "namespace: a.b", "profile kube: namespace: expected a namespace" },
        { "scheduler: a", "scheduler: not supported by this version" },
        { "max_parallel: 0", "from 1 to 4096" },
        { "quota: {gpu: 0.5}", "expected a whole number of GPUs" },
        { "quota: {memory: 64GB}", "did you mean 64Gi?" },
        { "quota: {a b: 1}", "not a resource's name" },
        { "default_limits: {gpu: 1}", "use one of cpu, memory, disk" },
        { "env: {A: '${lr}'}", "profile kube: env.A: unknown placeholder ${lr}" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++)
        assert_refused_on(KUBE(examples[i].input), JOB, NULL, examples[i].output);
    assert_refused_on((struct spec_profile){ "local", .text = "namespace: a" }, JOB, NULL,
                      "profile local: namespace: \"local\" is this machine");
    assert_refused_on(KUBE("image: a"), "retries: 1", NULL, "f.yaml:1:1: nothing to run");
}

TEST(a_key_in_the_wrong_layer_or_any_entry_is_refused)
{
    const struct example examples[] = {
        { "namespace: a", "f.yaml:2:1: namespace: only a profile can set this" },
        { "max_parallel: null", "only a profile can set this" },
        { "profiles: [a]", "expected a map of profiles" },
        { "profiles: {parallel: 4}", "profiles.parallel: expected a map of keys" },
        { "profiles: {b: {context: a}}", "profiles.b.context: only a profile can set this" },
        { "profiles: {b: {profiles: {}}}", "works only at the top" },
        { "profiles: {b: {paralel: 1}}", "2:16: profiles.b.paralel: unknown key; did you mean" },
        { "profiles: {b: {resources: {gpus: 1}}}", "profiles.b.resources.gpus: unknown key" },
        { "profiles: {b: {volumes: {a: {clam: c}}}}", "did you mean \"claim\"?" },
        { "profiles: {local: {parallel: 0}}", "f.yaml:2:30: parallel: expected" },
    };
    assert_all_refused(JOB, examples, ARRAY_LEN(examples));
    assert_refused_on(KUBE("namespace: a"), JOB, "namespace=null",
                      "command-line option: namespace: only a profile");
    assert_refused(JOB, "profiles.local.parallel=2",
                   "command-line option: profiles: works only at the top");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layer_overrides_those_before_it),
        cmocka_unit_test(maps_merge_lists_replace_and_a_null_removes),
        cmocka_unit_test(an_entry_may_change_what_runs),
        cmocka_unit_test(a_profile_alone_holds_its_own_keys),
        cmocka_unit_test(max_parallel_is_left_for_the_backend_to_apply),
        cmocka_unit_test(a_bad_profile_is_named_as_the_place),
        cmocka_unit_test(a_key_in_the_wrong_layer_or_any_entry_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
