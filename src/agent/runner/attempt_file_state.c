#include "agent/runner/attempt_file_state.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

int attempt_files_lock(const char *path, int *fd, struct error *err)
{
    AUTO_FREE char *lock_path = xasprintf("%s.lock", path);
    AUTO_FD int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return error_errno(err, errno, "lock %s", lock_path);
    *fd = fd_steal(&lock);
    return 0;
}

char *attempt_files_snapshot_path(const struct attempt_files *files)
{
    return xasprintf("%s/" ATTEMPT_FILES_SNAPSHOT_PREFIX "%" PRId64, files->config->work_dir,
                     files->assignment->snapshot);
}

char *attempt_files_code_folder(const struct attempt_files *files)
{
    const char *folder = files->assignment->folder;
    if (files->assignment->snapshot)
        return attempt_files_snapshot_path(files);
    if (text_equal(folder, "."))
        return xstrdup(files->config->start_dir);
    const char *base = text_equal(files->config->start_dir, "/") ? "" : files->config->start_dir;
    return path_resolve(base, folder);
}

char *attempt_files_working_folder(const struct attempt_files *files)
{
    return files->private_dir ? xstrdup(files->private_dir->path)
                              : attempt_files_code_folder(files);
}

int attempt_files_overlay(const char *from, const char *to, const struct tree *tree,
                          struct error *err)
{
    for (size_t i = 0; i < tree->len; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        AUTO_FREE char *source = xasprintf("%s/%s", from, entry->path);
        AUTO_FREE char *place = xasprintf("%s/%s", to, entry->path);
        if ((entry->kind != TREE_FOLDER && fs_remove(place, err) < 0) ||
            tree_link_or_copy(source, to, entry, err) < 0)
            return -1;
    }
    return 0;
}

struct commit_source attempt_files_full_source(const struct attempt_files *files)
{
    return (struct commit_source){ files->workspace.checkpoint, "",
                                   files->workspace.output,     files->private_dir,
                                   .always_lists_output = true, .appends = &files->appends };
}

bool attempt_files_are_being_saved(const struct attempt_files *files)
{
    struct commit_source source = attempt_files_full_source(files);
    AUTO(tree_free) struct tree now = { 0 };
    struct error unreadable;
    return commit_files_list(&source, &now, &unreadable) == 0 &&
           checkpoint_completeness_is_writing(&source, &files->checkpoint.committed, &now);
}

bool attempt_files_is_metric_file(const struct attempt_files *files, const char *path)
{
    const char *pattern = files->assignment->metric_file;
    const char *inside =
        files->private_dir && *pattern != '/' ? text_after(path, files->private_dir->path) : NULL;
    const char *plain = text_after(pattern, "./") ? pattern + strlen("./") : pattern;
    const char *name = inside && *inside ? inside + 1 : path;
    return *pattern && (text_equal(plain, name) || fnmatch(plain, name, FNM_PATHNAME) == 0);
}

void attempt_files_warn_not_kept(struct attempt_files *files)
{
    if (!files->warned)
        dprintf(files->stderr_fd,
                "drover: this rank wrote to its checkpoint, output or private folder, but only "
                "rank 0's are "
                "kept; if ranks save different files, have them save to one of the `volumes`\n");
    files->warned = true;
}
