#include "../unit.h"

#include <math.h>

#include "coordinator/api_types/status_reply.h"

#define FORMAT_1_STATUS TESTS_DIR "/fixtures/format-1/curves/status.json"

static void assert_encodes_as(const struct field_table *table, const void *value, const char *text)
{
    AUTO_JSON json_t *json = json_fields_encode(table, value);
    AUTO_FREE char *actual = json_format(json);
    assert_string_equal(actual, text);
}

TEST(a_status_of_format_1_decodes)
{
    AUTO_JSON json_t *json = json_load_file(FORMAT_1_STATUS, 0, NULL);
    AUTO(run_status_free) struct run_status status = { 0 };
    run_status_decode(json, &status);
    assert_string_equal(status.name, "curves");
    assert_int_equal(status.kind, SPEC_SWEEP);
    assert_int_equal(status.state, RUN_STOPPED);
    assert_int_equal(status.tasks[TASK_PENDING], 2);
    assert_int_equal(run_status_progress(&status).ended, 1);
    assert_string_equal(status.metric.step, "epoch");
    assert_false(status.metric.source.present);
    assert_null(status.provenance);
    assert_true(status.best.present && status.best.value == 0.2);
    assert_ptr_equal(status.json, json);
}

TEST(missing_and_mistyped_members_read_as_null)
{
    AUTO_JSON json_t *json = json_loads("{\"name\": 1, \"total\": \"3\", \"workers\": {},"
                                        " \"best\": 7, \"warnings\": [1, \"w\"]}",
                                        0, NULL);
    AUTO(run_status_free) struct run_status status = { 0 };
    run_status_decode(json, &status);
    assert_null(status.name);
    assert_int_equal(status.total, NULL_INT);
    assert_int_equal(status.workers.len, 0);
    assert_false(status.best.present);
    assert_true(isnan(status.best.value) && isnan(status.elapsed_seconds));
    assert_int_equal(status.service.rollout, ROLLOUT_STATUS_NONE);
    assert_int_equal(status.warnings.len, 1);
    assert_false(run_status_is_active(&status));
}

TEST(a_state_of_a_newer_release_keeps_its_name)
{
    AUTO_JSON json_t *json = json_pack("{ss}", "state", "frozen");
    struct task_row row = task_row_decode(json);
    assert_int_equal(row.state, TASK_STATE_COUNT);
    assert_string_equal(row.state_name, "frozen");
}

TEST(a_task_row_encodes_as_it_was_decoded)
{
    const char *text =
        "{\"task\": 3, \"state\": \"pruned\", \"attempts\": 2, \"params\": {\"lr\": 1.0}, "
        "\"item\": null, \"value\": 2.0, \"metrics\": {}, \"reason\": \"slow\", \"output\": 2, "
        "\"checkpoint\": 0, \"revision\": null, \"reached\": null, \"best_step\": 4, "
        "\"last_step\": 4.5, \"last_value\": 2.5, \"at_best\": null, \"items\": [\"a\", \"b\"]}";
    AUTO_JSON json_t *json = json_loads(text, 0, NULL);
    struct task_row row = task_row_decode(json);
    assert_encodes_as(&task_row_fields, &row, text);
}

TEST(a_notice_has_no_members_of_an_attempt)
{
    const char *text = "{\"id\": 1, \"text\": \"stopped\", \"item\": null, \"item_count\": 0}";
    AUTO_JSON json_t *json = json_pack("{s[o]}", "events", json_loads(text, 0, NULL));
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    status_reply_decode(json, &reply);
    assert_null(reply.events.items[0].state_name);
    assert_encodes_as(&run_event_fields, &reply.events.items[0], text);
}

TEST(an_update_changes_only_the_members_that_it_has)
{
    struct service_status service = { true, .port = 80, .problem = "failing" };
    AUTO_JSON json_t *update = json_pack("{si si}", "port", 8080, "node_port", 30000);
    json_fields_update(&service_status_fields, update, NULL, &service);
    assert_encodes_as(&service_status_fields, &service,
                      "{\"address\": null, \"port\": 8080, \"replicas\": 0, \"ready\": 0, "
                      "\"updated\": 0, \"rollout\": \"done\", \"sleep\": \"awake\", \"held\": 0, "
                      "\"trouble\": \"failing\", "
                      "\"node_port\": 30000}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_status_of_format_1_decodes),
        cmocka_unit_test(missing_and_mistyped_members_read_as_null),
        cmocka_unit_test(a_state_of_a_newer_release_keeps_its_name),
        cmocka_unit_test(a_task_row_encodes_as_it_was_decoded),
        cmocka_unit_test(a_notice_has_no_members_of_an_attempt),
        cmocka_unit_test(an_update_changes_only_the_members_that_it_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
