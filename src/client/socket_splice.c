#include "client/socket_splice.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/macros.h"

#define FIRST_ANSWER_MS (30 * SECOND_MS)
#define MORE_ANSWER_MS SECOND_MS

/* One direction. It reads only when it has nothing left to write. */
struct flow {
    int from;
    int to;
    bool ended;
    size_t start;
    size_t end;
    char data[32 * KIB];
};

static bool is_loaded(const struct flow *flow)
{
    return flow->start < flow->end;
}

static struct pollfd wait_of(const struct flow *flow)
{
    if (is_loaded(flow))
        return (struct pollfd){ flow->to, POLLOUT, 0 };
    return (struct pollfd){ flow->ended ? -1 : flow->from, POLLIN, 0 };
}

/* A failure ends the flow, and drops what it held. */
static void advance(struct flow *flow)
{
    if (!is_loaded(flow)) {
        ssize_t got = recv(flow->from, flow->data, sizeof(flow->data), MSG_DONTWAIT);
        flow->ended = got == 0 || (got < 0 && errno != EAGAIN);
        flow->start = 0;
        flow->end = (size_t)MAX(got, 0);
    }
    if (!is_loaded(flow))
        return;
    ssize_t sent = send(flow->to, flow->data + flow->start, flow->end - flow->start,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    flow->ended = sent < 0 && errno != EAGAIN;
    flow->start = flow->ended ? flow->end : flow->start + (size_t)MAX(sent, 0);
}

void socket_splice_carry(int client, int server, bool half_closes)
{
    struct flow up = { .from = client, .to = server };
    struct flow down = { .from = server, .to = client };
    bool owes_answer = false;
    while (!down.ended) {
        struct pollfd waits[] = { wait_of(&up), wait_of(&down) };
        int64_t patience_ms = owes_answer ? FIRST_ANSWER_MS : MORE_ANSWER_MS;
        bool lingers = up.ended && !half_closes && !is_loaded(&down);
        if (poll(waits, ARRAY_LEN(waits), lingers ? (int)patience_ms : -1) == 0)
            return;
        if (waits[0].revents) {
            advance(&up);
            owes_answer |= !up.ended;
            if (up.ended && half_closes)
                shutdown(server, SHUT_WR);
        }
        if (waits[1].revents) {
            advance(&down);
            owes_answer = false;
        }
    }
}
