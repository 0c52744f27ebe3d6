/* A client for one repository of an OCI registry. It authenticates when challenged, and retries
 * after transient failures. */
#pragma once

#include "image/auth_challenge.h"
#include "image/docker_credentials.h"
#include "image/image_name.h"
#include "image/registry_http.h"

struct registry {
    struct image_name name;
    bool pushes;
    char *url;
    struct registry_session session;
    struct auth_challenge challenge; /* the latest that the registry sent */
    struct docker_credential credential;
    bool has_credential; /* `credential` has been looked up, though it may be anonymous */
    char *authorization; /* NULL until the registry asks for authentication */
    char *mount_source;  /* another repository that tokens must allow reading, or NULL */
    struct arena arena;
};

/* Sends no request. The strings in `name` must outlive the registry. */
struct registry registry_open(struct image_name name, bool pushes);

void registry_close(struct registry *registry);
DEFINE_AUTO_STRUCT(struct registry, registry_close)

/* Makes later calls also ask for pull access to `repository`, to mount blobs from it. NULL undoes
 * that. */
void registry_set_mount_source(struct registry *registry, const char *repository);

/* Sends the request, and sends it again after answering a challenge. Its URL may be a path under
 * the repository, and its `authorization` and `origin` are ignored. Any status but 2xx is an error:
 * ERR_NOT_FOUND for 404, ERR_DENIED with the command that logs in, ERR_TRANSIENT if a retry may
 * help, or else ERR_SYSTEM. */
MUST_CHECK int registry_call_once(struct registry *registry, struct registry_request request,
                                  struct registry_response *response, struct error *err);

/* Like registry_call_once(), but retries after transient failures. The request must be
 * repeatable. */
MUST_CHECK int registry_call(struct registry *registry, struct registry_request request,
                             struct registry_response *response, struct error *err);

/* Counts a failure in `failures`. If it is worth retrying, this sleeps for the backoff and returns
 * true. */
bool registry_should_retry(int *failures, const struct registry_response *response,
                           const struct error *err);
