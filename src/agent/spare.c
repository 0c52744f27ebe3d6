#include "agent/spare.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/fs.h"

/* A spare has this time, which any new entry changes. That is quicker to see than a listing. */
#define UNUSED_SECONDS 1000000007

int spare_take(const char *spare, const char *path, struct error *err)
{
    if (rename(spare, path) == 0)
        return 0;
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

bool spare_is_empty(const char *path)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return errno == ENOENT;
    return is_unused(&info) || lists_nothing(path, &info);
}

void spare_give_back(const char *spare, const char *path)
{
    const struct timespec unused[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = UNUSED_SECONDS } };
    struct stat info;
    bool is_spare = lstat(path, &info) == 0 &&
                    (is_unused(&info) ||
                     (lists_nothing(path, &info) && utimensat(AT_FDCWD, path, unused, 0) == 0));
    if (!is_spare || rename(path, spare) < 0)
        fs_discard(path);
}
