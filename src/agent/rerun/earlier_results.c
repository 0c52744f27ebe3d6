#include "agent/rerun/earlier_results.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

/* A file system's times may be coarse, or come from the clock of its server. */
#define SLACK_MS (2 * SECOND_MS)
#define MILLISECOND_NS 1000000

static bool is_result(const struct tree_entry *entry, struct rerun_history history)
{
    int64_t modified_ms = entry->modified_ns / MILLISECOND_NS;
    return entry->kind == TREE_FILE && modified_ms >= history.started_ms - SLACK_MS &&
           modified_ms <= history.ended_ms + SLACK_MS;
}

static bool has_result(const struct tree *tree, struct rerun_history history)
{
    for (size_t i = 0; i < tree->len; i++)
        if (is_result(&tree->entries[i], history))
            return true;
    return false;
}

/* Lists what a link leads to, with paths as in the run's folder. A data set may be huge, so a
 * folder is searched only if it has gained or lost an entry since the run began. */
static void list_linked(const char *folder, const struct tree_entry *link,
                        struct rerun_history history, struct tree *out)
{
    AUTO(tree_free) struct tree inside = { 0 };
    AUTO_FREE char *prefix = xasprintf("%s/", link->path);
    struct stat info;
    struct error unreadable; /* The command cannot read it either. */
    if (tree_scan_one(folder, link->path, out, &unreadable) < 0 || lstat(link->target, &info) < 0 ||
        !S_ISDIR(info.st_mode) || info.st_mtime * SECOND_MS < history.run_created_ms - SLACK_MS ||
        private_copy_plan_is_environment(link->target) ||
        tree_scan(link->target, (struct tree_filter){ 0 }, &inside, &unreadable) < 0)
        return;
    for (size_t i = 0; i < inside.len; i++)
        tree_add(out, prefix, &inside.entries[i]);
}

static int replace_link(const struct attempt_files *files, const struct tree_entry *link,
                        struct rerun_history history, struct error *err)
{
    const char *folder = files->assignment->folder;
    AUTO_FREE char *original = xasprintf("%s/%s", folder, link->path);
    AUTO_FREE char *own = xasprintf("%s/%s", files->private_dir->path, link->path);
    AUTO(tree_free) struct tree linked = { 0 };
    if (text_equal(link->target, original))
        list_linked(folder, link, history, &linked);
    if (!has_result(&linked, history))
        return 0;
    if (fs_remove(own, err) < 0)
        return -1;
    for (size_t i = 0; i < linked.len; i++) {
        struct tree_entry entry = linked.entries[i];
        AUTO_FREE char *target = xasprintf("%s/%s", folder, entry.path);
        if (entry.kind == TREE_FILE && !is_result(&entry, history))
            entry = (struct tree_entry){ .path = entry.path, .target = target, .kind = TREE_LINK };
        if (tree_copy(folder, files->private_dir->path, &entry, err) < 0)
            return -1;
    }
    return 0;
}

int earlier_results_unlink(struct attempt_files *files, struct rerun_history history,
                           struct error *err)
{
    struct private_dir *dir = files->private_dir;
    for (size_t i = 0; i < dir->baseline.len; i++)
        if (replace_link(files, &dir->baseline.entries[i], history, err) < 0)
            return error_wrap(err, "copy the task's earlier results");
    return private_dir_take_baseline(dir, err);
}
