#include "balancer/replica_pool.h"

#include <string.h>

#include "base/alloc.h"

/* Adds the replica if it is new. */
static struct pool_replica *find(struct replica_pool *pool, struct replica_address address)
{
    for (size_t i = 0; i < pool->len; i++) {
        const struct replica_address *other = &pool->replicas[i].address;
        if (other->port == address.port && strcmp(other->host, address.host) == 0)
            return &pool->replicas[i];
    }
    PUSH(pool->replicas, pool->len, (struct pool_replica){ .address = address });
    return &pool->replicas[pool->len - 1];
}

/* Reads the next word of the list, and moves past it. */
static bool read_address(const char **list, struct replica_address *out)
{
    const char *word = *list + strspn(*list, " ");
    *list = word + strcspn(word, " ");
    const char *colon = memrchr(word, ':', (size_t)(*list - word));
    size_t host_len = colon ? (size_t)(colon - word) : 0;
    char *end;
    long port = strtol(colon ? colon + 1 : word, &end, 10);
    if (end != *list || port < 1 || port > UINT16_MAX || host_len >= sizeof(out->host))
        return false;
    *out = (struct replica_address){ .port = (int)port };
    memcpy(out->host, word, host_len);
    return true;
}

void replica_pool_set(struct replica_pool *pool, const char *list)
{
    for (size_t i = 0; i < pool->len; i++)
        pool->replicas[i].ready = false;
    for (struct replica_address address; read_address(&list, &address);)
        find(pool, address)->ready = true;

    size_t kept = 0;
    for (size_t i = 0; i < pool->len; i++)
        if (pool->replicas[i].ready || pool->replicas[i].connections > 0)
            pool->replicas[kept++] = pool->replicas[i];
    pool->len = kept;
}

int64_t replica_pool_count_ready(const struct replica_pool *pool)
{
    int64_t count = 0;
    for (size_t i = 0; i < pool->len; i++)
        count += pool->replicas[i].ready;
    return count;
}

int64_t replica_pool_count_connections(const struct replica_pool *pool)
{
    int64_t count = 0;
    for (size_t i = 0; i < pool->len; i++)
        count += pool->replicas[i].connections;
    return count;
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

void replica_pool_release(struct replica_pool *pool, struct replica_address taken)
{
    find(pool, taken)->connections--;
}

void replica_pool_mark_failed(struct replica_pool *pool, struct replica_address tried,
                              int64_t now_ms)
{
    struct pool_replica *replica = find(pool, tried);
    replica->address.ipv6 = !tried.ipv6;
    replica->retry_at_ms = now_ms + REPLICA_POOL_RETRY_MS;
}

void replica_pool_free(struct replica_pool *pool)
{
    free(pool->replicas);
    *pool = (struct replica_pool){ 0 };
}
