#include "../unit.h"
#include "transcript.h"

static const struct setup file = { .name = "loss", .input = METRIC_FILE };

TEST(a_csv_is_read_by_its_header)
{
    const struct example examples[] = {
        { "epoch,loss\n1,0.5\n2,nan", "epoch=1 loss=0.5\nepoch=2 loss=nan\n" },
        { "loss\n0.5\n", "loss=0.5\n" },
        { "a,b,c\r\n1,,3\r\n,,\r\n\r\n,2,\r\n", "a=1 c=3\nb=2\n" },
        { "\xef\xbb\xbf\"a\",b\n1,2\n", "a=1 b=2\n" },
        { "\n  a  ,  val loss\n  1, 2\n", "a=1 val loss=2\n" },
        { "a;b,c\n1;2\n", "a=1 b,c=2\n" },
        { "a\tb\tc\n\t2\t3\n", "b=2 c=3\n" },
        { "\"a;x\",\"say \"\"b\"\"\"\n\"1\",2\n", "a;x=1 say \"b\"=2\n" },
        { "note,a\n\"two,\n3,lines\",1\n", "a=1\n" },
        { ",a,when\n0,tensor(0.5),12:30\n", "a=0.5\n" },
        { "a,b\n1\n1,2,3\n", "a=1\na=1 b=2\n" },
        { "a,b\n1,2\na,b\n3,4\n", "a=1 b=2\na=3 b=4\n" },
        { "a,b\n1,\"2", "" },
    };
    assert_examples(file, examples);
}

TEST(a_comma_is_decimal_where_it_can_be_nothing_else)
{
    const struct example examples[] = {
        { "a;b;c\n0,250;-1,5e-3;1234,567\n", "a=0.25 b=-0.0015 c=1234.567\n" },
        { "a;b\n1,234;0,5\n1,234;2\n", "a=1.234 b=0.5\nb=2\n" },
        { "a\tb\n0,5\t1,2,3\n", "a=0.5\n" },
        { "a,b\n\"0,5\",1\n", "b=1\n" },
    };
    assert_examples(file, examples);
}

static void add_source(void *context, const struct metric_line *line)
{
    buf_addf(context, "%.*s:%.*s ", (int)span_len(line->file), line->file.at,
             (int)span_len(line->unparsed), line->unparsed.at);
}

TEST(a_row_tells_its_file_and_its_unread_cell_across_restarts)
{
    const char *text = "{\"a\": 1}\n\vx/\"m.csv\nloss;t\n1;1:2\n1,234;x\nn/a;1\n\v\n{\"a\": 1}\n";
    AUTO(metric_rules_free) struct metric_rules *rules = setup_rules(file);
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, METRIC_FILE);
    AUTO(buf_free) struct buf found = { 0 };
    for (; *text; text++) {
        AUTO(buf_free) struct buf saved = { 0 };
        metric_reader_feed(reader, text, 1,
                           (struct metric_sink){ .on_line = add_source, .context = &found });
        metric_reader_save(reader, &saved);
        metric_reader_restore(reader, saved.data, saved.len);
    }
    assert_string_equal(buf_str(&found), ": x/\"m.csv: x/\"m.csv:1,234 x/\"m.csv: : ");
}

TEST(json_lines_need_no_header)
{
    const struct example examples[] = {
        { "{\"loss\": 1}\r\n\n{\"val\": {\"a\": NaN}}", "loss=1\nval.a=nan\n" },
        { "\xef\xbb\xbf{\"loss\": 1}\n", "loss=1\n" },
        { "{\"a\": \"\\\"\", \"loss\": 1}\n{\"cut\n{\"loss\": 2}\n", "loss=1\nloss=2\n" },
    };
    assert_examples(file, examples);
}

TEST(a_restart_drops_the_cut_line_and_the_header)
{
    const struct example examples[] = {
        { "a\n1\n2\fa,b\n3,4\n", "a=1\na=3 b=4\n" },
        { "a\n\"open\fb\n1\n", "b=1\n" },
        { "{\"a\": 1}\n{\"a\fb\n2\n", "a=1\nb=2\n" },
    };
    assert_examples(file, examples);
}

TEST(a_row_that_is_too_long_is_dropped)
{
    static const char *const starts[] = { "1,", "1,\"" };
    for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
        AUTO_FREE char *text = xasprintf("a,b\n%s%*s2\n3,4\n", starts[i], (int)METRIC_MAX_LINE, "");
        AUTO(buf_free) struct buf found = { 0 };
        transcribe(file, text, strlen(text), &found);
        assert_string_equal(buf_str(&found), "a=3 b=4\n");
    }
}

TEST(the_header_outlives_lost_bytes)
{
    AUTO(metric_rules_free) struct metric_rules *rules = setup_rules(file);
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, METRIC_FILE);
    AUTO(buf_free) struct buf found = { 0 };
    AUTO(buf_free) struct buf saved = { 0 };
    metric_reader_feed(reader, "a,b\n1,", 6, transcript_sink(&found));
    metric_reader_peek(reader, transcript_sink(&found));
    metric_reader_skip(reader);
    metric_reader_save(reader, &saved);
    metric_reader_restore(reader, saved.data, saved.len);
    metric_reader_feed(reader, "9\n3,4\n", 6, transcript_sink(&found));
    assert_string_equal(buf_str(&found), "a=3 b=4\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_csv_is_read_by_its_header),
        cmocka_unit_test(a_comma_is_decimal_where_it_can_be_nothing_else),
        cmocka_unit_test(a_row_tells_its_file_and_its_unread_cell_across_restarts),
        cmocka_unit_test(json_lines_need_no_header),
        cmocka_unit_test(a_restart_drops_the_cut_line_and_the_header),
        cmocka_unit_test(a_row_that_is_too_long_is_dropped),
        cmocka_unit_test(the_header_outlives_lost_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
