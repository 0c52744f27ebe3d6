/* Profiles for tests that parse a file for a cluster without linking a platform. */
#pragma once

#include "spec/spec.h"

#define CLUSTER_CAPABILITIES                                                                       \
    ((struct capabilities){ .remote_filesystem = true,                                             \
                            .containers = true,                                                    \
                            .stores_secrets = true,                                                \
                            .resource_limits = true,                                               \
                            .own_network = true,                                                   \
                            .cluster_keys = true })

#define KUBE(text) ((struct spec_profile){ "kube", (text), CLUSTER_CAPABILITIES })
