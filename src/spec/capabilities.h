/* What the code outside a platform needs to know about it. Each platform states its own, in
 * `struct platform`. A zeroed struct describes plain processes on the user's machine. */
#pragma once

#include <stdbool.h>

struct capabilities {
    /* Workers cannot see the user's files, so the run's folder is sent to them. */
    bool remote_filesystem;

    /* Each worker is a container. `image`, `build`, `install` and `workdir` apply, and a volume is
     * at its `mount` and not at its `local` path. */
    bool containers;

    /* Workers do not inherit the user's environment. The platform stores the values of `secrets`,
     * and gives them to the workers itself. */
    bool stores_secrets;

    /* A worker is held to its `resources`, and is ended if it uses too much memory or disk. */
    bool resource_limits;

    /* Each worker has its own network address, so all replicas listen on `serve.port`. */
    bool own_network;

    /* What to tell the user when a worker runs but cannot reach the coordinator, or NULL. */
    const char *network_remedy;

    /* The keys that describe a cluster, such as `context`, `namespace` and `resources.gpu_type`,
     * have an effect. */
    bool cluster_keys;
};
