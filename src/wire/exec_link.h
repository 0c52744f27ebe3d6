/* Either end of an exec session that has been joined; see exec_messages.h. No call blocks.
 *
 * An end sends data only while less than EXEC_WINDOW_BYTES of it have yet to be consumed. So every
 * process on the way can always read its connection, and yet holds a bounded amount. */
#pragma once

#include <sys/types.h>

#include "wire/connection.h"

#define EXEC_WINDOW_BYTES MIB

/* Start one with exec_link_of(). */
struct exec_link {
    struct connection *connection;
    int64_t unconsumed_bytes;
    int64_t heard_ms; /* when a message last arrived, on the steady clock */
    int64_t beat_ms;  /* when the next heartbeat is due */
};

struct exec_link exec_link_of(struct connection *connection);

void exec_link_send(struct exec_link *link, struct exec_event event);

/* True if more data may be sent. */
bool exec_link_has_room(const struct exec_link *link);

/* Reads `fd` once, and sends any data as an event of that kind. Returns what read() did. */
ssize_t exec_link_send_from(struct exec_link *link, int fd, enum exec_event_kind kind);

/* Tells the other end that this much of its data has been written out, and that this many of its
 * events with data have been dealt with. */
void exec_link_consume(struct exec_link *link, size_t bytes, size_t pieces);

/* Writes what is queued, with a heartbeat if one is due. Returns when it next needs a call. */
int64_t exec_link_flush(struct exec_link *link);

/* Like connection_next(), but handles heartbeats and EXEC_CONSUMED itself, and makes a reply of
 * failure this call's error. */
MUST_CHECK int exec_link_next(struct exec_link *link, struct message *message, struct error *err);
