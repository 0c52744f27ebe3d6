#include "balancer/replica_pool.h"

#include "base/alloc.h"

/* Adds it if it is new. */
static struct replica *find(struct replica_pool *replicas, int port)
{
    for (size_t i = 0; i < replicas->len; i++)
        if (replicas->all[i].target.port == port)
            return &replicas->all[i];
    PUSH(replicas->all, replicas->len, (struct replica){ .target.port = port });
    return &replicas->all[replicas->len - 1];
}

void replica_pool_set(struct replica_pool *replicas, const char *ports)
{
    for (size_t i = 0; i < replicas->len; i++)
        replicas->all[i].ready = false;
    char *end;
    for (long port; (port = strtol(ports, &end, 10)) > 0 && port <= UINT16_MAX; ports = end)
        find(replicas, (int)port)->ready = true;

    size_t kept = 0;
    for (size_t i = 0; i < replicas->len; i++)
        if (replicas->all[i].ready || replicas->all[i].connections > 0)
            replicas->all[kept++] = replicas->all[i];
    replicas->len = kept;
}

struct target replica_pool_take(struct replica_pool *replicas, int64_t now_ms)
{
    struct replica *best = NULL;
    for (size_t i = 0; i < replicas->len; i++) {
        struct replica *replica = &replicas->all[(replicas->turn + i) % replicas->len];
        if (replica->ready && now_ms >= replica->shunned_until_ms &&
            (!best || replica->connections < best->connections))
            best = replica;
    }
    if (!best)
        return (struct target){ 0 };
    replicas->turn = (size_t)(best - replicas->all) + 1;
    best->connections++;
    return best->target;
}

void replica_pool_release(struct replica_pool *replicas, int port)
{
    find(replicas, port)->connections--;
}

void replica_pool_shun(struct replica_pool *replicas, struct target tried, int64_t now_ms)
{
    struct replica *replica = find(replicas, tried.port);
    replica->target.ipv6 = !tried.ipv6;
    replica->shunned_until_ms = now_ms + REPLICA_POOL_SHUN_MS;
}

void replica_pool_free(struct replica_pool *replicas)
{
    free(replicas->all);
    *replicas = (struct replica_pool){ 0 };
}
