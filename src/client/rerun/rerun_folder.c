#include "client/rerun/rerun_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "home/home.h"
#include "wire/agent_paths.h"
#include "wire/rerun_request.h"

static int find_parent(const char *run, char **path, struct error *err)
{
    AUTO_FREE char *name = xasprintf(HOME_RERUNS "/%s", run);
    return home_path(name, path, err);
}

/* A folder that has no work folder yet may be about to be locked. */
static void clean_up_ended(const char *parent, bool keeps_files)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error none;
    if (fs_list(parent, &names, &none) < 0)
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = path_resolve(parent, names.items[i]);
        AUTO_FREE char *work = path_resolve(path, RERUN_WORK);
        AUTO_FD int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if ((keeps_files && access(work, F_OK) < 0) || flock(lock, LOCK_EX | LOCK_NB) < 0)
            continue;
        agent_paths_discard(work);
        if (keeps_files)
            rmdir(path);
        else
            fs_discard(path);
    }
}

static int make_numbered(const char *parent, int64_t task, char **out, struct error *err)
{
    for (int64_t number = 1;; number++) {
        AUTO_FREE char *path = xasprintf("%s/%" PRId64 "-%" PRId64, parent, task, number);
        if (mkdir(path, 0700) == 0) {
            *out = STEAL(path);
            return 0;
        }
        if (errno != EEXIST)
            return error_errno(err, errno, "create %s", path);
    }
}

int rerun_folder_create(const char *run, int64_t task, char **path, int *lock, struct error *err)
{
    AUTO_FREE char *parent = NULL;
    AUTO_FREE char *own = NULL;
    if (find_parent(run, &parent, err) < 0 || fs_make_dirs(parent, 0700, err) < 0)
        return -1;
    clean_up_ended(parent, true);
    if (make_numbered(parent, task, &own, err) < 0)
        return -1;
    AUTO_FD int fd = open(own, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_SH) < 0)
        return error_errno(err, errno, "lock %s", own);
    AUTO_FREE char *work = path_resolve(own, RERUN_WORK);
    if (fs_make_dirs(work, 0700, err) < 0)
        return -1;
    *path = STEAL(own);
    *lock = fd_steal(&fd);
    return 0;
}

void rerun_folder_remove_all(const char *run)
{
    AUTO_FREE char *parent = NULL;
    struct error no_home;
    if (find_parent(run, &parent, &no_home) < 0)
        return;
    clean_up_ended(parent, false);
    rmdir(parent);
}
