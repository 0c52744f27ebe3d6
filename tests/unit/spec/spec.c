#include "fixture.h"

#include "base/clock.h"

#define JOB "command: a\n"
#define SWEEP "command: a ${args}\nparameters:\n  x: "

TEST(a_command_alone_is_a_job_with_defaults)
{
    AUTO(spec_free) struct spec *spec = parse(JOB);
    assert_string_equal(spec_kind_name(spec->kind), "job");
    assert_int_equal(spec->retries, 2);
    assert_int_equal(spec->resources.gpus, -1);
    assert_false(spec->name || spec->metric.name || spec->parallel || spec->timeout_ms);
    assert_false(spec->isolate || spec->has_prepare || spec->has_seed || spec->metric.has_target);
    assert_int_equal(spec->warnings.len, 0);
}

TEST(every_key_reaches_its_field)
{
    AUTO(spec_free)
    struct spec *spec = parse(
        SWEEP "{values: [1, 2]}\n"
              "name: 1.10\nprepare: b\noutputs: [logs/**, logs/**]\nsecrets: TOKEN\n"
              "checkpoint: {complete: c-*/done}\nparallel: 4\nretries: 0\nrun_cap: 1e1\nseed: 0\n"
              "resources: {gpu: 0, cpu: 1.5, memory: 2Gi}\nmethod: random\n"
              "metric: {name: val/acc, goal: maximize, target: 0, summary: last, step: epoch,\n"
              "         pattern: 'acc (\\S+)', file: m.csv}\n");
    assert_string_equal(spec_kind_name(spec->kind), "sweep");
    assert_string_equal(spec->name, "1.10");
    assert_true(spec->has_prepare && spec->isolate && spec->has_seed);
    assert_int_equal(spec->outputs.len, 1);
    assert_true(strlist_has(&spec->secrets, "TOKEN"));
    assert_string_equal(spec->checkpoint_complete, "c-*/done");
    assert_int_equal(spec->parallel, 4);
    assert_int_equal(spec->retries, 0);
    assert_int_equal(spec->run_cap, 10);
    assert_int_equal(spec->resources.gpus, 0);
    assert_int_equal(spec->resources.millicpus, 1500);
    assert_int_equal(spec->resources.memory_bytes, 2 * GIB);
    assert_int_equal(spec->method, METHOD_RANDOM);
    const struct spec_metric *metric = &spec->metric;
    assert_string_equal(metric->name, "val/acc");
    assert_string_equal(metric->step, "epoch");
    assert_string_equal(metric->pattern, "acc (\\S+)");
    assert_true(metric->maximize && metric->use_last && metric->has_target && metric->from_file);
}

TEST(labels_anchors_and_nulls_are_accepted_quietly)
{
    AUTO(spec_free)
    struct spec *spec =
        parse(JOB "description: d\nentity: e\nproject: p\ncontroller: {type: local}\nkind: sweep\n"
                  "apiVersion: v1\nimage: i\ninstall: j\nx-shared: &n 3\nparallel: *n\n"
                  "isolate: yes\nearly_terminate:\nmetric: {name: m, impute: worst}\n");
    assert_int_equal(spec->parallel, 3);
    assert_true(spec->isolate);
    assert_int_equal(spec->warnings.len, 0);
}

TEST(amounts_are_read_with_their_units)
{
    const struct {
        const char *setting;
        int64_t amount;
    } cases[] = {
        { "timeout=90", 90 * SECOND_MS },
        { "timeout=500ms", 500 },
        { "timeout=0.5", 500 },
        { "timeout=1.5h", 90 * MINUTE_MS },
        { "timeout=1h30m", 90 * MINUTE_MS },
        { "timeout=2d", 2 * DAY_MS },
        { "resources.cpu=500m", 500 },
        { "resources.cpu=4", 4000 },
        { "resources.memory=2G", 2000000000 },
        { "resources.memory=1.5Gi", 1536 * MIB },
        { "resources.memory=1e9", 1000000000 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = parse_with(JOB, cases[i].setting);
        assert_int_equal(spec->timeout_ms + spec->resources.millicpus +
                             spec->resources.memory_bytes,
                         cases[i].amount);
    }
}

TEST(a_bad_key_gives_its_place_and_a_remedy)
{
    const struct example examples[] = {
        { "paralel: 2", "f.yaml:2:1: paralel: unknown key; did you mean \"parallel\"?" },
        { "resources: {gpus: 1}",
          "f.yaml:2:13: resources.gpus: unknown key; did you mean \"gpu\"?" },
        { "gpu: 1", "write it as resources: {gpu: ...}" },
        { "metric.name: a", "write it as metric: {name: ...}" },
        { "metric: {run_cap: 1}", "move it to the top level" },
        { "checkpoint: {zzz: 1}", "use one of complete" },
        { "resources: {gpu: two}", "f.yaml:2:18: resources.gpu: expected a whole number, a share" },
        { "metric: loss", "expected a map, such as {name: ...}" },
        { "metric: {name: a, goal: maximise}", "did you mean \"maximize\"?" },
        { "metric: {name: a, goal: up}", "use one of minimize, maximize" },
        { "metric: {goal: maximize}", "add metric.name" },
        { "metric: {name: a, pattern: '(a'}", "f.yaml:2:28: metric.pattern: " },
        { "parallel: 0", "from 1 to 4096, got 0" },
        { "run_cap: 0", "of at least 1, got 0" },
        { "isolate: 1", "expected true or false" },
        { "isolate: false\noutputs: [a]", "remove one of the two" },
        { "timeout: 1h30", "such as 90" },
        { "timeout: 0", "above zero" },
        { "timeout: 1e300d", "such as 90" },
        { "resources: {cpu: -1}", "cores above zero" },
        { "resources: {memory: 16GB}", "did you mean 16Gi?" },
        { "resources: {memory: 512m}", "did you mean 512Mi?" },
        { "resources: {memory: 16}", "did you mean 16Gi?" },
        { "outputs: [a, ../b]", "outputs[1]: expected a relative pattern" },
        { "checkpoint: {complete: /a}", "expected a relative pattern" },
        { "env: {A-B: 1}", "not a variable's name" },
        { "env: {DROVER_TASK: 1}", "drover sets DROVER_TASK itself" },
        { "env: {A: 1}\nsecrets: [A]", "f.yaml:2:7: env.A: is in `secrets` too" },
        { "script: b", "cannot be used with `command`" },
        { "parameters: {}", "got an empty map" },
    };
    assert_all_refused(JOB, examples, ARRAY_LEN(examples));
    assert_refused("name: a", NULL, "f.yaml:1:1: nothing to run");
}

TEST(a_secret_pasted_into_the_file_is_not_repeated)
{
    const char *const texts[] = { JOB "secrets: [A=hunter2]", JOB "secrets: {A: hunter2}",
                                  JOB "secrets: [A]\nenv: {A: '${hunter2}'}" };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        struct spec *spec = NULL;
        struct error err;
        assert_int_equal(try_parse(texts[i], strlen(texts[i]), NULL, &spec, &err), -1);
        assert_null(strstr(err.message, "hunter2"));
    }
}

TEST(what_this_version_lacks_is_refused_by_name)
{
    const struct example examples[] = {
        { "method: custom", "custom is not supported by this version; use one of drover's" },
        { "scheduler: {engine: wandb}", "scheduler: not supported by this version" },
    };
    assert_all_refused(JOB, examples, ARRAY_LEN(examples));
}

TEST(a_bad_parameter_is_explained)
{
    const struct example examples[] = {
        { "1", "f.yaml:3:6: parameters.x: expected a map such as {value: 1}" },
        { "{}", "no values" },
        { "{vaules: [1]}", "did you mean \"values\"?" },
        { "{y: {value: 1}, z: {value: 1}}", "put them under `parameters`" },
        { "{values: []}", "got an empty list" },
        { "{min: 1}", "uniform needs `max`" },
        { "{min: 2, max: 2}", "2 is not below max, 2" },
        { "{min: a, max: 2}", "parameters.x.min: expected a number" },
        { "{value: 1, values: [1]}", "does not go with the other keys" },
        { "{distribution: loguniform}", "did you mean \"log_uniform\"?" },
        { "{distribution: int_uniform, min: 0.5, max: 2}", "expected a whole number" },
        { "{distribution: log_uniform_values, min: 0, max: 1}", "above 0" },
        { "{distribution: log_uniform, min: 1, max: 1000}", "use log_uniform_values" },
        { "{distribution: normal, sigma: 0}", "above 0" },
        { "{min: 0, max: 1, q: 0}", "above 0" },
        { "{values: [1, 2], probabilities: [1]}", "has 1 for 2 values" },
        { "{values: [1, 2], probabilities: [0.5, 0.6]}", "add up to 1.1" },
        { "{values: [1, 2], probabilities: [-1, 2]}", "from 0 to 1" },
        { "{parameters: {y: {value: 1}}, min: 1}", "cannot be used with `parameters`" },
        { "{parameters: {y: {value: 1}}}\n  x.y: {value: 1}", "also named x.y" },
        { "{value: 1}\n  a=b: {value: 1}", "not a parameter's name" },
        { "{min: 0.0, max: 1.0}\nmethod: grid", "a grid cannot step through uniform" },
        { "{min: 1, max: 4000000000}\n  y: {min: 1, max: 4000000000}", "2^63 points" },
        { "{min: -9223372036854775808, max: 9223372036854775807}", "2^63 points" },
    };
    assert_all_refused(SWEEP, examples, ARRAY_LEN(examples));
}

TEST(the_method_is_grid_if_every_parameter_allows_it)
{
    const struct {
        const char *text;
        enum spec_method method;
    } cases[] = {
        { SWEEP "{values: [1, 2]}", METHOD_GRID },
        { SWEEP "{min: 1, max: 5}", METHOD_GRID },
        { SWEEP "{min: 0.0, max: 1.0, q: 0.5}", METHOD_GRID },
        { SWEEP "{min: 0.0, max: 1}", METHOD_RANDOM },
        { SWEEP "{values: [1, 2], probabilities: [0.9, 0.1]}", METHOD_RANDOM },
        { SWEEP "{value: 1}\n  y: {distribution: normal}", METHOD_RANDOM },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = parse(cases[i].text);
        assert_int_equal(spec->method, cases[i].method);
    }
}

TEST(a_likely_mistake_gets_one_warning)
{
    const struct example examples[] = {
        { SWEEP "{distribution: log_uniform, min: 1e-4, max: 0.1}\nrun_cap: 1", "are exponents" },
        { SWEEP "{distribution: normal, min: 0}\nrun_cap: 1", "has no effect on normal" },
        { SWEEP "{values: [no, fp16]}", "no is passed as text" },
        { SWEEP "{values: [1, 2, 1]}", "only once" },
        { SWEEP "{value: 1}\n  X: {value: 1}", "share the variable DROVER_PARAM_X" },
        { SWEEP "{value: 1}\nmetric: {name: a, file: m.csv}\nisolate: false",
          "would share this file" },
        { "command: a\nparameters: {x: {value: 1}}", "add ${args}" },
        { "command: a ${task} ${task}\nparameters: {task: {value: 1}}", "hides the built-in" },
        { "script: a ${x}\nparameters: {x: {value: 1}}", "write \"$DROVER_PARAM_X\"" },
        { "script: a ${output_dir}", "write \"$DROVER_OUTPUT_DIR\"" },
        { "script: a\nresume_args: b", "add \"$@\"" },
        { "command: a $HOME", "${envvar:HOME}" },
        { "command: a ~/b", "${envvar:HOME}" },
        { JOB "run_cap: 3", "no effect on a single job" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(spec_free) struct spec *spec = parse(examples[i].input);
        if (spec->warnings.len != 1)
            fail_msg("%zu warnings for %s", spec->warnings.len, examples[i].input);
        assert_contains(spec->warnings.items[0], examples[i].output);
    }
}

TEST(a_valid_file_gets_no_warning)
{
    const char *const texts[] = {
        SWEEP "{distribution: log_uniform, min: -9, max: -2}\nmetric: {name: a, target: 1}",
        SWEEP "{values: ['no', fp16]}",
        SWEEP "{value: 1}\nmetric: {name: a, file: 'm-${task}.csv'}",
        SWEEP "{value: 1}\nmetric: {name: a, file: m.csv}\nisolate: true",
        "script: x=$DROVER_PARAM_X; a ${x}\nparameters: {x: {value: 1}}",
        "command: sh -c \"a $DROVER_PARAM_X\"\nparameters: {x: {value: 1}}",
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO(spec_free) struct spec *spec = parse(texts[i]);
        if (spec->warnings.len > 0)
            fail_msg("%s", spec->warnings.items[0]);
    }
}

TEST(a_key_can_be_pointed_at_after_parsing)
{
    AUTO(spec_free) struct spec *spec = parse_with(JOB "resources: {gpu: 8}", "parallel=2");
    const struct example examples[] = {
        { "resources.gpu", "f.yaml:2:18: resources.gpu" },
        { "parallel", "command-line option: parallel" },
        { "resources.cpu", "f.yaml: resources.cpu" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(buf_free) struct buf location = { 0 };
        spec_add_location(spec, examples[i].input, &location);
        assert_string_equal(buf_str(&location), examples[i].output);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_alone_is_a_job_with_defaults),
        cmocka_unit_test(every_key_reaches_its_field),
        cmocka_unit_test(labels_anchors_and_nulls_are_accepted_quietly),
        cmocka_unit_test(amounts_are_read_with_their_units),
        cmocka_unit_test(a_bad_key_gives_its_place_and_a_remedy),
        cmocka_unit_test(a_secret_pasted_into_the_file_is_not_repeated),
        cmocka_unit_test(what_this_version_lacks_is_refused_by_name),
        cmocka_unit_test(a_bad_parameter_is_explained),
        cmocka_unit_test(the_method_is_grid_if_every_parameter_allows_it),
        cmocka_unit_test(a_likely_mistake_gets_one_warning),
        cmocka_unit_test(a_valid_file_gets_no_warning),
        cmocka_unit_test(a_key_can_be_pointed_at_after_parsing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
