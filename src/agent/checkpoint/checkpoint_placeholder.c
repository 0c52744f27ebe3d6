#include "agent/checkpoint/checkpoint_placeholder.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path_glob_match.h"
#include "wire/agent_paths.h"

#define WILDCARDS "*?["

static bool is_later(const struct tree_entry *a, const struct tree_entry *b)
{
    return a->modified_ns == b->modified_ns ? strverscmp(a->path, b->path) > 0
                                            : a->modified_ns > b->modified_ns;
}

/* Shortens a marker's path to the save's path, which ends at the pattern's last component with a
 * wildcard. */
static void cut_to_save(const char *pattern, char *path)
{
    if (!strpbrk(pattern, WILDCARDS))
        return;
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *last = strrchr(path, '/');
        if (last && !strpbrk(slash, WILDCARDS))
            *last = '\0';
    }
}

static char *find_latest(const char *folder, const char *pattern)
{
    AUTO(tree_free) struct tree tree = { 0 };
    struct error unreadable;
    if (tree_scan(folder, (struct tree_filter){ 0 }, &tree, &unreadable) < 0)
        return NULL;
    struct tree_entry *latest = NULL;
    for (size_t i = 0; i < tree.len; i++)
        if (glob_match(pattern, tree.entries[i].path) &&
            (!latest || is_later(&tree.entries[i], latest)))
            latest = &tree.entries[i];
    if (!latest)
        return NULL;
    cut_to_save(pattern, latest->path);
    return xasprintf("%s/%s", folder, latest->path);
}

static char *replace_mark(const char *word, const char *path)
{
    AUTO(buf_free) struct buf filled = { 0 };
    for (const char *mark; (mark = strstr(word, AGENT_PATHS_LATEST_MARK));
         word = mark + strlen(AGENT_PATHS_LATEST_MARK))
        buf_addf(&filled, "%.*s%s", (int)(mark - word), word, path);
    return xasprintf("%s%s", buf_str(&filled), word);
}

void checkpoint_placeholder_fill(const struct assignment *assignment, const char *folder,
                                 struct strlist *argv)
{
    const char *start = strlist_getenv(&assignment->env, AGENT_PATHS_RESUME_ARGS_VARIABLE);
    size_t plain_count = start ? strtoul(start, NULL, 10) : assignment->argv.len;
    AUTO_FREE char *path = start ? find_latest(folder, assignment->checkpoint_complete) : NULL;
    for (size_t i = 0; i < assignment->argv.len; i++) {
        if (i == 0 || i < plain_count)
            strlist_add(argv, assignment->argv.items[i]);
        else if (path)
            strlist_push(argv, replace_mark(assignment->argv.items[i], path));
    }
}
