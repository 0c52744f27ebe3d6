#include "agent/checkpoint/checkpoint_pin.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fs.h"
#include "wire/folder_transfer.h"

/* Descriptors left for the connection, a copy in progress, and those already open. */
#define RESERVED_FDS 64

/* A text file in an extra part may change at any time, so it is copied at once up to this size. */
#define MAX_TEXT_COPY_BYTES (16 * MIB)

struct checkpoint_pin checkpoint_pin_new(const struct commit_source *source,
                                         const struct tree *tree)
{
    struct checkpoint_pin pin = { source, tree, xcalloc(tree->len, sizeof(*pin.files)) };
    for (size_t i = 0; i < tree->len; i++)
        pin.files[i].fd = -1;
    return pin;
}

static bool is_intact(const struct checkpoint_pin *pin, const struct tree_entry *entry, int fd)
{
    AUTO_FREE char *path = commit_files_locate(pin->source, entry->path);
    return checkpoint_completeness_file_is_intact(path, entry, fd);
}

/* A text file in an extra part may have grown since it was listed, because it is copied at once. */
static bool can_be_pinned(const struct checkpoint_pin *pin, const struct tree_entry *entry, int fd)
{
    struct stat info;
    return is_intact(pin, entry, fd) ||
           (fstat(fd, &info) == 0 && info.st_ino == entry->inode && info.st_size > entry->size &&
            checkpoint_completeness_may_be_log(entry, fd));
}

static int open_listed(const struct checkpoint_pin *pin, const struct tree_entry *entry, int *out,
                       struct error *err)
{
    AUTO_FREE char *path = commit_files_locate(pin->source, entry->path);
    AUTO_FD int fd = append_watch_open(pin->source->appends, path);
    if (fd < 0 && errno != ENOENT)
        return error_errno(err, errno, "read %s", path);
    if (!can_be_pinned(pin, entry, fd))
        return transfer_fail_changed(entry, err);
    *out = fd_steal(&fd);
    return 0;
}

/* Returns how many files may be pinned. */
static int64_t raise_fd_limit(void)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (int64_t)MIN(limit.rlim_cur, TREE_MAX_ENTRIES) - RESERVED_FDS;
}

/* A copy may use only half of the free space, because the task's next save matters more. */
static bool has_room_for_copy(const char *folder, int64_t bytes)
{
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && disk.f_bavail * disk.f_frsize / 2 >= (uint64_t)bytes;
}

/* Returns an unlinked copy, or -1. With reflinks, the copy takes neither time nor space. */
static int make_copy(int original, int64_t bytes, const char *work_dir)
{
    AUTO_FREE char *path = xasprintf("%s/copy-XXXXXX", work_dir);
    AUTO_FD int copy = has_room_for_copy(work_dir, bytes) ? mkostemp(path, O_CLOEXEC) : -1;
    if (copy < 0 || unlink(path) < 0)
        return -1;
    for (off_t done = 0; done < bytes;) {
        size_t left = (size_t)(bytes - done);
        if (copy_file_range(original, &done, copy, NULL, left, 0) <= 0 &&
            sendfile(copy, original, &done, left) <= 0)
            return -1;
    }
    return fd_steal(&copy);
}

/* True if the file kept its inode since the last commit, so the script writes in place, or if the
 * last upload failed, which an overwrite may have caused. */
static bool may_be_overwritten(const struct checkpoint_watch *checkpoint,
                               const struct tree_entry *entry)
{
    const struct tree_entry *old = tree_find(&checkpoint->committed, entry->path);
    return (old && old->inode == entry->inode) || checkpoint->failed_uploads > 0;
}

int checkpoint_pin_take(struct checkpoint_pin *pin, const struct checkpoint_watch *checkpoint,
                        const char *work_dir, struct error *err)
{
    int64_t fds_left = raise_fd_limit();
    for (size_t i = 0; i < pin->tree->len && fds_left > 0; i++) {
        const struct tree_entry *entry = &pin->tree->entries[i];
        if (!transfer_needs_data(entry, &checkpoint->committed))
            continue;
        if (open_listed(pin, entry, &pin->files[i].fd, err) < 0)
            return -1;
        fds_left--;
    }

    /* Copying takes time, so it starts only after every file has been opened. */
    for (size_t i = 0; i < pin->tree->len; i++) {
        const struct tree_entry *entry = &pin->tree->entries[i];
        struct pinned_file *file = &pin->files[i];
        if (file->fd < 0 || !(may_be_overwritten(checkpoint, entry) ||
                              (entry->size <= MAX_TEXT_COPY_BYTES &&
                               checkpoint_completeness_may_be_log(entry, file->fd))))
            continue;
        AUTO_FD int copy = make_copy(file->fd, entry->size, work_dir);
        if (!can_be_pinned(pin, entry, file->fd))
            return transfer_fail_changed(entry, err);
        if (copy >= 0) {
            fd_close(&file->fd);
            *file = (struct pinned_file){ fd_steal(&copy), .is_copy = true };
        }
    }
    return 0;
}

static int send_file(const struct checkpoint_pin *pin, const struct tree_entry *entry,
                     struct pinned_file file, struct connection *connection, struct error *err)
{
    AUTO_FD int opened = -1;
    if (file.fd < 0 && open_listed(pin, entry, &opened, err) < 0)
        return -1;
    int fd = file.fd < 0 ? opened : file.fd;
    if (transfer_send_entry(connection, entry, fd, err) < 0)
        return -1;
    if (!file.is_copy && !is_intact(pin, entry, fd))
        return transfer_fail_changed(entry, err);
    return 0;
}

int checkpoint_pin_send(const struct checkpoint_pin *pin, struct connection *connection,
                        const struct tree *base, struct error *err)
{
    for (size_t i = 0; i < pin->tree->len; i++) {
        const struct tree_entry *entry = &pin->tree->entries[i];
        if ((transfer_needs_data(entry, base)
                 ? send_file(pin, entry, pin->files[i], connection, err)
                 : transfer_send_entry(connection, entry, -1, err)) < 0)
            return -1;
    }
    return 0;
}

void checkpoint_pin_free(struct checkpoint_pin *pin)
{
    for (size_t i = 0; i < pin->tree->len; i++)
        fd_close(&pin->files[i].fd);
    free(pin->files);
}
