#include "agent/rerun/earlier_results.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/test_override.h"
#include "base/text.h"

/* A file system's times may be coarse, or come from the clock of its server. */
#define SLACK_MS (2 * SECOND_MS)
#define MILLISECOND_NS 1000000

/* The other tasks of a queue may have written far too much to copy. */
#define MAX_OTHER_BYTES GIB

/* What is needed of statx(2), which musl has only since 1.2.5. */
#define BIRTH_TIME_BIT 0x800U
struct birth_statx {
    uint32_t mask;
    char before[76];
    int64_t birth_seconds;
    char after[168];
};

/* Returns 0 if the file system does not tell. */
static int64_t read_created_ms(const char *path)
{
    struct birth_statx info = { 0 };
    bool is_known = syscall(SYS_statx, AT_FDCWD, path, 0, BIRTH_TIME_BIT, &info) == 0 &&
                    (info.mask & BIRTH_TIME_BIT);
    return is_known ? info.birth_seconds * SECOND_MS : 0;
}

static bool was_written_since(const struct tree_entry *entry, int64_t since_ms)
{
    return entry->kind == TREE_FILE && entry->modified_ns / MILLISECOND_NS >= since_ms - SLACK_MS;
}

/* Later tasks may have written to the same file, so its last change can be at any later time. */
static bool is_result(const char *folder, const struct tree_entry *entry,
                      struct rerun_history history)
{
    if (!was_written_since(entry, history.started_ms))
        return false;
    AUTO_FREE char *path = xasprintf("%s/%s", folder, entry->path);
    return read_created_ms(path) <= history.ended_ms + SLACK_MS;
}

static bool has_result(const char *folder, const struct tree *tree, struct rerun_history history)
{
    for (size_t i = 0; i < tree->len; i++)
        if (is_result(folder, &tree->entries[i], history))
            return true;
    return false;
}

/* True for a file that is to be copied although the task has not written it. */
static bool take_as_other(const struct tree_entry *entry, struct rerun_history history,
                          int64_t *spare_bytes)
{
    if (!was_written_since(entry, history.run_created_ms) || entry->size > *spare_bytes)
        return false;
    *spare_bytes -= entry->size;
    return true;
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
                        struct rerun_history history, int64_t *spare_bytes, struct error *err)
{
    const char *folder = files->assignment->folder;
    AUTO_FREE char *original = xasprintf("%s/%s", folder, link->path);
    AUTO_FREE char *own = xasprintf("%s/%s", files->private_dir->path, link->path);
    AUTO(tree_free) struct tree linked = { 0 };
    if (text_equal(link->target, original))
        list_linked(folder, link, history, &linked);
    if (!has_result(folder, &linked, history))
        return linked.len == 1 && take_as_other(linked.entries, history, spare_bytes)
                   ? tree_copy(folder, files->private_dir->path, linked.entries, err)
                   : 0;
    if (fs_remove(own, err) < 0)
        return -1;
    for (size_t i = 0; i < linked.len; i++) {
        struct tree_entry entry = linked.entries[i];
        AUTO_FREE char *target = xasprintf("%s/%s", folder, entry.path);
        if (entry.kind == TREE_FILE && !is_result(folder, &entry, history))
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
    int64_t spare_bytes = test_override_int("OTHER_RESULTS_BYTES", MAX_OTHER_BYTES);
    for (size_t i = 0; i < dir->baseline.len; i++)
        if (replace_link(files, &dir->baseline.entries[i], history, &spare_bytes, err) < 0)
            return error_wrap(err, "copy the task's earlier results");
    return private_dir_take_baseline(dir, err);
}
