#include "base/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"

#define READ_BYTES ((size_t)(4 * KIB))
#define FULL_BELOW_BYTES (256 * KIB)

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int fd_steal(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

bool fd_close_private(const int *kept, size_t kept_len)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error unreadable;
    if (fs_list("/proc/self/fd", &names, &unreadable) < 0)
        return false;
    for (size_t i = 0; i < names.len; i++) {
        int fd = (int)strtol(names.items[i], NULL, 10);
        bool is_kept = false;
        for (size_t j = 0; j < kept_len; j++)
            is_kept = is_kept || fd == kept[j];
        if (!is_kept && fcntl(fd, F_GETFD) == FD_CLOEXEC)
            close(fd);
    }
    return true;
}

bool fd_write_all(int fd, const void *data, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t written = write(fd, (const char *)data + done, len - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

int fd_from_memory(const char *name, const void *data, size_t len)
{
    AUTO_FD int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0 || !fd_write_all(fd, data, len) || lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return fd_steal(&fd);
}

int fs_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "open %s", path);
    for (size_t total = 0; total <= limit;) {
        ssize_t got = read(fd, buf_reserve(out, READ_BYTES), READ_BYTES);
        if (got < 0)
            return error_errno(err, errno, "read %s", path);
        if (got == 0)
            return 0;
        buf_set_len(out, out->len + (size_t)got);
        total += (size_t)got;
    }
    AUTO(buf_free) struct buf size = { 0 };
    number_add_bytes(&size, (int64_t)limit);
    return error_set(err, ERR_INVALID, "%s is larger than the limit of %s", path, buf_str(&size));
}

int fs_replace(const char *path, const void *data, size_t len, struct error *err)
{
    AUTO_FREE char *temporary = xasprintf("%s.new", path);
    AUTO_FD int fd = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd >= 0 && fd_write_all(fd, data, len) && rename(temporary, path) == 0)
        return 0;
    int cause = errno;
    unlink(temporary);
    return error_errno(err, cause, "write %s", path);
}

int fs_make_dirs(const char *path, mode_t mode, struct error *err)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return 0;
    const char *slash = strrchr(path, '/');
    if (errno == ENOENT && slash && slash != path) {
        AUTO_FREE char *parent = xstrndup(path, (size_t)(slash - path));
        if (fs_make_dirs(parent, mode, err) < 0)
            return -1;
        if (mkdir(path, mode) == 0 || errno == EEXIST)
            return 0;
    }
    return error_errno(err, errno, "create the folder %s", path);
}

/* Returns false and sets errno on failure. */
static bool read_names(DIR *dir, struct strlist *names)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry)
            return errno == 0;
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            strlist_add(names, entry->d_name);
    }
}

int fs_list(const char *path, struct strlist *names, struct error *err)
{
    AUTO(closedir) DIR *dir = opendir(path);
    if (!dir)
        return error_errno(err, errno, "open the folder %s", path);
    if (!read_names(dir, names))
        return error_errno(err, errno, "read the folder %s", path);
    strlist_sort(names);
    return 0;
}

/* Uses descriptors, because a tree can be deeper than PATH_MAX. Returns 0 or an errno value. */
static int remove_at(int parent_fd, const char *name)
{
    if (unlinkat(parent_fd, name, AT_REMOVEDIR) == 0)
        return 0;
    if (errno == ENOTDIR)
        return unlinkat(parent_fd, name, 0) == 0 ? 0 : errno;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return errno;

    fchmodat(parent_fd, name, 0700, 0);
    AUTO_FD int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO(closedir) DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir)
        return errno;
    fd = -1;
    AUTO(strlist_free) struct strlist names = { 0 };
    if (!read_names(dir, &names))
        return errno;
    for (size_t i = 0; i < names.len; i++) {
        int cause = remove_at(dirfd(dir), names.items[i]);
        if (cause != 0 && cause != ENOENT)
            return cause;
    }
    return unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 ? 0 : errno;
}

int fs_remove(const char *path, struct error *err)
{
    int cause = remove_at(AT_FDCWD, path);
    return cause == 0 || cause == ENOENT ? 0 : error_errno(err, cause, "remove %s", path);
}

void fs_discard(const char *path)
{
    struct error ignored;
    if (fs_remove(path, &ignored) < 0)
        return;
}

int fs_sync(const char *path, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems do not support syncing a folder. */
    if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL && errno != ENOTSUP))
        return error_errno(err, errno, "write %s to the disk", path);
    return 0;
}

char *fs_find_program(const char *name, const char *search_path, const char *folder)
{
    const char *dir = strchr(name, '/') ? "" : search_path;
    while (dir) {
        int len = (int)strcspn(dir, ":");
        bool is_absolute = dir[0] == '/' || name[0] == '/';
        AUTO_FREE char *path =
            xasprintf("%s%s%.*s%s%s", is_absolute ? "" : folder, is_absolute ? "" : "/", len, dir,
                      len > 0 && dir[len - 1] != '/' ? "/" : "",
                      text_after(name, "./") ? text_after(name, "./") : name);
        struct stat info;
        if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0)
            return STEAL(path);
        dir = dir[len] ? dir + len + 1 : NULL;
    }
    return NULL;
}

bool fs_has_program(const char *name, const char *search_path, const char *folder)
{
    AUTO_FREE char *path = fs_find_program(name, search_path, folder);
    return path != NULL;
}

bool fs_is_full(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) < 0 || disk.f_blocks == 0)
        return false;
    return disk.f_bavail * disk.f_frsize < FULL_BELOW_BYTES ||
           (disk.f_files > 0 && disk.f_favail == 0);
}
