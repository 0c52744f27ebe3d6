#include "../unit.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/fs.h"
#include "wire/connection.h"
#include "wire/log_chunk.h"
#include "wire/submission.h"

static struct attempt_id held[] = { { 1, 2 }, { 3, 4 } };
static char *words[] = { "train", "", "\xff", NULL };

/* One of each type, in order. */
static const struct message samples[MESSAGE_TYPE_COUNT] = {
    { MESSAGE_HELLO,
      .hello = { .worker = 7, .held = held, .held_len = 2, .token = "id", .handle = "pod" } },
    { MESSAGE_OUTPUT, .output = { { 1, 2 }, STREAM_METRIC_FILE, GIB << 3, { "a\0b", 3 }, GIB } },
    { MESSAGE_ENDING, .ending = { { 1, 2 }, OUTCOME_LOST, 9, "why", true, true } },
    { .type = MESSAGE_LEAVING },
    { .type = MESSAGE_HEARTBEAT },
    { MESSAGE_ASSIGN, .assign = { { 1, 2 },
                                  { words, 3 },
                                  { words, 2 },
                                  "/f",
                                  3,
                                  true,
                                  "pip install x",
                                  { { { { FOLDER_CHECKPOINT, 7, 5 }, INPUT_CHECKPOINT_DIR },
                                      { { FOLDER_OUTPUT, PREPARE_TASK, 4 }, INPUT_PREPARED_DIR } },
                                    2 },
                                  "done",
                                  { words, 1 },
                                  "m.csv",
                                  "{}",
                                  6,
                                  "a\n",
                                  "",
                                  true,
                                  true,
                                  { 8080, "/ready", 8, 9 },
                                  10,
                                  true,
                                  { words, 2 } } },
    { MESSAGE_CANCEL, .cancel = { { 1, 2 }, 3, true } },
    { MESSAGE_ACK, .ack = { { 1, 2 }, { 3, 4, 5 }, true } },
    { .type = MESSAGE_RETIRE },
    { MESSAGE_TRANSFER, .transfer = { true, { FOLDER_SNAPSHOT, 1, 2 }, 3, 4, 5, "t", true, true } },
    { MESSAGE_ENTRY, .entry = { "a/b", "c", TREE_LINK, 0644, 1, -2, true } },
    { MESSAGE_DATA, .data = { "\0\1", 2 } },
    { MESSAGE_REPLY, .reply = { true, ERR_NO_SPACE, "full" } },
    { MESSAGE_CALL, .call = { "{}", { "x", 1 } } },
    { MESSAGE_DELAY, .delay = "installing" },
    { MESSAGE_VOLUME_OP, .volume_op = { VOLUME_OP_REMOVE, "runs" } },
    { MESSAGE_SAMPLE, .sample = { { 1, 2, 3, USAGE_UNKNOWN, 5, 6 }, "hangs" } },
    { MESSAGE_READINESS, .readiness = { { 1, 2 }, 8080, true, "why" } },
    { MESSAGE_COMMIT,
      .commit = { { 1, 2 }, 3, true, true, true, true, 4, 5, 6, 7, APPENDED_REPEATS, false } },
    { MESSAGE_MASKS, .masks = { { 1, 2 }, { (char *[]){ "=12345678", NULL }, 1 } } },
    { MESSAGE_NOTICE, .notice = "starts cold" },
    { MESSAGE_TIME_LIMIT, .time_limit = { { 7, 2 }, 90000 } },
    { MESSAGE_ACTIVITY, .activity = { { 1, 2 }, 3, 4 } },
    { MESSAGE_EXEC_SESSION, .exec_session = { { 1, 2 }, 3, 4, true, EXEC_ENDED, "t" } },
    { MESSAGE_EXEC_COMMAND, .exec_command = { { words, 3 }, true, true, "xterm", { 24, 80 } } },
    { MESSAGE_EXEC_EVENT, .exec_event = { EXEC_EXIT, { "a\0b", 3 }, 1, { 24, 80 } } },
};

static void assert_encodes_alike(const struct message *a, const struct message *b)
{
    AUTO(buf_free) struct buf first = { 0 };
    AUTO(buf_free) struct buf second = { 0 };
    message_encode(a, &first);
    message_encode(b, &second);
    assert_int_equal(first.len, second.len);
    assert_memory_equal(first.data, second.data, first.len);
}

static int decode(const struct buf *frame, size_t len, struct error *err)
{
    AUTO(message_free) struct message message = { 0 };
    return message_decode((struct bytes){ frame->data, len }, &message, err);
}

TEST(each_message_arrives_whole_a_byte_at_a_time)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct connection connection = connection_of(ends[0]);
    for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
        AUTO(buf_free) struct buf frame = { 0 };
        AUTO(message_free) struct message message = { 0 };
        message_encode(&samples[i], &frame);
        for (size_t at = 0; at < frame.len; at++) {
            struct error err;
            assert_true(fd_write_all(ends[1], &frame.data[at], 1) && connection_read(&connection));
            assert_int_equal(connection_next(&connection, &message, &err), at + 1 == frame.len);
        }
        assert_int_equal(message.type, i);
        assert_encodes_alike(&message, &samples[i]);
    }
    close(ends[1]);
    assert_false(connection_read(&connection));
    connection_close(&connection);
}

/* The sizes show a field that is left out, and a change of form that needs a new version. */
TEST(each_message_has_the_size_of_this_version)
{
    static const size_t sizes[] = { 69, 45, 45, 5,  5,  248, 30, 46, 5,  56, 45, 11, 16,
                                    18, 20, 15, 63, 38, 66,  39, 21, 29, 37, 45, 58, 37 };
    assert_int_equal(WIRE_VERSION, 1);
    for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
        AUTO(buf_free) struct buf frame = { 0 };
        message_encode(&samples[i], &frame);
        assert_int_equal(frame.len, sizes[i]);
    }
}

TEST(an_ending_keeps_each_of_its_optional_fields)
{
    for (int set = 0; set < 8; set++) {
        struct message sent = { .type = MESSAGE_ENDING };
        sent.ending.started_over = set & 1;
        sent.ending.read_appended = set & 2 ? APPENDED_REPEATS : APPENDED_NONE;
        sent.ending.startup_ms = set & 4;
        sent.ending.startup_is_avoidable = set & 4;
        AUTO(buf_free) struct buf frame = { 0 };
        AUTO(message_free) struct message got = { 0 };
        message_encode(&sent, &frame);
        assert_ok(message_decode((struct bytes){ frame.data, frame.len }, &got, &err));
        assert_int_equal(got.ending.started_over, sent.ending.started_over);
        assert_int_equal(got.ending.read_appended, sent.ending.read_appended);
        assert_int_equal(got.ending.startup_ms, sent.ending.startup_ms);
        assert_int_equal(got.ending.startup_is_avoidable, sent.ending.startup_is_avoidable);
    }
}

TEST(a_frame_that_is_cut_or_padded_is_malformed)
{
    for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
        AUTO(buf_free) struct buf frame = { 0 };
        message_encode(&samples[i], &frame);
        for (size_t len = WIRE_HEADER_BYTES; len < frame.len; len++)
            assert_fails(decode(&frame, len, &err), ERR_INVALID, "malformed");
        assert_fails(decode(&frame, frame.len + 1, &err), ERR_INVALID, "malformed");
    }
}

TEST(values_out_of_range_are_malformed)
{
    static const struct message cases[] = {
        { MESSAGE_OUTPUT, .output.offset = -1 },
        { MESSAGE_OUTPUT, .output.offset = INT64_MAX },
        { MESSAGE_CANCEL, .cancel.id.task = -1 },
        { MESSAGE_ASSIGN, .assign.folder = "it has no command" },
        { MESSAGE_ASSIGN, .assign = { .argv = { words, 1 }, .modules = { words, 1 } } },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(buf_free) struct buf frame = { 0 };
        message_encode(&cases[i], &frame);
        assert_fails(decode(&frame, frame.len, &err), ERR_INVALID, "malformed");
    }
    size_t size;
    assert_fails(message_frame_size("\xff\xff\xff\xff", &size, &err), ERR_INVALID, "too large");
}

TEST(an_opening_message_of_another_version_is_refused_as_such)
{
    static const enum message_type openers[] = { MESSAGE_HELLO, MESSAGE_TRANSFER, MESSAGE_CALL };
    for (size_t i = 0; i < ARRAY_LEN(openers); i++) {
        AUTO(buf_free) struct buf frame = { 0 };
        message_encode(&samples[openers[i]], &frame);
        frame.data[WIRE_HEADER_BYTES + 1]++;
        assert_fails(decode(&frame, frame.len - 1, &err), ERR_CONFLICT, "another version");
    }
}

/* An agent that outlives its coordinator must understand the next release's. */
TEST(inputs_are_sent_in_the_fields_that_the_first_release_reads)
{
    AUTO(buf_free) struct buf frame = { 0 };
    message_encode(&samples[MESSAGE_ASSIGN], &frame);
    AUTO(buf_free) struct buf numbers = { 0 };
    struct codec codec = { .out = &numbers };
    codec_text(&codec, &(const char *){ "pip install x" });
    codec_int(&codec, &(int64_t){ 4 });
    codec_int(&codec, &(int64_t){ 5 });
    assert_non_null(memmem(frame.data, frame.len, numbers.data, numbers.len));

    AUTO(buf_free) struct buf owner = { 0 };
    codec = (struct codec){ .out = &owner };
    codec_bool(&codec, &(bool){ true });
    codec_int(&codec, &(int64_t){ 7 });
    codec_int(&codec, &(int64_t){ 8080 });
    assert_non_null(memmem(frame.data, frame.len, owner.data, owner.len));
}

TEST(a_submission_keeps_bytes_that_are_not_text)
{
    AUTO(buf_free) struct buf bytes = { 0 };
    struct submission sent = { "f.yaml", NULL, "/\xff",  { "a\0b", 3 }, { words, 3 },    4,
                               "gke",    "{}", "digest", "[]",          .image = "image" };
    struct submission got = { 0 };
    submission_code(&(struct codec){ .out = &bytes }, &sent);
    struct codec codec = { .in = { bytes.data, bytes.len } };
    submission_code(&codec, &got);
    assert_true(!codec.failed && codec.in.len == 0);
    assert_string_equal(got.label, "f.yaml");
    assert_string_equal(got.path, "");
    assert_string_equal(got.folder, "/\xff");
    assert_memory_equal(got.text.data, "a\0b", 3);
    assert_true(got.text.len == 3 && got.settings.len == 3 && got.snapshot == 4);
    assert_string_equal(got.profile, "gke");
    assert_string_equal(got.profile_text, "{}");
    assert_string_equal(got.code_digest, "digest");
    assert_string_equal(got.warm_start, "[]");
    strlist_free(&got.settings);
}

TEST(log_chunks_follow_one_another)
{
    AUTO(buf_free) struct buf bytes = { 0 };
    for (int64_t i = 0; i < 2; i++)
        log_chunk_code(&(struct codec){ .out = &bytes },
                       &(struct log_chunk){ 3, i, STREAM_STDERR, { "x", 1 } });
    struct codec codec = { .in = { bytes.data, bytes.len } };
    for (int64_t i = 0; i < 2; i++) {
        struct log_chunk got = { 0 };
        log_chunk_code(&codec, &got);
        assert_true(got.attempt == 3 && got.position == i && got.stream == STREAM_STDERR);
        assert_true(got.data.len == 1 && got.data.data[0] == 'x');
    }
    assert_true(!codec.failed && codec.in.len == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_message_arrives_whole_a_byte_at_a_time),
        cmocka_unit_test(each_message_has_the_size_of_this_version),
        cmocka_unit_test(an_ending_keeps_each_of_its_optional_fields),
        cmocka_unit_test(a_frame_that_is_cut_or_padded_is_malformed),
        cmocka_unit_test(values_out_of_range_are_malformed),
        cmocka_unit_test(an_opening_message_of_another_version_is_refused_as_such),
        cmocka_unit_test(inputs_are_sent_in_the_fields_that_the_first_release_reads),
        cmocka_unit_test(a_submission_keeps_bytes_that_are_not_text),
        cmocka_unit_test(log_chunks_follow_one_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
