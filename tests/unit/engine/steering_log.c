#include "fixture.h"

#include <string.h>

#include "engine/steering/steering_log.h"

static void only_the_latest_changes_outlast_a_restart(void **state)
{
    (void)state;
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "");
    for (int i = 0; i <= STEERING_LOG_ENTRIES; i++) {
        AUTO_FREE char *id = xasprintf("%d", i);
        struct steering_change change = { .id = id, .action = "cancel", .text = "cancelled" };
        steering_log_add(&fixture->engine, change, fixture->now_ms);
    }
    fixture_save(fixture);
    fixture_restart(fixture);
    AUTO_JSON json_t *entries = steering_log_read(&fixture->engine);
    assert_int_equal(json_array_size(entries), STEERING_LOG_ENTRIES);
    assert_true(steering_log_has(&fixture->engine, "1"));
    assert_false(steering_log_has(&fixture->engine, "0"));
    assert_false(steering_log_has(&fixture->engine, NULL));
}

static void a_large_change_makes_a_small_printable_entry(void **state)
{
    (void)state;
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "");
    AUTO(buf_free) struct buf text = { 0 };
    static const int64_t tasks[1000] = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(tasks); i++)
        buf_adds(&text, "\x1b\xc3\xa9");
    struct steering_change change = {
        .by = text.data,
        .action = "add",
        .text = text.data,
        .tasks = tasks,
        .task_count = ARRAY_LEN(tasks),
    };
    steering_log_add(&fixture->engine, change, fixture->now_ms);
    assert_true(strlen(fixture->engine.run.steering) < KIB);
    AUTO_JSON json_t *entries = steering_log_read(&fixture->engine);
    const json_t *entry = json_array_get(entries, 0);
    assert_null(strchr(json_get_text(entry, "text"), '\x1b'));
    assert_int_equal(json_get_int(entry, "task_count"), ARRAY_LEN(tasks));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_latest_changes_outlast_a_restart),
        cmocka_unit_test(a_large_change_makes_a_small_printable_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
