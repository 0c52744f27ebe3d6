#include "agent/isolation/empty_dir_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"

/* A pooled directory gets this modification time, which any new entry changes. Checking that is
 * cheaper than listing it. */
#define UNUSED_SECONDS 1000000007

bool dir_pool_reuse(struct dir_pool *pool, const char *path)
{
    AUTO_FREE char *from = STEAL(pool->path);
    if (!from)
        return false;
    /* An attempt that was lost with its worker may have left a directory at `path`. */
    struct error ignored;
    if (rename(from, path) == 0 || (fs_remove(path, &ignored) == 0 && rename(from, path) == 0))
        return true;
    fs_discard(from);
    return false;
}

int dir_pool_take(struct dir_pool *pool, const char *path, struct error *err)
{
    if (dir_pool_reuse(pool, path))
        return 0;
    return fs_remove(path, err) < 0 ? -1 : fs_make_dirs(path, 0777, err);
}

static bool is_unused(const struct stat *info)
{
    return S_ISDIR(info->st_mode) && (info->st_mode & S_IRWXU) == S_IRWXU &&
           info->st_mtim.tv_sec == UNUSED_SECONDS;
}

static bool is_empty_dir(const char *path, const struct stat *info)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error unreadable;
    return S_ISDIR(info->st_mode) && (info->st_mode & S_IRWXU) == S_IRWXU &&
           fs_list(path, &names, &unreadable) == 0 && names.len == 0;
}

bool dir_pool_is_empty(const char *path)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return errno == ENOENT;
    return is_unused(&info) || is_empty_dir(path, &info);
}

void dir_pool_give_back(struct dir_pool *pool, const char *path)
{
    const struct timespec unused[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = UNUSED_SECONDS } };
    struct stat info;
    bool is_reusable = lstat(path, &info) == 0 &&
                       (is_unused(&info) ||
                        (is_empty_dir(path, &info) && utimensat(AT_FDCWD, path, unused, 0) == 0));
    if (is_reusable)
        xstrset(&pool->path, path);
    else
        fs_discard(path);
}

void dir_pool_park(struct dir_pool *pool, const char *prefix)
{
    AUTO_FREE char *from = STEAL(pool->path);
    AUTO_FREE char *to = from ? xasprintf("%sspare-%d", prefix, (int)getpid()) : NULL;
    if (from && rename(from, to) == 0)
        pool->path = STEAL(to);
    else if (from)
        fs_discard(from);
}
