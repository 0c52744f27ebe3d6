#include "platform/local/service_balancer.h"

#include <errno.h>
#include <string.h>

#include "balancer/loopback.h"
#include "balancer/supervisor.h"

struct local_service {
    int port;
    struct supervisor *supervisor;
    bool is_stopping;
};

/* `plan` has no run, and so cannot tell whether the service that has the port is this one. */
int local_service_check_port(const struct backend_config *config, struct strlist *warnings,
                             struct error *err)
{
    const struct spec *spec = config->spec;
    int port = spec->serve.port;
    int cause = loopback_probe(port);
    if (cause == 0 || (config->run_dir && supervisor_finds_balancer(config->run_dir, port)))
        return 0;
    const char *remedy = "choose another with --set serve.port=N";
    if (cause != EADDRINUSE)
        return spec_refuse(spec, "serve.port", err, "cannot listen on 127.0.0.1:%d: %s; %s", port,
                           strerror(cause), remedy);
    if (!supervisor_finds_balancer(NULL, port))
        return spec_refuse(spec, "serve.port", err,
                           "another program listens on 127.0.0.1:%d; stop it, or %s", port, remedy);
    if (config->run_dir)
        return spec_refuse(spec, "serve.port", err,
                           "another service has 127.0.0.1:%d; find it with `drover ls` and stop "
                           "it, or %s",
                           port, remedy);
    spec_warn(spec, "serve.port", warnings,
              "a service has 127.0.0.1:%d, so this can run only as its update", port);
    return 0;
}

struct local_service *local_service_new(const struct backend_config *config)
{
    int port = config->spec->serve.port;
    struct local_service *service = xmalloc(sizeof(*service));
    struct supervisor_config balancer = { .socket_dir = config->run_dir,
                                          .run_id = config->run_id,
                                          .port = port,
                                          .wait_ms = spec_hold_ms(config->spec) };
    *service = (struct local_service){ .port = port, .supervisor = supervisor_new(&balancer) };
    return service;
}

void local_service_set_replicas(struct local_service *service,
                                const struct desired_replicas *desired)
{
    AUTO_FREE struct replica_address *ready = NULL;
    size_t ready_count = 0;
    for (size_t i = 0; i < desired->worker_count; i++) {
        int port = desired->workers[i].port;
        if (port)
            PUSH(ready, ready_count, (struct replica_address){ .port = port });
    }
    service->is_stopping = !desired->is_serving;
    if (desired->is_serving)
        supervisor_serve(service->supervisor, ready, ready_count);
    else
        supervisor_close(service->supervisor);
}

struct service_traffic local_service_observe_traffic(struct local_service *service,
                                                     struct event_base *events)
{
    return supervisor_take_traffic(service->supervisor, events);
}

void local_service_describe(const struct local_service *service, json_t *entry)
{
    const char *problem = supervisor_error(service->supervisor);
    json_object_set_new(entry, "address", json_string("127.0.0.1"));
    json_object_set_new(entry, "port", json_integer(service->port));
    if (problem)
        json_object_set_new(entry, "trouble", json_text(problem));
}

/* A sleeping service has no worker either, but its balancer may be holding clients. */
void local_service_clean_up(struct local_service *service)
{
    if (service->is_stopping)
        supervisor_kill(service->supervisor);
}

void local_service_supervise(struct local_service *service)
{
    supervisor_check(service->supervisor);
}

void local_service_free(struct local_service *service)
{
    if (!service)
        return;
    supervisor_free(service->supervisor);
    free(service);
}
