/* Reads and merges kubeconfig files as kubectl does. Only the entries in use are checked. */
#pragma once

#include "platform/kubernetes/api/rest_config.h"

/* Fills in the cluster, the user, and all of the target but its server. `files` is a
 * colon-separated list of paths, and a NULL context means the current one. Fails with ERR_NOT_FOUND
 * only if none of the files exists. */
MUST_CHECK int kubeconfig_load(const char *files, const char *wanted_context,
                               struct rest_config *config, struct error *err);
