/* Runs an exec plugin, the program through which GKE, EKS, AKS and others log their users in. */
#pragma once

#include "base/thread.h"
#include "platform/kubernetes/api/credential_parse.h"
#include "platform/kubernetes/api/rest_config.h"

/* The plugin shares this process's stderr, and may take minutes because a person may have to answer
 * it. This works even if SIGCHLD is ignored. A failure is ERR_SYSTEM, or the error of a cancelled
 * wait, and leaves `out` unchanged. */
MUST_CHECK int exec_plugin_run(const struct exec_config *plugin, struct cancel cancel,
                               struct kube_credential *out, struct error *err);
