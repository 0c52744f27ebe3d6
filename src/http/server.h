/* An HTTP server that takes only GET, with limits on what a client may send and how slowly. */
#pragma once

#include <event2/http.h>

/* Takes ownership of the listening socket. The caller sets the handlers, and frees the server with
 * evhttp_free(). */
struct evhttp *http_server_new(struct event_base *events, int listener);
