#include "../unit.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "wire/connection.h"
#include "wire/kept_connection.h"
#include "wire/tls_client.h"
#include "wire/tls_key.h"
#include "wire/tls_server.h"

#define SECRET "not-for-the-network"
#define TEXT(text) (&(struct message){ MESSAGE_DELAY, .delay = (text) })
#define LARGE_BYTES ((size_t)(3 * MIB + 7))
#define DEADLINE_MS (60 * SECOND_MS)

/* A server with a new key, and a client that knows it. */
struct keys {
    struct tls_client *client;
    struct tls_server *server;
    struct buf private_key;
};

static struct keys keys_new(void)
{
    struct keys keys = { 0 };
    AUTO(buf_free) struct buf public_key = { 0 };
    assert_ok(tls_key_generate(&keys.private_key, &err));
    assert_ok(tls_key_public(keys.private_key.data, &public_key, &err));
    assert_ok(tls_server_new(keys.private_key.data, &keys.server, &err));
    assert_ok(tls_client_new(public_key.data, &keys.client, &err));
    return keys;
}

static void keys_free(struct keys *keys)
{
    tls_client_free(keys->client);
    tls_server_free(keys->server);
    buf_free(&keys->private_key);
}
DEFINE_AUTO_STRUCT(struct keys, keys_free)

/* One end of a connection whose bytes the test carries, by reading and writing `network`. */
struct end {
    struct connection connection;
    int network;
    struct buf sent;     /* all that it has put on the network */
    size_t delivered;    /* how much of that has reached the other end */
    struct buf received; /* the text of all its messages */
    bool has_failed;
    struct error failure;
};

struct link {
    struct end client;
    struct end server;
};

static struct end end_open(struct tls *tls)
{
    struct end end = { .connection = CONNECTION_CLOSED };
    assert_ok(connection_open_pair(&end.connection, &end.network, &err));
    if (tls)
        connection_use_tls(&end.connection, tls);
    return end;
}

static struct link link_open(struct tls_client *client, struct tls_server *server)
{
    return (struct link){ end_open(client ? tls_client_open(client) : NULL),
                          end_open(server ? tls_server_open(server) : NULL) };
}

static void end_close(struct end *end)
{
    connection_close(&end->connection);
    close(end->network);
    buf_free(&end->sent);
    buf_free(&end->received);
}

static void link_close(struct link *link)
{
    end_close(&link->client);
    end_close(&link->server);
}
DEFINE_AUTO_STRUCT(struct link, link_close)

static void record_output(struct end *end)
{
    char bytes[8 * KIB];
    connection_flush(&end->connection);
    ssize_t got = recv(end->network, bytes, sizeof(bytes), MSG_DONTWAIT);
    buf_add(&end->sent, bytes, (size_t)MAX(got, 0));
}

static void take_input(struct end *end)
{
    struct message message;
    int found;
    assert_true(connection_read(&end->connection));
    while ((found = connection_next(&end->connection, &message, &end->failure)) > 0) {
        buf_adds(&end->received, message.delay);
        message_free(&message);
    }
    end->has_failed = end->has_failed || found < 0;
}

/* Returns false if there was nothing to carry. */
static bool carry(struct end *from, struct end *to, size_t piece_bytes)
{
    record_output(from);
    size_t len = MIN(from->sent.len - from->delivered, piece_bytes);
    if (len == 0)
        return false;
    assert_int_equal(write(to->network, from->sent.data + from->delivered, len), len);
    from->delivered += len;
    take_input(to);
    return true;
}

static void settle(struct link *link, size_t piece_bytes)
{
    for (bool moved = true; moved;) {
        moved = carry(&link->client, &link->server, piece_bytes);
        moved = carry(&link->server, &link->client, piece_bytes) || moved;
    }
}

static bool has_shown_secret(const struct end *end)
{
    return memmem(buf_str(&end->sent), end->sent.len, SECRET, strlen(SECRET));
}

static char *repeated_secret(size_t len)
{
    char *text = xcalloc(len + 1, 1);
    for (size_t i = 0; i < len; i++)
        text[i] = SECRET[i % strlen(SECRET)];
    return text;
}

TEST(messages_arrive_whole_and_unseen_however_the_bytes_are_split)
{
    /* The large ones overfill the socket, so that writes are partial too. */
    const struct {
        size_t text_bytes;
        size_t piece_bytes;
    } cases[] = {
        { 100, 1 }, { TLS_RECORD_BYTES + 1, 7 }, { LARGE_BYTES, 4093 }, { LARGE_BYTES, 16 * KIB }
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(keys_free) struct keys keys = keys_new();
        AUTO(link_close) struct link link = link_open(keys.client, keys.server);
        AUTO_FREE char *text = repeated_secret(cases[i].text_bytes);
        connection_queue(&link.client.connection, TEXT(text));
        connection_queue(&link.server.connection, TEXT(text));
        settle(&link, cases[i].piece_bytes);
        assert_string_equal(buf_str(&link.server.received), text);
        assert_string_equal(buf_str(&link.client.received), text);
        assert_false(has_shown_secret(&link.client) || has_shown_secret(&link.server));
        assert_true(link.client.sent.len < cases[i].text_bytes * 101 / 100 + KIB);
    }
}

TEST(a_queued_message_does_not_ask_for_room_to_write_during_the_handshake)
{
    AUTO(keys_free) struct keys keys = keys_new();
    AUTO(link_close) struct link link = link_open(keys.client, keys.server);
    connection_queue(&link.client.connection, TEXT(SECRET));
    assert_true(connection_pollfd(&link.client.connection).events & POLLOUT);
    connection_flush(&link.client.connection);
    assert_false(connection_pollfd(&link.client.connection).events & POLLOUT);
}

TEST(a_server_with_another_key_is_sent_no_message)
{
    AUTO(keys_free) struct keys ours = keys_new();
    AUTO(keys_free) struct keys theirs = keys_new();
    for (int has_session = 0; has_session < 2; has_session++) {
        AUTO(link_close) struct link wrong = link_open(ours.client, theirs.server);
        connection_queue(&wrong.client.connection, TEXT(SECRET));
        record_output(&wrong.client);
        size_t hello_bytes = wrong.client.sent.len;
        settle(&wrong, KIB);
        assert_true(wrong.client.has_failed);
        assert_int_equal(wrong.client.failure.kind, ERR_DENIED);
        assert_int_equal(wrong.client.sent.len, hello_bytes);
        assert_fails(connection_send(&wrong.client.connection, TEXT(SECRET), &err), ERR_DENIED,
                     "does not have this run's TLS key");

        AUTO(link_close) struct link right = link_open(ours.client, ours.server);
        settle(&right, KIB);
    }
}

TEST(a_plain_peer_is_sent_no_message_and_none_of_its_own_counts)
{
    AUTO(keys_free) struct keys keys = keys_new();
    for (int is_client_plain = 0; is_client_plain < 2; is_client_plain++) {
        AUTO(link_close)
        struct link link =
            is_client_plain ? link_open(NULL, keys.server) : link_open(keys.client, NULL);
        struct end *encrypted = is_client_plain ? &link.server : &link.client;
        connection_queue(&link.client.connection, TEXT(SECRET));
        connection_queue(&link.server.connection, TEXT(SECRET));
        settle(&link, KIB);
        assert_true(encrypted->has_failed);
        assert_int_equal(encrypted->failure.kind, ERR_TRANSIENT);
        assert_int_equal(encrypted->received.len, 0);
        assert_false(has_shown_secret(encrypted));
    }
}

TEST(a_changed_byte_ends_the_connection_after_the_messages_before_it)
{
    AUTO(keys_free) struct keys keys = keys_new();
    for (int is_to_server = 0; is_to_server < 2; is_to_server++) {
        AUTO(link_close) struct link link = link_open(keys.client, keys.server);
        struct end *from = is_to_server ? &link.client : &link.server;
        struct end *to = is_to_server ? &link.server : &link.client;
        settle(&link, KIB);
        connection_queue(&from->connection, TEXT("first"));
        record_output(from);
        connection_queue(&from->connection, TEXT("second"));
        record_output(from);
        from->sent.data[from->sent.len - 20] ^= 1;
        connection_queue(&from->connection, TEXT("third"));
        settle(&link, KIB);
        assert_string_equal(buf_str(&to->received), "first");
        assert_true(to->has_failed);
        assert_int_equal(to->failure.kind, ERR_TRANSIENT);
    }
}

/* Only a full handshake has room for the certificate and the signature. */
static bool needs_full_handshake(const struct keys *keys)
{
    AUTO(link_close) struct link link = link_open(keys->client, keys->server);
    connection_queue(&link.client.connection, TEXT(SECRET));
    settle(&link, KIB);
    assert_string_equal(buf_str(&link.server.received), SECRET);
    return link.server.sent.len > 256;
}

TEST(one_full_handshake_serves_until_the_server_restarts)
{
    AUTO(keys_free) struct keys keys = keys_new();
    for (int restarts = 0; restarts < 2; restarts++) {
        assert_true(needs_full_handshake(&keys));
        assert_false(needs_full_handshake(&keys));
        assert_false(needs_full_handshake(&keys));
        tls_server_free(keys.server);
        assert_ok(tls_server_new(keys.private_key.data, &keys.server, &err));
    }
}

static int send_and_expect_echo(struct connection *connection, const char *text)
{
    struct error err;
    return connection_send(connection, TEXT("first"), &err) < 0 ||
           connection_send(connection, TEXT(text), &err) < 0 ||
           connection_expect(connection, MESSAGE_DELAY, &err) < 0 ||
           strcmp(connection->message.delay, text) != 0;
}

static void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(a_child_process_blocks_on_a_connection_and_leaves_its_session_to_its_parent)
{
    AUTO(keys_free) struct keys keys = keys_new();
    AUTO_FREE char *text = repeated_secret(LARGE_BYTES);
    AUTO(connection_close) struct connection server = CONNECTION_CLOSED;
    int fd;
    assert_ok(connection_open_pair(&server, &fd, &err));
    pid_t child = fork();
    if (child == 0) {
        struct connection client = connection_of(fd);
        connection_set_timeout(&client, DEADLINE_MS);
        connection_use_tls(&client, tls_client_open(keys.client));
        _exit(send_and_expect_echo(&client, text));
    }
    close(fd);
    connection_set_timeout(&server, DEADLINE_MS);
    connection_use_tls(&server, tls_server_open(keys.server));
    assert_ok(connection_expect(&server, MESSAGE_DELAY, &err));
    assert_ok(connection_expect(&server, MESSAGE_DELAY, &err));

    AUTO(connection_close) struct connection moved = connection_hand_over(&server);
    assert_ok(connection_send(&moved, &server.message, &err));
    assert_fails(connection_receive(&moved, &err), ERR_TRANSIENT, "was lost");
    assert_child_succeeds(child);
    connection_close(&moved);
    assert_false(needs_full_handshake(&keys));
}

/* The child uses the kept connection, or else the socket `fd` if that is open. It exits with 0 if
 * its text came back. */
static pid_t start_echo_child(struct kept_connection *kept, int fd, bool puts_back)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    struct connection client = connection_of(fd);
    if (fd >= 0)
        kept_connection_use_tls(kept, &client);
    else if (!kept_connection_take(kept, &client))
        _exit(1);
    connection_set_timeout(&client, DEADLINE_MS);
    int status = send_and_expect_echo(&client, SECRET);
    if (puts_back)
        kept_connection_put_back(kept, &client);
    _exit(status);
}

static void echo_second_message(struct connection *server)
{
    assert_ok(connection_expect(server, MESSAGE_DELAY, &err));
    assert_ok(connection_expect(server, MESSAGE_DELAY, &err));
    assert_ok(connection_send(server, &server->message, &err));
}

static void serve_new_connection(const struct keys *keys, struct kept_connection *kept,
                                 struct connection *server)
{
    int fd;
    connection_close(server);
    assert_ok(connection_open_pair(server, &fd, &err));
    pid_t child = start_echo_child(kept, fd, true);
    close(fd);
    connection_set_timeout(server, DEADLINE_MS);
    connection_use_tls(server, tls_server_open(keys->server));
    echo_second_message(server);
    assert_child_succeeds(child);
}

TEST(children_use_a_kept_connection_in_turn_until_one_ends_without_putting_it_back)
{
    AUTO(keys_free) struct keys keys = keys_new();
    AUTO(kept_connection_free) struct kept_connection *kept = NULL;
    AUTO(connection_close) struct connection server = CONNECTION_CLOSED;
    assert_ok(kept_connection_new(keys.client, DEADLINE_MS, &kept, &err));
    for (int connections = 0; connections < 2; connections++) {
        struct connection none = CONNECTION_CLOSED;
        assert_false(kept_connection_take(kept, &none));
        serve_new_connection(&keys, kept, &server);
        for (int left = 3; left-- > 0;) {
            pid_t child = start_echo_child(kept, -1, left > 0);
            echo_second_message(&server);
            assert_child_succeeds(child);
        }
        assert_fails(connection_receive(&server, &err), ERR_TRANSIENT, "was lost");
    }
}

TEST(a_kept_connection_that_was_idle_for_too_long_is_closed)
{
    AUTO(keys_free) struct keys keys = keys_new();
    AUTO(kept_connection_free) struct kept_connection *kept = NULL;
    AUTO(connection_close) struct connection server = CONNECTION_CLOSED;
    struct connection none = CONNECTION_CLOSED;
    assert_ok(kept_connection_new(keys.client, 0, &kept, &err));
    serve_new_connection(&keys, kept, &server);
    assert_false(kept_connection_take(kept, &none));
    assert_fails(connection_receive(&server, &err), ERR_TRANSIENT, "was lost");
}

TEST(a_malformed_key_is_refused)
{
    char too_long[132] = { 0 };
    char not_hexadecimal[131] = { 0 };
    memset(too_long, '4', sizeof(too_long) - 1);
    memset(not_hexadecimal, 'g', sizeof(not_hexadecimal) - 1);
    const char *texts[] = { "", "04", too_long, not_hexadecimal };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        struct keys keys;
        assert_fails(tls_client_new(texts[i], &keys.client, &err), ERR_INVALID, "public key");
        assert_fails(tls_server_new(texts[i], &keys.server, &err), ERR_INVALID, "TLS key");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_arrive_whole_and_unseen_however_the_bytes_are_split),
        cmocka_unit_test(a_queued_message_does_not_ask_for_room_to_write_during_the_handshake),
        cmocka_unit_test(a_server_with_another_key_is_sent_no_message),
        cmocka_unit_test(a_plain_peer_is_sent_no_message_and_none_of_its_own_counts),
        cmocka_unit_test(a_changed_byte_ends_the_connection_after_the_messages_before_it),
        cmocka_unit_test(one_full_handshake_serves_until_the_server_restarts),
        cmocka_unit_test(
            a_child_process_blocks_on_a_connection_and_leaves_its_session_to_its_parent),
        cmocka_unit_test(
            children_use_a_kept_connection_in_turn_until_one_ends_without_putting_it_back),
        cmocka_unit_test(a_kept_connection_that_was_idle_for_too_long_is_closed),
        cmocka_unit_test(a_malformed_key_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
