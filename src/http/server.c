#include "http/server.h"

#include <stdlib.h>

#include "base/macros.h"

/* A browser sends other programs' cookies for this host too. */
#define MAX_HEADERS_BYTES (64 * KIB)
#define TIMEOUT_SECONDS 30

struct evhttp *http_server_new(struct event_base *events, int listener)
{
    struct evhttp *http = evhttp_new(events);
    if (!http || evhttp_accept_socket(http, listener) < 0)
        abort(); /* Only memory can be lacking. */
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http, MAX_HEADERS_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, TIMEOUT_SECONDS);
    return http;
}
