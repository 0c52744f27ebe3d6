/* One HTTP request and its redirects, with bodies of any size in bounded memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"
#include "wire/codec.h"

/* For a body that is kept in memory. */
#define REGISTRY_HTTP_MAX_BYTES (8 * MIB)

/* Is told how far into a file the work has come. `show` may be NULL. */
struct progress {
    void (*show)(void *context, int64_t done_bytes, int64_t total_bytes);
    void *context;
};

/* The part of a file from `offset` to `size`. */
struct file_part {
    int fd;
    int64_t offset;
    int64_t size;
    struct progress progress;
};

struct registry_request {
    const char *method;
    const char *url;
    const char *accept;
    const char *body_type;
    struct bytes body;
    const struct file_part *upload;   /* the body, in place of `body` */
    const struct file_part *download; /* takes a successful reply's body */

    /* This header, and a body that is secret, go only to the scheme, host and port of `origin`. */
    const char *authorization;
    bool body_is_secret;
    const char *origin;
};

/* A zeroed one is empty. A header that is missing is NULL. */
struct registry_response {
    int status;
    bool is_foreign; /* it comes from elsewhere than the origin */
    char *location;  /* absolute */
    char *challenge;
    char *digest;
    char *range;
    int64_t retry_after_ms; /* 0 without a Retry-After header */
    struct buf body;
};

/* Keeps connections for the next request. A zeroed one has none. */
struct session {
    void *easy;
};

/* Succeeds whatever the status is. ERR_TRANSIENT if the connection fails. It replaces the reply's
 * contents. Messages name hosts but never URLs, which can be signed. */
MUST_CHECK int registry_http_send(struct session *session, const struct registry_request *exchange,
                                  struct registry_response *reply, struct error *err);

void reply_free(struct registry_response *reply);
DEFINE_AUTO_STRUCT(struct registry_response, reply_free)

void session_free(struct session *session);
