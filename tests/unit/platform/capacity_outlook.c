#include "fixture.h"

#include "platform/kubernetes/diagnose/capacity_outlook.h"
#include "platform/kubernetes/reconcile/claim_retry.h"
#include "platform/kubernetes/reconcile/spot_fallback.h"

#define REFUSED_POD(message, more)                                                                 \
    "{'status': {" more "'conditions': [{'type': 'PodScheduled', 'status': 'False', "              \
    "'reason': 'Unschedulable', 'message': '0/4 nodes are available: " message "'}]}}"
#define FULL REFUSED_POD("4 Insufficient nvidia.com/gpu.", "")
#define UNBOUND REFUSED_POD("pod has unbound immediate PersistentVolumeClaims.", "")
#define EVENT(reason, message, second)                                                             \
    "{'reason': '" reason "', 'message': '" message "', "                                          \
    "'lastTimestamp': '2030-01-01T00:00:0" second "Z'}"
#define SCALE_UP EVENT("TriggeredScaleUp", "pod triggered scale-up", "1")
#define NOMINATED EVENT("Nominated", "Pod should schedule on: nodeclaim/gpu-x7k2p", "1")
#define NO_QUOTA EVENT("FailedCreate", "Error creating: is forbidden: exceeded quota: gpus", "1")
#define QUEUED EVENT("Pending", "insufficient unused quota for nvidia.com/gpu in flavor l4", "1")
#define SUSPENDED "{'spec': {'suspend': true}}"

TEST(a_pods_prospects_follow_from_its_state_and_its_latest_events)
{
    static const struct {
        const char *job, *pod, *events;
        enum room room;
    } cases[] = {
        { "{}", NULL, "[]", ROOM_UNKNOWN },
        { "{}", NULL, "[" NO_QUOTA "]", ROOM_REFUSED },
        { "{}", NULL, "[" EVENT("FailedCreate", "a webhook timed out", "1") "]", ROOM_UNKNOWN },
        { "{}", "{}", "[" NO_QUOTA "]", ROOM_UNKNOWN },
        { "{}", "{'spec': {'nodeName': 'a'}}", "[" NO_QUOTA "]", ROOM_HELD },
        { "{}", FULL, NULL, ROOM_UNKNOWN },
        { "{}", FULL, "[]", ROOM_LACKING },
        { "{}", UNBOUND, "[]", ROOM_UNKNOWN },
        { "{}", REFUSED_POD("", "'nominatedNodeName': 'a', "), NULL, ROOM_COMING },
        { "{}", FULL, "[" SCALE_UP "]", ROOM_COMING },
        { "{}", FULL, "[" SCALE_UP "," EVENT("FailedScaleUp", "", "2") "]", ROOM_REFUSED },
        { "{}", FULL, "[" EVENT("NotTriggerScaleUp", "", "0") "," SCALE_UP "]", ROOM_COMING },
        { "{}", FULL, "[" NOMINATED "]", ROOM_COMING },
        { "{}", FULL, "[" NOMINATED "," EVENT("FailedScheduling", "0/4 nodes", "2") "]",
          ROOM_COMING },
        { "{}", FULL,
          "[" NOMINATED "," EVENT("FailedScheduling", "Failed to schedule pod, limits", "2") "]",
          ROOM_REFUSED },
        { SUSPENDED, NULL, "[]", ROOM_UNKNOWN },
        { SUSPENDED, NULL, "[" QUEUED "]", ROOM_REFUSED },
        { SUSPENDED, NULL, "[" QUEUED "," EVENT("UpdatedAdmissionCheck", "", "2") "]",
          ROOM_COMING },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *job = loose_json(cases[i].job);
        AUTO_JSON json_t *pod = cases[i].pod ? loose_json(cases[i].pod) : NULL;
        AUTO_JSON json_t *events = cases[i].events ? loose_json(cases[i].events) : NULL;
        enum room room = capacity_outlook_assess(
            &(struct pod_evidence){ .owner = job, .pod = pod, .events = events });
        if (room != cases[i].room)
            fail_msg("case %zu gives %d", i, room);
    }
}

TEST(a_gang_hopes_for_a_spot_node_only_briefly_unless_one_is_coming)
{
    static const struct {
        const char *keys, *events;
        bool falls_back;
    } cases[] = {
        { "nodes: 2", "[]", true },
        { "nodes: 2", "[" SCALE_UP "]", false },
        { "nodes: 1", "[]", false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = cluster_spec(cases[i].keys);
        AUTO_JSON json_t *pod = loose_json(FULL);
        AUTO_JSON json_t *events = loose_json(cases[i].events);
        AUTO(buf_free) struct buf why = { 0 };
        struct pod_evidence evidence = { spec, .pod = pod, .events = events };
        assert_int_equal(spot_fallback_is_due(&(struct spot_fallback){ .wait_ms = SPOT_WAIT_MS },
                                              &evidence, &(int64_t){ 0 }, MINUTE_MS, &why),
                         cases[i].falls_back);
    }
}

static bool is_replaced(int64_t *round_ms, const char *pod_text, int64_t added_ms, int64_t now_ms)
{
    AUTO_JSON json_t *pod = loose_json(pod_text);
    AUTO(buf_free) struct buf why = { 0 };
    struct pod_evidence evidence = { .pod = pod, .waited_ms = now_ms - added_ms };
    return claim_retry_is_due(round_ms, &evidence, now_ms, &why);
}

TEST(workers_with_an_unbound_claim_are_replaced_once_in_a_while)
{
    const int64_t due_ms = CLAIM_RETRY_AFTER_MS;
    int64_t round_ms = 0;
    assert_false(is_replaced(&round_ms, FULL, 0, due_ms));
    assert_false(is_replaced(&round_ms, UNBOUND, 0, due_ms - 1));
    assert_true(is_replaced(&round_ms, UNBOUND, 0, due_ms));
    assert_true(is_replaced(&round_ms, UNBOUND, 1, due_ms + 1));
    assert_false(is_replaced(&round_ms, UNBOUND, due_ms, due_ms + CLAIM_RETRY_EVERY_MS - 1));
    assert_true(is_replaced(&round_ms, UNBOUND, due_ms, due_ms + CLAIM_RETRY_EVERY_MS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pods_prospects_follow_from_its_state_and_its_latest_events),
        cmocka_unit_test(a_gang_hopes_for_a_spot_node_only_briefly_unless_one_is_coming),
        cmocka_unit_test(workers_with_an_unbound_claim_are_replaced_once_in_a_while),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
