#include "platform/project_identity.h"

#include <ctype.h>
#include <string.h>

#include "base/sha256.h"
#include "base/text.h"

#define MAX_REMEMBERED 64 /* facts of each kind */
#define KEY_DIGITS 16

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

static const char *first_of(const json_t *identity, const char *key)
{
    return json_string_value(json_array_get(json_object_get(identity, key), 0));
}

static bool both_have(const json_t *a, const json_t *b, const char *key)
{
    return first_of(a, key) && first_of(b, key);
}

static bool share(const json_t *a, const json_t *b, const char *key)
{
    AUTO(strlist_free) struct strlist ours = { 0 };
    AUTO(strlist_free) struct strlist theirs = { 0 };
    json_get_texts(a, key, &ours);
    json_get_texts(b, key, &theirs);
    for (size_t i = 0; i < ours.len; i++)
        if (strlist_has(&theirs, ours.items[i]))
            return true;
    return false;
}

static bool differ(const json_t *a, const json_t *b, const char *key)
{
    return both_have(a, b, key) && !share(a, b, key);
}

bool project_identity_contradicts(const json_t *a, const json_t *b)
{
    if (both_have(a, b, PROJECT_NAMES))
        return !share(a, b, PROJECT_NAMES);
    /* Different repositories may be checked out in one place in turn. */
    if (differ(a, b, PROJECT_REMOTES))
        return true;
    return !share(a, b, PROJECT_LOCAL_IDS) &&
           (differ(a, b, PROJECT_FIRST_COMMITS) || differ(a, b, PROJECT_UNPUSHED));
}

bool project_identity_matches(const json_t *a, const json_t *b)
{
    if (!a || !b)
        return true;
    if (project_identity_contradicts(a, b))
        return false;
    bool is_one_repository = share(a, b, PROJECT_REMOTES) || share(a, b, PROJECT_FIRST_COMMITS);
    return share(a, b, PROJECT_NAMES) || share(a, b, PROJECT_LOCAL_IDS) ||
           (is_one_repository && share(a, b, PROJECT_PATHS));
}

void project_identity_add_earlier(json_t *identity, const json_t *earlier)
{
    static const char *const keys[] = { PROJECT_NAMES, PROJECT_REMOTES,   PROJECT_FIRST_COMMITS,
                                        PROJECT_PATHS, PROJECT_LOCAL_IDS, PROJECT_UNPUSHED };
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        AUTO(strlist_free) struct strlist facts = { 0 };
        AUTO(strlist_free) struct strlist old = { 0 };
        json_get_texts(identity, keys[i], &facts);
        json_get_texts(earlier, keys[i], &old);
        for (size_t j = 0; j < old.len && facts.len < MAX_REMEMBERED; j++)
            if (!strlist_has(&facts, old.items[j]))
                strlist_add(&facts, old.items[j]);
        if (facts.len > 0)
            json_object_set_new(identity, keys[i], json_texts(&facts));
    }
}

/* Says which file this is by the fact that the most checkouts have. The caller frees it. Stored
 * keys are made from these words, so they must not change. */
static char *origin_of(const json_t *identity)
{
    const char *name = first_of(identity, PROJECT_NAMES);
    const char *remote = first_of(identity, PROJECT_REMOTES);
    const char *path = first_of(identity, PROJECT_PATHS);
    const char *id = first_of(identity, PROJECT_LOCAL_IDS);
    if (name)
        return xasprintf("the project %s", name);
    if (remote && path)
        return xasprintf("%s in %s", path, remote);
    return xstrdup(id ? id : "an unknown file");
}

char *project_identity_key(const json_t *identity)
{
    AUTO_FREE char *origin = origin_of(identity);
    struct digest digest = sha256_of(origin, strlen(origin));
    return xstrndup(digest_hex(&digest), KEY_DIGITS);
}

void project_identity_describe(const json_t *identity, struct buf *out)
{
    AUTO_FREE char *origin = origin_of(identity);
    text_add_printable(out, origin, strlen(origin));
}
