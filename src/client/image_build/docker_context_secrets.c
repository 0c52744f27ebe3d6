#include "client/image_build/docker_context_secrets.h"

#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path_glob_match.h"
#include "base/text.h"

struct context_scan {
    struct credential_files *credentials;
    const struct tree *code;
    struct strlist ignored; /* patterns of folders that are wholly outside the context */
};

char *docker_context_find_rules(const char *folder, const char *dockerfile, bool for_docker)
{
    AUTO(strlist_free) struct strlist paths = { 0 };
    if (!for_docker)
        strlist_addf(&paths, "%s.containerignore", dockerfile);
    strlist_addf(&paths, "%s.dockerignore", dockerfile);
    if (!for_docker)
        strlist_addf(&paths, "%s/.containerignore", folder);
    strlist_addf(&paths, "%s/.dockerignore", folder);
    for (size_t i = 0; i < paths.len; i++)
        if (access(paths.items[i], F_OK) == 0)
            return xstrdup(paths.items[i]);
    return NULL;
}

/* A `!` rule can re-include files in a folder that an earlier rule excluded. */
static void list_ignored(const char *rules, struct strlist *patterns)
{
    AUTO_FREE char *copy = xstrdup(rules);
    char *rest = copy;
    for (const char *line; (line = strsep(&rest, "\r\n"));) {
        if (line[strspn(line, " \t")] == '!')
            strlist_free(patterns);
        else if (*line && *line != '#')
            strlist_add(patterns, line + strspn(line, "/"));
    }
}

static bool is_ignored(const struct context_scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->ignored.len; i++)
        if (glob_match(scan->ignored.items[i], path))
            return !tree_find(scan->code, path);
    return false;
}

/* Only folders are listed, so that the scan goes into them. */
static enum tree_choice filter_entry(void *context, const struct tree_entry *entry)
{
    struct context_scan *scan = context;
    if (credential_files_exclude(scan->credentials, entry) || entry->kind != TREE_FOLDER ||
        text_equal(entry->path, ".git") || is_ignored(scan, entry->path))
        return TREE_SKIP;
    AUTO_FREE char *path = xasprintf("%s/%s", scan->credentials->folder, entry->path);
    return access(path, R_OK | X_OK) == 0 ? TREE_KEEP : TREE_SKIP;
}

/* Builders differ in how they escape, and all take ? for any one character. */
static void add_rule(struct buf *out, const char *path)
{
    buf_addc(out, '\n');
    for (; *path; path++)
        buf_addc(out, strchr("*[]\\!#^ \t\r\n", *path) ? '?' : *path);
}

int docker_context_exclude(struct credential_files *credentials, const struct tree *code,
                           const char *rules, struct buf *out, struct error *err)
{
    if (rules && fs_read(rules, MIB, out, err) < 0)
        return -1;
    struct context_scan scan = { credentials, code, { 0 } };
    list_ignored(buf_str(out), &scan.ignored);
    AUTO(tree_free) struct tree folders = { 0 };
    int result =
        tree_scan(credentials->folder, (struct tree_filter){ filter_entry, &scan }, &folders, err);
    strlist_free(&scan.ignored);
    for (size_t i = 0; i < credentials->excluded.len; i++)
        add_rule(out, credentials->excluded.items[i]);
    buf_addc(out, '\n');
    return result;
}
