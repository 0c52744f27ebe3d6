/* One exchange with the API server, over connections that are kept for the next. */
#pragma once

#include "base/thread.h"
#include "http/message.h"
#include "platform/kubernetes/api/credential.h"
#include "platform/kubernetes/api/rest_config.h"

#define HTTP_MAX_BODY_BYTES (64 * MIB)

/* Takes a successful reply's body as it comes. */
struct http_stream {
    /* Called once the reply has begun, and then as more arrives. It drops from `body` what it has
     * used, and a failure ends the exchange. */
    int (*consume)(void *context, struct buf *body, struct error *err);
    void *context;
    int64_t quiet_ms; /* how long the server may say nothing */
};

struct http_request {
    const char *method;
    const char *path; /* under the server, with the query */
    const char *body; /* NULL for none */
    const char *body_type;
    const struct http_stream *stream; /* NULL to get the body whole */
    struct cancel cancel;
};

/* A zeroed one is empty and ready. */
struct http_reply {
    int status; /* 0 if there was no reply */
    bool has_retry_after;
    int64_t retry_after_ms;
    struct buf body;
    void *upgraded; /* with status 101, the connection: see websocket_upgrade.h */
};

struct http {
    const struct access *access;
    pthread_mutex_t lock;
    void **idle; /* libcurl's multi handles, each with its connection */
    size_t idle_len;
};

/* `access` must outlive it. */
void http_init(struct http *http, const struct access *access);
void http_free(struct http *http);

/* Succeeds whatever the reply's status is. Any number of threads may call it at once. */
MUST_CHECK int http_send(struct http *http, const struct http_request *request,
                         const struct credential *credential, struct http_reply *reply,
                         struct error *err);

/* How long a server may keep a request waiting. */
int64_t http_patience_ms(void);

/* Records that the server has taken longer than that. */
void http_explain_silence(const struct access *access, struct error *err);

/* Leaves it empty and ready. */
void http_reply_free(struct http_reply *reply);
DEFINE_AUTO_STRUCT(struct http_reply, http_reply_free)
