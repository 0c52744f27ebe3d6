#include "fixture.h"

#define TWO "parameters: {a: {values: [1, 2]}, b: {values: [1, 2]}}\n"
#define ARGS "command: t ${args}\nrun_cap: 2\nparameters: "

TEST(each_lint_warns_once_and_not_for_a_similar_valid_file)
{
    static const struct example examples[] = {
        { TWO "command: t ${a}", "f.yaml:1:38: parameters.b: never reaches the command" },
        { TWO "script: t $DROVER_PARAM_A", "add \"$DROVER_PARAM_B\"" },
        { TWO "command: t", "passes no parameter" },
        { TWO "command: t ${a}\nenv: {B: '${b}'}", NULL },
        { TWO "command: t ${a} ${args_json}", NULL },
        { TWO "script: t", NULL },
        { "parameters: {g: {parameters: {a: {value: 1}}}}\ncommand: t ${g}", NULL },
        { ARGS "{p: {min: 0, max: 1}}", "for fractions write 0.0 and 1.0" },
        { ARGS "{weight_decay: {min: 0, max: 10}}", "whole-number bounds make an integer" },
        { ARGS "{p: {min: 0, max: 1, distribution: int_uniform}}", NULL },
        { ARGS "{layers: {min: 1, max: 4}}", NULL },
        { ARGS "{lr: {min: 1e-5, max: 0.1, distribution: log_uniform}}", "are exponents" },
        { ARGS "{lr: {min: -9, max: -2, distribution: log_uniform}}", NULL },
        { TWO "command: t ${args}\nmetric: {name: m}\nwarm_start: old", "has no effect" },
        { ARGS "{p: {min: 1e-5, max: 0.1, distribution: q_log_uniform_values}}",
          "add a smaller q" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(spec_free) struct spec *spec = parse(examples[i].input);
        if (spec->warnings.len != (examples[i].output != NULL))
            fail_msg("%zu warnings for %s", spec->warnings.len, examples[i].input);
        if (examples[i].output)
            assert_contains(spec->warnings.items[0], examples[i].output);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_lint_warns_once_and_not_for_a_similar_valid_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
