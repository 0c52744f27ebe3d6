#include "store/run_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "base/fs.h"

char *run_paths_path(const char *run_dir, const char *name)
{
    return xasprintf("%s/%s", run_dir, name);
}

char *run_paths_folder(const char *run_dir, struct folder_id folder)
{
    if (folder.kind == FOLDER_ITEMS)
        return xasprintf("%s/items/%" PRId64, run_dir, folder.number);
    if (folder.kind == FOLDER_SNAPSHOT)
        return xasprintf("%s/snapshots/%" PRId64, run_dir, folder.number);
    return xasprintf("%s/%s/%" PRId64 "-%" PRId64, run_dir,
                     folder.kind == FOLDER_OUTPUT ? RUN_PATHS_OUTPUTS : RUN_PATHS_CHECKPOINTS,
                     folder.task, folder.number);
}

int run_paths_lock(const char *run_dir, int *fd, struct error *err)
{
    AUTO_FREE char *path = run_paths_path(run_dir, RUN_PATHS_LOCK);
    AUTO_FD int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0) {
        *fd = fd_steal(&lock);
        return 0;
    }
    if (errno == EWOULDBLOCK)
        return error_set(err, ERR_TRANSIENT,
                         "another coordinator holds %s and does not answer; if this folder is "
                         "shared, the run may be going on another machine",
                         path);
    return error_errno(err, errno, "lock %s", path);
}
