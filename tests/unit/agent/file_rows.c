#include "../unit.h"

#include <unistd.h>

#include "agent/metrics/file_rows.h"
#include "base/fs.h"

static void add_line(void *context, struct span row)
{
    buf_addf(context, "%.*s\n", (int)span_len(row), row.at);
}

/* Reads a file that grows by `piece` bytes at a time. */
static void assert_rows_by(size_t piece, const char *data, size_t len, const char *expected)
{
    AUTO_FD int fd = fd_from_memory("rows", data, len);
    AUTO(buf_free) struct buf found = { 0 };
    AUTO(file_rows_free) struct file_rows rows = { .may_be_document = true };
    struct line_sink sink = { add_line, &found };
    for (size_t size = piece; size < len; size += piece)
        file_rows_read(&rows, fd, (off_t)size, false, sink);
    file_rows_read(&rows, fd, (off_t)len, true, sink);
    tfevents_flush(&rows.events, sink);
    assert_string_equal(buf_str(&found), expected);
}

static void assert_rows(const char *const (*examples)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_rows_by(SIZE_MAX, examples[i][0], strlen(examples[i][0]), examples[i][1]);
        assert_rows_by(1, examples[i][0], strlen(examples[i][0]), examples[i][1]);
    }
}

static void read_fixture(const char *name, struct buf *out)
{
    AUTO_FREE char *path = xasprintf(TESTS_DIR "/fixtures/events/%s.tfevents", name);
    assert_ok(fs_read(path, MIB, out, &err));
}

#define FIRST_STEP "{\"step\": 0, \"val/loss\": 0.1, \"acc\": 0.0}\n"
#define LATER_STEPS                                                                                \
    "{\"step\": 1, \"val/loss\": 0.33333334, \"acc\": 1.0}\n"                                      \
    "{\"step\": 2, \"val/loss\": nan, \"acc\": 2.0}\n"

TEST(each_librarys_scalars_make_a_row_for_each_step)
{
    static const char *const cases[][2] = {
        { "pytorch", FIRST_STEP LATER_STEPS
          "{\"step\": 3, \"tensor\": 0.7, \"double\": 0.3333333333333333}\n" },
        { "tensorboardx", FIRST_STEP LATER_STEPS },
        { "tensorboard", FIRST_STEP LATER_STEPS },
        { "tensorflow", FIRST_STEP LATER_STEPS },
        { "lightning",
          "{\"step\": 3, \"val_loss\": 0.1, \"epoch\": 0.0, \"train_loss\": 2.0}\n"
          "{\"step\": 7, \"val_loss\": 0.33333334, \"epoch\": 1.0, \"train_loss\": 2.0}\n" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf file = { 0 };
        read_fixture(cases[i][0], &file);
        assert_rows_by(SIZE_MAX, file.data, file.len, cases[i][1]);
        assert_rows_by(1, file.data, file.len, cases[i][1]);
    }
}

TEST(a_damaged_record_gives_no_value)
{
    AUTO(buf_free) struct buf file = { 0 };
    read_fixture("tensorboard", &file);
    char *value = memmem(file.data, file.len, "\xcd\xcc\xcc\x3d", 4);
    assert_non_null(value);
    value[3]++;
    assert_rows_by(SIZE_MAX, file.data, file.len, "{\"step\": 0, \"acc\": 0.0}\n" LATER_STEPS);
}

TEST(a_csv_gives_whole_rows_after_its_header)
{
    static const char *const examples[][2] = {
        { "a,b\n1,2\r\n\n3,4", "1,2\n3,4\n" },
        { "\xef\xbb\xbf"
          "a\r1\r2\r",
          "1\n2\n" },
        { "a,b\n\"x\ny\",2\n", "\"x\ny\",2\n" },
        { "a,b\n5\",2\n3,4\n", "3,4\n" },
        { "#{\"t_start\": 1, \"env\": 2}\nr,l\n1,2\n", "1,2\n" },
        { "# lr=0.1, n=2\nA run,\n,\na,b\nnan,x\n1,2\n", "nan,x\n1,2\n" },
        { "# a run\n# a,b\n1,2\n", "1,2\n" },
    };
    assert_rows(examples, ARRAY_LEN(examples));
}

TEST(json_lines_stay_as_they_are)
{
    static const char *const examples[][2] = {
        { "{\"a\": 1}\r\n\n{\"b\":{\"c\":NaN},\"d\":[1,2]}",
          "{\"a\": 1}\n{\"b\":{\"c\":NaN},\"d\":[1,2]}\n" },
        { "{\"a\": 1}\nsome words, a=2\n{\"cut\n{\"a\": 3}{\"a\": 4}\n",
          "{\"a\": 1}\n{\"cut\n{\"a\": 3}\n{\"a\": 4}\n" },
    };
    assert_rows(examples, ARRAY_LEN(examples));
}

TEST(a_document_gives_its_curves_and_then_its_scalars)
{
    static const char *const examples[][2] = {
        { "\xef\xbb\xbf\n{\r\n \"acc\": 0.9,\r\n \"val\": {\"f1\": NaN}, \"split\": \"val\"\r\n}",
          "{\"acc\": 0.9, \"val.f1\": NaN, \"split\": \"val\"}\n" },
        { "{'a\"b': 1, 'c': [], 'd': ['x'], 'e': [[1, 2]],}", "{\"a\\\"b\": 1}\n" },
        { "{\"loss\": [3, 2], \"batch\": [5, 6, 7], \"val\": {\"loss\": [4, 1]}, \"best\": 1}",
          "{\"loss\": 3, \"val.loss\": 4}\n{\"loss\": 2, \"val.loss\": 1}\n"
          "{\"batch\": 5}\n{\"batch\": 6}\n{\"batch\": 7}\n{\"best\": 1}\n" },
        { "[{\"epoch\": 1, \"val\": {\"a\": 2}}, {\"epoch\": 2, \"l\": [1]}]",
          "{\"epoch\": 1, \"val.a\": 2}\n{\"epoch\": 2}\n" },
        { "{\"epoch\": 9, \"acc\": 5, \"log_history\": [{\"epoch\": 1, \"acc\": 2, \"f1\": 3}]}",
          "{\"epoch\": 1, \"log_history.acc\": 2, \"f1\": 3}\n{\"epoch\": 9, \"acc\": 5}\n" },
        { "{\"folds\": [{\"acc\": 1}, {\"acc\": 3}], \"mean\": 2}",
          "{\"folds.acc\": 1}\n{\"folds.acc\": 3}\n{\"mean\": 2}\n" },
        { "{\"loss\":{\"0\":3,\"1\":2},\"acc\":{\"0\":5,\"1\":6}}",
          "{\"loss\": 3, \"acc\": 5}\n{\"loss\": 2, \"acc\": 6}\n" },
        { "{\"epoch\": 3, \"per_class\": [1, 2]}", "{\"epoch\": 3}\n" },
        { "{\"acc\": 1, \"y_pred\": [0, 1], \"config\": {\"betas\": [1, 2]},"
          " \"rows\": [{\"id\": 1, \"acc\": 0}]}",
          "{\"acc\": 1}\n" },
    };
    assert_rows(examples, ARRAY_LEN(examples));
}

TEST(overlong_rows_are_skipped)
{
    static const int widths[] = { FILE_ROWS_MAX_ROW, FILE_ROWS_MAX_DOCUMENT };
    for (size_t i = 0; i < ARRAY_LEN(widths); i++) {
        AUTO_FREE char *csv = xasprintf("a,b\n1,%*s2\n3,4\n", widths[i], "");
        AUTO_FREE char *json = xasprintf("{\"a\": \"%*s\"}\n{\"a\": 1}\n", widths[i], "");
        assert_rows_by(MIB, csv, strlen(csv), "3,4\n");
        assert_rows_by(MIB, json, strlen(json), "{\"a\": 1}\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_librarys_scalars_make_a_row_for_each_step),
        cmocka_unit_test(a_damaged_record_gives_no_value),
        cmocka_unit_test(a_csv_gives_whole_rows_after_its_header),
        cmocka_unit_test(json_lines_stay_as_they_are),
        cmocka_unit_test(a_document_gives_its_curves_and_then_its_scalars),
        cmocka_unit_test(overlong_rows_are_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
