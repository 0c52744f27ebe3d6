#include "agent/runner/fix_unreadable_files.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file_tree.h"
#include "base/text.h"

struct walk {
    const char *folder;
    int log_fd;
    bool changed;
};

static enum tree_choice make_readable(void *context, const struct tree_entry *entry)
{
    struct walk *walk = context;
    bool is_folder = entry->kind == TREE_FOLDER;
    AUTO_FREE char *path = xasprintf("%s/%s", walk->folder, entry->path);
    if (entry->kind == TREE_LINK || access(path, is_folder ? R_OK | X_OK : R_OK) == 0)
        return is_folder ? TREE_KEEP : TREE_SKIP;
    walk->changed = true;
    if (chmod(path, entry->mode | S_IRUSR | (is_folder ? S_IXUSR : 0)) == 0)
        return TREE_KEEP;
    if (unlink(path) == 0) {
        AUTO(buf_free) struct buf name = { 0 };
        text_add_printable(&name, entry->path, strlen(entry->path));
        dprintf(walk->log_fd, "drover: %s is not kept, since only another user can read it\n",
                name.data);
    }
    return TREE_SKIP;
}

bool unreadable_files_fix(const char *folder, int log_fd)
{
    struct walk walk = { folder, log_fd, .changed = false };
    AUTO(tree_free) struct tree folders = { 0 };
    struct error unlisted; /* The upload reports the error. */
    return tree_scan(folder, (struct tree_filter){ make_readable, &walk }, &folders, &unlisted) <
               0 ||
           walk.changed;
}
