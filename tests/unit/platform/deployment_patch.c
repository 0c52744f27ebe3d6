#include "fixture.h"

#include "platform/kubernetes/reconcile/deployment_patch.h"
#include "platform/kubernetes/reconcile/service_cache.h"
#include "platform/kubernetes/reconcile/service_status.h"

#define NEW "revision 2, secrets 0, coordinator there"
#define OLD "revision 1, secrets 0, coordinator there"

#define RUNS "'containerStatuses': [{'name': 'drover', 'state': {'running': {}}}]"
#define READY RUNS ", 'conditions': [{'type': 'Ready', 'status': 'True'}]"
#define UNPLACED(verdict)                                                                          \
    "'conditions': [{'type': 'PodScheduled', 'status': 'False', 'message': '0/1 nodes are "        \
    "available: 1 Insufficient nvidia.com/gpu. preemption: 0/1 nodes are available: 1 " verdict    \
    ".'}]"
#define CROWDED_OUT UNPLACED("No preemption victims found for incoming pod")
#define TOO_LARGE UNPLACED("Preemption is not helpful for scheduling")
#define REFUSED(need)                                                                              \
    "'conditions': [{'type': 'ReplicaFailure', 'status': 'True', 'message': 'pods is forbidden: "  \
    "exceeded quota: q, requested: cpu=" need ", used: cpu=2, limited: cpu=2'}]"

struct scene {
    struct spec *spec;
    struct worker_cache cache;
    int64_t now_ms;
    int64_t workers;
};

static void scene_free(struct scene *scene)
{
    worker_cache_free(&scene->cache);
    spec_free(scene->spec);
}
DEFINE_AUTO_STRUCT(struct scene, scene_free)

static struct scene unlisted_scene(void)
{
    struct scene scene = { cluster_spec("serve: {port: 8080, service_port: 80}"), .now_ms = 1 };
    worker_cache_init(&scene.cache);
    fleet_init(&scene.cache.fleet, &(struct pod_plan){ .spec = scene.spec, .revision = 2 },
               "there");
    return scene;
}

static void list_nothing(struct scene *scene, const struct kube_kind *kind)
{
    AUTO_JSON json_t *none = json_array();
    fleet_note_all(&scene->cache, kind, none, scene->now_ms);
}

static struct scene empty_scene(void)
{
    struct scene scene = unlisted_scene();
    list_nothing(&scene, &kube_pods);
    list_nothing(&scene, &kube_deployments);
    return scene;
}

static void see(struct scene *scene, const struct kube_kind *kind, char *text, bool deleted)
{
    AUTO_JSON json_t *object = loose_json(text);
    free(text);
    fleet_note(&scene->cache, kind, object, deleted, scene->now_ms);
}

static void see_deployment(struct scene *scene, const char *template, int replicas, int unavailable,
                           const char *status)
{
    see(scene, &kube_deployments,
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
static void add_replica(struct scene *scene, const char *template, const char *status)
{
    AUTO_FREE char *name = xasprintf("p%d", (int)++scene->workers);
    see(scene, &kube_pods, pod(name, template, "", status), false);
    fleet_adopt(&scene->cache, scene->workers, name, scene->now_ms);
}

static void want(struct scene *scene, int64_t replicas, struct replica_slot replica_slot)
{
    fleet_set_replicas(&scene->cache, &(struct desired_replicas){ replicas, &replica_slot,
                                                                  replica_slot.worker ? 1 : 0 });
}

/* Checks the next write, which then succeeds. */
static void expect(struct scene *scene, enum deployment_patch_kind kind, const char *patch)
{
    AUTO(deployment_patch_free)
    struct deployment_patch next = rollout_decide(&scene->cache, scene->now_ms);
    assert_int_equal(next.kind, kind);
    if (patch)
        assert_json(next.patch, patch);
    if (kind != AMEND_NOTHING)
        rollout_note_write(&scene->cache, &next, NULL, scene->now_ms);
}

static void expect_scale(struct scene *scene, int replicas, int unavailable)
{
    AUTO_FREE char *patch = xasprintf(
        "{'spec': {'replicas': %d, 'strategy': {'rollingUpdate': {'maxUnavailable': %d}}}}",
        replicas, unavailable);
    expect(scene, AMEND_SCALE, patch);
}

static void expect_trouble(const struct scene *scene, const char *words)
{
    AUTO_JSON json_t *entry = json_object();
    fleet_report(&scene->cache, &digits, "ml", scene->now_ms, entry);
    const char *trouble = json_get_text(entry, "trouble");
    if (words ? !trouble || !strstr(trouble, words) : trouble != NULL)
        fail_msg("the trouble is %s", trouble ? trouble : "none");
}

TEST(nothing_is_written_before_the_desired_replicas_and_both_lists)
{
    AUTO(scene_free) struct scene scene = unlisted_scene();
    expect(&scene, AMEND_NOTHING, NULL);
    want(&scene, 2, (struct replica_slot){ 0 });
    list_nothing(&scene, &kube_pods);
    expect(&scene, AMEND_NOTHING, NULL);
    list_nothing(&scene, &kube_deployments);
    expect(&scene, AMEND_TEMPLATE, NULL);
    expect(&scene, AMEND_NOTHING, NULL);
}

TEST(a_deployment_is_written_only_where_it_differs)
{
    AUTO(scene_free) struct scene scene = empty_scene();
    want(&scene, 2, (struct replica_slot){ 0 });
    see_deployment(&scene, NEW, 2, 0, "");
    expect(&scene, AMEND_NOTHING, NULL);
    see_deployment(&scene, NEW, 5, 0, "");
    expect_scale(&scene, 2, 0);
    see_deployment(&scene, OLD, 2, 0, "");
    expect(&scene, AMEND_TEMPLATE, NULL);
    see(&scene, &kube_deployments, xstrdup("{}"), true);
    expect(&scene, AMEND_TEMPLATE, NULL);
}

TEST(the_surplus_is_marked_just_before_the_count_drops)
{
    AUTO(scene_free) struct scene scene = empty_scene();
    see_deployment(&scene, NEW, 2, 0, "");
    add_replica(&scene, NEW, READY);
    add_replica(&scene, NEW, READY);
    want(&scene, 2, (struct replica_slot){ 2, 8080, true });
    expect(&scene, AMEND_NOTHING, NULL);
    want(&scene, 1, (struct replica_slot){ 0 });
    expect(&scene, AMEND_COST, "{'metadata': {'annotations': {'" ANNOTATION_COST "': '-1'}}}");
    assert_true(worker_cache_find(&scene.cache, 2)->replica.marked);
    want(&scene, 1, (struct replica_slot){ 2, 8080, false });
    expect(&scene, AMEND_COST, "{'metadata': {'annotations': {'" ANNOTATION_COST "': null}}}");
    expect_scale(&scene, 1, 0);
}

TEST(a_stop_is_owed_until_the_server_has_taken_it)
{
    AUTO(scene_free) struct scene scene = unlisted_scene();
    want(&scene, 0, (struct replica_slot){ 0 });
    AUTO(deployment_patch_free)
    struct deployment_patch first = rollout_decide(&scene.cache, scene.now_ms);
    rollout_note_write(&scene.cache, &first, "the server is down", scene.now_ms);
    assert_true(rollout_owes_stop(&scene.cache.fleet));
    expect_trouble(&scene, "the server is down");
    expect(&scene, AMEND_NOTHING, NULL);
    scene.now_ms += SECOND_MS;
    expect_scale(&scene, 0, 0);
    assert_false(rollout_owes_stop(&scene.cache.fleet));
    expect_trouble(&scene, NULL);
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
        { 4, 4, NULL, CROWDED_OUT, 1 },
        { 2, 2, NULL, CROWDED_OUT, 1 },
        { 1, 1, NULL, CROWDED_OUT, 0 },
        { 4, 4, NULL, TOO_LARGE, 0 },
        { 4, 4, NULL, RUNS, 0 },
        { 4, 2, CROWDED_OUT, CROWDED_OUT, 3 },
        { 3, 2, RUNS, CROWDED_OUT, 1 },
        { 1, 0, RUNS, CROWDED_OUT, 1 },
        { 2, 0, CROWDED_OUT, CROWDED_OUT, 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(scene_free) struct scene scene = empty_scene();
        want(&scene, cases[i].wanted, (struct replica_slot){ 0 });
        see_deployment(&scene, NEW, cases[i].wanted, 0, "");
        for (int j = 0; j < cases[i].ready; j++)
            add_replica(&scene, OLD, READY);
        if (cases[i].other_old)
            add_replica(&scene, OLD, cases[i].other_old);
        add_replica(&scene, NEW, cases[i].new);
        expect(&scene, AMEND_NOTHING, NULL);
        scene.now_ms += ROLLOUT_PATIENCE_MS;
        if (cases[i].unavailable)
            expect_scale(&scene, cases[i].wanted, cases[i].unavailable);
        else
            expect(&scene, AMEND_NOTHING, NULL);
        assert_int_equal(rollout_is_cornered(&scene.cache, scene.now_ms), cases[i].ready == 1);
    }
}

TEST(room_is_made_once_and_scaling_keeps_the_floor)
{
    AUTO(scene_free) struct scene scene = empty_scene();
    want(&scene, 4, (struct replica_slot){ 0 });
    see_deployment(&scene, NEW, 4, 1, "");
    for (int i = 0; i < 3; i++)
        add_replica(&scene, OLD, READY);
    add_replica(&scene, NEW, CROWDED_OUT);
    expect(&scene, AMEND_NOTHING, NULL);
    scene.now_ms += ROLLOUT_PATIENCE_MS;
    expect(&scene, AMEND_NOTHING, NULL);
    want(&scene, 6, (struct replica_slot){ 0 });
    expect_scale(&scene, 6, 3);
    want(&scene, 1, (struct replica_slot){ 0 });
    expect_scale(&scene, 1, 0);
}

TEST(a_quota_is_told_of_and_tried_again_once_a_pod_has_gone)
{
    AUTO(scene_free) struct scene scene = empty_scene();
    want(&scene, 1, (struct replica_slot){ 0 });
    add_replica(&scene, OLD, READY);
    see_deployment(&scene, NEW, 1, 0, REFUSED("3"));
    expect_trouble(&scene, "a replica cannot start: the namespace's quota \"q\" allows 2 of cpu");
    see_deployment(&scene, NEW, 1, 0, REFUSED("1"));
    expect_trouble(&scene, "beside the only replica");
    expect_trouble(&scene, "(cpu=2) is used up");

    expect(&scene, AMEND_NUDGE, NULL);
    scene.now_ms += SECOND_MS;
    expect(&scene, AMEND_NOTHING, NULL);
    see(&scene, &kube_pods, pod("p1", OLD, "", READY), true);
    scene.now_ms += SECOND_MS;
    expect(&scene, AMEND_NUDGE, NULL);
}

TEST(a_pod_is_a_new_replica_once)
{
    AUTO(scene_free) struct scene scene = empty_scene();
    struct worker_cache *cache = &scene.cache;
    see(&scene, &kube_pods, pod("leaves", OLD, ", 'deletionTimestamp': 'now'", RUNS), false);
    assert_null(fleet_find_new_replica(cache));
    see(&scene, &kube_pods, pod("comes", NEW, "", CROWDED_OUT), false);
    assert_string_equal(fleet_find_new_replica(cache)->replica.name, "comes");
    assert_int_equal(fleet_find_new_replica(cache)->replica.revision, 2);
    fleet_adopt(cache, 7, "comes", 0);
    assert_null(fleet_find_new_replica(cache));

    fleet_let_go(cache, worker_cache_find(cache, 7));
    see(&scene, &kube_pods, pod("comes", NEW, "", RUNS), false);
    assert_null(fleet_find_new_replica(cache));
    assert_string_equal(cache->orphans[0].name, "comes");
    list_nothing(&scene, &kube_pods);
    assert_int_equal(cache->member_count, 0);
}

TEST(an_adopted_replica_is_gone_only_once_its_own_list_lacks_it)
{
    AUTO(scene_free) struct scene scene = unlisted_scene();
    AUTO_JSON json_t *none = json_array();
    fleet_adopt(&scene.cache, 1, "p1", 0);
    worker_cache_note_all(&scene.cache, &kube_jobs, none);
    worker_cache_note_all(&scene.cache, &kube_pods, none);
    assert_int_equal(member_stage(scene.cache.members), MEMBER_COMING);
    assert_false(scene.cache.members[0].wants_job);
    list_nothing(&scene, &kube_pods);
    assert_int_equal(member_stage(scene.cache.members), MEMBER_ENDED);
}

TEST(the_report_says_where_it_is_and_why_it_cannot_be_reached)
{
    AUTO(scene_free) struct scene scene = empty_scene();
    see(&scene, &kube_services,
        xstrdup("{'spec': {'ports': [{'port': 80, 'nodePort': 30001}]},"
                " 'status': {'loadBalancer': {'ingress': [{'ip': '192.0.2.1'}]}}}"),
        false);
    AUTO_JSON json_t *entry = json_object();
    fleet_report(&scene.cache, &digits, "ml", scene.now_ms, entry);
    assert_json(entry, "{'address': 'digits.ml.svc', 'port': 80, 'external': '192.0.2.1',"
                       " 'node_port': 30001}");
    add_replica(&scene, NEW,
                "'containerStatuses': [{'name': 'drover', 'state': {'running': {}},"
                " 'lastState': {'terminated': {'reason': 'OOMKilled'}}}]");
    expect_trouble(&scene, "ran out of memory");
    list_nothing(&scene, &kube_services);
    expect_trouble(&scene, "`drover resume digits` makes it again");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_written_before_the_desired_replicas_and_both_lists),
        cmocka_unit_test(a_deployment_is_written_only_where_it_differs),
        cmocka_unit_test(the_surplus_is_marked_just_before_the_count_drops),
        cmocka_unit_test(a_stop_is_owed_until_the_server_has_taken_it),
        cmocka_unit_test(an_old_replica_makes_room_only_if_that_helps_and_another_serves),
        cmocka_unit_test(room_is_made_once_and_scaling_keeps_the_floor),
        cmocka_unit_test(a_quota_is_told_of_and_tried_again_once_a_pod_has_gone),
        cmocka_unit_test(a_pod_is_a_new_replica_once),
        cmocka_unit_test(an_adopted_replica_is_gone_only_once_its_own_list_lacks_it),
        cmocka_unit_test(the_report_says_where_it_is_and_why_it_cannot_be_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
