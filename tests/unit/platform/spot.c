#include "fixture.h"

#include "platform/kubernetes/reconcile/spot.h"

#define POD(status, reason)                                                                        \
    "{'status': {'conditions': [{'type': 'PodScheduled', 'status': '" status                       \
    "', 'reason': '" reason "'}]}}"
#define UNPLACED POD("False", "Unschedulable")
#define EVENT(reason, second)                                                                      \
    "{'reason': '" reason "', 'message': 'm', 'lastTimestamp': '2030-01-01T00:00:0" second "Z'}"

static bool gives_way(struct spot_market *market, const char *pod_text, const char *events_text,
                      int64_t unplaced_ms, int64_t now_ms)
{
    AUTO_JSON json_t *pod = loose_json(pod_text);
    AUTO_JSON json_t *events = loose_json(events_text);
    AUTO(buf_free) struct buf why = { 0 };
    struct evidence evidence = { .pod = pod, .events = events };
    bool result = spot_gives_way(market, &evidence, &unplaced_ms, now_ms, &why);
    assert_int_equal(result, why.len > 0);
    return result;
}

TEST(only_a_lasting_lack_of_spot_nodes_ends_the_wait)
{
    static const struct {
        const char *pod;
        const char *events;
        int64_t unplaced_ms;
        bool gives_way;
    } cases[] = {
        { UNPLACED, "[]", 0, true },
        { UNPLACED, "[]", 1, false },
        { UNPLACED, "[]", NEVER_MS, false },
        { UNPLACED, "[" EVENT("TriggeredScaleUp", "1") "]", 0, true },
        { UNPLACED, "[" EVENT("TriggeredScaleUp", "1") "]", 1, false },
        { UNPLACED, "[" EVENT("NotTriggerScaleUp", "1") "]", NEVER_MS, true },
        { UNPLACED, "[" EVENT("TriggeredScaleUp", "1") "," EVENT("FailedScaleUp", "2") "]", 1,
          true },
        { UNPLACED, "[" EVENT("TriggeredScaleUp", "2") "," EVENT("FailedScaleUp", "1") "]", 1,
          false },
        { POD("True", ""), "[" EVENT("FailedScaleUp", "1") "]", 0, false },
        { POD("False", "SchedulingGated"), "[]", 0, false },
        { "null", "[]", 0, false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct spot_market market = { .patience_ms = SPOT_PATIENCE_MS };
        assert_int_equal(gives_way(&market, cases[i].pod, cases[i].events, cases[i].unplaced_ms,
                                   SPOT_PATIENCE_MS),
                         cases[i].gives_way);
    }
}

TEST(one_worker_s_wait_speaks_for_all_but_only_for_a_while)
{
    AUTO(spec_free) struct spec *prefers = cluster_spec("resources: {spot: prefer}");
    AUTO(spec_free) struct spec *pod_policy = cluster_spec("resources: {spot: true}");
    struct spot_market market = { .patience_ms = 10 };
    assert_false(spot_insists(&market, pod_policy, 0));
    assert_true(spot_insists(&market, prefers, 0));

    assert_true(gives_way(&market, UNPLACED, "[]", 0, 10));
    assert_true(gives_way(&market, UNPLACED, "[]", NEVER_MS, 20));
    assert_false(spot_insists(&market, prefers, 9 + SPOT_FALLBACK_MS));
    assert_true(spot_insists(&market, prefers, 10 + SPOT_FALLBACK_MS));
    assert_false(gives_way(&market, UNPLACED, "[]", NEVER_MS, 10 + SPOT_FALLBACK_MS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_lasting_lack_of_spot_nodes_ends_the_wait),
        cmocka_unit_test(one_worker_s_wait_speaks_for_all_but_only_for_a_while),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
