/* Messages over a socket that blocks. A closed, broken or silent peer is ERR_TRANSIENT. */
#pragma once

#include "wire/message.h"

/* Returns once `fd` is ready for the poll() `events`, or fails. */
typedef int channel_wait_fn(void *context, int fd, short events, struct error *err);

/* Start one as CHANNEL_CLOSED, and give it a socket to own. */
struct channel {
    int fd;
    struct buf frame;
    struct message message;      /* the last one received; valid until the next */
    _Atomic int64_t *data_bytes; /* counts the DATA that passes, for another thread; or NULL */
    channel_wait_fn *wait;       /* takes the place of the socket's own timeouts; or NULL */
    void *wait_context;
};
#define CHANNEL_CLOSED ((struct channel){ .fd = -1 })

MUST_CHECK int channel_send(struct channel *channel, const struct message *message,
                            struct error *err);

/* Reads one message, and nothing beyond it. A verdict of failure becomes this call's error. */
MUST_CHECK int channel_receive(struct channel *channel, struct error *err);

/* channel_receive(), where any other type is an error. */
MUST_CHECK int channel_expect(struct channel *channel, enum message_type type, struct error *err);

/* It can then be given another socket. */
void channel_close(struct channel *channel);
DEFINE_AUTO_STRUCT(struct channel, channel_close)
