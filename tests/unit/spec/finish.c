#include "spec/keys/finish.h"

#include "fixture.h"
#include "spec/launch/launch.h"

#define UNRANKED "command: t ${args}\nparameters: {lr: {values: [1]}, task: {value: a}}\n"
#define SWEEP UNRANKED "metric: {name: loss}\n"

static struct launch build(const struct spec *spec, const char *params_text, int64_t winner)
{
    AUTO_JSON json_t *params = json_loads(params_text, 0, NULL);
    struct spec finish = spec_of_finish(spec);
    struct launch_context context = launch_preview(&finish, "r", 0, params, NULL);
    context.best = &(struct launch_best){ winner, 0.25, "/best", "/results" };
    struct launch launch = { 0 };
    assert_ok(launch_build(&finish, &context, &launch, &err));
    return launch;
}

static void the_winners_number_is_not_confused_with_a_parameter(void **state)
{
    (void)state;
    AUTO(spec_free)
    struct spec *spec = parse(SWEEP "finish: f ${best.task} ${best_task} ${best_value} "
                                    "${best.output_dir}/m ${results_file} ${args}");
    AUTO(launch_free) struct launch launch = build(spec, "{\"lr\": 1, \"task\": \"a\"}", 7);
    assert_items(&launch.argv, "f|a|7|0.25|/best/m|/results|--lr=1|--task=a");
    assert_string_equal(strlist_getenv(&launch.env, "DROVER_BEST_TASK"), "7");
    assert_int_equal(spec->warnings.len, 0);
}

static void only_the_winners_files_and_parameters_need_one(void **state)
{
    (void)state;
    static const char *const needing[] = { "${best.lr}", "${best.output_dir}", "${args}" };
    for (size_t i = 0; i < ARRAY_LEN(needing); i++) {
        AUTO_FREE char *setting = xasprintf("finish=f %s", needing[i]);
        AUTO(spec_free) struct spec *spec = parse_with(SWEEP, setting);
        assert_true(spec->finish.needs_winner);
    }
    AUTO(spec_free)
    struct spec *spec =
        parse(SWEEP "env: {LR: '${lr}'}\nfinish: [f, '${best_task}', '${best_value}']");
    AUTO(launch_free) struct launch launch = build(spec, "{}", 0);
    assert_false(spec->finish.needs_winner);
    assert_items(&launch.argv, "f||");
    assert_null(strlist_getenv(&launch.env, "LR"));
}

static void its_resources_go_over_those_of_a_task(void **state)
{
    (void)state;
    AUTO(spec_free)
    struct spec *spec =
        parse_with(SWEEP "resources: {gpu: 0.25, cpu: 2, memory: 1Gi, gpu_type: t4}\n"
                         "finish: f\n",
                   "finish.resources={memory: 4Gi, gpu_type: [a100]}");
    const struct spec_resources *own = &spec->finish.resources;
    assert_int_equal(own->gpus, 1);
    assert_int_equal(own->tasks_per_gpu, 1);
    assert_int_equal(own->millicpus, 2000);
    assert_int_equal(own->memory_bytes, 4 * GIB);
    assert_items(&own->gpu_types, "a100");
    assert_int_equal(spec->resources.tasks_per_gpu, 4);
    assert_int_equal(spec->resources.memory_bytes, GIB);
    assert_items(&spec->resources.gpu_types, "t4");
}

static void mistakes_are_refused_with_a_remedy(void **state)
{
    (void)state;
    static const struct example examples[] = {
        { "finish: f ${best.lrr}", "did you mean ${best.lr}?" },
        { "finish: f ${best.outputdir}", "did you mean ${best.output_dir}?" },
        { "finish: f ${best.score}", "did you mean ${best_value}?" },
        { "finish: f ${lr}", "write ${best.lr}" },
        { "finish: f ${nothing_like_it}", "the winner's are ${best.NAME}" },
        { "finish: {script: 'f ${best.lr}'}", "write \"$DROVER_PARAM_LR\"" },
        { "finish: {script: 'f ${best.output_dir}'}", "write \"$DROVER_BEST_OUTPUT_DIR\"" },
        { "finish: {comand: f}", "did you mean \"command\"?" },
        { "finish: {command: f, script: g}", "remove one of them" },
        { "finish: {resources: {gpu: 1}}", "add `command` or `script`" },
        { "finish: {command: f, resources: {gpus: 1}}", "finish.resources.gpus: unknown key" },
        { "finish: {command: f, resources: {cpu: many}}", "finish.resources.cpu: expected" },
        { "finish: {command: f, resources: {max_memory: 1Gi}}", "needs a `memory`" },
        { "finish: {command: f, timeout: soon}", "finish.timeout: expected" },
        { "finish: f\nenv: {A: '${best_task}'}", "only in the command of `finish`" },
        { "finish: f ${item}\nitems: {list: [a]}", "${results_file} lists them" },
        { "finish: f\nprofiles: {other: {finish: {scrip: g}}}", "did you mean \"script\"?" },
    };
    assert_all_refused(SWEEP, examples, ARRAY_LEN(examples));
    assert_refused(UNRANKED, "finish=f ${best_task}", "add `metric`");
    assert_refused("command: t", "finish=f", "is for a sweep or a queue");
    assert_refused("command: t\nserve: {port: 80}", "finish=f", "cannot be used with `serve`");
    assert_refused("command: t\nitems: {redis: 'redis://h', key: k}", "finish=f", "no last task");
}

static void a_script_is_warned_of_variables_that_are_never_set(void **state)
{
    (void)state;
    static const struct example examples[] = {
        { "f $DROVER_BEST_LR", "did you mean DROVER_PARAM_LR?" },
        { "f $DROVER_RESULT_FILE", "did you mean DROVER_RESULTS_FILE?" },
        { "f ${best_value}", "write \"$DROVER_BEST_VALUE\"" },
        { "best_value=1; f ${best_value} $DROVER_PARAM_LR $DROVER_BEST_TASK $DROVER_HOME", NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO_FREE char *setting = xasprintf("finish.script=%s", examples[i].input);
        AUTO(spec_free) struct spec *spec = parse_with(SWEEP, setting);
        assert_int_equal(spec->warnings.len, examples[i].output != NULL);
        if (examples[i].output)
            assert_contains(spec->warnings.items[0], examples[i].output);
    }
}

static void a_file_is_named_only_by_its_whole_name(void **state)
{
    (void)state;
    AUTO(spec_free) struct spec *spec = parse(SWEEP "finish: python3 ./eval/test.py data.yaml");
    assert_true(finish_names_file(spec, "eval/test.py"));
    assert_true(finish_names_file(spec, "data.yaml"));
    assert_false(finish_names_file(spec, "a.yaml"));
    assert_false(finish_names_file(spec, "data"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_winners_number_is_not_confused_with_a_parameter),
        cmocka_unit_test(only_the_winners_files_and_parameters_need_one),
        cmocka_unit_test(its_resources_go_over_those_of_a_task),
        cmocka_unit_test(mistakes_are_refused_with_a_remedy),
        cmocka_unit_test(a_script_is_warned_of_variables_that_are_never_set),
        cmocka_unit_test(a_file_is_named_only_by_its_whole_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
