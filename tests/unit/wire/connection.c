#include "../unit.h"

#include <unistd.h>

#include "wire/connection.h"

struct pair {
    struct connection sender;
    struct connection receiver;
};

static void pair_close(struct pair *pair)
{
    connection_close(&pair->sender);
    connection_close(&pair->receiver);
}
DEFINE_AUTO_STRUCT(struct pair, pair_close)

static struct pair pair_open(void)
{
    struct pair pair = { CONNECTION_CLOSED, CONNECTION_CLOSED };
    int fd;
    assert_ok(connection_open_pair(&pair.sender, &fd, &err));
    connection_adopt(&pair.receiver, fd);
    return pair;
}

#define TEXT(text) (&(struct message){ MESSAGE_DELAY, .delay = (text) })

static void assert_receives(struct connection *connection, const char *text)
{
    assert_ok(connection_expect(connection, MESSAGE_DELAY, &err));
    assert_string_equal(connection->message.delay, text);
}

TEST(blocking_and_non_blocking_use_keep_the_order_of_messages)
{
    AUTO(pair_close) struct pair pair = pair_open();
    connection_queue(&pair.sender, TEXT("first"));
    assert_ok(connection_send(&pair.sender, TEXT("second"), &err));

    struct error failure;
    AUTO(message_free) struct message message = { 0 };
    assert_true(connection_read(&pair.receiver));
    assert_int_equal(connection_next(&pair.receiver, &message, &failure), 1);
    assert_string_equal(message.delay, "first");
    assert_receives(&pair.receiver, "second");
}

TEST(a_blocking_receive_leaves_the_next_message_to_be_polled)
{
    AUTO(pair_close) struct pair pair = pair_open();
    assert_ok(connection_send(&pair.sender, TEXT("first"), &err));
    assert_ok(connection_send(&pair.sender, TEXT("second"), &err));
    assert_receives(&pair.receiver, "first");
    assert_true(connection_is_readable(&pair.receiver, 0));

    AUTO(owned_message_free) struct owned_message first = connection_take_message(&pair.receiver);
    assert_receives(&pair.receiver, "second");
    assert_false(connection_is_readable(&pair.receiver, 0));
    assert_string_equal(first.message.delay, "first");
}

TEST(a_message_over_the_limit_is_not_queued)
{
    AUTO(pair_close) struct pair pair = pair_open();
    assert_true(connection_queue_within(&pair.sender, TEXT("short"), 20));
    assert_false(connection_queue_within(&pair.sender, TEXT("much too long for that"), 20));
    assert_true(connection_pollfd(&pair.sender).events & POLLOUT);
    connection_flush(&pair.sender);
    assert_false(connection_pollfd(&pair.sender).events & POLLOUT);
    assert_receives(&pair.receiver, "short");
    assert_false(connection_is_readable(&pair.receiver, 0));
}

TEST(silence_and_a_closed_peer_are_transient)
{
    AUTO(pair_close) struct pair pair = pair_open();
    connection_set_timeout(&pair.receiver, 1);
    assert_fails(connection_receive(&pair.receiver, &err), ERR_TRANSIENT, "timed out");
    connection_close(&pair.sender);
    assert_fails(connection_receive(&pair.receiver, &err), ERR_TRANSIENT, "was lost");
    assert_fails(connection_send(&pair.receiver, TEXT("late"), &err), ERR_TRANSIENT, "was lost");
    assert_int_equal(connection_queued_bytes(&pair.receiver), 0);
}

TEST(a_message_of_another_type_than_expected_is_refused)
{
    AUTO(pair_close) struct pair pair = pair_open();
    assert_ok(connection_send(&pair.sender, TEXT("first"), &err));
    assert_ok(connection_send(&pair.sender, TEXT("second"), &err));
    assert_fails(connection_expect(&pair.receiver, MESSAGE_DATA, &err), ERR_INVALID, "out of turn");
    assert_receives(&pair.receiver, "second");
}

TEST(a_frame_that_is_cut_anywhere_is_a_lost_connection)
{
    AUTO(buf_free) struct buf frame = { 0 };
    message_encode(TEXT("whole"), &frame);
    for (size_t len = 1; len < frame.len; len++) {
        AUTO(pair_close) struct pair pair = pair_open();
        assert_int_equal(write(connection_pollfd(&pair.sender).fd, frame.data, len), len);
        connection_close(&pair.sender);
        assert_fails(connection_receive(&pair.receiver, &err), ERR_TRANSIENT, "was lost");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocking_and_non_blocking_use_keep_the_order_of_messages),
        cmocka_unit_test(a_blocking_receive_leaves_the_next_message_to_be_polled),
        cmocka_unit_test(a_message_over_the_limit_is_not_queued),
        cmocka_unit_test(silence_and_a_closed_peer_are_transient),
        cmocka_unit_test(a_message_of_another_type_than_expected_is_refused),
        cmocka_unit_test(a_frame_that_is_cut_anywhere_is_a_lost_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
