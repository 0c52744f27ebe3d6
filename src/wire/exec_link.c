#include "wire/exec_link.h"

#include <unistd.h>

#include "base/clock.h"

#define PIECE_BYTES (64 * KIB)

/* Each piece counts for this much more, or tiny ones would take many times the window. */
#define FRAME_BYTES 64

struct exec_link exec_link_of(struct connection *connection)
{
    int64_t now_ms = clock_steady_ms();
    return (struct exec_link){ .connection = connection,
                               .heard_ms = now_ms,
                               .beat_ms = now_ms + WIRE_HEARTBEAT_MS };
}

void exec_link_send(struct exec_link *link, struct exec_event event)
{
    if (event.data.len > 0)
        link->unconsumed_bytes += (int64_t)event.data.len + FRAME_BYTES;
    connection_queue(link->connection,
                     &(struct message){ .type = MESSAGE_EXEC_EVENT, .exec_event = event });
}

bool exec_link_has_room(const struct exec_link *link)
{
    return link->unconsumed_bytes < EXEC_WINDOW_BYTES;
}

ssize_t exec_link_send_from(struct exec_link *link, int fd, enum exec_event_kind kind)
{
    char piece[PIECE_BYTES];
    ssize_t got = read(fd, piece, sizeof(piece));
    if (got > 0)
        exec_link_send(link, (struct exec_event){ .kind = kind, .data = { piece, (size_t)got } });
    return got;
}

void exec_link_consume(struct exec_link *link, size_t bytes, size_t pieces)
{
    int64_t cost = (int64_t)(bytes + pieces * FRAME_BYTES);
    exec_link_send(link, (struct exec_event){ .kind = EXEC_CONSUMED, .number = cost });
}

int64_t exec_link_flush(struct exec_link *link)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= link->beat_ms) {
        connection_queue(link->connection, &(struct message){ .type = MESSAGE_HEARTBEAT });
        link->beat_ms = now_ms + WIRE_HEARTBEAT_MS;
    }
    connection_flush(link->connection);
    return link->beat_ms;
}

int exec_link_next(struct exec_link *link, struct message *message, struct error *err)
{
    int found;
    while ((found = connection_next(link->connection, message, err)) > 0) {
        link->heard_ms = clock_steady_ms();
        if (message->type == MESSAGE_REPLY && !message->reply.ok)
            return error_set(err, message->reply.kind, "%s", message->reply.message);
        if (message->type == MESSAGE_EXEC_EVENT && message->exec_event.kind == EXEC_CONSUMED)
            link->unconsumed_bytes -= MIN(message->exec_event.number, link->unconsumed_bytes);
        else if (message->type != MESSAGE_HEARTBEAT)
            break;
    }
    return found;
}
