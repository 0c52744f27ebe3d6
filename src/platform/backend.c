#include "platform/backend.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/in_cluster.h"
#include "platform/local/backend.h"
#include "platform/local/capacity.h"
#include "search/source.h"
#include "spec/launch/launch.h"

int backend_preview_first_task(const struct spec *spec, const struct strlist *environment,
                               struct launch *launch, struct error *err)
{
    for (size_t i = 0; i < spec->secrets.len; i++)
        if (!strlist_getenv(environment, spec->secrets.items[i]))
            return spec_refuse(spec, "secrets", err, "%s is not set; export it in this shell%s",
                               spec->secrets.items[i],
                               spec->on_cluster ? "" : ", since drover stores no secret");
    const char *password = spec->items.redis.password;
    if (password && !strlist_getenv(environment, password))
        return spec_refuse(spec, "items.password", err,
                           "the variable that this names is not set; export the password in this "
                           "shell, and give only that variable's name here");
    int64_t cursor = 0;
    AUTO(source_free) struct source *source = source_new(spec, spec->seed);
    AUTO_JSON json_t *params = source_next(source, &cursor);
    struct launch_context context = launch_preview(spec, "", 1, params, environment);
    return launch_build(spec, &context, launch, err);
}

/* Kubernetes starts no container with any other, and JSON would alter it. */
static int require_utf8(const struct spec *spec, const char *key, const struct strlist *names,
                        const struct strlist *environment, struct error *err)
{
    for (size_t i = 0; i < names->len; i++) {
        const char *value = strlist_getenv(environment, names->items[i]);
        if (value && !text_is_utf8(value, strlen(value)))
            return spec_refuse(spec, key, err,
                               "the value of %s is not UTF-8 text, which a cluster needs; pass it "
                               "in base64",
                               names->items[i]);
    }
    return 0;
}

int backend_check_environment(const struct spec *spec, const struct strlist *environment,
                              struct error *err)
{
    AUTO(launch_free) struct launch first = { 0 };
    if (require_utf8(spec, "secrets", &spec->secrets, environment, err) < 0 ||
        require_utf8(spec, "${envvar:NAME}", &spec->variables, environment, err) < 0)
        return -1;
    return backend_preview_first_task(spec, environment, &first, err);
}

static int check_machine(const struct backend_config *config, struct machine *machine,
                         struct strlist *warnings, struct error *err)
{
    AUTO(launch_free) struct launch first = { 0 };
    if (backend_preview_first_task(config->spec, config->environment, &first, err) < 0)
        return -1;
    return machine_check(config, &first, machine, warnings, err);
}

static void warn_of_cap(const struct spec *spec, struct strlist *warnings)
{
    if (spec->max_parallel && spec->parallel > spec->max_parallel)
        spec_warn(spec, "parallel", warnings,
                  "the profile's max_parallel allows only %" PRId64 " at once", spec->max_parallel);
}

int backend_check(const struct backend_config *config, struct capacity *capacity,
                  struct strlist *warnings, struct error *err)
{
    AUTO(machine_free) struct machine machine = { 0 };
    if (config->spec->on_cluster ? kubernetes_check(config, &machine.capacity, warnings, err) < 0
                                 : check_machine(config, &machine, warnings, err) < 0)
        return -1;
    *capacity = machine.capacity;
    warn_of_cap(config->spec, warnings);
    return 0;
}

static int open_local(const struct backend_config *config, struct strlist *warnings,
                      struct backend **out, struct error *err)
{
    AUTO(machine_free) struct machine machine = { .capacity = { 1, 1, -1 } };
    if (config->environment && check_machine(config, &machine, warnings, err) < 0)
        return -1;
    return local_backend_new(config, &machine, out, err);
}

int backend_open(const struct backend_config *config, struct strlist *warnings,
                 struct backend **out, struct error *err)
{
    if (config->spec->on_cluster && config->environment &&
        in_cluster_find_service((struct in_cluster *)config->host, err) < 0)
        return -1;
    if (config->spec->on_cluster)
        *out = kubernetes_backend_new(config);
    else if (open_local(config, warnings, out, err) < 0)
        return -1;
    warn_of_cap(config->spec, warnings);
    return 0;
}

void backend_free(struct backend *backend)
{
    if (backend)
        backend->ops->free(backend);
}
