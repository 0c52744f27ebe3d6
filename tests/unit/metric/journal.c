#include "../unit.h"
#include "recorded.h"

#include <math.h>

#include "metric/journal_downsample.h"
#include "metric/number_codec.h"
#include "metric/summary.h"

static struct series find_series(const struct recorded *recorded)
{
    AUTO(line_choice_free) struct line_choice choice = { 0 };
    struct metric_query query = { .name = recorded->metric };
    struct series series = { 0 };
    assert_true(line_choice_make(&recorded->journal, &query, &choice, NULL));
    series_build(&series, &recorded->journal, &choice, &query);
    return series;
}

TEST(a_number_is_packed_exactly_and_a_printed_one_in_few_bytes)
{
    static const struct {
        double value;
        size_t bytes;
    } cases[] = { { 0, 1 },     { 3, 1 },       { -0.5, 2 },      { 0.1234, 3 }, { 1e-5, 1 },
                  { 1e300, 9 }, { 1.0 / 3, 9 }, { -INFINITY, 9 }, { 5e-324, 9 } };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf bytes = { 0 };
        double value = cases[i].value;
        number_codec_real(&(struct codec){ .out = &bytes }, &value);
        assert_int_equal(bytes.len, cases[i].bytes);
        value = NAN;
        number_codec_real(&(struct codec){ .in = { bytes.data, bytes.len } }, &value);
        assert_true(value == cases[i].value);
    }
}

TEST(a_journal_that_is_cut_anywhere_opens_with_its_whole_rows)
{
    AUTO(recorded_free) struct recorded recorded;
    recorded_open(&recorded, "a", NULL);
    recorded_add(&recorded, "a=1\nval b=0.123456789012345678 c=nan\na=2");
    const struct buf *whole = &recorded.journal.bytes;
    int64_t rows = 0;
    for (size_t len = 0; len <= whole->len; len++) {
        struct buf bytes = { 0 };
        AUTO(journal_free) struct journal journal;
        buf_add(&bytes, whole->data, len);
        journal_open(&journal, &bytes, NULL);
        assert_in_range(journal.end.number, rows, rows + 1);
        rows = journal.end.number;
    }
    assert_int_equal(rows, 3);
}

TEST(thinning_is_even_and_keeps_what_decides_a_score)
{
    const int steps = 5 * DOWNSAMPLE_MAX_ROWS;
    AUTO(buf_free) struct buf text = { 0 };
    for (int step = 1; step <= steps; step++) {
        double loss = step == 777 ? -1 : step == 50001 ? NAN : step == 60002 ? 99 : step % 13;
        buf_addf(&text, "loss=%g\n", loss);
        if (step % 1000 == 0)
            buf_adds(&text, "val acc=1\n");
    }
    AUTO(recorded_free) struct recorded recorded;
    recorded_open(&recorded, "loss", NULL);
    recorded_add(&recorded, text.data);
    AUTO(series_free) struct series series = find_series(&recorded);
    const struct point *points = series.curve.points;
    assert_in_range(series.curve.len, DOWNSAMPLE_MAX_ROWS / 10, DOWNSAMPLE_MAX_ROWS);
    assert_true(points[0].step == 1 && curve_last(&series.curve).step == steps);
    assert_true(points[series_score(&series, false, false).index].step == 777);
    assert_true(points[series_score(&series, true, false).index].step == 60002);
    bool has_nan = false;
    for (size_t i = 1; i < series.curve.len; i++) {
        assert_true(points[i].step - points[i - 1].step <= 32);
        has_nan |= isnan(points[i].value) && points[i].step == 50001;
    }
    assert_true(has_nan);
    assert_int_equal(recorded.journal.kinds[1].kept, steps / 1000);
}

TEST(a_field_that_is_always_nan_does_not_hide_the_nan_of_another)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (int step = 1; step <= 2 * DOWNSAMPLE_MAX_ROWS; step++)
        buf_addf(&text, "norm=nan loss=%s\n", step == 7003 ? "nan" : "1");
    AUTO(recorded_free) struct recorded recorded;
    recorded_open(&recorded, "loss", NULL);
    recorded_add(&recorded, text.data);
    AUTO(series_free) struct series series = find_series(&recorded);
    bool has_nan = false;
    for (size_t i = 0; i < series.curve.len; i++)
        has_nan |= isnan(series.curve.points[i].value) && series.curve.points[i].step == 7003;
    assert_true(series.is_downsampled && has_nan);
}

TEST(thinning_brings_back_no_report_that_was_replaced)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (int step = 1; step <= DOWNSAMPLE_MAX_ROWS; step++)
        buf_addf(&text, "step=%d loss=1\nstep=%d loss=%d\n", step, step, 5 + step % 3);
    AUTO(recorded_free) struct recorded recorded;
    recorded_open(&recorded, "loss", "step");
    recorded_add(&recorded, text.data);
    AUTO(series_free) struct series series = find_series(&recorded);
    assert_true(series.is_downsampled && series_score(&series, false, false).value == 5);
}

TEST(lines_that_each_have_a_new_word_make_one_curve)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (int step = 1; step <= 2 * DOWNSAMPLE_MAX_KINDS; step++)
        buf_addf(&text, "step %d id z%c%c%c loss=%d\n", step, 'a' + step % 26, 'a' + step / 26 % 26,
                 'a' + step / 676, step == 20 ? 1 : 5);
    AUTO(recorded_free) struct recorded recorded;
    recorded_open(&recorded, "loss", NULL);
    recorded_add(&recorded, text.data);
    AUTO(series_free) struct series series = find_series(&recorded);
    assert_int_equal(series.curve.len, 2 * DOWNSAMPLE_MAX_KINDS);
    assert_int_equal(series_score(&series, false, false).index, 19);
}

TEST(wide_rows_stay_within_the_limit)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (int step = 1; step <= 5000; step++) {
        for (int i = 0; i < 100; i++)
            buf_addf(&text, "m%d=%.17g%c", i, 1.0 / (3 * step + 0.7), i < 99 ? ' ' : '\n');
    }
    AUTO(recorded_free) struct recorded recorded;
    recorded_open(&recorded, "m99", NULL);
    recorded_add(&recorded, text.data);
    assert_true(recorded.journal.bytes.len <= DOWNSAMPLE_MAX_BYTES);
    assert_int_equal(recorded.journal.kinds[0].count, 5000);
}

TEST(the_other_metrics_at_a_report_are_those_of_its_epoch)
{
    static const struct {
        const char *printed, *at_best;
    } cases[] = {
        { "a=2 b=5\na=1 b=6\na=3 b=7\ntest c=1", "{\"a\": 1.0, \"b\": 6.0}" },
        { "b=5\na=2\nb=6\na=1\nb=7\na=3", "{\"b\": 6.0, \"a\": 1.0}" },
        { "a=2\nb=5\na=1\nb=6\na=3\nb=7", "{\"b\": 6.0, \"a\": 1.0}" },
        { "b=4\nb=5\na=2\nb=9\nb=6\na=1\nb=7\na=3", "{\"b\": 6.0, \"a\": 1.0}" },
        { "step=1 b=5\nstep=2 a=1\nstep=2 b=6\nstep=3 b=7\nstep=4 a=2",
          "{\"step\": 2.0, \"b\": 6.0, \"a\": 1.0}" },
        { "step=1 b=5\nepoch=1 step=1 a=2\nstep=2 b=7\nstep=3 b=6\nepoch=2 step=3 a=1\nstep=4 b=8",
          "{\"step\": 3.0, \"b\": 6.0, \"epoch\": 2.0, \"a\": 1.0}" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(recorded_free) struct recorded recorded;
        recorded_open(&recorded, "a", NULL);
        recorded_add(&recorded, cases[i].printed);
        AUTO(series_free) struct series series = find_series(&recorded);
        AUTO_JSON json_t *values =
            summary_at(&recorded.journal, &series, series_score(&series, false, false).index);
        AUTO_FREE char *text = json_format(values);
        assert_string_equal(text, cases[i].at_best);
    }
}

TEST(the_steps_after_an_epochs_report_belong_to_the_next_epoch)
{
    const char *const named_steps[] = { NULL, "epoch" };
    for (size_t i = 0; i < ARRAY_LEN(named_steps); i++) {
        AUTO(recorded_free) struct recorded recorded;
        recorded_open(&recorded, "a", named_steps[i]);
        recorded_add(&recorded, "step=1 b=1\nstep=2 b=2\nepoch=1 a=3\n"
                                "step=3 b=3\nstep=4 b=4\nepoch=2 a=2\n"
                                "step=5 b=5\nstep=6 b=6\nepoch=3 a=1");
        AUTO(series_free) struct series series = find_series(&recorded);
        assert_int_equal(series.curve.len, 3);
        for (size_t epoch = 1; epoch <= 3; epoch++) {
            AUTO_JSON json_t *values = summary_at(&recorded.journal, &series, epoch - 1);
            assert_true(json_number_value(json_object_get(values, "b")) == 2.0 * (double)epoch);
        }
    }
}

TEST(notices_and_arguments_are_not_among_the_metrics)
{
    AUTO(recorded_free) struct recorded recorded;
    recorded_open(&recorded, "a", NULL);
    recorded_add(&recorded, "Namespace(x=1)\nSeed set to 0\nTrainable params: 4.5 K\nTPU "
                            "available: False, using: 0 TPU cores\n"
                            "`Trainer.fit` stopped: `max_epochs=3` reached. Bye now\n"
                            "/lib/x.py:21: careful\nrows: 7 written\nbleu 2 wps 9");
    AUTO_JSON json_t *values = summary_last(&recorded.journal);
    AUTO_FREE char *text = json_format(values);
    assert_string_equal(text, "{\"rows\": 7.0, \"bleu\": 2.0, \"wps\": 9.0}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_number_is_packed_exactly_and_a_printed_one_in_few_bytes),
        cmocka_unit_test(a_journal_that_is_cut_anywhere_opens_with_its_whole_rows),
        cmocka_unit_test(thinning_is_even_and_keeps_what_decides_a_score),
        cmocka_unit_test(a_field_that_is_always_nan_does_not_hide_the_nan_of_another),
        cmocka_unit_test(thinning_brings_back_no_report_that_was_replaced),
        cmocka_unit_test(lines_that_each_have_a_new_word_make_one_curve),
        cmocka_unit_test(wide_rows_stay_within_the_limit),
        cmocka_unit_test(the_other_metrics_at_a_report_are_those_of_its_epoch),
        cmocka_unit_test(the_steps_after_an_epochs_report_belong_to_the_next_epoch),
        cmocka_unit_test(notices_and_arguments_are_not_among_the_metrics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
