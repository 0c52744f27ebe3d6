#include "fixture.h"

#include "spec/inline_spec.h"

/* The command is `a WORD`. */
static int write_file(const char *word, const char *param, struct buf *out, struct error *err)
{
    AUTO(strlist_free) struct strlist command = { 0 };
    AUTO(strlist_free) struct strlist params = { 0 };
    strlist_add(&command, "a");
    strlist_add(&command, word);
    if (param)
        strlist_add(&params, param);
    return inline_spec_write(&command, &params, out, err);
}

static void assert_member(const char *word, const char *param, const char *key, const char *json)
{
    AUTO(buf_free) struct buf text = { 0 };
    assert_ok(write_file(word, param, &text, &err));
    spec_free(parse(buf_str(&text)));
    AUTO_JSON json_t *file = json_loads(buf_str(&text), 0, NULL);
    assert_json(json_object_get(file, key), json);
}

TEST(each_form_becomes_a_parameter_with_its_types)
{
    const struct example examples[] = {
        { "x=log:1e-5..1e-1",
          "{\"x\": {\"distribution\": \"log_uniform_values\", \"min\": 1e-05, \"max\": 0.1}}" },
        { "x=0.0..1.0", "{\"x\": {\"min\": 0.0, \"max\": 1.0}}" },
        { "x=-1..5", "{\"x\": {\"min\": -1, \"max\": 5}}" },
        { "x=adam, 1,true,no", "{\"x\": {\"values\": [\"adam\", 1, true, \"no\"]}}" },
        { "x=3", "{\"x\": {\"values\": [3]}}" },
        { "x=../1,a..b", "{\"x\": {\"values\": [\"../1\", \"a..b\"]}}" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++)
        assert_member("b", examples[i].input, "parameters", examples[i].output);
}

TEST(args_are_appended_only_if_nothing_passes_the_parameters)
{
    const struct example examples[] = {
        { "b: 'c' #\n", "[\"a\", \"b: 'c' #\\n\", \"${args}\"]" },
        { "${task}$${x}", "[\"a\", \"${task}$${x}\", \"${args}\"]" },
        { "-${x}", "[\"a\", \"-${x}\"]" },
        { "${args_json}", "[\"a\", \"${args_json}\"]" },
        { "$DROVER_PARAM_X", "[\"a\", \"$DROVER_PARAM_X\"]" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++)
        assert_member(examples[i].input, "x=1", "command", examples[i].output);
    assert_member("b", NULL, "command", "[\"a\", \"b\"]");
}

TEST(a_bad_param_names_the_flag_and_the_forms)
{
    const char *const params[] = { "x",       "=1",         "x=",     "x=1,,2",
                                   "x=5..1",  "x=1..",      "x=1..b", "x=1...5",
                                   "x=log:1", "x=log:0..1", "x=\xff", "x=1..5..2" };
    for (size_t i = 0; i < ARRAY_LEN(params); i++) {
        AUTO(buf_free) struct buf text = { 0 };
        struct error err;
        assert_int_equal(write_file("b", params[i], &text, &err), -1);
        assert_contains(err.message, "--param ");
        assert_contains(err.message, "lr=log:1e-5..1e-1");
    }
}

TEST(an_error_in_the_command_has_no_line)
{
    AUTO(buf_free) struct buf text = { 0 };
    assert_ok(write_file("echo ${HOME}", NULL, &text, &err));
    struct spec *spec = NULL;
    struct error err;
    assert_int_equal(
        spec_parse(&(struct spec_input){ INLINE_LABEL, text.data, .text_len = text.len }, &spec,
                   &err),
        -1);
    assert_contains(err.message, "command line: command[1]: unknown placeholder ${HOME}");
    assert_contains(err.message, "$${");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_becomes_a_parameter_with_its_types),
        cmocka_unit_test(args_are_appended_only_if_nothing_passes_the_parameters),
        cmocka_unit_test(a_bad_param_names_the_flag_and_the_forms),
        cmocka_unit_test(an_error_in_the_command_has_no_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
