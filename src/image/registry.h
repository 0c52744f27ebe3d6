/* Calls to one repository of a registry. They log in when challenged, and try again after a passing
 * failure. */
#pragma once

#include "image/auth_challenge.h"
#include "image/docker_credentials.h"
#include "image/image_name.h"
#include "image/registry_http.h"

struct registry {
    struct image_name name;
    bool pushes;
    char *url;
    struct session session;
    struct challenge challenge; /* the latest */
    struct identity identity;
    bool has_identity;   /* it has been looked for */
    char *authorization; /* NULL until there is a need */
    char *source;        /* another repository that the authorization is to cover, or NULL */
    struct arena arena;
};

/* The parts of the name must outlive it. */
struct registry registry_open(struct image_name name, bool pushes);

void registry_close(struct registry *registry);
DEFINE_AUTO_STRUCT(struct registry, registry_close)

/* Has later calls ask for the right to read this repository too. NULL is for none. */
void registry_set_source(struct registry *registry, const char *repository);

/* The exchange's URL may be a path under the repository, and its authorization and origin are
 * filled in. A status of 400 or more is an error that says why: ERR_NOT_FOUND for 404, ERR_DENIED
 * with the command that logs in, or ERR_TRANSIENT. */
MUST_CHECK int registry_call_once(struct registry *registry, struct registry_request exchange,
                                  struct registry_response *reply, struct error *err);

/* The same, for an exchange that can be repeated as it is. */
MUST_CHECK int registry_call(struct registry *registry, struct registry_request exchange,
                             struct registry_response *reply, struct error *err);

/* Counts a failure. If another try is worth it, this waits a while and returns true. */
bool registry_should_retry(int *failures, const struct registry_response *reply,
                           const struct error *err);
