#include "wire/connection.h"

#include <assert.h>
#include <errno.h>
#include <sys/socket.h>

#include "base/fs.h"
#include "base/socket.h"

/* The buffer grows with the traffic, so that a thousand quiet connections cost little. */
#define SMALLEST_READ_BYTES ((size_t)(4 * KIB))

struct connection connection_of(int fd)
{
    return (struct connection){ .fd = fd };
}

void connection_adopt(struct connection *connection, int fd)
{
    assert(!connection_is_open(connection));
    connection->fd = fd;
}

int connection_connect(struct connection *connection, const char *address, struct error *err)
{
    return socket_connect(address, &connection->fd, err);
}

int connection_dial(struct connection *connection, const char *address, struct error *err)
{
    return socket_dial(address, &connection->fd, err);
}

bool connection_accept(struct connection *connection, int listener, int wait_ms)
{
    poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, wait_ms);
    connection_adopt(connection, accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    return connection_is_open(connection);
}

int connection_open_pair(struct connection *connection, int *other_end, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(err, errno, "make a socket");
    connection_adopt(connection, ends[0]);
    *other_end = ends[1];
    return 0;
}

void connection_set_timeout(struct connection *connection, int64_t timeout_ms)
{
    socket_set_blocking(connection->fd, timeout_ms);
}

bool connection_is_open(const struct connection *connection)
{
    return connection->fd >= 0;
}

bool connection_is_established(const struct connection *connection)
{
    return socket_is_connected(connection->fd);
}

struct pollfd connection_pollfd(const struct connection *connection)
{
    return (struct pollfd){ connection->fd, POLLIN | (connection->out.len ? POLLOUT : 0), 0 };
}

bool connection_is_readable(const struct connection *connection, int wait_ms)
{
    return poll(&(struct pollfd){ connection->fd, POLLIN, 0 }, 1, wait_ms) > 0;
}

void connection_interrupt(struct connection *connection)
{
    shutdown(connection->fd, SHUT_RDWR);
}

struct connection connection_hand_over(struct connection *connection)
{
    return connection_of(fd_steal(&connection->fd));
}

void connection_close(struct connection *connection)
{
    fd_close(&connection->fd);
    message_free(&connection->message);
    buf_free(&connection->in);
    buf_free(&connection->out);
    connection->in_used = 0;
}

static int blocking_flags(const struct connection *connection)
{
    return connection->wait ? MSG_DONTWAIT : 0;
}

/* Follows a send or a receive that moved nothing. Returns 0 if it is worth another try. */
static int await_retry(const struct connection *connection, ssize_t result, short events,
                       struct error *err)
{
    bool is_silent = result < 0 && errno == EAGAIN;
    if (result < 0 && errno == EINTR)
        return 0;
    if (is_silent && connection->wait)
        return connection->wait(connection->wait_context, connection->fd, events, err);
    return error_set(err, ERR_TRANSIENT, "the connection %s", is_silent ? "timed out" : "was lost");
}

static void count_data(struct connection *connection, const struct message *message)
{
    if (connection->data_bytes && message->type == MESSAGE_DATA)
        *connection->data_bytes += (int64_t)message->data.len;
}

static int write_all(const struct connection *connection, const struct buf *out, struct error *err)
{
    for (size_t done = 0; done < out->len;) {
        ssize_t sent = send(connection->fd, out->data + done, out->len - done,
                            MSG_NOSIGNAL | blocking_flags(connection));
        if (sent < 0 && await_retry(connection, sent, POLLOUT, err) < 0)
            return -1;
        done += (size_t)MAX(sent, 0);
    }
    return 0;
}

int connection_send(struct connection *connection, const struct message *message, struct error *err)
{
    message_encode(message, &connection->out);
    int result = write_all(connection, &connection->out, err);
    buf_set_len(&connection->out, 0);
    if (result == 0)
        count_data(connection, message);
    return result;
}

static void drop_decoded(struct connection *connection)
{
    buf_drop(&connection->in, connection->in_used);
    connection->in_used = 0;
}

static int read_up_to(struct connection *connection, size_t size, struct error *err)
{
    struct buf *in = &connection->in;
    while (in->len < size) {
        size_t wanted = size - in->len;
        ssize_t got =
            recv(connection->fd, buf_reserve(in, wanted), wanted, blocking_flags(connection));
        if (got <= 0 && await_retry(connection, got, POLLIN, err) < 0)
            return -1;
        buf_set_len(in, in->len + (size_t)MAX(got, 0));
    }
    return 0;
}

int connection_receive(struct connection *connection, struct error *err)
{
    struct message *message = &connection->message;
    message_free(message);
    drop_decoded(connection);
    size_t size;
    if (read_up_to(connection, WIRE_HEADER_BYTES, err) < 0 ||
        message_frame_size(connection->in.data, &size, err) < 0 ||
        read_up_to(connection, size, err) < 0 || connection_next(connection, message, err) < 0)
        return -1;
    count_data(connection, message);
    if (message->type == MESSAGE_REPLY && !message->reply.ok)
        return error_set(err, message->reply.kind, "%s", message->reply.message);
    return 0;
}

int connection_expect(struct connection *connection, enum message_type type, struct error *err)
{
    if (connection_receive(connection, err) < 0)
        return -1;
    if (connection->message.type != type)
        return error_set(err, ERR_INVALID, "a message arrived out of turn");
    return 0;
}

size_t connection_message_bytes(const struct connection *connection)
{
    return connection->in_used;
}

struct owned_message connection_take_message(struct connection *connection)
{
    assert(connection_unread_bytes(connection) == 0);
    struct owned_message owned = { connection->message, connection->in };
    connection->message = (struct message){ 0 };
    connection->in = (struct buf){ 0 };
    connection->in_used = 0;
    return owned;
}

void owned_message_free(struct owned_message *owned)
{
    message_free(&owned->message);
    buf_free(&owned->frame);
}

bool connection_end_sending(struct connection *connection)
{
    return shutdown(connection->fd, SHUT_WR) == 0;
}

void connection_await_close(struct connection *connection)
{
    char dropped[4 * KIB];
    struct error ended;
    for (;;) {
        ssize_t got = recv(connection->fd, dropped, sizeof(dropped), blocking_flags(connection));
        if (got <= 0 && await_retry(connection, got, POLLIN, &ended) < 0)
            return;
    }
}

void connection_queue(struct connection *connection, const struct message *message)
{
    if (connection_is_open(connection))
        message_encode(message, &connection->out);
}

bool connection_queue_within(struct connection *connection, const struct message *message,
                             size_t max_bytes)
{
    size_t before = connection->out.len;
    connection_queue(connection, message);
    if (connection->out.len - before <= max_bytes)
        return true;
    buf_set_len(&connection->out, before);
    return false;
}

size_t connection_queued_bytes(const struct connection *connection)
{
    return connection->out.len;
}

void connection_flush(struct connection *connection)
{
    struct buf *out = &connection->out;
    if (out->len == 0)
        return;
    ssize_t sent = send(connection->fd, out->data, out->len, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0)
        buf_drop(out, (size_t)sent);
    else if (errno != EAGAIN)
        buf_set_len(out, 0);
}

bool connection_read(struct connection *connection)
{
    struct buf *in = &connection->in;
    drop_decoded(connection);
    char *room = buf_reserve(in, SMALLEST_READ_BYTES);
    ssize_t got = recv(connection->fd, room, in->cap - in->len - 1, MSG_DONTWAIT);
    if (got > 0)
        buf_set_len(in, in->len + (size_t)got);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

int connection_next(struct connection *connection, struct message *message, struct error *err)
{
    size_t left = connection_unread_bytes(connection);
    if (left < WIRE_HEADER_BYTES)
        return 0;
    struct bytes frame = { .data = connection->in.data + connection->in_used };
    if (message_frame_size(frame.data, &frame.len, err) < 0)
        return -1;
    if (frame.len > left)
        return 0;
    connection->in_used += frame.len;
    if (message_decode(frame, message, err) == 0)
        return 1;
    message_free(message);
    return -1;
}

size_t connection_unread_bytes(const struct connection *connection)
{
    return connection->in.len - connection->in_used;
}
