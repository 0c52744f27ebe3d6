/* Gathers the identity of platform/project_identity.h from git and from earlier renderings.
 *
 * HOME_RENDERED keeps the identity that each file was last rendered with, by the file's absolute
 * path. A file that has neither a name nor a remote goes on with that. A file that has no name and
 * is not pushed gets a random local id. No other file does, so its manifests are the same on
 * every machine. */
#pragma once

#include "client/submit/run_request.h"

/* Gives a new identity for a request that has been read. `name` is that of --project, or NULL. */
MUST_CHECK int project_facts_gather(const struct run_request *run_request, const char *name,
                                    json_t **out, struct error *err);
