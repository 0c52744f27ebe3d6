#include "platform/run_handle.h"

#include <poll.h>
#include <string.h>

#include "base/fs.h"
#include "base/text.h"
#include "home/home.h"
#include "platform/platform.h"
#include "platform/profiles.h"
#include "term/terminal.h"

int run_handle_reserve(const struct spec *spec, const struct new_run *run, struct run_handle **out,
                       struct error *err)
{
    return platform_find(spec->profile)->runs->reserve(spec, run, out, err);
}

/* Leaves `*profile` NULL unless `on` names a profile whose runs are kept away from this machine. */
static int load_remote_profile(const char *on, struct spec **profile, struct error *err)
{
    AUTO(spec_free) struct spec *spec = NULL;
    if (on && profiles_load(on, &spec, err) < 0)
        return -1;
    *profile = spec && platform_find(on)->runs->find ? STEAL(spec) : NULL;
    return 0;
}

static int open_from_home(const struct named_run *run, const char *on, struct run_handle **out,
                          struct error *err)
{
    AUTO_FREE char *dir = NULL;
    if (home_run_dir(run->stored_name, &dir, err) < 0)
        return -1;
    if (run->is_remote && on)
        return error_set(err, ERR_NOT_FOUND, "%s is on a cluster; leave out --on", run->name);
    if (platform_find_locator(dir)->open(run->stored_name, dir, out, err) < 0)
        return -1;
    run_handle_set_listing(*out, run);
    return 0;
}

static int refuse_unknown(const char *name, struct error *err)
{
    AUTO(run_names_free) struct run_names all = { 0 };
    if (!name)
        return error_set(err, ERR_NOT_FOUND,
                         "no run was started from this folder; name one of those in `drover ls`");
    if (run_names_read_home(NULL, &all, err) < 0)
        return -1;
    const char *guess = run_names_suggest(&all, name);
    if (guess)
        return error_set(err, ERR_NOT_FOUND, "there is no run \"%s\"; did you mean %s?", name,
                         guess);
    return error_set(err, ERR_NOT_FOUND,
                     "there is no run \"%s\"; `drover ls` lists them, and --on PROFILE finds one "
                     "that another machine started",
                     name);
}

int run_handle_resolve(const struct run_query *query, struct run_handle **out, struct error *err)
{
    AUTO(spec_free) struct spec *profile = NULL;
    AUTO(run_names_free) struct run_names known = { 0 };
    const struct named_run *run;
    if (load_remote_profile(query->on, &profile, err) < 0)
        return -1;
    if (profile)
        return platform_find(query->on)->runs->find(profile, query, out, err);
    if (run_names_read_home(query->name, &known, err) < 0 ||
        run_names_choose(&known, query, &run, err) < 0)
        return -1;
    if (!run && run_names_refuse_foreign(&known, query->name, err) < 0)
        return -1;
    return run ? open_from_home(run, query->on, out, err) : refuse_unknown(query->name, err);
}

int run_handle_find(const char *name, const char *on, struct run_handle **out, struct error *err)
{
    return run_handle_resolve(&(struct run_query){ name, on, .match = RUN_MATCH_EXACT }, out, err);
}

int run_handle_check_owner(struct run_handle *handle, struct error *err)
{
    return handle->owner ? handle->ops->check_owner(handle, err) : 0;
}

int run_handle_list_names(bool titles, struct strlist *names, struct error *err)
{
    AUTO(run_names_free) struct run_names known = { 0 };
    if (run_names_read_home(NULL, &known, err) < 0)
        return -1;
    run_names_list(&known, titles, names);
    return 0;
}

int run_handle_each(const char *on, run_handle_visit_fn *visit, void *context, struct error *err)
{
    AUTO(spec_free) struct spec *profile = NULL;
    AUTO(run_names_free) struct run_names known = { 0 };
    if (load_remote_profile(on, &profile, err) < 0)
        return -1;
    if (profile)
        return platform_find(on)->runs->each(profile, visit, context, err);
    if (run_names_read_home(NULL, &known, err) < 0)
        return -1;
    for (size_t i = 0; i < known.len; i++) {
        struct run_handle *handle;
        if (open_from_home(&known.runs[i], on, &handle, err) == 0)
            visit(context, handle);
        else if (err->kind != ERR_NOT_FOUND)
            terminal_print_notice(STYLE_YELLOW, "warning: ", "%s: %s", known.runs[i].name,
                                  err->message);
    }
    return 0;
}

/* A coordinator suggests commands in the form `drover VERB NAME`. */
static char *rename_in_commands(const struct run_handle *handle, const char *text)
{
    struct buf out = { 0 };
    AUTO_FREE char *ending = xasprintf(" %s`", handle->stored_name);
    for (const char *found; (found = strstr(text, ending)); text = found + strlen(ending))
        buf_addf(&out, "%.*s %s`", (int)(found - text), text, handle->name);
    buf_adds(&out, text);
    return buf_steal(&out);
}

static void rename_in_member(const struct run_handle *handle, json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);
    AUTO_FREE char *renamed = text ? rename_in_commands(handle, text) : NULL;
    if (renamed)
        json_object_set_new(object, key, json_text(renamed));
}

void run_handle_rename_in_status(const struct run_handle *handle, json_t *status)
{
    if (!status || text_equal(handle->name, handle->stored_name))
        return;
    json_object_set_new(status, "name", json_text(handle->name));
    rename_in_member(handle, status, "reason");
    rename_in_member(handle, status, "waiting");
    rename_in_member(handle, json_object_get(status, "service"), "trouble");
}

void run_handle_rename_in_error(const struct run_handle *handle, struct error *err)
{
    AUTO_FREE char *renamed = rename_in_commands(handle, err->message);
    error_record(err, err->kind, "%s", renamed);
}

int run_handle_pause(const struct run_handle *handle, int64_t duration_ms, struct error *err)
{
    if (poll(&(struct pollfd){ handle->interrupt_fd, POLLIN, 0 }, 1, (int)duration_ms) > 0)
        return error_set(err, ERR_INTERRUPTED,
                         "interrupted while waiting for the coordinator of %s", handle->name);
    return 0;
}

struct run_handle run_handle_new(const struct run_handle_ops *ops, const char *name,
                                 const char *dir)
{
    struct run_handle handle = { ops, xstrdup(name), xstrdup(name), .interrupt_fd = -1 };
    xstrset(&handle.dir, dir);
    return handle;
}

void run_handle_set_listing(struct run_handle *handle, const struct named_run *run)
{
    xstrset(&handle->name, run->name);
    xstrset(&handle->owner, run->origin.owner);
    handle->is_foreign = run->origin.is_foreign;
}

void run_observation_free(struct run_observation *observation)
{
    free(observation->created);
}

void run_handle_free(struct run_handle *handle)
{
    if (!handle)
        return;
    fd_close(&handle->interrupt_fd);
    free(handle->name);
    free(handle->stored_name);
    free(handle->owner);
    free(handle->user);
    free(handle->printed_additions);
    free(handle->dir);
    free(handle->log);
    free(handle->login_key);
    strlist_free(&handle->changed_secrets);
    handle->ops->free(handle);
}
