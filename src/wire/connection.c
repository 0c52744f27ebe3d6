#include "wire/connection.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/fs.h"

static int flags_of(const struct channel *channel)
{
    return channel->wait ? MSG_DONTWAIT : 0;
}

/* After a send or a receive that moved nothing. Returns 0 if it is worth another try. */
static int recover(const struct channel *channel, ssize_t result, short events, struct error *err)
{
    bool silent = result < 0 && errno == EAGAIN;
    if (result < 0 && errno == EINTR)
        return 0;
    if (silent && channel->wait)
        return channel->wait(channel->wait_context, channel->fd, events, err);
    return error_set(err, ERR_TRANSIENT, "the connection %s", silent ? "timed out" : "was lost");
}

static void count_data(struct channel *channel, const struct message *message)
{
    if (channel->data_bytes && message->type == MESSAGE_DATA)
        *channel->data_bytes += (int64_t)message->data.len;
}

int channel_send(struct channel *channel, const struct message *message, struct error *err)
{
    AUTO(buf_free) struct buf frame = { 0 };
    message_encode(message, &frame);
    for (size_t done = 0; done < frame.len;) {
        ssize_t sent = send(channel->fd, frame.data + done, frame.len - done,
                            MSG_NOSIGNAL | flags_of(channel));
        if (sent < 0 && recover(channel, sent, POLLOUT, err) < 0)
            return -1;
        done += (size_t)MAX(sent, 0);
    }
    count_data(channel, message);
    return 0;
}

static int fill_frame(struct channel *channel, size_t size, struct error *err)
{
    struct buf *frame = &channel->frame;
    while (frame->len < size) {
        size_t wanted = size - frame->len;
        ssize_t got = recv(channel->fd, buf_reserve(frame, wanted), wanted, flags_of(channel));
        if (got <= 0 && recover(channel, got, POLLIN, err) < 0)
            return -1;
        buf_set_len(frame, frame->len + (size_t)MAX(got, 0));
    }
    return 0;
}

int channel_receive(struct channel *channel, struct error *err)
{
    struct message *message = &channel->message;
    message_free(message);
    buf_set_len(&channel->frame, 0);
    size_t size;
    if (fill_frame(channel, WIRE_HEADER_BYTES, err) < 0 ||
        message_frame_size(channel->frame.data, &size, err) < 0 ||
        fill_frame(channel, size, err) < 0 ||
        message_decode((struct bytes){ channel->frame.data, size }, message, err) < 0)
        return -1;
    count_data(channel, message);
    if (message->type == MESSAGE_VERDICT && !message->verdict.ok)
        return error_set(err, message->verdict.kind, "%s", message->verdict.message);
    return 0;
}

int channel_expect(struct channel *channel, enum message_type type, struct error *err)
{
    if (channel_receive(channel, err) < 0)
        return -1;
    if (channel->message.type != type)
        return error_set(err, ERR_INVALID, "a message arrived out of turn");
    return 0;
}

void channel_close(struct channel *channel)
{
    fd_close(&channel->fd);
    message_free(&channel->message);
    buf_free(&channel->frame);
}
