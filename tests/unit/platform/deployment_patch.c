#include "fixture.h"

#include "platform/kubernetes/reconcile/deployment_patch.h"
#include "platform/kubernetes/reconcile/route_plan.h"
#include "platform/kubernetes/reconcile/service_address.h"
#include "platform/kubernetes/reconcile/service_cache.h"

#define NEW "revision 2, secrets 0, coordinator there"
#define OLD "revision 1, secrets 0, coordinator there"

#define RUNS "'containerStatuses': [{'name': 'drover', 'state': {'running': {}}}]"
#define READY RUNS ", 'conditions': [{'type': 'Ready', 'status': 'True'}]"
#define UNSCHEDULABLE(message)                                                                     \
    "'conditions': [{'type': 'PodScheduled', 'status': 'False', 'message': '0/1 nodes are "        \
    "available: 1 Insufficient nvidia.com/gpu. preemption: 0/1 nodes are available: 1 " message    \
    ".'}]"
#define NODES_FULL UNSCHEDULABLE("No preemption victims found for incoming pod")
#define TOO_LARGE UNSCHEDULABLE("Preemption is not helpful for scheduling")
#define REFUSED(need)                                                                              \
    "'conditions': [{'type': 'ReplicaFailure', 'status': 'True', 'message': 'pods is forbidden: "  \
    "exceeded quota: q, requested: cpu=" need ", used: cpu=2, limited: cpu=2'}]"

struct fixture {
    struct spec *spec;
    struct worker_cache cache;
    int64_t now_ms;
    int64_t workers;
};

static void fixture_free(struct fixture *fixture)
{
    worker_cache_free(&fixture->cache);
    spec_free(fixture->spec);
}
DEFINE_AUTO_STRUCT(struct fixture, fixture_free)

static struct fixture unlisted_fixture(void)
{
    struct fixture fixture = { cluster_spec("serve: {port: 8080, service_port: 80}"), .now_ms = 1 };
    worker_cache_init(&fixture.cache);
    service_cache_init(&fixture.cache.service,
                       &(struct pod_plan){ .spec = fixture.spec, .revision = 2 }, "there");
    return fixture;
}

static void list_nothing(struct fixture *fixture, const struct kube_kind *kind)
{
    AUTO_JSON json_t *none = json_array();
    service_cache_replace(&fixture->cache, kind, none, fixture->now_ms);
}

static struct fixture empty_fixture(void)
{
    struct fixture fixture = unlisted_fixture();
    list_nothing(&fixture, &kube_pods);
    list_nothing(&fixture, &kube_deployments);
    return fixture;
}

static void see(struct fixture *fixture, const struct kube_kind *kind, char *text, bool deleted)
{
    AUTO_JSON json_t *object = loose_json(text);
    free(text);
    service_cache_update(&fixture->cache, kind, object, deleted, fixture->now_ms);
}

static void see_deployment(struct fixture *fixture, const char *template, int replicas,
                           int unavailable, const char *status)
{
    see(fixture, &kube_deployments,
        xasprintf("{'spec': {'replicas': %d, 'strategy': {'rollingUpdate': {'maxUnavailable': %d}},"
                  " 'template': {'metadata': {'annotations': {'drover/template': '%s'}}}},"
                  " 'status': {%s}}",
                  replicas, unavailable, template, status),
        false);
}

static char *pod(const char *name, const char *template, const char *metadata, const char *status)
{
    return xasprintf("{'metadata': {'name': '%s', 'labels': {'drover/revision': '%c'},"
                     " 'annotations': {'drover/template': '%s'}%s}, 'spec': {%s}, 'status': {%s}}",
                     name, template[strlen("revision ")], template, metadata,
                     strstr(status, "PodScheduled") ? "" : "'nodeName': 'n'", status);
}

/* Its pod is named after its number. */
static void add_replica(struct fixture *fixture, const char *template, const char *status)
{
    AUTO_FREE char *name = xasprintf("p%d", (int)++fixture->workers);
    see(fixture, &kube_pods, pod(name, template, "", status), false);
    service_cache_adopt(&fixture->cache, fixture->workers, name, fixture->now_ms);
}

static void want(struct fixture *fixture, int64_t replicas, struct replica_info replica)
{
    service_cache_set_replicas(
        &fixture->cache, &(struct desired_replicas){ .replicas = replicas,
                                                     .workers = &replica,
                                                     .worker_count = replica.worker ? 1 : 0 });
}

/* Checks the next write, which then succeeds. */
static void expect(struct fixture *fixture, enum deployment_patch_kind kind, const char *patch)
{
    AUTO(deployment_patch_free)
    struct deployment_patch next = deployment_patch_next(&fixture->cache, fixture->now_ms);
    assert_int_equal(next.kind, kind);
    if (patch)
        assert_json(next.patch, patch);
    if (kind != PATCH_NONE)
        deployment_patch_record(&fixture->cache, &next, NULL, fixture->now_ms);
}

static void expect_scale(struct fixture *fixture, int replicas, int unavailable)
{
    AUTO_FREE char *patch = xasprintf(
        "{'spec': {'replicas': %d, 'strategy': {'rollingUpdate': {'maxUnavailable': %d}}}}",
        replicas, unavailable);
    expect(fixture, PATCH_SCALE, patch);
}

static void expect_problem(const struct fixture *fixture, const char *words)
{
    AUTO_JSON json_t *entry = json_object();
    service_status_describe(&fixture->cache, &digits, "ml", fixture->now_ms, entry);
    const char *problem = json_get_text(entry, "trouble");
    if (words ? !problem || !strstr(problem, words) : problem != NULL)
        fail_msg("the problem is %s", problem ? problem : "none");
}

TEST(nothing_is_written_before_the_desired_replicas_and_both_lists)
{
    AUTO(fixture_free) struct fixture fixture = unlisted_fixture();
    expect(&fixture, PATCH_NONE, NULL);
    want(&fixture, 2, (struct replica_info){ 0 });
    list_nothing(&fixture, &kube_pods);
    expect(&fixture, PATCH_NONE, NULL);
    list_nothing(&fixture, &kube_deployments);
    expect(&fixture, PATCH_TEMPLATE, NULL);
    expect(&fixture, PATCH_NONE, NULL);
}

TEST(a_deployment_is_written_only_where_it_differs)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    want(&fixture, 2, (struct replica_info){ 0 });
    see_deployment(&fixture, NEW, 2, 0, "");
    expect(&fixture, PATCH_NONE, NULL);
    see_deployment(&fixture, NEW, 5, 0, "");
    expect_scale(&fixture, 2, 0);
    see_deployment(&fixture, OLD, 2, 0, "");
    expect(&fixture, PATCH_TEMPLATE, NULL);
    see(&fixture, &kube_deployments, xstrdup("{}"), true);
    expect(&fixture, PATCH_TEMPLATE, NULL);
}

TEST(the_surplus_is_marked_just_before_the_count_drops)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    see_deployment(&fixture, NEW, 2, 0, "");
    add_replica(&fixture, NEW, READY);
    add_replica(&fixture, NEW, READY);
    want(&fixture, 2, (struct replica_info){ 2, 8080, true });
    expect(&fixture, PATCH_NONE, NULL);
    want(&fixture, 1, (struct replica_info){ 0 });
    expect(&fixture, PATCH_DELETION_COST,
           "{'metadata': {'annotations': {'" ANNOTATION_DELETION_COST "': '-1'}}}");
    assert_true(worker_cache_find(&fixture.cache, 2)->replica.marked);
    want(&fixture, 1, (struct replica_info){ 2, 8080, false });
    expect(&fixture, PATCH_DELETION_COST,
           "{'metadata': {'annotations': {'" ANNOTATION_DELETION_COST "': null}}}");
    expect_scale(&fixture, 1, 0);
}

TEST(a_stop_is_retried_until_the_server_accepts_it)
{
    AUTO(fixture_free) struct fixture fixture = unlisted_fixture();
    want(&fixture, 0, (struct replica_info){ 0 });
    AUTO(deployment_patch_free)
    struct deployment_patch first = deployment_patch_next(&fixture.cache, fixture.now_ms);
    deployment_patch_record(&fixture.cache, &first, "the server is down", fixture.now_ms);
    assert_true(deployment_needs_stop(&fixture.cache.service));
    expect_problem(&fixture, "the server is down");
    expect(&fixture, PATCH_NONE, NULL);
    fixture.now_ms += SECOND_MS;
    expect_scale(&fixture, 0, 0);
    assert_false(deployment_needs_stop(&fixture.cache.service));
    expect_problem(&fixture, NULL);
}

TEST(an_old_replica_makes_room_only_if_that_helps_and_another_serves)
{
    static const struct {
        int wanted;
        int ready;
        const char *other_old; /* each of these is a pod's status, or NULL for no pod */
        const char *new;
        int unavailable; /* 0 if nothing is to be written */
    } cases[] = {
        { 4, 4, NULL, NODES_FULL, 1 },
        { 2, 2, NULL, NODES_FULL, 1 },
        { 1, 1, NULL, NODES_FULL, 0 },
        { 4, 4, NULL, TOO_LARGE, 0 },
        { 4, 4, NULL, RUNS, 0 },
        { 4, 2, NODES_FULL, NODES_FULL, 3 },
        { 3, 2, RUNS, NODES_FULL, 1 },
        { 1, 0, RUNS, NODES_FULL, 1 },
        { 2, 0, NODES_FULL, NODES_FULL, 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture fixture = empty_fixture();
        want(&fixture, cases[i].wanted, (struct replica_info){ 0 });
        see_deployment(&fixture, NEW, cases[i].wanted, 0, "");
        for (int j = 0; j < cases[i].ready; j++)
            add_replica(&fixture, OLD, READY);
        if (cases[i].other_old)
            add_replica(&fixture, OLD, cases[i].other_old);
        add_replica(&fixture, NEW, cases[i].new);
        expect(&fixture, PATCH_NONE, NULL);
        fixture.now_ms += ROLLOUT_CAPACITY_WAIT_MS;
        if (cases[i].unavailable)
            expect_scale(&fixture, cases[i].wanted, cases[i].unavailable);
        else
            expect(&fixture, PATCH_NONE, NULL);
        assert_int_equal(deployment_update_is_stuck(&fixture.cache, fixture.now_ms),
                         cases[i].ready == 1);
    }
}

TEST(room_is_made_once_and_scaling_keeps_the_floor)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    want(&fixture, 4, (struct replica_info){ 0 });
    see_deployment(&fixture, NEW, 4, 1, "");
    for (int i = 0; i < 3; i++)
        add_replica(&fixture, OLD, READY);
    add_replica(&fixture, NEW, NODES_FULL);
    expect(&fixture, PATCH_NONE, NULL);
    fixture.now_ms += ROLLOUT_CAPACITY_WAIT_MS;
    expect(&fixture, PATCH_NONE, NULL);
    want(&fixture, 6, (struct replica_info){ 0 });
    expect_scale(&fixture, 6, 3);
    want(&fixture, 1, (struct replica_info){ 0 });
    expect_scale(&fixture, 1, 0);
}

TEST(a_full_quota_is_reported_and_retried_once_a_pod_has_gone)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    want(&fixture, 1, (struct replica_info){ 0 });
    add_replica(&fixture, OLD, READY);
    see_deployment(&fixture, NEW, 1, 0, REFUSED("3"));
    expect_problem(&fixture, "a replica cannot start: the namespace's quota \"q\" allows 2 of cpu");
    see_deployment(&fixture, NEW, 1, 0, REFUSED("1"));
    expect_problem(&fixture, "beside the only replica");
    expect_problem(&fixture, "(cpu=2) is used up");

    expect(&fixture, PATCH_RETRY_PODS, NULL);
    fixture.now_ms += SECOND_MS;
    expect(&fixture, PATCH_NONE, NULL);
    see(&fixture, &kube_pods, pod("p1", OLD, "", READY), true);
    fixture.now_ms += SECOND_MS;
    expect(&fixture, PATCH_RETRY_PODS, NULL);
}

TEST(a_corrected_template_frees_only_the_replicas_that_are_not_ready)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    see_deployment(&fixture, NEW, 3, 0, "");
    add_replica(&fixture, NEW, READY);
    add_replica(&fixture, NEW, READY);
    add_replica(&fixture, NEW, RUNS);
    want(&fixture, 3, (struct replica_info){ 0 });
    fixture.cache.service.needs_template = true;
    expect(&fixture, PATCH_TEMPLATE,
           "{'spec': {'replicas': 3, 'strategy': {'rollingUpdate': {'maxUnavailable': 1}},"
           " 'template': {'metadata': {'annotations': {'drover/template': '" NEW "'}}}}}");
    see_deployment(&fixture, NEW, 3, 1, "");
    expect(&fixture, PATCH_NONE, NULL);
}

TEST(a_pod_is_a_new_replica_once)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    struct worker_cache *cache = &fixture.cache;
    see(&fixture, &kube_pods, pod("leaves", OLD, ", 'deletionTimestamp': 'now'", RUNS), false);
    assert_null(service_cache_find_new_replica(cache));
    see(&fixture, &kube_pods, pod("comes", NEW, "", NODES_FULL), false);
    assert_string_equal(service_cache_find_new_replica(cache)->replica.name, "comes");
    assert_int_equal(service_cache_find_new_replica(cache)->replica.revision, 2);
    service_cache_adopt(cache, 7, "comes", 0);
    assert_null(service_cache_find_new_replica(cache));

    service_cache_release(cache, worker_cache_find(cache, 7));
    see(&fixture, &kube_pods, pod("comes", NEW, "", RUNS), false);
    assert_null(service_cache_find_new_replica(cache));
    assert_string_equal(cache->orphans[0].name, "comes");
    list_nothing(&fixture, &kube_pods);
    assert_int_equal(cache->worker_count, 0);
}

TEST(an_adopted_replica_is_gone_only_once_its_own_list_lacks_it)
{
    AUTO(fixture_free) struct fixture fixture = unlisted_fixture();
    AUTO_JSON json_t *none = json_array();
    service_cache_adopt(&fixture.cache, 1, "p1", 0);
    worker_cache_replace(&fixture.cache, &kube_jobs, none);
    worker_cache_replace(&fixture.cache, &kube_pods, none);
    assert_int_equal(cached_worker_phase(fixture.cache.workers), POD_PHASE_PENDING);
    assert_false(fixture.cache.workers[0].needs_job);
    list_nothing(&fixture, &kube_pods);
    assert_int_equal(cached_worker_phase(fixture.cache.workers), POD_PHASE_ENDED);
}

TEST(the_report_says_where_it_is_and_why_it_cannot_be_reached)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    see(&fixture, &kube_services,
        xstrdup("{'spec': {'ports': [{'port': 80, 'nodePort': 30001}]},"
                " 'status': {'loadBalancer': {'ingress': [{'ip': '192.0.2.1'}]}}}"),
        false);
    AUTO_JSON json_t *entry = json_object();
    service_status_describe(&fixture.cache, &digits, "ml", fixture.now_ms, entry);
    assert_json(entry, "{'address': 'digits.ml.svc', 'port': 80, 'external': '192.0.2.1',"
                       " 'node_port': 30001}");
    add_replica(&fixture, NEW,
                "'containerStatuses': [{'name': 'drover', 'state': {'running': {}},"
                " 'lastState': {'terminated': {'reason': 'OOMKilled', 'exitCode': 137}}}]");
    expect_problem(&fixture, "ran out of memory");
    list_nothing(&fixture, &kube_services);
    expect_problem(&fixture, "`drover resume digits` makes it again");
}

static struct fixture sleeping_fixture(void)
{
    struct fixture fixture = empty_fixture();
    fixture.spec->autoscale = (struct spec_autoscale){ .max = 1 };
    fixture.cache.service.has_balancer = true;
    return fixture;
}

static void see_route(struct fixture *fixture, enum service_route route)
{
    AUTO_JSON json_t *service = manifest_replica_service(&digits, fixture->spec);
    service_route_set(service, route);
    service_cache_update(&fixture->cache, &kube_services, service, false, fixture->now_ms);
}

static void want_diverted(struct fixture *fixture, int64_t replicas, bool diverts)
{
    service_cache_set_replicas(
        &fixture->cache, &(struct desired_replicas){ .replicas = replicas, .diverts = diverts });
}

/* Checks that the Service gets this route exactly when so much time has passed. */
static void expect_route(struct fixture *fixture, enum service_route route, int64_t after_ms)
{
    if (after_ms > 0)
        assert_int_equal(deployment_patch_next(&fixture->cache, fixture->now_ms).wake_ms,
                         fixture->now_ms + after_ms);
    fixture->now_ms += after_ms;
    struct deployment_patch next = deployment_patch_next(&fixture->cache, fixture->now_ms);
    assert_int_equal(next.kind, PATCH_SERVICE);
    assert_int_equal(next.route, route);
    deployment_patch_record(&fixture->cache, &next, NULL, fixture->now_ms);
    see_route(fixture, route);
}

TEST(the_service_selects_both_paths_for_a_while_before_it_drops_either)
{
    AUTO(fixture_free) struct fixture fixture = sleeping_fixture();
    see_route(&fixture, ROUTE_REPLICAS);
    see_deployment(&fixture, NEW, 1, 0, "");
    want_diverted(&fixture, 1, false);
    expect_route(&fixture, ROUTE_BOTH, 0);
    fixture.now_ms += HOUR_MS;
    expect(&fixture, PATCH_NONE, NULL);
    add_replica(&fixture, NEW, READY);
    expect_route(&fixture, ROUTE_REPLICAS, REPLICA_SETTLE_MS);

    want_diverted(&fixture, 1, true);
    expect_route(&fixture, ROUTE_BOTH, 0);
    expect_route(&fixture, ROUTE_BALANCER, REPLICA_SETTLE_MS);
    assert_false(
        route_plan_is_diverted(&fixture.cache.service, fixture.now_ms + REPLICA_SETTLE_MS - 1));
    assert_true(route_plan_is_diverted(&fixture.cache.service, fixture.now_ms + REPLICA_SETTLE_MS));

    want_diverted(&fixture, 1, false);
    expect_route(&fixture, ROUTE_BOTH, 0);
    expect_route(&fixture, ROUTE_REPLICAS, REPLICA_SETTLE_MS);
}

TEST(no_connection_is_routed_to_a_balancer_that_is_not_listening)
{
    AUTO(fixture_free) struct fixture fixture = sleeping_fixture();
    fixture.cache.service.has_balancer = false;
    see_route(&fixture, ROUTE_REPLICAS);
    see_deployment(&fixture, NEW, 1, 0, "");
    want_diverted(&fixture, 1, true);
    expect(&fixture, PATCH_NONE, NULL);
}

TEST(a_service_that_no_longer_sleeps_keeps_its_balancer_until_a_replica_is_ready)
{
    AUTO(fixture_free) struct fixture fixture = empty_fixture();
    see_route(&fixture, ROUTE_BALANCER);
    see_deployment(&fixture, NEW, 1, 0, "");
    want_diverted(&fixture, 1, false);
    expect_route(&fixture, ROUTE_BOTH, 0);
    fixture.now_ms += HOUR_MS;
    add_replica(&fixture, NEW, READY);
    expect_route(&fixture, ROUTE_REPLICAS, REPLICA_SETTLE_MS);
    assert_false(route_plan_needs_balancer(&fixture.cache.service));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_service_selects_both_paths_for_a_while_before_it_drops_either),
        cmocka_unit_test(no_connection_is_routed_to_a_balancer_that_is_not_listening),
        cmocka_unit_test(
            a_service_that_no_longer_sleeps_keeps_its_balancer_until_a_replica_is_ready),
        cmocka_unit_test(nothing_is_written_before_the_desired_replicas_and_both_lists),
        cmocka_unit_test(a_deployment_is_written_only_where_it_differs),
        cmocka_unit_test(the_surplus_is_marked_just_before_the_count_drops),
        cmocka_unit_test(a_stop_is_retried_until_the_server_accepts_it),
        cmocka_unit_test(an_old_replica_makes_room_only_if_that_helps_and_another_serves),
        cmocka_unit_test(room_is_made_once_and_scaling_keeps_the_floor),
        cmocka_unit_test(a_full_quota_is_reported_and_retried_once_a_pod_has_gone),
        cmocka_unit_test(a_corrected_template_frees_only_the_replicas_that_are_not_ready),
        cmocka_unit_test(a_pod_is_a_new_replica_once),
        cmocka_unit_test(an_adopted_replica_is_gone_only_once_its_own_list_lacks_it),
        cmocka_unit_test(the_report_says_where_it_is_and_why_it_cannot_be_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
