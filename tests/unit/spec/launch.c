#include "fixture.h"

#include <unistd.h>

#include "base/fs.h"
#include "search/task_source.h"
#include "spec/launch/launch.h"

#define PARAMS "\nparameters: {lr: {value: 1e-5}, fast: {value: true}, slow: {value: false}}"

static json_t *first_params(const struct spec *spec)
{
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, 0);
    return task_source_next(source, &(int64_t){ 0 });
}

/* Launches the first task. `context` holds only what a test wants to differ. */
static int try_build(const char *text, struct launch_context context, struct launch *out,
                     struct error *err)
{
    AUTO(spec_free) struct spec *spec = parse(text);
    AUTO_JSON json_t *params = context.prepare ? json_object() : first_params(spec);
    AUTO(strlist_free) struct strlist environment = { 0 };
    strlist_add(&environment, "HOME=/home/a b");
    strlist_add(&environment, "TOKEN=hunter2");
    context.run = "r";
    context.task = 7;
    context.attempt = 2;
    context.params = context.params ? context.params : params;
    context.checkpoint_dir = "/c";
    context.output_dir = "/o";
    context.prepared_dir = spec->has_prepare && !context.prepare ? "/p" : NULL;
    context.params_file = "/params";
    context.environment = context.environment ? context.environment : &environment;
    return launch_build(spec, &context, out, err);
}

static struct launch build(const char *text, struct launch_context context)
{
    struct launch launch = { 0 };
    assert_ok(try_build(text, context, &launch, &err));
    return launch;
}

static void assert_argvs(const struct example *examples, size_t count,
                         struct launch_context context)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(launch_free) struct launch launch = build(examples[i].input, context);
        assert_items(&launch.argv, examples[i].output);
    }
}

static const struct launch_context fresh = { 0 };

TEST(a_string_is_split_as_a_shell_splits_it)
{
    const struct example examples[] = {
        { "command: a  'b c' \"d\\\"e\\n\" f\\ g '' h'i'", "a|b c|d\"e\\n|f g||hi" },
        { "command: a ';' \\> \"&&\" x=f(1) * b#c", "a|;|>|&&|x=f(1)|*|b#c" },
        { "command: |\n  # why\n  a \\\n  b # note\n  --c\n    d\n", "a|b|--c|d" },
        { "command: a \\\n  --b", "a|--b" },
        { "command: a $${x} \\${x} $$ $", "a|${x}|${x}|$$|$" },
        { "command: [a, 1.10, 007, null, 1e999, 'b c', '>']", "a|1.10|007|null|1e999|b c|>" },
    };
    assert_argvs(examples, ARRAY_LEN(examples), fresh);
}

TEST(what_only_a_shell_could_run_is_refused)
{
    const struct example examples[] = {
        { "a | b", "f.yaml:1:10: command: \"|\" needs a shell" },
        { "a && b", "\"&&\" needs a shell, and none runs this; use `script`" },
        { "a;b", "`script`" },
        { "a 2>log", "`script`" },
        { "a $(b)", "`script`" },
        { "a `b`", "`script`" },
        { "|\n  a\n  b\n", "\"b\" would be a second command" },
        { "A=1 b", "move it to `env`" },
        { "a 'b", "never closed" },
        { "a \\", "ends with a backslash" },
        { "[]", "is empty" },
        { "[a, {b: c}]", "command[1]: expected text" },
    };
    assert_all_refused("command: ", examples, ARRAY_LEN(examples));
}

TEST(a_value_never_becomes_syntax)
{
    const struct example example = {
        "command: a ${x} -${x}\nparameters: {x: {value: \"b 'c; ${task}\"}}",
        "a|b 'c; ${task}|-b 'c; ${task}",
    };
    assert_argvs(&example, 1, fresh);
}

TEST(placeholders_and_macros_are_filled_in)
{
    const struct example examples[] = {
        { "command: a ${task} ${checkpoint_dir} ${output_dir} ${prepared_dir}\nprepare: b",
          "a|7|/c|/o|/p" },
        { "command: a ${envvar:HOME}/c", "a|/home/a b/c" },
        { "program: t.py" PARAMS, "/usr/bin/env|python3|t.py|--lr=1e-05|--fast=True|--slow=False" },
        { "command: a ${args_no_hyphens}" PARAMS, "a|lr=1e-05|fast=True|slow=False" },
        { "command: a ${args_no_boolean_flags}" PARAMS, "a|--lr=1e-05|--fast" },
        { "command: a ${args_no_equals}" PARAMS, "a|--lr|1e-05|--fast|True|--slow|False" },
        { "command: a ${args_append_hydra}" PARAMS, "a|+lr=1e-05|+fast=True|+slow=False" },
        { "command: a ${args_override_hydra}" PARAMS, "a|++lr=1e-05|++fast=True|++slow=False" },
        { "command: a ${args_json}" PARAMS, "a|{\"lr\": 1e-05, \"fast\": true, \"slow\": false}" },
        { "command: a ${m.n} ${args}\nparameters: {m: {parameters: {n: {value: 1}}}}",
          "a|1|--m={'n': 1}" },
        { "command: a ${m.n.o}\nparameters: {m.n: {values: [{o: 1}, {o: 2}]}}", "a|1" },
        { "command: a ${task}\nparameters: {task: {value: mnli}}", "a|mnli" },
        { "command: ${env} a ${env}\nparameters: {env: {value: Pong}}", "/usr/bin/env|a|Pong" },
        { "program: t.py\nparameters: {args: {value: 1}}", "/usr/bin/env|python3|t.py|--args=1" },
        { "program: -u  -m a.b", "/usr/bin/env|python3|-u|-m|a.b" },
        { "program: -m a.b\ncommand: torchrun ${program} c", "torchrun|-m|a.b|c" },
        { "program: my script.py", "/usr/bin/env|python3|my script.py" },
        { "script: a ${task} $${x} || b", "sh|-e|-c|a ${task} $${x} || b" },
    };
    assert_argvs(examples, ARRAY_LEN(examples), fresh);
}

TEST(a_placeholder_that_cannot_work_is_refused)
{
    const struct example examples[] = {
        { "command: a ${rl}" PARAMS, "unknown placeholder ${rl}; did you mean ${lr}?" },
        { "command: a ${outputdir}", "did you mean ${output_dir}?" },
        { "command: [sh, -c, 'a ${HOME}']",
          "write ${envvar:HOME} for your own variable, or write $${" },
        { "command: a ${x.b}\nparameters: {x: {values: [{b: 1}, {c: 1}]}}", "unknown placeholder" },
        { "command: a ${task", "never closed" },
        { "command: a ${envvar:}", "names no variable" },
        { "command: a -${args}", "by itself" },
        { "command: a\nenv: {A: '${args}'}", "by itself" },
        { "command: a ${program}", "add `program`" },
        { "command: a ${prepared_dir}", "add `prepare`" },
        { "command: a\nprepare: b ${prepared_dir}", "write to ${output_dir}" },
        { "command: a\nprepare: b ${lr}" PARAMS, "has no parameters" },
    };
    assert_all_refused("", examples, ARRAY_LEN(examples));
}

TEST(values_print_as_python_prints_them)
{
    const struct example examples[] = {
        { "null", "None" },
        { "1.0", "1.0" },
        { "\"it's\"", "it's" },
        { "[1, true, \"a\", {\"b\": null}]", "[1, True, 'a', {'b': None}]" },
        { "[\"it's\", \"'\\\"\", \"\\\\\\n\\u0001\"]", "[\"it's\", '\\'\"', '\\\\\\n\\x01']" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO_JSON json_t *value = json_loads(examples[i].input, JSON_DECODE_ANY, NULL);
        AUTO(buf_free) struct buf text = { 0 };
        launch_add_value(&text, value);
        assert_string_equal(buf_str(&text), examples[i].output);
    }
}

TEST(the_interpreter_is_python_where_the_path_has_one)
{
    char folder[] = "/tmp/drover-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO_FREE char *python = xasprintf("%s/python", folder);
    assert_int_equal(symlink("/bin/sh", python), 0);
    AUTO(strlist_free) struct strlist environment = { 0 };
    strlist_addf(&environment, "PATH=%s/missing:%s", folder, folder);
    AUTO(launch_free)
    struct launch launch =
        build("command: ${interpreter}", (struct launch_context){ .environment = &environment });
    fs_discard(folder);
    assert_items(&launch.argv, "python");
}

TEST(resume_args_apply_only_after_a_restore)
{
    const struct example restored[] = {
        { "command: a\nresume_args: from=${checkpoint_dir}", "a|from=/c" },
        { "script: a \"$@\"\nresume_args: -r", "sh|-e|-c|a \"$@\"|sh|-r" },
    };
    assert_argvs(restored, ARRAY_LEN(restored), (struct launch_context){ .restored = true });
    assert_argvs(&(struct example){ restored[0].input, "a" }, 1, fresh);
}

TEST(a_task_sees_its_variables_and_files)
{
    AUTO(launch_free)
    struct launch launch =
        build("command: a ${args_json_file}\nprepare: b\nsecrets: [TOKEN]\n"
              "env: {A: 007, B: '${m.drop-out}'}\nmetric: {name: m, file: '${output_dir}/m.csv'}\n"
              "parameters: {m: {parameters: {drop-out: {value: 0.5}}}}",
              fresh);
    assert_items(&launch.argv, "a|/params");
    assert_items(&launch.env, "A=007|B=0.5|TOKEN=hunter2|_DROVER_SECRETS=TOKEN|"
                              "PYTHONUNBUFFERED=1|DROVER_RUN=r|DROVER_TASK=7|"
                              "DROVER_ATTEMPT=2|DROVER_CHECKPOINT_DIR=/c|DROVER_OUTPUT_DIR=/o|"
                              "DROVER_PREPARED_DIR=/p|DROVER_PARAMS={\"m\": {\"drop-out\": 0.5}}|"
                              "DROVER_PARAM_M={'drop-out': 0.5}|DROVER_PARAM_M_DROP_OUT=0.5");
    assert_string_equal(launch.metric_file, "/o/m.csv");
    assert_string_equal(launch.params_text, "{\"m\": {\"drop-out\": 0.5}}");
}

TEST(a_choice_of_buffering_is_respected)
{
    AUTO(launch_free)
    struct launch in_file = build("command: a\nenv: {PYTHONUNBUFFERED: ''}", fresh);
    assert_false(strlist_has(&in_file.env, "PYTHONUNBUFFERED=1"));
    AUTO(strlist_free) struct strlist environment = { 0 };
    strlist_add(&environment, "PYTHONUNBUFFERED=");
    AUTO(launch_free)
    struct launch inherited =
        build("command: a", (struct launch_context){ .environment = &environment });
    assert_null(strlist_getenv(&inherited.env, "PYTHONUNBUFFERED"));
}

TEST(prepare_gets_only_what_exists_before_the_tasks)
{
    AUTO(launch_free)
    struct launch launch =
        build("command: a\nprepare: b ${output_dir}\nmetric: {name: m, file: '${lr}'}\n"
              "env: {A: 1, B: '${lr}', C: '${prepared_dir}'}" PARAMS,
              (struct launch_context){ .prepare = true });
    assert_items(&launch.argv, "b|/o");
    assert_true(strlist_has(&launch.env, "A=1"));
    assert_false(strlist_getenv(&launch.env, "B") || strlist_getenv(&launch.env, "C"));
    assert_false(strlist_getenv(&launch.env, "DROVER_PREPARED_DIR") || launch.metric_file);
}

TEST(a_launch_for_display_holds_no_secret)
{
    AUTO(launch_free)
    struct launch launch =
        build("command: a ${envvar:TOKEN}\nsecrets: [TOKEN]\nenv: {A: '${envvar:TOKEN}'}",
              (struct launch_context){ .for_display = true });
    assert_items(&launch.argv, "a|${envvar:TOKEN}");
    for (size_t i = 0; i < launch.env.len; i++)
        assert_null(strstr(launch.env.items[i], "hunter2"));
}

TEST(a_launch_that_lacks_a_value_fails_with_the_cause)
{
    const struct example examples[] = {
        { "command: a ${lr}" PARAMS, "before the file had the parameter lr" },
        { "command: a ${envvar:MISSING}", "f.yaml:1:10: command: ${envvar:MISSING} has no value" },
        { "command: a\nsecrets: [MISSING]", "secrets: MISSING is not set" },
        { "command: ${args}", "has no words" },
    };
    AUTO_JSON json_t *none = json_object();
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        struct launch launch = { 0 };
        struct error err;
        assert_int_equal(
            try_build(examples[i].input, (struct launch_context){ .params = none }, &launch, &err),
            -1);
        assert_contains(err.message, examples[i].output);
    }
}

TEST(filling_in_is_bounded)
{
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "parameters: {x: {value: '%*s'}}\ncommand: a ", 100000, "");
    for (int i = 0; i < 1000; i++)
        buf_adds(&text, "${x}");
    struct launch launch = { 0 };
    struct error err;
    assert_int_equal(try_build(buf_str(&text), fresh, &launch, &err), -1);
    assert_contains(err.message, "limit of 2 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_string_is_split_as_a_shell_splits_it),
        cmocka_unit_test(what_only_a_shell_could_run_is_refused),
        cmocka_unit_test(a_value_never_becomes_syntax),
        cmocka_unit_test(placeholders_and_macros_are_filled_in),
        cmocka_unit_test(a_placeholder_that_cannot_work_is_refused),
        cmocka_unit_test(values_print_as_python_prints_them),
        cmocka_unit_test(the_interpreter_is_python_where_the_path_has_one),
        cmocka_unit_test(resume_args_apply_only_after_a_restore),
        cmocka_unit_test(a_task_sees_its_variables_and_files),
        cmocka_unit_test(a_choice_of_buffering_is_respected),
        cmocka_unit_test(prepare_gets_only_what_exists_before_the_tasks),
        cmocka_unit_test(a_launch_for_display_holds_no_secret),
        cmocka_unit_test(a_launch_that_lacks_a_value_fails_with_the_cause),
        cmocka_unit_test(filling_in_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
