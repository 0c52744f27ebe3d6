#include "platform/run_handle.h"

#include <poll.h>
#include <string.h>

#include "base/fs.h"
#include "base/text.h"
#include "home/home.h"
#include "home/profiles.h"
#include "platform/kubernetes/run_handle.h"
#include "platform/local/run_handle.h"
#include "term/terminal.h"

int site_claim(const struct spec *spec, const struct new_run *run, struct site **out,
               struct error *err)
{
    return spec->on_cluster ? cluster_site_claim(spec, run, out, err)
                            : local_site_claim(run, out, err);
}

/* Leaves `*profile` NULL unless `on` names a cluster. */
static int load_cluster_profile(const char *on, struct spec **profile, struct error *err)
{
    AUTO(spec_free) struct spec *spec = NULL;
    if (on && profiles_load(on, &spec, err) < 0)
        return -1;
    *profile = spec && spec->on_cluster ? STEAL(spec) : NULL;
    return 0;
}

static int open_known(const struct catalog_run *run, const char *on, struct site **out,
                      struct error *err)
{
    AUTO_FREE char *dir = NULL;
    if (home_run_dir(run->stored_name, &dir, err) < 0)
        return -1;
    if (run->on_cluster && on)
        return error_set(err, ERR_NOT_FOUND, "%s is on a cluster; leave out --on", run->name);
    if (!run->on_cluster)
        *out = local_site_new(run->stored_name, dir);
    else if (cluster_site_recall(run->stored_name, dir, out, err) < 0)
        return -1;
    xstrset(&(*out)->name, run->name);
    return 0;
}

static int refuse_unknown(const char *name, struct error *err)
{
    AUTO(catalog_free) struct catalog all = { 0 };
    if (!name)
        return error_set(err, ERR_NOT_FOUND,
                         "no run was started from this folder; name one of those in `drover ls`");
    if (catalog_read_home(NULL, &all, err) < 0)
        return -1;
    const char *guess = catalog_suggest(&all, name);
    if (guess)
        return error_set(err, ERR_NOT_FOUND, "there is no run \"%s\"; did you mean %s?", name,
                         guess);
    return error_set(err, ERR_NOT_FOUND,
                     "there is no run \"%s\"; `drover ls` lists them, and --on PROFILE finds one "
                     "that another machine started",
                     name);
}

int site_resolve(const struct run_query *query, struct site **out, struct error *err)
{
    AUTO(spec_free) struct spec *profile = NULL;
    AUTO(catalog_free) struct catalog catalog = { 0 };
    const struct catalog_run *run;
    if (load_cluster_profile(query->on, &profile, err) < 0)
        return -1;
    if (profile)
        return cluster_site_find(profile, query, out, err);
    if (catalog_read_home(query->name, &catalog, err) < 0 ||
        catalog_choose(&catalog, query, &run, err) < 0)
        return -1;
    return run ? open_known(run, query->on, out, err) : refuse_unknown(query->name, err);
}

int site_find(const char *name, const char *on, struct site **out, struct error *err)
{
    return site_resolve(&(struct run_query){ name, on, .match = MATCH_EXACT }, out, err);
}

int site_list_names(bool titles, struct strlist *names, struct error *err)
{
    AUTO(catalog_free) struct catalog catalog = { 0 };
    if (catalog_read_home(NULL, &catalog, err) < 0)
        return -1;
    catalog_add_names(&catalog, titles, names);
    return 0;
}

int site_each(const char *on, site_visit_fn *visit, void *context, struct error *err)
{
    AUTO(spec_free) struct spec *profile = NULL;
    AUTO(catalog_free) struct catalog catalog = { 0 };
    if (load_cluster_profile(on, &profile, err) < 0)
        return -1;
    if (profile)
        return cluster_site_each(profile, visit, context, err);
    if (catalog_read_home(NULL, &catalog, err) < 0)
        return -1;
    for (size_t i = 0; i < catalog.len; i++) {
        struct site *site;
        if (open_known(&catalog.runs[i], on, &site, err) == 0)
            visit(context, site);
        else if (err->kind != ERR_NOT_FOUND)
            terminal_say(STYLE_YELLOW, "warning: ", "%s: %s", catalog.runs[i].name, err->message);
    }
    return 0;
}

/* A coordinator suggests commands in the form `drover VERB NAME`. */
static char *rename_in_commands(const struct site *site, const char *text)
{
    struct buf out = { 0 };
    AUTO_FREE char *ending = xasprintf(" %s`", site->stored_name);
    for (const char *found; (found = strstr(text, ending)); text = found + strlen(ending))
        buf_addf(&out, "%.*s %s`", (int)(found - text), text, site->name);
    buf_adds(&out, text);
    return buf_steal(&out);
}

static void rename_in_member(const struct site *site, json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);
    AUTO_FREE char *renamed = text ? rename_in_commands(site, text) : NULL;
    if (renamed)
        json_object_set_new(object, key, json_text(renamed));
}

void site_rename_in_status(const struct site *site, json_t *status)
{
    if (!status || text_equal(site->name, site->stored_name))
        return;
    json_object_set_new(status, "name", json_text(site->name));
    rename_in_member(site, status, "reason");
    rename_in_member(site, status, "waiting");
    rename_in_member(site, json_object_get(status, "service"), "trouble");
}

void site_rename_in_error(const struct site *site, struct error *err)
{
    AUTO_FREE char *renamed = rename_in_commands(site, err->message);
    error_record(err, err->kind, "%s", renamed);
}

int site_pause(const struct site *site, int64_t duration_ms, struct error *err)
{
    if (poll(&(struct pollfd){ site->interrupt_fd, POLLIN, 0 }, 1, (int)duration_ms) > 0)
        return error_set(err, ERR_INTERRUPTED,
                         "interrupted while waiting for the coordinator of %s", site->name);
    return 0;
}

static void say_on_stderr(void *context, const char *line)
{
    (void)context;
    terminal_say(STYLE_PLAIN, "", "%s", line);
}

struct site site_new(const struct site_ops *ops, const char *name, const char *dir)
{
    struct site site = { ops, xstrdup(name), xstrdup(name), .interrupt_fd = -1,
                         .say = say_on_stderr };
    xstrset(&site.dir, dir);
    return site;
}

void site_free(struct site *site)
{
    if (!site)
        return;
    fd_close(&site->interrupt_fd);
    free(site->name);
    free(site->stored_name);
    free(site->dir);
    free(site->log);
    free(site->gate);
    strlist_free(&site->changed_secrets);
    site->ops->free(site);
}
