/* Reads and merges kubeconfig files as kubectl does. Only the entries in use are checked. */
#pragma once

#include "platform/kubernetes/api/rest_config.h"

/* Fills in the cluster, the user, and the place but for its server. `files` are paths with colons,
 * and a NULL context is the current one. ERR_NOT_FOUND only if none of the files exists. */
MUST_CHECK int kubeconfig_load(const char *files, const char *wanted_context, struct access *access,
                               struct error *err);
