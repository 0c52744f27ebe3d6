#include "fixture.h"

#include "platform/kubernetes/reconcile/worker_cache.h"

DEFINE_AUTO_STRUCT(struct worker_cache, worker_cache_free)

#define DELETED ", 'deletionTimestamp': 'now', 'deletionGracePeriodSeconds': 30"
#define FORCED ", 'deletionTimestamp': 'now', 'deletionGracePeriodSeconds': 0"
#define RUNS "'containerStatuses': [{'name': 'drover', 'state': {'running': {}}}]"
#define EXITED "{'name': 'drover', 'state': {'terminated': {}}}"
#define NODE_LOST                                                                                  \
    ", 'conditions': [{'type': 'Ready', 'status': 'False'},"                                       \
    " {'type': 'ContainersReady', 'status': 'True'}]"

/* Its uid is its name. */
static json_t *object(const char *name, int worker, const char *metadata, const char *status)
{
    AUTO_FREE char *text =
        xasprintf("{'metadata': {'name': '%s', 'uid': '%s', 'labels': {'drover/worker': '%d'}%s},"
                  " 'spec': {'nodeName': 'n', 'containers': []}, 'status': {%s}}",
                  name, name, worker, metadata, status);
    return loose_json(text);
}

/* Takes ownership of `seen`, as does see_only(). */
static void see(struct worker_cache *cache, const struct kube_kind *kind, json_t *seen,
                bool deleted)
{
    worker_cache_update(cache, kind, seen, deleted);
    json_decref(seen);
}

static void see_only(struct worker_cache *cache, const struct kube_kind *kind, json_t *seen)
{
    AUTO_JSON json_t *list = json_pack("[o*]", seen);
    worker_cache_replace(cache, kind, list);
}

static void assert_orphans(const struct worker_cache *cache, const char *expected)
{
    AUTO(buf_free) struct buf names = { 0 };
    for (size_t i = 0; i < cache->orphan_count; i++)
        buf_addf(&names, "%s/%s ", cache->orphans[i].kind->name, cache->orphans[i].name);
    assert_string_equal(buf_str(&names), expected);
}

static struct worker_cache cache_of(int workers)
{
    struct worker_cache cache;
    worker_cache_init(&cache);
    for (int worker = 1; worker <= workers; worker++)
        worker_cache_add(&cache, worker, 0);
    return cache;
}

TEST(the_phase_of_a_worker_follows_its_pod)
{
    static const struct {
        const char *metadata;
        const char *status;
        enum pod_phase phase;
    } pods[] = {
        { "", "'phase': 'Pending'", POD_PHASE_PENDING },
        { DELETED, "'phase': 'Pending'", POD_PHASE_ENDED },
        { "", RUNS, POD_PHASE_RUNNING },
        { DELETED, RUNS, POD_PHASE_RUNNING },
        { "", RUNS NODE_LOST, POD_PHASE_RUNNING },
        { DELETED, RUNS NODE_LOST, POD_PHASE_ENDED },
        { "", "'containerStatuses': [" EXITED "]", POD_PHASE_RUNNING },
        { "", "'containerStatuses': [" EXITED ", {'name': 'sidecar'}]", POD_PHASE_ENDED },
        { "", "'phase': 'Failed'", POD_PHASE_ENDED },
        { "", "'phase': 'Succeeded'", POD_PHASE_ENDED },
    };
    for (size_t i = 0; i < ARRAY_LEN(pods); i++) {
        AUTO(worker_cache_free) struct worker_cache cache = cache_of(1);
        see(&cache, &kube_pods, object("p", 1, pods[i].metadata, pods[i].status), false);
        assert_int_equal(cached_worker_phase(cache.workers), pods[i].phase);
    }
}

TEST(a_worker_without_a_pod_ends_with_its_job)
{
    AUTO(worker_cache_free) struct worker_cache cache = cache_of(3);
    see(&cache, &kube_jobs, object("waits", 1, "", ""), false);
    see(&cache, &kube_jobs, object("failed", 2, "", "'failed': 1"), false);
    see(&cache, &kube_jobs, object("deleted", 3, "", ""), true);
    assert_int_equal(cached_worker_phase(worker_cache_find(&cache, 1)), POD_PHASE_PENDING);
    assert_int_equal(cached_worker_phase(worker_cache_find(&cache, 2)), POD_PHASE_ENDED);
    assert_int_equal(cached_worker_phase(worker_cache_find(&cache, 3)), POD_PHASE_ENDED);
}

TEST(a_new_list_reveals_missed_deletions)
{
    AUTO(worker_cache_free) struct worker_cache cache = cache_of(2);
    see(&cache, &kube_pods, object("stays", 1, "", RUNS), false);
    see(&cache, &kube_pods, object("goes", 2, "", RUNS), false);
    see_only(&cache, &kube_pods, object("stays", 1, "", RUNS));
    assert_int_equal(cached_worker_phase(worker_cache_find(&cache, 1)), POD_PHASE_RUNNING);
    assert_int_equal(cached_worker_phase(worker_cache_find(&cache, 2)), POD_PHASE_ENDED);
}

TEST(a_job_that_no_list_shows_is_made_again_unless_its_worker_was_adopted)
{
    AUTO(worker_cache_free) struct worker_cache cache = cache_of(3);
    cache.workers[2].adopted = true;
    assert_int_equal(cached_worker_phase(&cache.workers[2]), POD_PHASE_PENDING);
    see_only(&cache, &kube_jobs, object("j", 1, "", ""));
    assert_false(cache.workers[0].needs_job);
    assert_true(cache.workers[1].needs_job);
    assert_false(cache.workers[2].needs_job);
    assert_int_equal(cached_worker_phase(&cache.workers[2]), POD_PHASE_ENDED);
}

TEST(an_adopted_worker_is_not_judged_by_its_job_before_its_pod_is_listed)
{
    AUTO(worker_cache_free) struct worker_cache cache = cache_of(1);
    cache.workers[0].adopted = cache.workers[0].awaits_pod_list = true;
    see_only(&cache, &kube_jobs, object("j", 1, "", "'failed': 1"));
    assert_int_equal(cached_worker_phase(cache.workers), POD_PHASE_PENDING);
    see_only(&cache, &kube_pods, NULL);
    assert_int_equal(cached_worker_phase(cache.workers), POD_PHASE_ENDED);
}

TEST(an_orphan_is_deleted_once_unless_it_is_already_ending)
{
    AUTO(worker_cache_free) struct worker_cache cache = cache_of(1);
    see(&cache, &kube_pods, object("first", 1, "", RUNS), false);
    see(&cache, &kube_pods, object("second", 1, "", RUNS), false);
    see(&cache, &kube_pods, object("second", 1, "", RUNS), false);
    see(&cache, &kube_jobs, object("unknown", 9, "", ""), false);
    see(&cache, &kube_pods, object("stuck", 9, DELETED, RUNS), false);
    see(&cache, &kube_pods, object("forced", 9, FORCED, RUNS), false);
    see(&cache, &kube_pods, object("finished", 9, "", "'phase': 'Failed'"), false);
    see(&cache, &kube_pods, object("gone", 9, "", RUNS), true);
    assert_orphans(&cache, "Pod/second Job/unknown Pod/stuck ");
    assert_json(json_at(cache.workers[0].pod.object, "metadata"),
                "{'name': 'first', 'uid': 'first'}");
    assert_json(json_at(cache.workers[0].pod.object, "spec"), "{'nodeName': 'n'}");
}

TEST(a_dropped_worker_leaves_its_objects_to_be_deleted)
{
    AUTO(worker_cache_free) struct worker_cache cache = cache_of(3);
    see(&cache, &kube_jobs, object("j", 2, "", ""), false);
    see(&cache, &kube_pods, object("p", 2, "", RUNS), false);
    see(&cache, &kube_jobs, object("gone", 1, "", ""), true);
    worker_cache_drop(&cache, worker_cache_find(&cache, 2));
    worker_cache_drop(&cache, worker_cache_find(&cache, 1));
    assert_orphans(&cache, "Job/j Pod/p ");
    assert_int_equal(cache.worker_count, 1);
    assert_int_equal(cache.workers[0].id, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_phase_of_a_worker_follows_its_pod),
        cmocka_unit_test(a_worker_without_a_pod_ends_with_its_job),
        cmocka_unit_test(a_new_list_reveals_missed_deletions),
        cmocka_unit_test(a_job_that_no_list_shows_is_made_again_unless_its_worker_was_adopted),
        cmocka_unit_test(an_adopted_worker_is_not_judged_by_its_job_before_its_pod_is_listed),
        cmocka_unit_test(an_orphan_is_deleted_once_unless_it_is_already_ending),
        cmocka_unit_test(a_dropped_worker_leaves_its_objects_to_be_deleted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
