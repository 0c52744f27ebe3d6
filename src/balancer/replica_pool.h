/* Which replica gets the next connection. A replica is known by its port. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How long one that took no connection is passed over. */
#define REPLICA_POOL_SHUN_MS 50

/* Where to dial. A server that is told "localhost" may listen on ::1 alone. */
struct target {
    int port; /* 0 for nowhere */
    bool ipv6;
};

struct replica {
    struct target target;
    bool ready; /* one that is not is remembered while it has connections, since it may be again */
    int64_t connections;
    int64_t shunned_until_ms;
};

/* Zeroed, it is empty. */
struct replica_pool {
    struct replica *all;
    size_t len;
    size_t turn; /* where the next search starts, so that equals take turns */
};

/* Makes those in `ports`, which is numbers between spaces, the only ones that are ready. */
void replica_pool_set(struct replica_pool *replicas, const char *ports);

/* Counts a connection to the ready one that has the fewest, if there is one. */
struct target replica_pool_take(struct replica_pool *replicas, int64_t now_ms);

/* Undoes one replica_pool_take(). */
void replica_pool_release(struct replica_pool *replicas, int port);

/* For one that has been taken and not yet released. Its other address is tried next. */
void replica_pool_shun(struct replica_pool *replicas, struct target tried, int64_t now_ms);

void replica_pool_free(struct replica_pool *replicas);
