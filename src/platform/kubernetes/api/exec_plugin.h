/* Runs an exec plugin, the program through which GKE, EKS, AKS and others log their users in. */
#pragma once

#include "base/thread.h"
#include "platform/kubernetes/api/credential.h"
#include "platform/kubernetes/api/rest_config.h"

/* The plugin writes to this process's stderr, and may take minutes, since a person may have to
 * answer it. It works with SIGCHLD ignored. Failures are ERR_SYSTEM, and leave `out` alone. */
MUST_CHECK int exec_plugin_run(const struct access_plugin *plugin, struct cancel cancel,
                               struct credential *out, struct error *err);
