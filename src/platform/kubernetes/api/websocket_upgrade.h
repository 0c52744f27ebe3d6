/* Opens a WebSocket that speaks v4.channel.k8s.io. libcurl makes the connection, but would not
 * part with it after a request, so the request is written and its reply read here. */
#pragma once

#include "platform/kubernetes/api/transport.h"

/* As http_send(), for a GET that cannot be cancelled. If the server agrees, `reply->upgraded` is
 * the connected CURL handle, of which the caller must take charge. */
MUST_CHECK int websocket_upgrade_send(struct http *http, const struct http_request *request,
                                      const struct credential *credential, struct http_reply *reply,
                                      struct error *err);
