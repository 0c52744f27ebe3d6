#include "fake_workers.h"

#include "engine/metrics/report_processing.h"
#include "metric/journal_downsample.h"
#include "metric/summary.h"

static void assert_log(struct fixture *fixture, const char *expected)
{
    AUTO(buf_free) struct buf log = { 0 };
    fixture_save(fixture);
    fixture_read_log(fixture, (struct attempt_id){ 1, 1 }, &log);
    assert_string_equal(buf_str(&log), expected);
}

static double best_so_far(struct fixture *fixture)
{
    return curve_best(&fake_running_task(fixture, 1)->series.curve, false);
}

TEST(output_that_came_before_counts_once)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    fake_output(fixture, 1, STREAM_STDOUT, 0, "loss=3\nlo");
    fake_output(fixture, 1, STREAM_STDOUT, 0, "loss=3\n");
    fake_output(fixture, 1, STREAM_STDOUT, 7, "loss=2\n");
    assert_int_equal(fake_running_task(fixture, 1)->series.curve.len, 2);
    assert_log(fixture, "loss=3\nloss=2\n");
}

TEST(a_gap_joins_no_two_lines_and_shows_in_the_log)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    fake_output(fixture, 1, STREAM_STDOUT, 0, "loss=0.");
    fake_output(fixture, 1, STREAM_STDOUT, 100, "01\nloss=4\n");
    fake_exit(fixture, 1, 0);
    assert_true(fixture_row(fixture, 1)->value == 4);
    assert_int_equal(fixture_row(fixture, 1)->log_bytes, 110);
}

TEST(a_restart_at_any_byte_changes_nothing)
{
    const char *text = "loss=3 acc=2\n 50%\rloss=0.25 acc=1\n";
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
        AUTO_FREE char *start = xstrndup(text, cut);
        fake_print(fixture, 1, start);
        fixture_save(fixture);
        fixture_restart(fixture);
        fake_output(fixture, 1, STREAM_STDOUT, 0, text);
        fake_exit(fixture, 1, 0);
        assert_string_equal(fixture_row(fixture, 1)->metrics, "{\"loss\": 0.25, \"acc\": 1.0}");
        assert_log(fixture, text);
    }
}

TEST(each_stream_has_lines_of_its_own)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    fake_print(fixture, 1, "loss=1");
    fake_output(fixture, 1, STREAM_STDERR, 0, "9 warnings\n");
    fake_print(fixture, 1, "5\n");
    assert_true(best_so_far(fixture) == 15);
    assert_log(fixture, "loss=19 warnings\n5\n");
}

TEST(a_metric_file_is_the_only_source_and_stays_out_of_the_log)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(1, 1, "metric: {name: loss, goal: minimize, file: m.csv}");
    fake_print(fixture, 1, "loss=1\n");
    fake_output(fixture, 1, STREAM_METRIC_FILE, 0, "epoch,loss\n1,7\n");
    fake_exit(fixture, 1, 0);
    assert_true(fixture_row(fixture, 1)->value == 7);
    assert_log(fixture, "loss=1\n");
}

TEST(a_step_keeps_only_its_last_report)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(1, 1, "metric: {name: loss, goal: minimize, step: epoch}");
    fake_print(fixture, 1, "epoch=1\nloss=1\nloss=5\nepoch=2\nloss=4\n");
    assert_int_equal(fake_running_task(fixture, 1)->series.curve.len, 2);
    assert_true(best_so_far(fixture) == 4);
}

TEST(a_line_being_drawn_is_shown_but_is_no_report)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    fake_print(fixture, 1, "loss=3\nloss=1 acc=2\r");
    assert_true(report_processing_latest(&fixture->engine, fake_running_task(fixture, 1)) == 1);
    assert_true(best_so_far(fixture) == 3);
}

TEST(too_many_names_do_not_displace_the_metric)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    for (int i = 0; i < 3 * DOWNSAMPLE_MAX_KINDS; i++) {
        AUTO_FREE char *line = xasprintf("name%d=1\n", i);
        fake_print(fixture, 1, i == 5 ? "loss=2\n" : line);
    }
    assert_true(fake_running_task(fixture, 1)->journal.kind_count <= DOWNSAMPLE_MAX_KINDS);
    fake_print(fixture, 1, "acc=3\n");
    fake_exit(fixture, 1, 0);
    AUTO_JSON json_t *metrics = json_loads(fixture_row(fixture, 1)->metrics, 0, NULL);
    assert_in_range(json_object_size(metrics), SUMMARY_MAX_NAMES, SUMMARY_MAX_NAMES + 1);
    assert_true(json_get_real(metrics, "loss") == 2 && json_get_real(metrics, "acc") == 3);
}

TEST(a_long_log_keeps_its_head_and_its_tail)
{
    const int64_t block_bytes = 64 * KIB;
    const int blocks = 200;
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "");
    AUTO_FREE char *block = xcalloc(block_bytes + 1, 1);
    for (int i = 1; i <= blocks; i++) {
        fake_print(fixture, 1, memset(block, i, block_bytes));
        if (i % 8 == 0)
            fixture_save(fixture);
    }
    assert_int_equal(fake_count_actions(fixture, ACTION_ACK), blocks / 8);

    AUTO(buf_free) struct buf log = { 0 };
    fixture_read_log(fixture, (struct attempt_id){ 1, 1 }, &log);
    assert_int_equal(log.len, LOG_HEAD_BYTES + LOG_TAIL_BYTES);
    const unsigned char *bytes = (const unsigned char *)buf_str(&log);
    assert_int_equal(bytes[LOG_HEAD_BYTES - 1], LOG_HEAD_BYTES / block_bytes);
    assert_int_equal(bytes[LOG_HEAD_BYTES], blocks - LOG_TAIL_BYTES / block_bytes + 1);
}

TEST(a_flood_between_saves_takes_bounded_memory)
{
    const size_t block_bytes = 64 * KIB;
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "");
    AUTO_FREE char *block = xcalloc(block_bytes + 1, 1);
    for (int i = 0; i < 400; i++) {
        fake_print(fixture, 1, memset(block, 'x', block_bytes));
        assert_true(fixture->engine.log_bytes <= LOG_HEAD_BYTES + LOG_TAIL_BYTES + MIB);
    }
    fixture_save(fixture);
    AUTO(buf_free) struct buf log = { 0 };
    fixture_read_log(fixture, (struct attempt_id){ 1, 1 }, &log);
    assert_int_equal(log.len, LOG_HEAD_BYTES + LOG_TAIL_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(output_that_came_before_counts_once),
        cmocka_unit_test(a_gap_joins_no_two_lines_and_shows_in_the_log),
        cmocka_unit_test(a_restart_at_any_byte_changes_nothing),
        cmocka_unit_test(each_stream_has_lines_of_its_own),
        cmocka_unit_test(a_metric_file_is_the_only_source_and_stays_out_of_the_log),
        cmocka_unit_test(a_step_keeps_only_its_last_report),
        cmocka_unit_test(a_line_being_drawn_is_shown_but_is_no_report),
        cmocka_unit_test(too_many_names_do_not_displace_the_metric),
        cmocka_unit_test(a_long_log_keeps_its_head_and_its_tail),
        cmocka_unit_test(a_flood_between_saves_takes_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
