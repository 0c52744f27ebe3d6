#include "platform/backend.h"

#include <inttypes.h>

#include "platform/platform.h"
#include "search/task_source.h"
#include "spec/launch/launch.h"
#include "spec/sweep/repeats.h"

static int preview_finish(const struct spec *spec, const json_t *params,
                          const struct strlist *environment, struct error *err)
{
    struct spec finish = spec_of_finish(spec);
    struct launch_context context = launch_preview(&finish, "", 0, params, environment);
    AUTO(launch_free) struct launch launch = { 0 };
    return launch_build(&finish, &context, &launch, err);
}

int backend_preview_first_task(const struct spec *spec, const struct strlist *environment,
                               struct launch *launch, struct error *err)
{
    for (size_t i = 0; i < spec->secrets.len; i++)
        if (!strlist_getenv(environment, spec->secrets.items[i]))
            return spec_refuse(
                spec, "secrets", err, "%s is not set; export it in this shell%s",
                spec->secrets.items[i],
                spec->capabilities.stores_secrets ? "" : ", since drover stores no secret");
    const char *password = spec->items.redis.password;
    if (password && !strlist_getenv(environment, password))
        return spec_refuse(spec, "items.password", err,
                           "the variable that this names is not set; export the password in this "
                           "shell, and give only that variable's name here");
    int64_t cursor = 0;
    /* Any values show what the command is like, and counting the allowed ones can be slow. */
    struct spec unconstrained = *spec;
    unconstrained.searched.constraint = NULL;
    AUTO(task_source_free) struct task_source *source = task_source_new(&unconstrained, spec->seed);
    AUTO_JSON json_t *params = task_source_next(source, &cursor);
    repeats_put(spec, 0, params);
    struct launch_context context = launch_preview(spec, "", 1, params, environment);
    if (spec->finish.command && preview_finish(spec, params, environment, err) < 0)
        return -1;
    return launch_build(spec, &context, launch, err);
}

static void warn_if_capped(const struct spec *spec, struct strlist *warnings)
{
    if (spec->max_parallel && spec->parallel > spec->max_parallel)
        spec_warn(spec, "parallel", warnings,
                  "the profile's max_parallel allows only %" PRId64 " at once", spec->max_parallel);
}

int backend_check(const struct backend_config *config, struct capacity *capacity,
                  struct strlist *warnings, struct error *err)
{
    if (platform_find(config->spec->profile)->check(config, capacity, warnings, err) < 0)
        return -1;
    warn_if_capped(config->spec, warnings);
    return 0;
}

int backend_open(const struct backend_config *config, struct strlist *warnings,
                 struct backend **out, struct error *err)
{
    /* The state of a remote run may have been copied to this machine, where its own backend cannot
     * work. It can still be stopped and removed there. */
    const struct platform *platform = platform_find(config->spec->profile);
    if (platform->coordinator != config->host->mode)
        platform = platform_find(SPEC_LOCAL);
    if (platform->open_backend(config, warnings, out, err) < 0)
        return -1;
    warn_if_capped(config->spec, warnings);
    return 0;
}

void backend_free(struct backend *backend)
{
    if (backend)
        backend->ops->free(backend);
}
