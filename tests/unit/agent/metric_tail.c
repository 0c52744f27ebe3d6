#include "../scratch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/metrics/configured_file.h"

struct fixture {
    struct configured_file file;
    struct row_stream stream;
    time_t seconds;
};

/* Writes in place, and gives the file a time that does not depend on the clock. */
static void write_bytes(struct fixture *fixture, const char *path, int flags, const char *data,
                        size_t len)
{
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | flags, 0600);
    struct timespec time = { ++fixture->seconds, 0 };
    assert_true(fd_write_all(fd, data, len));
    assert_int_equal(futimens(fd, (struct timespec[]){ time, time }), 0);
}

/* Applies a change such as "a+text". The letter names the file; `+` appends and `=` overwrites. */
static void apply(struct fixture *fixture, const char *change)
{
    AUTO_FREE char *path = xasprintf("%c.out", change[0]);
    write_bytes(fixture, path, change[1] == '+' ? O_APPEND : O_TRUNC, change + 2,
                strlen(change + 2));
}

static void start(struct fixture *fixture, enum tail_mode mode, bool is_restored)
{
    fixture->stream.fd = open("sent", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    fixture->file = (struct configured_file){ .pattern = "*.out*", .mode = mode };
    configured_file_start(&fixture->file, is_restored);
}

static void poll_at(struct fixture *fixture, enum tail_phase time)
{
    configured_file_poll(&fixture->file, time, &fixture->stream);
    row_stream_flush(&fixture->stream);
}

static void finish(struct fixture *fixture)
{
    close(fixture->stream.fd);
    configured_file_free(&fixture->file);
    row_stream_free(&fixture->stream);
    fs_discard("a.out");
    fs_discard("b.out");
}

struct scenario {
    const char *before; /* a change made before the attempt, or NULL */
    const char *changes[5];
    const char *sent;
    enum tail_mode mode;
    bool is_restored;
    bool is_killed;
};

static void assert_scenarios(const struct scenario *scenarios, size_t count)
{
    for (const struct scenario *scenario = scenarios; scenario < scenarios + count; scenario++) {
        struct fixture fixture = { 0 };
        if (scenario->before)
            apply(&fixture, scenario->before);
        start(&fixture, scenario->mode, scenario->is_restored);
        poll_at(&fixture, TAIL_RUNNING);
        for (const char *const *change = scenario->changes; *change; change++) {
            apply(&fixture, *change);
            poll_at(&fixture, TAIL_RUNNING);
        }
        poll_at(&fixture, scenario->is_killed ? TAIL_KILLED : TAIL_EXITED);
        finish(&fixture);
        assert_file("sent", scenario->sent);
    }
}

TEST(only_this_attempts_rows_are_sent)
{
    static const struct scenario scenarios[] = {
        { NULL, { "a+h\n1\n" }, .sent = "\v\nh\n1\n" },
        { "a=h\n1\n", { NULL }, .sent = "" },
        { "a=h\n1\n", { "a+2\n" }, .sent = "\v\nh\n2\n" },
        { "a={\"a\": 1}\n", { "a+{\"a\": 2}\n" }, .sent = "{\"a\": 2}\n" },
        { "a=h\n1\n", { "a=h\n1\n" }, .sent = "\v\nh\n1\n" },
        { "a=h\n1\n", { "a=", "a+h\n1\n2\n" }, .sent = "\v\nh\n1\n2\n" },
        { "a=h\n1\n", { "b+h\n1\n2\n" }, .sent = "\v\nh\n1\n2\n" },
        { "a={\"a\": 1}", { "a={\"a\": 1}" }, .sent = "{\"a\": 1}\n" },
    };
    assert_scenarios(scenarios, ARRAY_LEN(scenarios));
}

TEST(a_rewritten_file_repeats_no_row)
{
    static const struct scenario scenarios[] = {
        { NULL, { "a=b\n1\n", "a=a,b\n,1.0\n2,\n" }, .sent = "\v\nb\n1\n\v\na,b\n2,\n" },
        { NULL, { "a=h\n1\n1\n", "a=h\n1\n", "a=", "a=h\n1\n1\n1\n" }, .sent = "\v\nh\n1\n1\n1\n" },
        { NULL, { "a=h\n1\n", "a=h\n2\n", "a=h\n1\n" }, .sent = "\v\nh\n1\n2\n1\n" },
        { NULL, { "a=a,b\n1,2\n", "a=a,b\n2,1\n" }, .sent = "\v\na,b\n1,2\n2,1\n" },
        { NULL,
          { "a={\"a\": [1], \"n\": 5}", "a={\"a\": [1, ", "a={\"a\": [1, 2], \"n\": 5}" },
          .sent = "{\"a\": 1}\n{\"n\": 5}\n{\"a\": 2}\n" },
        { NULL, { "a+h\n1\n", "b+g\n2\n", "a+3\n" }, .sent = "\v\nh\n1\n\v\ng\n2\n\v\nh\n3\n" },
    };
    assert_scenarios(scenarios, ARRAY_LEN(scenarios));
}

TEST(a_restored_file_goes_on_if_it_only_gains_rows)
{
    static const struct scenario scenarios[] = {
        { "a={\"a\": [1]}", { "a={\"a\": [1, 2]}" }, "{\"a\": 2}\n", .is_restored = true },
        { "a=b\n1\n", { "a=a,b\n,1\n2,3\n" }, "\v\na,b\n2,3\n", .is_restored = true },
        { "a=h\n1\n2\n", { "a=h\n1\n", "a=h\n1\n2\n" }, "\v\nh\n1\n2\n", .is_restored = true },
    };
    assert_scenarios(scenarios, ARRAY_LEN(scenarios));
}

TEST(a_last_line_needs_no_newline_unless_the_task_was_killed)
{
    static const struct scenario scenarios[] = {
        { NULL, { "a+h\n1\n0.", "a+2" }, .sent = "\v\nh\n1\n0.2\n" },
        { NULL, { "a+h\n1\n0.2" }, "\v\nh\n1\n", .is_killed = true },
        { NULL, { "a+h\n1\v2\f\n" }, .sent = "\v\nh\n1 2 \n" },
        { NULL, { "a+{}\n{", "a+}\n" }, "{}\n{}\n", .mode = TAIL_LINES },
    };
    assert_scenarios(scenarios, ARRAY_LEN(scenarios));
}

TEST(text_for_a_pattern_is_sent_as_it_is)
{
    static const struct scenario scenarios[] = {
        { "a=old\n", { "a+1\r2" }, "1\r2", .mode = TAIL_BYTES },
        { NULL, { "a+{\n1", "a=2\n", "b+3" }, "{\n1\f2\n\f3", .mode = TAIL_BYTES },
    };
    assert_scenarios(scenarios, ARRAY_LEN(scenarios));
}

#define FIRST_EPOCH "{\"step\": 3, \"val_loss\": 0.1, \"epoch\": 0.0, \"train_loss\": 2.0}\n"

TEST(lightnings_values_wait_for_their_epoch)
{
    AUTO(buf_free) struct buf file = { 0 };
    assert_ok(fs_read(TESTS_DIR "/fixtures/events/lightning.tfevents", MIB, &file, &err));
    const char *second = memmem(file.data, file.len, "\xab\xaa\xaa\x3e", 4);
    size_t cut = (size_t)(second - file.data) + 8; /* the value, and its record's checksum */

    struct fixture fixture = { 0 };
    start(&fixture, TAIL_ROWS, false);
    write_bytes(&fixture, "events.out.tfevents.1", O_APPEND, file.data, cut);
    poll_at(&fixture, TAIL_COMMIT);
    assert_file("sent", FIRST_EPOCH);
    write_bytes(&fixture, "events.out.tfevents.1", O_APPEND, file.data + cut, file.len - cut);
    write_bytes(&fixture, "events.out.tfevents.2", O_APPEND, "", 0);
    poll_at(&fixture, TAIL_COMMIT);
    assert_file("sent", FIRST_EPOCH
                "{\"step\": 7, \"val_loss\": 0.33333334, \"epoch\": 1.0, \"train_loss\": 2.0}\n");
    finish(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(only_this_attempts_rows_are_sent),
        SCRATCH_TEST(a_rewritten_file_repeats_no_row),
        SCRATCH_TEST(a_restored_file_goes_on_if_it_only_gains_rows),
        SCRATCH_TEST(a_last_line_needs_no_newline_unless_the_task_was_killed),
        SCRATCH_TEST(text_for_a_pattern_is_sent_as_it_is),
        SCRATCH_TEST(lightnings_values_wait_for_their_epoch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
