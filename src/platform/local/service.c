#include "platform/local/service.h"

#include <errno.h>
#include <string.h>

#include "balancer/loopback.h"
#include "balancer/supervisor.h"

struct service {
    int port;
    struct keeper *keeper;
};

/* `plan` has no run, and so cannot tell whether the service that has the port is this one. */
int service_check_port(const struct backend_config *config, struct strlist *warnings,
                       struct error *err)
{
    const struct spec *spec = config->spec;
    int port = spec->serve.port;
    int cause = loopback_probe(port);
    if (cause == 0 || (config->run_dir && keeper_finds_balancer(config->run_dir, port)))
        return 0;
    const char *remedy = "choose another with --set serve.port=N";
    if (cause != EADDRINUSE)
        return spec_refuse(spec, "serve.port", err, "cannot listen on 127.0.0.1:%d: %s; %s", port,
                           strerror(cause), remedy);
    if (!keeper_finds_balancer(NULL, port))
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

struct service *service_new(const struct backend_config *config)
{
    int port = config->spec->serve.port;
    struct service *service = xmalloc(sizeof(*service));
    *service = (struct service){ port, keeper_new(config->run_dir, config->run_id, port) };
    return service;
}

void service_line_up(struct service *service, const struct lineup *lineup)
{
    AUTO_FREE int *ready = NULL;
    size_t ready_count = 0;
    for (size_t i = 0; i < lineup->seat_count; i++) {
        int port = lineup->seats[i].port;
        if (port)
            PUSH(ready, ready_count, port);
    }
    if (lineup->replicas > 0)
        keeper_serve(service->keeper, ready, ready_count);
    else
        keeper_close(service->keeper);
}

void service_describe(const struct service *service, json_t *entry)
{
    const char *trouble = keeper_trouble(service->keeper);
    json_object_set_new(entry, "address", json_string("127.0.0.1"));
    json_object_set_new(entry, "port", json_integer(service->port));
    if (trouble)
        json_object_set_new(entry, "trouble", json_text(trouble));
}

void service_tidy(struct service *service)
{
    keeper_kill(service->keeper);
}

void service_tend(struct service *service)
{
    keeper_tend(service->keeper);
}

void service_free(struct service *service)
{
    if (!service)
        return;
    keeper_free(service->keeper);
    free(service);
}
