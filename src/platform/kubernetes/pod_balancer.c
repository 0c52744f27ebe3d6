#include "platform/kubernetes/pod_balancer.h"

#include <libgen.h>
#include <stdio.h>

#include "balancer/supervisor.h"
#include "base/self_exe.h"
#include "platform/kubernetes/reconcile/route_plan.h"
#include "platform/kubernetes/reconcile/service_cache.h"
#include "wire/folder_transfer.h"

/* Every container can write here, and the run's volume may be of a kind that holds no sockets. */
#define SOCKET_DIR "/dev/shm"

struct pod_balancer {
    struct worker_cache *cache;
    struct supervisor *supervisor;
    bool is_started;
};

/* A pod has drover's loader and libraries, but not its launcher. */
static void add_own_command(struct strlist *argv)
{
    AUTO_FREE char *path = xstrdup(self_executable());
    const char *dir = dirname(path);
    strlist_addf(argv, "%s/" PROGRAM_LOADER, dir);
    strlist_add(argv, "--library-path");
    strlist_add(argv, dir);
    strlist_add(argv, self_executable());
}

struct pod_balancer *pod_balancer_new(const struct backend_config *config,
                                      struct worker_cache *cache)
{
    AUTO(strlist_free) struct strlist command = { 0 };
    add_own_command(&command);
    struct supervisor_config supervised = {
        .socket_dir = SOCKET_DIR,
        .run_id = config->run_id,
        .port = POD_BALANCER_PORT,
        .command = &command,
        .is_public = true,
        .wait_ms = spec_hold_ms(config->spec),
    };
    struct pod_balancer *balancer = xmalloc(sizeof(*balancer));
    *balancer = (struct pod_balancer){ .cache = cache, .supervisor = supervisor_new(&supervised) };
    return balancer;
}

/* A replica's agent sees it ready before its pod says so, and held clients need not wait for that.
 * Returns how many addresses it has put into `out`. */
static size_t list_ready(const struct worker_cache *cache, const struct desired_replicas *desired,
                         struct replica_address *out)
{
    size_t count = 0;
    for (size_t i = 0; i < desired->worker_count; i++) {
        const struct replica_info *info = &desired->workers[i];
        const struct cached_worker *cached = worker_cache_find(cache, info->worker);
        const char *host = cached ? json_text_at(cached->pod.object, "status.podIP") : NULL;
        if (!info->port || !host || !cached_replica_is_active(cached))
            continue;
        out[count] = (struct replica_address){ .port = info->port };
        snprintf(out[count++].host, sizeof(out->host), "%s", host);
    }
    return count;
}

/* Once started, it is kept up to date, since nodes may still be sending it connections. */
void pod_balancer_set_replicas(struct pod_balancer *balancer,
                               const struct desired_replicas *desired)
{
    AUTO_FREE struct replica_address *ready = xcalloc(desired->worker_count + 1, sizeof(*ready));
    struct worker_cache *cache = worker_cache_lock(balancer->cache);
    size_t count = list_ready(cache, desired, ready);
    balancer->is_started |= route_plan_needs_balancer(&cache->service);
    worker_cache_unlock(cache);
    if (!balancer->is_started)
        return;
    if (desired->is_serving)
        supervisor_serve(balancer->supervisor, ready, count);
    else
        supervisor_close(balancer->supervisor);
}

struct service_traffic pod_balancer_observe_traffic(struct pod_balancer *balancer,
                                                    struct event_base *events)
{
    struct service_traffic traffic = supervisor_take_traffic(balancer->supervisor, events);
    WITH_CACHE_LOCKED(balancer->cache);
    struct service_cache *service = &balancer->cache->service;
    if (service->has_balancer != traffic.is_known)
        pthread_cond_signal(&balancer->cache->changed);
    service->has_balancer = traffic.is_known;
    traffic.is_diverted = traffic.is_diverted && route_plan_is_diverted(service, clock_steady_ms());
    return traffic;
}

void pod_balancer_describe(const struct pod_balancer *balancer, json_t *entry)
{
    const char *problem = supervisor_error(balancer->supervisor);
    if (problem)
        json_object_set_new(entry, "trouble", json_text(problem));
}

void pod_balancer_free(struct pod_balancer *balancer)
{
    if (balancer)
        supervisor_free(balancer->supervisor);
    free(balancer);
}
