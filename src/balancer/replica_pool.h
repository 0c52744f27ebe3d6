/* Chooses the replica for each new connection, by least connections. Replicas are identified by
 * host and port. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How long a replica is skipped after a failed connection. */
#define REPLICA_POOL_RETRY_MS 50

struct replica_address {
    int port;                    /* 0 for no replica */
    char host[INET6_ADDRSTRLEN]; /* a numeric IP address, or "" for loopback */
    bool ipv6; /* for loopback; a server that binds to "localhost" may listen on ::1 only */
};

struct pool_replica {
    struct replica_address address;
    bool ready; /* an unready replica is kept while it has connections, as it may recover */
    int64_t connections;
    int64_t retry_at_ms;
};

/* A zeroed struct is empty. */
struct replica_pool {
    struct pool_replica *replicas;
    size_t len;
    size_t next_index; /* where the next search starts, so that ties go round robin */
};

/* Sets the ready replicas from a list of PORT or HOST:PORT, separated by spaces. The list ends at
 * the first word that is neither. */
void replica_pool_set(struct replica_pool *pool, const char *list);

int64_t replica_pool_count_ready(const struct replica_pool *pool);
int64_t replica_pool_count_connections(const struct replica_pool *pool);

/* Chooses the ready replica with the fewest connections, and counts one more for it. The result's
 * port is 0 if there is none. */
struct replica_address replica_pool_take(struct replica_pool *pool, int64_t now_ms);

/* Undoes one replica_pool_take(). */
void replica_pool_release(struct replica_pool *pool, struct replica_address taken);

/* Records that connecting to a replica failed. Call it before replica_pool_release(). The next try
 * uses the other address family. */
void replica_pool_mark_failed(struct replica_pool *pool, struct replica_address tried,
                              int64_t now_ms);

void replica_pool_free(struct replica_pool *pool);
