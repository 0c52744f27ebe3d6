#include "client/find_service.h"

#include <string.h>

#include "base/text.h"
#include "home/home.h"

struct search {
    const char *stem;
    struct strlist *names;
};

static void keep_if_suffixed(void *context, struct site *site)
{
    const struct search *search = context;
    const char *rest = text_after(site->name, search->stem);
    if (rest && rest[0] == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")])
        strlist_add(search->names, site->name);
    site_free(site);
}

static bool is_same_file(const struct draft *a, const struct draft *b)
{
    return *a->submission.path && text_equal(a->submission.path, b->submission.path);
}

/* Returns 1 if the run is the one. A summary spares another kind of run from being woken. */
static int examine(struct client *client, const struct draft *draft, bool is_named,
                   struct draft *current, struct error *err)
{
    AUTO_JSON json_t *summary = NULL;
    if (client->site->ops->read_summary(client->site, &summary, err) < 0)
        return -1;
    const char *kind = json_get_text(summary, "kind");
    if (kind && !text_equal(kind, spec_kind_name(SPEC_SERVICE)))
        return 0;
    if (draft_recall(client, current, err) < 0)
        return -1;
    return current->spec->kind == SPEC_SERVICE &&
           text_equal(current->spec->profile, draft->spec->profile) &&
           (is_named || is_same_file(current, draft));
}

static int try_name(const char *name, const struct draft *draft, bool is_named, struct client **out,
                    struct draft *current, struct error *err)
{
    struct site *site;
    if (site_find(name, draft->spec->profile, &site, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    AUTO(client_close) struct client *client = client_new(site);
    AUTO(draft_free) struct draft found = { 0 };
    int result = examine(client, draft, is_named, &found, err);
    if (result < 0 && err->kind != ERR_NOT_FOUND)
        return error_wrap(err, "see whether %s is this service", name);
    if (result > 0) {
        *out = STEAL(client);
        *current = found;
        found = (struct draft){ 0 };
    }
    return 0;
}

int namesake_find(const struct options *options, struct draft *draft, struct client **out,
                  struct draft *current, struct error *err)
{
    *out = NULL;
    if (draft->spec->kind != SPEC_SERVICE)
        return 0;
    if (options->name)
        return try_name(options->name, draft, true, out, current, err);

    AUTO_FREE char *slug = home_slug(draft_title(options, draft));
    AUTO(strlist_free) struct strlist suffixed = { 0 };
    if (try_name(slug, draft, draft->spec->name != NULL, out, current, err) < 0 ||
        (!*out && site_each(draft->spec->profile, keep_if_suffixed,
                            &(struct search){ slug, &suffixed }, err) < 0))
        return -1;
    for (size_t i = 0; i < suffixed.len && !*out; i++)
        if (try_name(suffixed.items[i], draft, false, out, current, err) < 0)
            return -1;
    return 0;
}
