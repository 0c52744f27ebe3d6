#include "fixture.h"

#include "spec/launch/launch.h"

#define REDIS "script: a\nitems:\n  key: k\n  redis: "

TEST(listed_items_keep_their_spelling)
{
    AUTO(spec_free)
    struct spec *spec = parse("command: a ${item}\nitems: {list: [007, 1e3, yes, a, a]}");
    assert_int_equal(spec->kind, SPEC_QUEUE);
    assert_int_equal(spec->warnings.len, 0);
    assert_items(&spec->items.list, "007|1e3|yes|a|a");
}

TEST(a_redis_url_is_taken_apart)
{
    static const struct example examples[] = {
        { "redis://host", "- host 6379 0" },
        { "redis://host/", "- host 6379 0" },
        { "redis://me%40lab@10.0.0.1:7000/3", "me@lab 10.0.0.1 7000 3" },
        { "rediss://me@host:6380/1", "me host 6380 1" },
        { "redis://[::1]:7000", "- ::1 7000 0" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO_FREE char *text = xasprintf(REDIS "%s", examples[i].input);
        AUTO(spec_free) struct spec *spec = parse(text);
        const struct spec_redis *redis = &spec->items.redis;
        AUTO_FREE char *parts = xasprintf("%s %s %d %d", redis->user ? redis->user : "-",
                                          redis->host, redis->port, redis->database);
        assert_string_equal(parts, examples[i].output);
    }
}

TEST(a_password_is_never_quoted_back)
{
    static const struct example examples[] = {
        { "redis://:hunter2@host", "items.password" },
        { "redis://me:hun@ter2/hunter2@host", "items.password" },
        { "redis://me:${envvar:hunter2}@host", "items.password" },
        { "redis://host?password=hunter2", "items.password" },
        { "rediss://:hunter2@host", "items.password" },
        { "redis://host:hunter2", "expected redis://" },
        { "hunter2", "expected redis://" },
        { "redis://host\n  password: hunter2!", "not a variable's name" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO_FREE char *text = xasprintf(REDIS "%s", examples[i].input);
        struct spec *spec;
        struct error err;
        assert_int_equal(try_parse(text, strlen(text), NULL, &spec, &err), -1);
        assert_contains(err.message, examples[i].output);
        assert_null(strstr(err.message, "hunter2"));
    }
}

TEST(keys_that_do_not_go_together_are_refused)
{
    static const struct example examples[] = {
        { "items: {}", "f.yaml:2:1: items: does not say where" },
        { "items: [a, b]", "such as {list: ...}" },
        { "items: {list: []}", "expected a list of items" },
        { "items: {list: [a, '']}", "an item is empty" },
        { "items: {list: [[a]]}", "expected text" },
        { "items: {list: [a], glob: b}", "cannot be used with `list`" },
        { "items: {redis: 'redis://h'}", "add items.key" },
        { "items: {redis: 'redis://h:0', key: k}", "expected redis://" },
        { "items: {glob: a, follow: true}", "items.follow: works only with `redis`" },
        { "items: {glob: a, password: P}", "items.password: works only with `redis`" },
        { "items: {redis: 'redis://h', key: k, ca: c}", "items.ca: works only with a rediss://" },
        { "items: {glob: a, batch: 0}", "from 1 to 100000" },
        { "items: {glob: '~/a'}", "${envvar:HOME}" },
        { "items: {glob: '${task}/*'}", "listed once" },
        { "items: {lines: 'a/${prepared_dir}'}\nprepare: b", "a leading ${prepared_dir}" },
        { "items: {glob: a}\nprepare: b ${item}", "has no items" },
        { "items: {glob: a}\nenv: {A: '${items}'}", "use ${item} or ${items_file}" },
        { "items: {glob: a, batch: 2}\nenv: {A: '${item}'}", "use ${items} for a word each" },
        { "items: {glob: a}\nresume_args: ${items}\u00a0b", "a no-break space" },
        { "env: {A: '${item}'}", "add `items`" },
        { "items: {glob: a}\nparameters: {x: {min: 0.0, max: 1.0}}", "`items` need a grid" },
        { "items: {glob: a}\nparameters: {x: {value: 1}}\nmethod: random", "`items` need a grid" },
        { "chain: true", "add `items`" },
        { "items: {glob: a}\nchain: true\nparameters: {x: {value: 1}}", "takes no `parameters`" },
        { "items: {glob: a}\nchain: true\nparallel: 2", "f.yaml:4:11: parallel: a chain" },
    };
    assert_all_refused("command: a\n", examples, ARRAY_LEN(examples));
}

TEST(a_chain_ignores_its_profiles_parallel)
{
    AUTO(spec_free)
    struct spec *spec =
        parse_on(KUBE("parallel: 8"), "script: a\nitems: {glob: a}\nchain: true", NULL);
    assert_int_equal(spec->parallel, 1);
}

TEST(a_command_that_passes_no_items_gets_a_warning)
{
    static const struct example examples[] = {
        { "command: a\nitems: {glob: a}", "add ${item}" },
        { "program: a\nitems: {glob: a, batch: 2}", "add ${items} or ${items_file}" },
        { "script: a ${item}\nitems: {glob: a}", "write \"$DROVER_ITEM\"" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(spec_free) struct spec *spec = parse(examples[i].input);
        assert_int_equal(spec->warnings.len, 1);
        assert_contains(spec->warnings.items[0], examples[i].output);
    }
}

TEST(tasks_do_not_get_the_password)
{
    AUTO(spec_free) struct spec *spec = parse(REDIS "redis://h\n  password: P");
    assert_string_equal(spec->items.redis.password, "P");
    assert_int_equal(spec->secrets.len + spec->variables.len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listed_items_keep_their_spelling),
        cmocka_unit_test(a_redis_url_is_taken_apart),
        cmocka_unit_test(a_password_is_never_quoted_back),
        cmocka_unit_test(keys_that_do_not_go_together_are_refused),
        cmocka_unit_test(a_chain_ignores_its_profiles_parallel),
        cmocka_unit_test(a_command_that_passes_no_items_gets_a_warning),
        cmocka_unit_test(tasks_do_not_get_the_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
