#include "http/websocket_client.h"

#include <openssl/rand.h>
#include <wslay/wslay.h>

#include "base/buf.h"
#include "base/clock.h"

#define MAX_UNANSWERED_PINGS 4
#define MAX_MESSAGE_BYTES (4 * MIB)
#define BATCH_BYTES ((size_t)(256 * KIB))
#define TLS_RECORD_BYTES ((size_t)(16 * KIB))

/* Only a flood of pings from a peer that reads nothing can queue this much. */
#define MAX_QUEUED_BYTES (4 * MIB)

struct websocket {
    CURL *easy;
    int fd;
    wslay_event_context_ptr frames;
    websocket_receiver *receiver;
    void *context;

    /* OpenSSL requires a blocked write to be repeated from the same address, so new frames collect
     * in `queued` while `sending` does not move. */
    struct buf queued;
    struct buf sending;
    size_t sent;
    bool blocked;
    bool cannot_send;

    size_t read_budget; /* the bytes that may still be read in this round */
    bool drained;       /* TLS has nothing buffered, so poll() shows when there is more */
    bool ended;

    int64_t ping_interval_ms;
    int64_t ping_ms; /* when the next ping is due */
    int unanswered_pings;
};

static void reset_ping_timer(struct websocket *websocket)
{
    websocket->ping_ms = clock_steady_ms() + websocket->ping_interval_ms;
    websocket->unanswered_pings = 0;
}

static ssize_t on_read(wslay_event_context_ptr frames, uint8_t *data, size_t len, int flags,
                       void *context)
{
    (void)flags;
    struct websocket *websocket = context;
    size_t got = 0;
    if (websocket->read_budget > 0) {
        CURLcode code =
            curl_easy_recv(websocket->easy, data, MIN(len, websocket->read_budget), &got);
        websocket->drained = code == CURLE_AGAIN;
        websocket->ended |= !websocket->drained && got == 0;
    }
    if (got == 0) {
        wslay_event_set_error(frames, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    websocket->read_budget -= got;
    reset_ping_timer(websocket);
    return (ssize_t)got;
}

static ssize_t on_write(wslay_event_context_ptr frames, const uint8_t *data, size_t len, int flags,
                        void *context)
{
    (void)frames;
    (void)flags;
    struct websocket *websocket = context;
    if (!websocket->cannot_send)
        buf_add(&websocket->queued, data, len);
    return (ssize_t)len;
}

static int on_mask(wslay_event_context_ptr frames, uint8_t *mask, size_t len, void *context)
{
    (void)frames;
    (void)context;
    return RAND_bytes(mask, (int)len) == 1 ? 0 : -1;
}

static void on_message(wslay_event_context_ptr frames,
                       const struct wslay_event_on_msg_recv_arg *message, void *context)
{
    (void)frames;
    struct websocket *websocket = context;
    if (message->opcode == WSLAY_BINARY_FRAME)
        websocket->receiver(websocket->context, message->msg, message->msg_length);
}

struct websocket *websocket_new(CURL *easy, int64_t ping_interval_ms, websocket_receiver *receiver,
                                void *context)
{
    static const struct wslay_event_callbacks callbacks = {
        .recv_callback = on_read,
        .send_callback = on_write,
        .genmask_callback = on_mask,
        .on_msg_recv_callback = on_message,
    };
    struct websocket *websocket = xmalloc(sizeof(*websocket));
    *websocket = (struct websocket){
        .easy = easy,
        .receiver = receiver,
        .context = context,
        .ping_interval_ms = ping_interval_ms,
    };
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &websocket->fd);
    if (wslay_event_context_client_init(&websocket->frames, &callbacks, websocket) != 0)
        abort(); /* out of memory */
    wslay_event_config_set_max_recv_msg_length(websocket->frames, MAX_MESSAGE_BYTES);
    reset_ping_timer(websocket);
    return websocket;
}

bool websocket_has_room(const struct websocket *websocket)
{
    return websocket->queued.len < BATCH_BYTES;
}

/* Moves wslay's frames to `queued` at once, or its control frames would overtake data. */
static void encode(struct websocket *websocket)
{
    if (wslay_event_send(websocket->frames) != 0 || websocket->queued.len > MAX_QUEUED_BYTES)
        websocket->ended = true;
}

static void send_frame(struct websocket *websocket, uint8_t opcode, const uint8_t *data, size_t len)
{
    const struct wslay_event_msg message = { .opcode = opcode, .msg = data, .msg_length = len };
    wslay_event_queue_msg(websocket->frames, &message);
    encode(websocket);
}

void websocket_send(struct websocket *websocket, const uint8_t *message, size_t len)
{
    send_frame(websocket, WSLAY_BINARY_FRAME, message, len);
}

void websocket_close(struct websocket *websocket)
{
    wslay_event_queue_close(websocket->frames, WSLAY_CODE_NORMAL_CLOSURE, NULL, 0);
    encode(websocket);
}

/* A failure ends only the sending direction, since the peer's last messages may still be
 * readable. */
static void flush(struct websocket *websocket)
{
    while (!websocket->cannot_send) {
        if (websocket->sent == websocket->sending.len) {
            if (websocket->queued.len == 0)
                return;
            struct buf emptied = websocket->sending;
            websocket->sending = websocket->queued;
            websocket->sent = 0;
            emptied.len = 0;
            websocket->queued = emptied;
        }
        size_t len = MIN(websocket->sending.len - websocket->sent, TLS_RECORD_BYTES);
        size_t sent = 0;
        CURLcode code =
            curl_easy_send(websocket->easy, websocket->sending.data + websocket->sent, len, &sent);
        if (code == CURLE_OK && websocket->blocked)
            reset_ping_timer(websocket); /* the peer has made room */
        websocket->sent += sent;
        websocket->blocked = code == CURLE_AGAIN;
        if (websocket->blocked)
            return;
        websocket->cannot_send = code != CURLE_OK;
    }
    buf_free(&websocket->queued);
}

static void receive_batch(struct websocket *websocket)
{
    websocket->read_budget = BATCH_BYTES;
    if (wslay_event_recv(websocket->frames) != 0 || !wslay_event_want_read(websocket->frames))
        websocket->ended = true;
    encode(websocket);
}

static void ping(struct websocket *websocket)
{
    websocket->ended |= websocket->unanswered_pings++ == MAX_UNANSWERED_PINGS;
    websocket->ping_ms = clock_steady_ms() + websocket->ping_interval_ms;
    send_frame(websocket, WSLAY_PING, NULL, 0);
    /* A kubelet closes a stream that is idle for hours, and does not count pings as activity. */
    send_frame(websocket, WSLAY_BINARY_FRAME, NULL, 0);
}

void websocket_step(struct websocket *websocket, bool receive)
{
    if (receive && !websocket->ended)
        receive_batch(websocket);
    /* Silence means nothing while we are not reading. A ping could even do harm: a peer that has
     * sent everything and closed answers it with a reset, which discards the data still in
     * flight. */
    if (!receive)
        reset_ping_timer(websocket);
    else if (clock_steady_ms() >= websocket->ping_ms)
        ping(websocket);
    flush(websocket);
}

int64_t websocket_prepare_wait(const struct websocket *websocket, bool receive, struct pollfd *wait)
{
    receive = receive && !websocket->ended;
    short events = (short)((receive ? POLLIN : 0) | (websocket->blocked ? POLLOUT : 0));
    *wait = (struct pollfd){ .fd = events ? websocket->fd : -1, .events = events };
    if (!receive)
        return NEVER_MS;
    return websocket->drained ? websocket->ping_ms : clock_steady_ms();
}

bool websocket_has_ended(const struct websocket *websocket)
{
    return websocket->ended;
}

void websocket_free(struct websocket *websocket)
{
    wslay_event_context_free(websocket->frames);
    curl_easy_cleanup(websocket->easy);
    buf_free(&websocket->queued);
    buf_free(&websocket->sending);
    free(websocket);
}
