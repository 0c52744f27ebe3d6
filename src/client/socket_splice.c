#include "client/socket_splice.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/macros.h"

#define FIRST_BYTE_TIMEOUT_MS (30 * SECOND_MS)
#define NEXT_BYTE_TIMEOUT_MS SECOND_MS

/* One direction of the copy. It reads only when it has nothing left to write. */
struct flow {
    int from;
    int to;
    bool ended;
    size_t start;
    size_t end;
    char data[32 * KIB];
};

static bool has_data(const struct flow *flow)
{
    return flow->start < flow->end;
}

static struct pollfd pollfd_of(const struct flow *flow)
{
    if (has_data(flow))
        return (struct pollfd){ flow->to, POLLOUT, 0 };
    return (struct pollfd){ flow->ended ? -1 : flow->from, POLLIN, 0 };
}

/* A failure ends the flow, and drops its buffered data. */
static void advance(struct flow *flow)
{
    if (!has_data(flow)) {
        ssize_t got = recv(flow->from, flow->data, sizeof(flow->data), MSG_DONTWAIT);
        flow->ended = got == 0 || (got < 0 && errno != EAGAIN);
        flow->start = 0;
        flow->end = (size_t)MAX(got, 0);
    }
    if (!has_data(flow))
        return;
    ssize_t sent = send(flow->to, flow->data + flow->start, flow->end - flow->start,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    flow->ended = sent < 0 && errno != EAGAIN;
    flow->start = flow->ended ? flow->end : flow->start + (size_t)MAX(sent, 0);
}

void socket_splice_run(int client, int server, bool half_closes)
{
    struct flow up = { .from = client, .to = server };
    struct flow down = { .from = server, .to = client };
    bool awaits_answer = false;
    while (!down.ended) {
        struct pollfd waits[] = { pollfd_of(&up), pollfd_of(&down) };
        int64_t silence_ms = awaits_answer ? FIRST_BYTE_TIMEOUT_MS : NEXT_BYTE_TIMEOUT_MS;
        bool may_time_out = up.ended && !half_closes && !has_data(&down);
        if (poll(waits, ARRAY_LEN(waits), may_time_out ? (int)silence_ms : -1) == 0)
            return;
        if (waits[0].revents) {
            advance(&up);
            awaits_answer |= !up.ended;
            if (up.ended && half_closes)
                shutdown(server, SHUT_WR);
        }
        if (waits[1].revents) {
            advance(&down);
            awaits_answer = false;
        }
    }
}
