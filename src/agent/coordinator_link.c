#include "agent/coordinator_link.h"

#include <stdio.h>

#include "base/clock.h"

/* Well below the time for which a new coordinator waits for this agent. */
#define SILENCE_MS (15 * SECOND_MS)
#define FIRST_REDIAL_MS 20
#define LONGEST_REDIAL_MS 500
#define QUEUE_BYTES (128 * KIB)

void coordinator_link_init(struct coordinator_link *coordinator_link, const char *address)
{
    *coordinator_link = (struct coordinator_link){ address, CONNECTION_CLOSED,
                                                   .last_message_ms = clock_steady_ms() };
}

void coordinator_link_disconnect(struct coordinator_link *coordinator_link)
{
    int64_t now_ms = clock_steady_ms();
    int64_t pause_ms = MIN((now_ms - coordinator_link->last_message_ms) / 32, LONGEST_REDIAL_MS);
    coordinator_link->wake_ms = now_ms + MAX(pause_ms, FIRST_REDIAL_MS);
    coordinator_link->answered = false;
    connection_close(&coordinator_link->connection);
}

bool coordinator_link_tick(struct coordinator_link *coordinator_link)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms < coordinator_link->wake_ms)
        return false;
    coordinator_link->wake_ms = now_ms + WIRE_HEARTBEAT_MS;
    if (connection_is_open(&coordinator_link->connection)) {
        if (connection_is_established(&coordinator_link->connection) &&
            now_ms - MAX(coordinator_link->last_message_ms, coordinator_link->connected_ms) <
                SILENCE_MS)
            connection_queue(&coordinator_link->connection,
                             &(struct message){ .type = MESSAGE_HEARTBEAT });
        else
            coordinator_link_disconnect(coordinator_link);
        return false;
    }
    struct error ignored;
    if (connection_dial(&coordinator_link->connection, coordinator_link->address, &ignored) < 0) {
        coordinator_link_disconnect(coordinator_link);
        return false;
    }
    coordinator_link->connected_ms = now_ms;
    return true;
}

bool coordinator_link_has_room(const struct coordinator_link *coordinator_link)
{
    return connection_is_open(&coordinator_link->connection) &&
           connection_queued_bytes(&coordinator_link->connection) < QUEUE_BYTES;
}

void coordinator_link_read(struct coordinator_link *coordinator_link)
{
    if (!connection_read(&coordinator_link->connection))
        coordinator_link_disconnect(coordinator_link);
}

bool coordinator_link_next(struct coordinator_link *coordinator_link, struct message *message)
{
    struct error err;
    int found = connection_next(&coordinator_link->connection, message, &err);
    if (found > 0) {
        coordinator_link->last_message_ms = clock_steady_ms();
        coordinator_link->answered = true;
    }
    if (found < 0) {
        fprintf(stderr, "drover-agent: %s\n", err.message);
        coordinator_link_disconnect(coordinator_link);
    }
    return found > 0;
}
