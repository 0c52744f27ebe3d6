/* A non-blocking WebSocket client for binary messages, on a connection that is already upgraded. It
 * pings a peer that is quiet, and ends the connection after four pings without an answer. */
#pragma once

#include <curl/curl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

struct websocket;

/* Called for each binary message, which is valid only during the call. */
typedef void websocket_receiver(void *context, const uint8_t *message, size_t len);

/* Takes ownership of `easy`, which holds the connection. */
NEVER_NULL struct websocket *websocket_new(CURL *easy, int64_t ping_interval_ms,
                                           websocket_receiver *receiver, void *context);

/* False while the send queue is full. The caller should then hold further messages back. */
bool websocket_has_room(const struct websocket *websocket);

/* Queues a copy of the message. */
void websocket_send(struct websocket *websocket, const uint8_t *message, size_t len);

/* Queues a close frame after the messages already queued. Calling it again does nothing. */
void websocket_close(struct websocket *websocket);

/* Sends what the socket will take. If `receive` is set, it also reads a bounded amount and passes
 * the messages to the receiver. */
void websocket_step(struct websocket *websocket, bool receive);

/* Fills `wait` with what to poll for before the next websocket_step(), and returns the deadline for
 * that wait on the steady clock. */
int64_t websocket_prepare_wait(const struct websocket *websocket, bool receive,
                               struct pollfd *wait);

/* True once nothing more will arrive. */
bool websocket_has_ended(const struct websocket *websocket);

void websocket_free(struct websocket *websocket);
