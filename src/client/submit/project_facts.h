/* Gathers the identity of platform/project_identity.h from git and from a run's folder. */
#pragma once

#include "client/submit/run_request.h"

/* Returns a new identity for a request that has been read. What git does not tell is left out. */
json_t *project_facts_gather(const struct run_request *run_request);
