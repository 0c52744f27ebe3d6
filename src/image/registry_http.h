/* Sends one HTTP request to a registry and follows its redirects. Bodies of any size can be
 * streamed from and to files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"
#include "image/layer_progress.h"
#include "wire/binary_codec.h"

/* The limit for a response body that is kept in memory. */
#define REGISTRY_HTTP_MAX_BYTES (8 * MIB)

/* The part of a file from `offset` to `size`. */
struct file_part {
    int fd;
    int64_t offset;
    int64_t size;
    struct layer_progress progress;
};

struct registry_request {
    const char *method;
    const char *url;
    const char *accept;
    const char *body_type;
    struct bytes body;
    const struct file_part *upload;   /* if set, the body to send instead of `body` */
    const struct file_part *download; /* if set, receives the body of a successful response */

    /* The Authorization header, and a secret body, are sent only to the scheme, host and port of
     * `origin`. */
    const char *authorization;
    bool body_is_secret;
    const char *origin;
};

/* A zeroed struct is empty. A missing header is NULL. */
struct registry_response {
    int status;
    bool is_cross_origin; /* it comes from another server than the request's `origin` */
    char *location;       /* absolute */
    char *challenge;
    char *digest;
    char *range;
    int64_t retry_after_ms; /* 0 without a Retry-After header */
    struct buf body;
};

/* Keeps connections open between requests. A zeroed struct has none. */
struct registry_session {
    void *easy;
};

/* Replaces the contents of `response`, and succeeds whatever its status is. Fails with
 * ERR_TRANSIENT if the connection does. Messages name hosts but never URLs, which may hold a
 * signature. */
MUST_CHECK int registry_http_send(struct registry_session *session,
                                  const struct registry_request *request,
                                  struct registry_response *response, struct error *err);

void registry_response_free(struct registry_response *response);
DEFINE_AUTO_STRUCT(struct registry_response, registry_response_free)

void registry_session_free(struct registry_session *session);
