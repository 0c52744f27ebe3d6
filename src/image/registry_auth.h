/* Answers a registry's challenge: with the user's password, or with a token got for it. */
#pragma once

#include "base/strlist.h"
#include "image/auth_challenge.h"
#include "image/docker_credentials.h"
#include "image/registry_http.h"

struct registry_auth_request {
    const char *registry_url;
    const struct challenge *challenge;
    const struct identity *identity;
    const struct strlist *scopes;
};

/* Gives the value of an Authorization header, which the caller frees. ERR_DENIED if there is none
 * to be had, and ERR_TRANSIENT if asking again may help. */
MUST_CHECK int registry_auth_get(struct session *session,
                                 const struct registry_auth_request *request, char **out,
                                 struct error *err);
