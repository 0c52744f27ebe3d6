#include "client/submit/snapshot_paths.h"

#include <string.h>

#include "base/buf.h"
#include "base/path_glob_match.h"
#include "base/text.h"

/* Returns a relative path or pattern without "." or ".." in it, as a tree spells paths. */
static char *normalize_path(const char *path)
{
    struct buf out = { 0 };
    for (size_t len; (len = strcspn(path, "/")) > 0; path += len + strspn(path + len, "/")) {
        const char *slash = strrchr(buf_str(&out), '/');
        const char *last = slash ? slash + 1 : buf_str(&out);
        if (len == 2 && text_after(path, "..") && *last && !text_equal(last, ".."))
            buf_set_len(&out, slash ? (size_t)(slash - out.data) : 0);
        else if (len != 1 || *path != '.')
            buf_addf(&out, "%s%.*s", out.len > 0 ? "/" : "", (int)len, path);
    }
    return buf_steal(&out);
}

bool snapshot_paths_contains(const struct tree *snapshot, const char *path)
{
    AUTO_FREE char *own = normalize_path(path);
    if (tree_find(snapshot, own))
        return true;
    for (char *slash; (slash = strrchr(own, '/'));) {
        *slash = '\0';
        const struct tree_entry *above = tree_find(snapshot, own);
        if (above)
            return above->kind == TREE_LINK;
    }
    return false;
}

bool snapshot_paths_leads_outside(const struct tree *snapshot, const char *path)
{
    AUTO_FREE char *pattern = normalize_path(path);
    for (size_t i = 0; i < snapshot->len; i++) {
        const struct tree_entry *entry = &snapshot->entries[i];
        if (entry->target && *entry->target == '/' && glob_leads_through(pattern, entry->path))
            return true;
    }
    return *path == '/';
}
