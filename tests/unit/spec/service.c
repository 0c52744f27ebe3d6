#include "fixture.h"

#include "base/clock.h"
#include "spec/launch/launch.h"

#define SERVICE "command: a ${port}\nserve: {port: 8080}\n"

TEST(a_port_alone_makes_a_service_with_defaults)
{
    AUTO(spec_free) struct spec *spec = parse(SERVICE);
    assert_int_equal(spec->kind, SPEC_SERVICE);
    assert_int_equal(spec->serve.service_port, 8080);
    assert_int_equal(spec->serve.drain_ms, 30 * SECOND_MS);
    assert_string_equal(spec->serve.type, "ClusterIP");
    assert_null(spec->serve.ready);
    assert_true(spec->isolate);
    assert_int_equal(spec->warnings.len, 0);
}

TEST(every_key_reaches_its_field)
{
    AUTO(spec_free)
    struct spec *spec =
        parse("command: a ${port}\nisolate: false\nprometheus: 9100\n"
              "serve: {port: 1, service_port: 80, type: NodePort, ready: '/up?a=1', drain: 0}");
    assert_int_equal(spec->serve.port, 1);
    assert_int_equal(spec->serve.service_port, 80);
    assert_string_equal(spec->serve.type, "NodePort");
    assert_string_equal(spec->serve.ready, "/up?a=1");
    assert_int_equal(spec->serve.drain_ms, 0);
    assert_int_equal(spec->prometheus_port, 9100);
    assert_false(spec->isolate);
}

TEST(a_replica_gets_its_own_port)
{
    AUTO(spec_free) struct spec *spec = parse(SERVICE);
    AUTO_JSON json_t *params = json_object();
    struct launch_context context = launch_preview(spec, "run", 1, params, NULL);
    context.port = 40001;
    AUTO(launch_free) struct launch launch = { 0 };
    assert_ok(launch_build(spec, &context, &launch, &err));
    assert_items(&launch.argv, "a|40001");
    assert_string_equal(strlist_getenv(&launch.env, "DROVER_PORT"), "40001");
}

TEST(what_a_service_cannot_use_is_refused)
{
    const struct example examples[] = {
        { "parameters: {x: {value: 1}}", "f.yaml:3:1: parameters: cannot be used with `serve`" },
        { "items: {list: [a]}", "not items" },
        { "prepare: b", "run it first as a job" },
        { "outputs: [a]", "publishes nothing" },
        { "checkpoint: {complete: a}", "keeps no checkpoint" },
        { "timeout: 1h", "until `drover stop`" },
        { "chain: true", "no items to chain" },
        { "metric: {name: a}", "no trials to rank" },
        { "budget: {time: 1h}", "bound the replicas" },
        { "resources: {gpu: 0.5}", "cannot share a GPU" },
        { "resources: {gpu: auto}", "cannot share a GPU" },
        { "resources: {memory: 1Gi, max_memory: 2Gi}", "all have the same memory" },
        { "prometheus: 8080", "choose another port" },
    };
    assert_all_refused(SERVICE, examples, ARRAY_LEN(examples));
}

TEST(a_bad_service_is_explained)
{
    const struct example examples[] = {
        { "serve: {}", "has no port" },
        { "serve: 8080", "expected a map, such as {port: ...}" },
        { "serve: {port: 65536}", "from 1 to 65535" },
        { "serve: {port: 1, ready: healthz}", "such as /healthz" },
        { "serve: {port: 1, ready: \"/a\\r\\nHost: b\"}", "such as /healthz" },
        { "serve: {port: 1, type: nodeport}", "did you mean \"NodePort\"?" },
        { "serve: {port: 1, drain: -1}", "a time such as 0" },
        { "env: {A: '${port}'}", "${port} has no value; add `serve`" },
    };
    assert_all_refused("command: a\n", examples, ARRAY_LEN(examples));
}

TEST(a_service_drops_a_profiles_training_keys)
{
    AUTO(spec_free)
    struct spec *spec =
        parse_on(KUBE("{timeout: 1h, prepare: b, metric: {name: a}, resources: {gpu: 0.25}}"),
                 SERVICE, NULL);
    assert_false(spec->timeout_ms || spec->has_prepare || spec->metric.name);
    assert_int_equal(spec->resources.gpus, 1);
    assert_int_equal(spec->resources.tasks_per_gpu, 1);
    assert_refused_on(KUBE("metric: {name: a}"), SERVICE, "metric.goal=maximize",
                      "used with `serve`");
}

TEST(a_server_that_is_not_told_its_port_gets_a_warning_locally)
{
    const char *deaf = "command: a\nserve: {port: 80}";
    AUTO(spec_free) struct spec *local = parse(deaf);
    assert_int_equal(local->warnings.len, 1);
    assert_contains(local->warnings.items[0], "listen on ${port}");
    AUTO(spec_free) struct spec *remote = parse_on(KUBE(NULL), deaf, NULL);
    AUTO(spec_free) struct spec *by_env = parse_with(deaf, "env.PORT=${port}");
    AUTO(spec_free) struct spec *by_script = parse("script: a $DROVER_PORT\nserve: {port: 80}");
    assert_int_equal(remote->warnings.len + by_env->warnings.len + by_script->warnings.len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_alone_makes_a_service_with_defaults),
        cmocka_unit_test(every_key_reaches_its_field),
        cmocka_unit_test(a_replica_gets_its_own_port),
        cmocka_unit_test(what_a_service_cannot_use_is_refused),
        cmocka_unit_test(a_bad_service_is_explained),
        cmocka_unit_test(a_service_drops_a_profiles_training_keys),
        cmocka_unit_test(a_server_that_is_not_told_its_port_gets_a_warning_locally),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
