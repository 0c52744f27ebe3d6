#include "balancer/replica_pool.h"

#include "base/alloc.h"

/* Adds the replica if it is new. */
static struct pool_replica *find(struct replica_pool *pool, int port)
{
    for (size_t i = 0; i < pool->len; i++)
        if (pool->replicas[i].address.port == port)
            return &pool->replicas[i];
    PUSH(pool->replicas, pool->len, (struct pool_replica){ .address.port = port });
    return &pool->replicas[pool->len - 1];
}

void replica_pool_set(struct replica_pool *pool, const char *ports)
{
    for (size_t i = 0; i < pool->len; i++)
        pool->replicas[i].ready = false;
    char *end;
    for (long port; (port = strtol(ports, &end, 10)) > 0 && port <= UINT16_MAX; ports = end)
        find(pool, (int)port)->ready = true;

    size_t kept = 0;
    for (size_t i = 0; i < pool->len; i++)
        if (pool->replicas[i].ready || pool->replicas[i].connections > 0)
            pool->replicas[kept++] = pool->replicas[i];
    pool->len = kept;
}

struct replica_address replica_pool_take(struct replica_pool *pool, int64_t now_ms)
{
    struct pool_replica *best = NULL;
    for (size_t i = 0; i < pool->len; i++) {
        struct pool_replica *replica = &pool->replicas[(pool->next_index + i) % pool->len];
        if (replica->ready && now_ms >= replica->retry_at_ms &&
            (!best || replica->connections < best->connections))
            best = replica;
    }
    if (!best)
        return (struct replica_address){ 0 };
    pool->next_index = (size_t)(best - pool->replicas) + 1;
    best->connections++;
    return best->address;
}

void replica_pool_release(struct replica_pool *pool, int port)
{
    find(pool, port)->connections--;
}

void replica_pool_mark_failed(struct replica_pool *pool, struct replica_address tried,
                              int64_t now_ms)
{
    struct pool_replica *replica = find(pool, tried.port);
    replica->address.ipv6 = !tried.ipv6;
    replica->retry_at_ms = now_ms + REPLICA_POOL_RETRY_MS;
}

void replica_pool_free(struct replica_pool *pool)
{
    free(pool->replicas);
    *pool = (struct replica_pool){ 0 };
}
