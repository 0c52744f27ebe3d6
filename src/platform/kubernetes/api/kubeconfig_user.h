/* The user entry of a kubeconfig. */
#pragma once

#include "platform/kubernetes/api/rest_config.h"
#include "yaml/node.h"

/* Fills in `access->user` from `user`, which may be NULL. `access->cluster` has been read from
 * `cluster`. For an http:// server it leaves every credential out. */
MUST_CHECK int kubeconfig_user_read(const struct node *user, const struct node *cluster,
                                    struct access *access, struct error *err);
