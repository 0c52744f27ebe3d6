/* What calls, watches and forwards share: logging in, trying again, and the server's errors. */
#pragma once

#include "platform/kubernetes/api/credential_cache.h"
#include "platform/kubernetes/api/transport.h"

#define HTTP_GONE 410

struct kube {
    struct access access;
    struct login *login;
    struct http http;
    int sharers; /* beyond its first owner */
};

/* http_send() or websocket_upgrade_send(). */
typedef int api_transport(struct http *http, const struct http_request *request,
                          const struct credential *credential, struct http_reply *reply,
                          struct error *err);

/* Sends the request, again with a renewed login after a 401, and again for a while if the server
 * asks for that. It fails unless the reply is a success, but fills `reply` either way. */
MUST_CHECK int api_send(struct kube *kube, api_transport *transport,
                        const struct http_request *request, struct http_reply *reply,
                        struct error *err);

/* Records the error that an HTTP status stands for. `status` is the server's Status, or NULL. */
void api_explain(const struct access *access, int code, const json_t *status, struct error *err);

/* Records that the server's answer is not one that Kubernetes would give. */
void api_explain_stranger(const struct access *access, struct error *err);

/* Reads an object that the server sent. */
MUST_CHECK int api_parse(const struct access *access, const char *text, size_t len, json_t **out,
                         struct error *err);

/* Drops the record of who set which field, which is often the larger half of an object. */
void api_trim(json_t *object);
