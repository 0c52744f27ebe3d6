/* item_list_glob(), which reads only the folders in which the pattern can match. */
#include "base/item_list.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wildcard.h"

#define MAX_MATCHES 10000000

struct search {
    const char *folder;
    struct buf path; /* the path so far, as the pattern spells it */
    struct strlist matches;
};

/* A folder that `**` has descended into. The chain detects cycles of links. */
struct ancestor {
    dev_t device;
    ino_t inode;
    const struct ancestor *parent;
};

/* Ignores a path that does not exist. Any other unreadable folder is an error, because items
 * would be missed silently. */
static int handle_read_error(const struct search *search, int errnum, struct error *err)
{
    const char *path = buf_str(&search->path);
    if (errnum == ENOENT || errnum == ENOTDIR || errnum == ELOOP || strstr(path, "lost+found/"))
        return 0;
    return error_set(err, ERR_INVALID, "cannot read %s: %s; mend that, or narrow the pattern",
                     *path ? path : ".", strerror(errnum));
}

static int add_match(struct search *search, struct error *err)
{
    const struct buf *path = &search->path;
    AUTO_FREE char *location = path_resolve(search->folder, buf_str(path));
    struct stat status;
    if (lstat(location, &status) < 0)
        return handle_read_error(search, errno, err);
    if (!text_is_utf8(path->data, path->len)) {
        AUTO(buf_free) struct buf name = { 0 };
        text_add_printable(&name, path->data, path->len);
        return error_set(err, ERR_INVALID,
                         "the name %s is not UTF-8 text; rename it, or narrow the pattern",
                         name.data);
    }
    if (search->matches.len == MAX_MATCHES)
        return error_set(err, ERR_INVALID,
                         "over the limit of %d matches; list them in a file for `lines`",
                         MAX_MATCHES);
    if (path->len > 0)
        strlist_add(&search->matches, path->data);
    return 0;
}

static int list_matching(const struct search *search, const char *wildcard, struct strlist *names,
                         struct error *err)
{
    AUTO_FREE char *location = path_resolve(search->folder, buf_str(&search->path));
    AUTO(closedir) DIR *dir = opendir(location);
    if (!dir)
        return handle_read_error(search, errno, err);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry)
            return errno ? handle_read_error(search, errno, err) : 0;
        const char *name = entry->d_name;
        if (!text_equal(name, ".") && !text_equal(name, "..") && wildcard_match(wildcard, name))
            strlist_add(names, name);
    }
}

static int match_pattern(struct search *search, const char *pattern, struct error *err);

/* Matches `rest` in the current folder and in every folder below it. */
static int descend(struct search *search, const char *rest, const struct ancestor *parent,
                   struct error *err)
{
    AUTO_FREE char *location = path_resolve(search->folder, buf_str(&search->path));
    struct stat status;
    if (stat(location, &status) < 0)
        return handle_read_error(search, errno, err);
    for (const struct ancestor *above = parent; above; above = above->parent)
        if (above->device == status.st_dev && above->inode == status.st_ino)
            return 0;

    const struct ancestor here = { status.st_dev, status.st_ino, parent };
    size_t len = search->path.len;
    AUTO(strlist_free) struct strlist names = { 0 };
    if (match_pattern(search, rest, err) < 0)
        return -1;
    buf_set_len(&search->path, len);
    if (list_matching(search, "*", &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        buf_set_len(&search->path, len);
        buf_addf(&search->path, "%s/", names.items[i]);
        if (descend(search, rest, &here, err) < 0)
            return -1;
    }
    return 0;
}

/* Matches `pattern` starting at `search->path`. The caller must restore that path's length. */
static int match_pattern(struct search *search, const char *pattern, struct error *err)
{
    size_t slashes = strspn(pattern, "/");
    buf_add(&search->path, pattern, slashes);
    pattern += slashes;
    if (!*pattern)
        return add_match(search, err);

    AUTO_FREE char *part = xstrndup(pattern, strcspn(pattern, "/"));
    const char *rest = pattern + strlen(part);
    if (text_equal(part, "**"))
        return descend(search, *rest ? rest + strspn(rest, "/") : "*", NULL, err);

    AUTO(strlist_free) struct strlist names = { 0 };
    char *literal = wildcard_literal(part);
    if (literal)
        strlist_push(&names, literal);
    else if (list_matching(search, part, &names, err) < 0)
        return -1;
    size_t len = search->path.len;
    for (size_t i = 0; i < names.len; i++) {
        buf_set_len(&search->path, len);
        buf_adds(&search->path, names.items[i]);
        if (match_pattern(search, rest, err) < 0)
            return -1;
    }
    return 0;
}

static void search_free(struct search *search)
{
    buf_free(&search->path);
    strlist_free(&search->matches);
}
DEFINE_AUTO_STRUCT(struct search, search_free)

int item_list_glob(const char *folder, const char *pattern, item_list_fn *visit, void *context,
                   struct error *err)
{
    AUTO(search_free) struct search search = { .folder = folder };
    if (strlen(pattern) >= PATH_MAX)
        return error_set(err, ERR_INVALID, "the pattern is longer than any path; shorten it");
    if (match_pattern(&search, pattern, err) < 0)
        return -1;
    if (search.matches.len == 0)
        return error_set(err, ERR_INVALID, "nothing matches %s; check the pattern%s", pattern,
                         *pattern == '/' ? "" : ", which starts from the file's folder");

    strlist_sort(&search.matches);
    char **paths = search.matches.items;
    /* A pattern with `**` in two places can reach a path in two ways. */
    for (size_t i = 0; i < search.matches.len; i++)
        if ((i == 0 || !text_equal(paths[i - 1], paths[i])) && visit(context, paths[i], err) < 0)
            return -1;
    return 0;
}
