/* Answers a registry's authentication challenge, with a password or with a bearer token from its
 * token service. */
#pragma once

#include "base/strlist.h"
#include "image/auth_challenge.h"
#include "image/docker_credentials.h"
#include "image/registry_http.h"

struct registry_auth_request {
    const char *registry_url;
    const struct auth_challenge *challenge;
    const struct docker_credential *credential;
    const struct strlist *scopes;
};

/* Sets `out` to the value of an Authorization header, which the caller frees. Fails with ERR_DENIED
 * if the credential is missing or refused, and with ERR_TRANSIENT if a retry may help. */
MUST_CHECK int registry_auth_get(struct registry_session *session,
                                 const struct registry_auth_request *auth, char **out,
                                 struct error *err);
