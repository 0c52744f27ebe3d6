#include "fixture.h"

#include "base/clock.h"

#define SWEEP "command: a ${x}\nparameters: {x: {values: [1, 2]}}\n"
#define SCALED SWEEP "autoscale: {max: 4, cpu_percent: 70}\n"

TEST(a_share_of_a_gpu_is_rounded_to_whole_tasks)
{
    const struct {
        const char *setting;
        int64_t gpus, tasks_per_gpu;
        size_t warnings;
    } cases[] = {
        { "resources.gpu=2", 2, 1, 0 },
        { "resources.gpu=1.0", 1, 1, 0 },
        { "resources.gpu=0.25", 1, 4, 0 },
        { "resources.gpu=0.3", 1, 3, 0 },
        { "resources.gpu=0.1", 1, 10, 0 },
        { "resources.gpu=0.6", 1, 1, 1 },
        { "resources.gpu=1e-320", 1, SPEC_MAX_TASKS_PER_GPU, 1 },
        { "resources.gpu=auto", 1, 1, 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = parse_with(SWEEP, cases[i].setting);
        assert_int_equal(spec->resources.gpus, cases[i].gpus);
        assert_int_equal(spec->resources.tasks_per_gpu, cases[i].tasks_per_gpu);
        assert_int_equal(spec->resources.gpu_auto, strstr(cases[i].setting, "auto") != NULL);
        assert_int_equal(spec->warnings.len, cases[i].warnings);
    }
}

TEST(a_lone_task_gets_the_whole_gpu)
{
    AUTO(spec_free) struct spec *spec = parse("command: a\nresources: {gpu: 0.25}");
    assert_int_equal(spec->resources.tasks_per_gpu, 1);
    assert_contains(spec->warnings.items[0], "so this means 1");
}

TEST(autoscale_has_defaults_and_every_key_reaches_its_field)
{
    AUTO(spec_free) struct spec *plain = parse(SCALED);
    assert_true(plain->autoscale.min == 1 && plain->autoscale.tolerance == 0.1);
    assert_int_equal(plain->autoscale.up_after_ms, 3 * SECOND_MS);
    assert_int_equal(plain->autoscale.down_after_ms, 5 * MINUTE_MS);
    assert_int_equal(plain->autoscale.warm_up_ms, 10 * SECOND_MS);

    AUTO(spec_free)
    struct spec *spec = parse(
        "command: a ${port}\nserve: {port: 1}\nresources: {gpu: 1, memory: 1Gi}\n"
        "autoscale: {min: 2, max: 3, gpu_percent: 10, gpu_memory_percent: 20, cpu_percent: 30,\n"
        "  memory_percent: 40, connections: 50, tolerance: 0, up_after: 0s, down_after: 1, "
        "warm_up: 2}");
    const struct spec_autoscale *autoscale = &spec->autoscale;
    assert_true(autoscale->min == 2 && autoscale->max == 3 && autoscale->tolerance == 0);
    for (int signal = 0; signal < AUTOSCALE_SIGNAL_COUNT; signal++)
        assert_true(autoscale->targets[signal] == 10 * (signal + 1));
    assert_true(autoscale->up_after_ms == 0 && autoscale->down_after_ms == 1000 &&
                autoscale->warm_up_ms == 2000);
}

TEST(what_cannot_go_together_is_refused)
{
    const struct example examples[] = {
        { "resources: {gpu: 1.5}", "a share below 1" },
        { "resources: {gpu: -0.5}", "a share below 1" },
        { "resources: {max_memory: 1Gi}", "add resources.memory" },
        { "resources: {memory: 2Gi, max_memory: 1Gi}", "1Gi is below resources.memory, 2Gi" },
        { "autoscale: {cpu_percent: 50}", "add `max`" },
        { "autoscale: {max: 2}", "has no target" },
        { "autoscale: {min: 3, max: 2}", "3 is above max, 2" },
        { "autoscale: {max: 2, gpu_percent: 50}", "set resources.gpu" },
        { "autoscale: {max: 2, gpu_memory_percent: 50}", "set resources.gpu" },
        { "autoscale: {max: 2, gpu_percent: 101}", "above 0 and at most 100" },
        { "autoscale: {max: 2, cpu_percent: 0}", "above 0" },
        { "autoscale: {max: 2, memory_percent: 50}", "resources.memory, which is not set" },
        { "autoscale: {max: 2, connections: 5}", "only a service" },
        { "autoscale: {max: 2, tolerance: 10}", "0.1 for 10%" },
        { "autoscale: {max: 2}\nparallel: 2", "f.yaml:4:1: parallel: cannot be used with" },
    };
    assert_all_refused(SWEEP, examples, ARRAY_LEN(examples));
    assert_refused("command: a\nautoscale: {max: 2}", NULL, "a single job has one task");
    assert_refused("command: a\nitems: {list: [a]}\nchain: true\nautoscale: {max: 2}", NULL,
                   "a chain runs one task");
}

TEST(the_later_of_parallel_and_autoscale_wins)
{
    const struct {
        const char *profile, *text, *setting;
        int64_t parallel, max;
        size_t warnings;
    } cases[] = {
        { "parallel: 8", SCALED, NULL, 0, 4, 0 },
        { NULL, SCALED, "parallel=2", 2, 0, 1 },
        { NULL, SCALED, "parallel=null", 0, 4, 0 },
        { NULL, SCALED "profiles: {kube: {parallel: 3}}", NULL, 3, 0, 0 },
        { NULL, SCALED "profiles: {kube: {parallel: 3}}", "autoscale.max=5", 0, 5, 0 },
        { NULL, SWEEP "parallel: 2", "autoscale={max: 6, cpu_percent: 50}", 0, 6, 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free)
        struct spec *spec = parse_on(KUBE(cases[i].profile), cases[i].text, cases[i].setting);
        assert_int_equal(spec->parallel, cases[i].parallel);
        assert_int_equal(spec->autoscale.max, cases[i].max);
        assert_int_equal(spec->warnings.len, cases[i].warnings);
    }
}

TEST(a_profiles_max_memory_applies_where_it_can)
{
    AUTO(spec_free)
    struct spec *small =
        parse_on(KUBE("resources: {max_memory: 1Gi}"), SWEEP, "resources.memory=512Mi");
    assert_int_equal(small->resources.max_memory_bytes, GIB);
    AUTO(spec_free)
    struct spec *spec =
        parse_on(KUBE("resources: {max_memory: 1Gi}"), SWEEP, "resources.memory=2Gi");
    assert_int_equal(spec->resources.max_memory_bytes, 0);
}

TEST(a_target_that_cannot_work_gets_a_warning)
{
    const struct example examples[] = {
        { "autoscale.gpu_percent=100", "never adds a worker" },
        { "autoscale.gpu_percent=0.7", "did you mean 70?" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(spec_free)
        struct spec *spec = parse_with(SCALED "resources: {gpu: 1}", examples[i].input);
        assert_int_equal(spec->warnings.len, 1);
        assert_contains(spec->warnings.items[0], examples[i].output);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_share_of_a_gpu_is_rounded_to_whole_tasks),
        cmocka_unit_test(a_lone_task_gets_the_whole_gpu),
        cmocka_unit_test(autoscale_has_defaults_and_every_key_reaches_its_field),
        cmocka_unit_test(what_cannot_go_together_is_refused),
        cmocka_unit_test(the_later_of_parallel_and_autoscale_wins),
        cmocka_unit_test(a_profiles_max_memory_applies_where_it_can),
        cmocka_unit_test(a_target_that_cannot_work_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
