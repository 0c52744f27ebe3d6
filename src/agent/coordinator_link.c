#include "agent/coordinator_link.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/socket.h"

/* Well within the time that a new coordinator waits for this agent. */
#define SILENCE_MS (15 * SECOND_MS)
#define FIRST_REDIAL_MS 20
#define LONGEST_REDIAL_MS 500
#define QUEUE_BYTES (128 * KIB)

void uplink_init(struct uplink *uplink, const char *address)
{
    *uplink = (struct uplink){ address, LINK_CLOSED, .heard_ms = clock_steady_ms() };
}

void uplink_hang_up(struct uplink *uplink)
{
    int64_t now_ms = clock_steady_ms();
    int64_t pause_ms = MIN((now_ms - uplink->heard_ms) / 32, LONGEST_REDIAL_MS);
    uplink->wake_ms = now_ms + MAX(pause_ms, FIRST_REDIAL_MS);
    uplink->answered = false;
    link_close(&uplink->link);
}

bool uplink_tend(struct uplink *uplink)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms < uplink->wake_ms)
        return false;
    uplink->wake_ms = now_ms + WIRE_HEARTBEAT_MS;
    if (uplink->link.fd >= 0) {
        if (socket_is_connected(uplink->link.fd) &&
            now_ms - MAX(uplink->heard_ms, uplink->connected_ms) < SILENCE_MS)
            link_send(&uplink->link, &(struct message){ .type = MESSAGE_HEARTBEAT });
        else
            uplink_hang_up(uplink);
        return false;
    }
    struct error away;
    if (socket_dial(uplink->address, &uplink->link.fd, &away) < 0) {
        uplink_hang_up(uplink);
        return false;
    }
    uplink->connected_ms = now_ms;
    return true;
}

bool uplink_has_room(const struct uplink *uplink)
{
    return uplink->link.fd >= 0 && uplink->link.out.len < QUEUE_BYTES;
}

void uplink_read(struct uplink *uplink)
{
    if (!link_read(&uplink->link))
        uplink_hang_up(uplink);
}

bool uplink_next(struct uplink *uplink, struct message *message)
{
    struct error err;
    int found = link_next(&uplink->link, message, &err);
    if (found > 0) {
        uplink->heard_ms = clock_steady_ms();
        uplink->answered = true;
    }
    if (found < 0) {
        fprintf(stderr, "drover-agent: %s\n", err.message);
        uplink_hang_up(uplink);
    }
    return found > 0;
}
