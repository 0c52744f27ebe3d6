/* Reads the user entry of a kubeconfig: its credentials, exec plugin and impersonation. */
#pragma once

#include "platform/kubernetes/api/rest_config.h"
#include "yaml/node.h"

/* Fills in `config->user` from `user`, which may be NULL. `config->cluster` must already have been
 * read from `cluster`. For an http:// server, all credentials are left out. */
MUST_CHECK int kubeconfig_user_read(const struct node *user, const struct node *cluster,
                                    struct rest_config *config, struct error *err);
