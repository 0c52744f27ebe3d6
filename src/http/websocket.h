/* Binary messages over an upgraded connection, without blocking. It pings a quiet peer, and gives
 * a silent one up. */
#pragma once

#include <curl/curl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

struct websocket;

typedef void websocket_receiver(void *context, const uint8_t *message, size_t len);

/* Takes ownership of `easy`. */
NEVER_NULL struct websocket *websocket_new(CURL *easy, int64_t ping_interval_ms,
                                           websocket_receiver *receiver, void *context);

/* False while enough is waiting to be sent. */
bool websocket_has_room(const struct websocket *websocket);

/* Queues a copy of the message. */
void websocket_send(struct websocket *websocket, const uint8_t *message, size_t len);

/* Queues the goodbye, after all that was sent. It may be called again. */
void websocket_close(struct websocket *websocket);

/* Sends what it can and, if `receive` is set, passes a bounded amount to the receiver. */
void websocket_work(struct websocket *websocket, bool receive);

/* Says what to wait for before the next websocket_work(), and returns the steady deadline. */
int64_t websocket_prepare_wait(const struct websocket *websocket, bool receive,
                               struct pollfd *wait);

/* True once nothing more will arrive. */
bool websocket_has_ended(const struct websocket *websocket);

void websocket_free(struct websocket *websocket);
