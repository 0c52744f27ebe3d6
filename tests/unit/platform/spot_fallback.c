#include "fixture.h"

#include "platform/kubernetes/reconcile/spot_fallback.h"

#define POD(status, reason)                                                                        \
    "{'status': {'conditions': [{'type': 'PodScheduled', 'status': '" status                       \
    "', 'reason': '" reason "'}]}}"
#define UNSCHEDULABLE POD("False", "Unschedulable")
#define EVENT(reason, second)                                                                      \
    "{'reason': '" reason "', 'message': 'm', 'lastTimestamp': '2030-01-01T00:00:0" second "Z'}"

static bool falls_back(struct spot_fallback *fallback, const char *pod_text,
                       const char *events_text, int64_t unschedulable_since_ms, int64_t now_ms)
{
    AUTO_JSON json_t *pod = loose_json(pod_text);
    AUTO_JSON json_t *events = loose_json(events_text);
    AUTO(buf_free) struct buf why = { 0 };
    struct pod_evidence evidence = { .pod = pod, .events = events };
    bool result = spot_fallback_is_due(fallback, &evidence, &unschedulable_since_ms, now_ms, &why);
    assert_int_equal(result, why.len > 0);
    return result;
}

TEST(only_a_lasting_lack_of_spot_nodes_ends_the_wait)
{
    static const struct {
        const char *pod;
        const char *events;
        int64_t unschedulable_since_ms;
        bool falls_back;
    } cases[] = {
        { UNSCHEDULABLE, "[]", 0, true },
        { UNSCHEDULABLE, "[]", 1, false },
        { UNSCHEDULABLE, "[]", NEVER_MS, false },
        { UNSCHEDULABLE, "[" EVENT("TriggeredScaleUp", "1") "]", 0, true },
        { UNSCHEDULABLE, "[" EVENT("TriggeredScaleUp", "1") "]", 1, false },
        { UNSCHEDULABLE, "[" EVENT("NotTriggerScaleUp", "1") "]", NEVER_MS, true },
        { UNSCHEDULABLE, "[" EVENT("TriggeredScaleUp", "1") "," EVENT("FailedScaleUp", "2") "]", 1,
          true },
        { UNSCHEDULABLE, "[" EVENT("TriggeredScaleUp", "2") "," EVENT("FailedScaleUp", "1") "]", 1,
          false },
        { POD("True", ""), "[" EVENT("FailedScaleUp", "1") "]", 0, false },
        { POD("False", "SchedulingGated"), "[]", 0, false },
        { "null", "[]", 0, false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct spot_fallback fallback = { .wait_ms = SPOT_WAIT_MS };
        assert_int_equal(falls_back(&fallback, cases[i].pod, cases[i].events,
                                    cases[i].unschedulable_since_ms, SPOT_WAIT_MS),
                         cases[i].falls_back);
    }
}

TEST(the_fallback_applies_to_all_workers_for_a_while)
{
    AUTO(spec_free) struct spec *prefers = cluster_spec("resources: {spot: prefer}");
    AUTO(spec_free) struct spec *requires = cluster_spec("resources: {spot: true}");
    struct spot_fallback fallback = { .wait_ms = 10 };
    assert_false(spot_fallback_requires_spot(&fallback, requires, 0));
    assert_true(spot_fallback_requires_spot(&fallback, prefers, 0));

    assert_true(falls_back(&fallback, UNSCHEDULABLE, "[]", 0, 10));
    assert_true(falls_back(&fallback, UNSCHEDULABLE, "[]", NEVER_MS, 20));
    assert_false(spot_fallback_requires_spot(&fallback, prefers, 9 + SPOT_FALLBACK_MS));
    assert_true(spot_fallback_requires_spot(&fallback, prefers, 10 + SPOT_FALLBACK_MS));
    assert_false(falls_back(&fallback, UNSCHEDULABLE, "[]", NEVER_MS, 10 + SPOT_FALLBACK_MS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_lasting_lack_of_spot_nodes_ends_the_wait),
        cmocka_unit_test(the_fallback_applies_to_all_workers_for_a_while),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
