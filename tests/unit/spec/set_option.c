#include "fixture.h"

#include "spec/set_option.h"
#include "yaml/document.h"
#include "yaml/expect.h"

/* Each output is YAML for the document after that setting. */
static void assert_settings(const char *before, const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(arena_free) struct arena arena = { 0 };
        AUTO(strlist_free) struct strlist warnings = { 0 };
        const char *after = examples[i].output;
        struct node *root = NULL;
        struct node *wanted = NULL;
        assert_ok(document_parse(
            &arena, &(struct document_input){ before, strlen(before), "f", true }, &root, &err));
        assert_ok(document_parse(
            &arena, &(struct document_input){ after, strlen(after), "f", true }, &wanted, &err));
        assert_ok(set_option_apply(&arena, root, examples[i].input, &err));

        AUTO_JSON json_t *got = NULL;
        AUTO_JSON json_t *wanted_json = NULL;
        assert_ok(expect_json(root, &warnings, &got, &err));
        assert_ok(expect_json(wanted, &warnings, &wanted_json, &err));
        AUTO_FREE char *wanted_text = json_format(wanted_json);
        assert_json(got, wanted_text);
    }
}

TEST(maps_merge_and_anything_else_replaces)
{
    const struct example examples[] = {
        { "m.a=2", "{m: {a: 2}, l: [1]}" },
        { "m={b: 2}", "{m: {a: 1, b: 2}, l: [1]}" },
        { "l=[2, 3]", "{m: {a: 1}, l: [2, 3]}" },
        { "m=null", "{l: [1]}" },
        { "m={a: null}", "{m: {}, l: [1]}" },
        { "n.b=1e-4", "{m: {a: 1}, l: [1], n: {b: 0.0001}}" },
    };
    assert_settings("{m: {a: 1}, l: [1]}", examples, ARRAY_LEN(examples));
}

TEST(a_setting_changes_one_use_of_an_anchor)
{
    const struct example example = { "n.a=2", "{m: {a: 1}, n: {a: 2}}" };
    assert_settings("{m: &m {a: 1}, n: *m}", &example, 1);
}

TEST(text_that_looks_like_yaml_stays_text)
{
    const struct example examples[] = {
        { "command=echo loss: 1 # a=b", "command: 'echo loss: 1 # a=b'" },
        { "command=\"my program\" -x", "command: '\"my program\" -x'" },
        { "command=[a, b]", "command: [a, b]" },
        { "metric.name=\"null\"", "metric: {name: 'null'}" },
        { "metric.pattern=[a-z]+ (.*)", "metric: {pattern: '[a-z]+ (.*)'}" },
        { "env.A={\"a\": 1}", "env: {A: '{\"a\": 1}'}" },
        { "env.A=", "env: {A: ''}" },
    };
    assert_settings("{}", examples, ARRAY_LEN(examples));
}

TEST(values_and_ranges_replace_each_other)
{
    const struct example of_range[] = {
        { "parameters.x=0.1", "parameters: {x: {value: 0.1}}" },
        { "parameters.x.value=0.1", "parameters: {x: {value: 0.1}}" },
        { "parameters.x=[1, 2]", "parameters: {x: {values: [1, 2]}}" },
        { "parameters.x.values=[1, 2]", "parameters: {x: {values: [1, 2]}}" },
        { "parameters={x: {value: 1}}", "parameters: {x: {value: 1}}" },
        { "parameters.x.max=9", "parameters: {x: {distribution: uniform, min: 1, max: 9}}" },
        { "parameters.x=null", "parameters: {}" },
    };
    assert_settings("parameters: {x: {distribution: uniform, min: 1, max: 2}}", of_range,
                    ARRAY_LEN(of_range));
    const struct example of_values[] = {
        { "parameters.x={min: 1, max: 2}", "parameters: {x: {min: 1, max: 2}}" },
        { "parameters.x.probabilities=[1]", "parameters: {x: {values: [1], probabilities: [1]}}" },
    };
    assert_settings("parameters: {x: {values: [1]}}", of_values, ARRAY_LEN(of_values));
}

TEST(a_dotted_name_finds_the_parameter_that_is_meant)
{
    const struct example flat[] = {
        { "parameters.a.b=2", "parameters: {a.b: {value: 2}}" },
        { "parameters.a.b.values=[2]", "parameters: {a.b: {values: [2]}}" },
        { "parameters.a.c=2", "parameters: {a.b: {value: 1}, a.c: {value: 2}}" },
        { "parameters.a.c.value=2", "parameters: {a.b: {value: 1}, a.c: {value: 2}}" },
    };
    assert_settings("parameters: {a.b: {value: 1}}", flat, ARRAY_LEN(flat));
    const struct example nested[] = {
        { "parameters.a.b=2", "parameters: {a: {parameters: {b: {value: 2}}}}" },
        { "parameters.a.b.value=2", "parameters: {a: {parameters: {b: {value: 2}}}}" },
        { "parameters.a.parameters.b.value=2", "parameters: {a: {parameters: {b: {value: 2}}}}" },
    };
    assert_settings("parameters: {a: {parameters: {b: {value: 1}}}}", nested, ARRAY_LEN(nested));
}

TEST(an_error_names_the_setting_as_its_place)
{
    const struct example examples[] = {
        { "parallel", "--set parallel: expected KEY=VALUE" },
        { "a..b=1", "expected KEY=VALUE" },
        { "name=\xff", "not valid UTF-8" },
        { "parallel=x", "command-line option: parallel: expected a whole number" },
        { "paralel=2", "command-line option: paralel: unknown key; did you mean \"parallel\"?" },
        { "paralel=null", "unknown key" },
        { "outputs=[a", "--set outputs: not valid YAML" },
        { "parameters.x.mni=1", "did you mean \"min\"?" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++)
        assert_refused("command: a\nparameters: {x: {min: 1, max: 2}}", examples[i].input,
                       examples[i].output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_merge_and_anything_else_replaces),
        cmocka_unit_test(a_setting_changes_one_use_of_an_anchor),
        cmocka_unit_test(text_that_looks_like_yaml_stays_text),
        cmocka_unit_test(values_and_ranges_replace_each_other),
        cmocka_unit_test(a_dotted_name_finds_the_parameter_that_is_meant),
        cmocka_unit_test(an_error_names_the_setting_as_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
