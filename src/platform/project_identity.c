#include "platform/project_identity.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define MAX_REMEMBERED 64 /* facts of each kind */

/* Returns what follows the scheme, the user and the host, of a URL or of HOST:PATH. A password that
 * was not escaped may hold any character, so all before the last '@' counts as the user. */
static const char *path_of(const char *url)
{
    const char *scheme = strstr(url, "://");
    const char *at = strrchr(url, '@');
    const char *host = at ? at + 1 : scheme ? scheme + strlen("://") : url;
    const char *end = host + strcspn(host, scheme ? "/" : ":/");
    return *end == ':' ? end + 1 : scheme ? end : host;
}

char *project_identity_remote(const char *url)
{
    AUTO_FREE char *path = xstrndup(path_of(url), strcspn(path_of(url), "?#"));
    for (char *c = path; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    const char *parent = "";
    const char *name = "";
    for (char *rest = path, *part; (part = strsep(&rest, "/"));) {
        size_t len = strlen(part);
        if (len >= strlen(".git") && text_equal(part + len - strlen(".git"), ".git"))
            part[len - strlen(".git")] = '\0';
        if (!*part || text_equal(part, "_git")) /* Azure has that only in its HTTPS URLs. */
            continue;
        parent = name;
        name = part;
    }
    return xasprintf("%s%s%s", parent, *parent ? "/" : "", name);
}

static size_t count_shared(const json_t *a, const json_t *b, const char *key)
{
    AUTO(strlist_free) struct strlist ours = { 0 };
    AUTO(strlist_free) struct strlist theirs = { 0 };
    json_get_texts(a, key, &ours);
    json_get_texts(b, key, &theirs);
    size_t count = 0;
    for (size_t i = 0; i < ours.len; i++)
        count += strlist_has(&theirs, ours.items[i]);
    return count;
}

static size_t shorter_len(const json_t *a, const json_t *b, const char *key)
{
    return MIN(json_array_size(json_object_get(a, key)), json_array_size(json_object_get(b, key)));
}

/* A third is more than the licence and the settings that unrelated projects have in common. */
static bool have_same_files(const json_t *a, const json_t *b)
{
    size_t shared = count_shared(a, b, PROJECT_FILES);
    return shared > 0 && 3 * shared >= shorter_len(a, b, PROJECT_FILES);
}

static bool is_one_project(const json_t *a, const json_t *b)
{
    if (count_shared(a, b, PROJECT_REMOTES) > 0 || count_shared(a, b, PROJECT_FIRST_COMMITS) > 0)
        return true;
    if (shorter_len(a, b, PROJECT_FIRST_COMMITS) > 0)
        return false;
    bool have_same_name = count_shared(a, b, PROJECT_NAMES) > 0;
    if (shorter_len(a, b, PROJECT_REMOTES) > 0)
        return have_same_name && have_same_files(a, b); /* a shallow clone of a fork */
    return have_same_name || have_same_files(a, b);
}

bool project_identity_matches(const json_t *a, const json_t *b)
{
    if (!a || !b)
        return true;
    return is_one_project(a, b) &&
           (shorter_len(a, b, PROJECT_PATHS) == 0 || count_shared(a, b, PROJECT_PATHS) > 0);
}

/* The sample of files is left as it is, since it is measured against its own size. */
void project_identity_add_earlier(json_t *identity, const json_t *earlier)
{
    static const char *const keys[] = { PROJECT_REMOTES, PROJECT_FIRST_COMMITS, PROJECT_PATHS,
                                        PROJECT_NAMES };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        AUTO(strlist_free) struct strlist facts = { 0 };
        AUTO(strlist_free) struct strlist old = { 0 };
        json_get_texts(identity, keys[i], &facts);
        json_get_texts(earlier, keys[i], &old);
        for (size_t j = 0; j < old.len && facts.len < MAX_REMEMBERED; j++)
            if (!strlist_has(&facts, old.items[j]))
                strlist_add(&facts, old.items[j]);
        json_object_set_new(identity, keys[i], json_texts(&facts));
    }
}

static const char *first_of(const json_t *identity, const char *key)
{
    return json_string_value(json_array_get(json_object_get(identity, key), 0));
}

void project_identity_describe(const json_t *identity, struct buf *out)
{
    const char *path = first_of(identity, PROJECT_PATHS);
    const char *remote = first_of(identity, PROJECT_REMOTES);
    const char *name = first_of(identity, PROJECT_NAMES);
    AUTO_FREE char *text =
        xasprintf("%s in %s%s", path ? path : "a file", remote ? "" : "a folder named ",
                  remote ? remote
                  : name ? name
                         : "/");
    text_add_printable(out, text, strlen(text));
}
