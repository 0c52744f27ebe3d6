#include "../plain.h"

#include "cli/view/resource_usage_text.h"
#include "cli/view/worker_table.h"

/* The text is JSON with single quotes in place of double ones. */
static struct run_status load(const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    AUTO_JSON json_t *json = json_loads(copy, 0, NULL);
    assert_non_null(json);
    struct run_status status = { 0 };
    run_status_decode(json, &status);
    return status;
}

static void assert_table(const char *text, size_t limit, const char *expected)
{
    AUTO(run_status_free) struct run_status status = load(text);
    AUTO(text_table_free) struct text_table table = { 0 };
    AUTO(buf_free) struct buf styled = { 0 };
    worker_table_add(&table, &status, limit, false);
    text_table_render(&table, 0, 0, &styled);
    assert_plain(&styled, expected);
}

TEST(a_missing_measurement_is_unknown_and_never_zero)
{
    assert_table("{'kind': 'sweep', 'workers': ["
                 "{'id': 1, 'state': 'active', 'tasks': 4, 'gpu_count': 1, 'usage': {"
                 "'gpu_percent': 0, 'gpu_memory_bytes': 0, 'gpu_memory_total_bytes': 17179869184,"
                 "'cpu': 0.0, 'memory_bytes': 1048576}},"
                 "{'id': 2, 'state': 'active', 'tasks': 1, 'gpu_count': 1, 'usage': {"
                 "'gpu_percent': null, 'gpu_memory_bytes': null, 'cpu': 1.5}},"
                 "{'id': 3, 'state': 'starting', 'tasks': 0, 'gpu_count': 0, 'usage': null}]}",
                 9,
                 "WORKER  STATE     TASKS  GPU      GPU MEMORY  CPU      MEMORY\n"
                 "1       active    4      0%       0.0/16 GiB  0.00     1 MiB\n"
                 "2       active    1      unknown  unknown     1.50     unknown\n"
                 "3       starting  0      -        -           unknown  unknown\n");
}

TEST(replicas_are_listed_by_task_and_the_overflow_is_counted)
{
    assert_table("{'kind': 'service', 'workers': ["
                 "{'id': 1, 'task': 7, 'state': 'active', 'revision': 2, 'ready': true,"
                 "'usage': {'connections': 12}}, {}, {}]}",
                 3,
                 "REPLICA  STATE  REV  CPU      MEMORY   CONNS\n"
                 "7        ready  2    unknown  unknown  12\n"
                 "and 2 more\n");
}

TEST(gpu_use_is_shown_once_a_run_has_been_measured)
{
    static const char *const cases[][2] = {
        { "{'elapsed_seconds': 0.2, 'usage': {'gpu_hours': 0.0001}}", "" },
        { "{'elapsed_seconds': 900, 'usage': {'gpu_hours': 0, 'cpu': 1}}", "" },
        { "{'elapsed_seconds': 900, 'usage': {'gpu_hours': 0.25}}",
          "0.25 GPU-hours held, mean use unknown, peak memory unknown" },
        { "{'usage': {'gpu_hours': 12.34, 'gpu_percent': 61.7, 'peak_gpu_memory_bytes': 1610612736,"
          "'gpu_memory_total_bytes': 17179869184}}",
          "12.3 GPU-hours held, mean use 62%, peak memory 1.5/16 GiB" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(run_status_free) struct run_status status = load(cases[i][0]);
        AUTO(buf_free) struct buf text = { 0 };
        usage_text_add_gpus(&text, &status);
        assert_plain(&text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_measurement_is_unknown_and_never_zero),
        cmocka_unit_test(replicas_are_listed_by_task_and_the_overflow_is_counted),
        cmocka_unit_test(gpu_use_is_shown_once_a_run_has_been_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
