#include "agent/isolation/dir_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"

/* A spare has this time, which any new entry changes. That is quicker to see than a listing. */
#define UNUSED_SECONDS 1000000007

int dir_pool_take(struct dir_pool *spare, const char *path, struct error *err)
{
    AUTO_FREE char *from = STEAL(spare->path);
    if (from && rename(from, path) == 0)
        return 0;
    if (from)
        fs_discard(from);
    /* An attempt that was lost with its worker may have left the folder behind. */
    return fs_remove(path, err) < 0 ? -1 : fs_make_dirs(path, 0777, err);
}

static bool is_unused(const struct stat *info)
{
    return S_ISDIR(info->st_mode) && (info->st_mode & S_IRWXU) == S_IRWXU &&
           info->st_mtim.tv_sec == UNUSED_SECONDS;
}

static bool lists_nothing(const char *path, const struct stat *info)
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
    return is_unused(&info) || lists_nothing(path, &info);
}

void dir_pool_give_back(struct dir_pool *spare, const char *path)
{
    const struct timespec unused[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = UNUSED_SECONDS } };
    struct stat info;
    bool is_spare = lstat(path, &info) == 0 &&
                    (is_unused(&info) ||
                     (lists_nothing(path, &info) && utimensat(AT_FDCWD, path, unused, 0) == 0));
    if (is_spare)
        xstrset(&spare->path, path);
    else
        fs_discard(path);
}

void dir_pool_park(struct dir_pool *spare, const char *prefix)
{
    AUTO_FREE char *from = STEAL(spare->path);
    AUTO_FREE char *to = from ? xasprintf("%sspare-%d", prefix, (int)getpid()) : NULL;
    if (from && rename(from, to) == 0)
        spare->path = STEAL(to);
    else if (from)
        fs_discard(from);
}
