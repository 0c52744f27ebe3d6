#include "fixture.h"

#include "spec/launch/launch.h"

#define HEAD "command: a ${args}\nparameters:\n"
#define OPTIMIZER "  opt: {values: [sgd, adam, rms]}\n"
#define MOMENTUM "  m: {values: [0.8, 0.9], when: {opt: [sgd, rms]}}\n"

static bool allows(const struct spec *spec, const char *text)
{
    AUTO_JSON json_t *params = json_loads(text, 0, NULL);
    assert_non_null(params);
    return space_allows(&spec->space, params);
}

TEST(a_parameter_comes_after_those_that_it_depends_on)
{
    AUTO(spec_free)
    struct spec *spec =
        parse(HEAD "  z: {value: 1}\n  n: {value: 1, when: {m: 0.9, g.x: 2}}\n" MOMENTUM
                   "  g: {parameters: {w: {value: 1}, x: {min: 1, max: 3}}}\n" OPTIMIZER);
    AUTO(strlist_free) struct strlist names = { 0 };
    for (size_t i = 0; i < spec->space.len; i++)
        strlist_add(&names, spec->space.parameters[i]->name);
    assert_items(&names, "z|opt|m|g|g.x|n|g.w");
}

TEST(a_task_has_just_the_active_parameters)
{
    AUTO(spec_free)
    struct spec *spec =
        parse(HEAD OPTIMIZER MOMENTUM "  g: {when: {m: 0.9}, parameters: {x: {value: 1}}}\n");
    assert_true(allows(spec, "{\"opt\": \"adam\"}"));
    assert_true(allows(spec, "{\"opt\": \"rms\", \"m\": 0.8}"));
    assert_true(allows(spec, "{\"opt\": \"sgd\", \"m\": 0.9, \"g\": {\"x\": 1}}"));
    assert_false(allows(spec, "{\"opt\": \"adam\", \"m\": 0.8}"));
    assert_false(allows(spec, "{\"opt\": \"sgd\"}"));
    assert_false(allows(spec, "{\"opt\": \"sgd\", \"m\": 0.9}"));
    assert_false(allows(spec, "{\"opt\": \"sgd\", \"m\": 0.8, \"g\": {}}"));
}

TEST(a_condition_may_name_a_part_of_a_pair_or_spell_a_number_otherwise)
{
    AUTO(spec_free)
    struct spec *spec =
        parse(HEAD "  p: {values: [{a: 1.0}, {a: 2.0}]}\n  x: {value: 0, when: {p.a: 1}}\n");
    assert_true(allows(spec, "{\"p\": {\"a\": 1.0}, \"x\": 0}"));
    assert_true(allows(spec, "{\"p\": {\"a\": 2.0}}"));
}

TEST(a_condition_that_cannot_work_is_refused)
{
    const struct example examples[] = {
        { "  x: {value: 1, when: sgd}", "such as {optimizer: sgd}" },
        { "  x: {value: 1, when: {opts: sgd}}",
          "f.yaml:5:24: parameters.x.when.opts: unknown parameter; did you mean \"opt\"?" },
        { "  x: {value: 1, when: {opt: SGD}}",
          "values, [\"sgd\", \"adam\", \"rms\"], got \"SGD\"" },
        { "  x: {value: 1, when: {opt: []}}", "a list of 1 to" },
        { "  x: {value: 1, when: {x: 1}}", "makes x depend on itself" },
        { "  x: {value: 1, when: {y: 1}}\n  y: {value: 1, when: {x: 1}}", "depend on itself" },
        { "  g: {when: {g.x: 1}, parameters: {x: {value: 1}}}", "makes g depend on itself" },
        { "  g: {parameters: {x: {value: 1}}}\n  y: {value: 1, when: {g: 1}}", "is a group" },
        { "  x: {min: 0.0, max: 1.0}\n  y: {value: 1, when: {x: 0.5}}", "is continuous" },
        { "  x: {min: 1, max: 3}\n  y: {value: 1, when: {x: 4}}", "range, 1 to 3" },
        { "  x: {min: 0, max: 9, q: 3}\n  y: {value: 1, when: {x: 4}}", "steps of 3" },
        { "  x: {value: 1, when: {m: 0.9, opt: adam}}", "x would never be used" },
    };
    assert_all_refused(HEAD OPTIMIZER MOMENTUM, examples, ARRAY_LEN(examples));
}

TEST(a_setting_keeps_the_conditions_usable)
{
    const struct example examples[] = {
        { "parameters.opt=adam", "{\"opt\": \"adam\"}" },
        { "parameters.m=0.5", "{\"opt\": \"adam\"}" },
        { "parameters.m.when=null", "{\"opt\": \"adam\", \"m\": 0.8}" },
        { "parameters.m.when.opt=adam", "{\"opt\": \"sgd\"}" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(spec_free) struct spec *spec = parse_with(HEAD OPTIMIZER MOMENTUM, examples[i].input);
        assert_true(allows(spec, examples[i].output));
    }
}

TEST(the_words_that_pass_a_parameter_go_with_it)
{
    const struct example examples[] = {
        { "a ${args}", "a|--opt=adam" },
        { "a --m ${m} -o ${opt}", "a|-o|adam" },
        { "a --m=${m} +m=${m} b", "a|b" },
        { "a --b=c ${m} -- ${m} d ${m}", "a|--b=c|--|d" },
        { "a --out ${opt}-${m} -c 'b m=${m}'", "a|--out|adam-None|-c|b m=None" },
    };
    AUTO_JSON json_t *params = json_pack("{ss}", "opt", "adam");
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO_FREE char *setting = xasprintf("command=%s", examples[i].input);
        AUTO(spec_free)
        struct spec *spec = parse_with(HEAD OPTIMIZER MOMENTUM "env: {M: '${m}'}", setting);
        struct launch_context context = launch_preview(spec, "run", 1, params, NULL);
        AUTO(launch_free) struct launch launch = { 0 };
        assert_ok(launch_build(spec, &context, &launch, &err));
        assert_items(&launch.argv, examples[i].output);
        assert_null(strlist_getenv(&launch.env, "M"));
        assert_null(strlist_getenv(&launch.env, "DROVER_PARAM_M"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parameter_comes_after_those_that_it_depends_on),
        cmocka_unit_test(a_task_has_just_the_active_parameters),
        cmocka_unit_test(a_condition_may_name_a_part_of_a_pair_or_spell_a_number_otherwise),
        cmocka_unit_test(a_condition_that_cannot_work_is_refused),
        cmocka_unit_test(a_setting_keeps_the_conditions_usable),
        cmocka_unit_test(the_words_that_pass_a_parameter_go_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
