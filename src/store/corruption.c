#include "store/corruption.h"

#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "store/run_paths.h"
#include "store/sqlite_header.h"

static bool has_entry(const char *folder, const char *name)
{
    AUTO_FREE char *path = run_paths_path(folder, name);
    struct stat info;
    return lstat(path, &info) == 0;
}

bool corruption_run_has_begun(const char *run_dir)
{
    static const char *const names[] = { RUN_PATHS_OUTPUTS,       RUN_PATHS_CHECKPOINTS,
                                         RUN_PATHS_ARTIFACT_ROOT, RUN_PATHS_STATUS,
                                         RUN_PATHS_RESERVE,       RUN_PATHS_USAGE_HISTORY,
                                         RUN_PATHS_APPLIED,       RUN_PATHS_WORK };
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (has_entry(run_dir, names[i]))
            return true;
    return false;
}

int corruption_report(const char *store_path, const char *problem, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(store_path);
    const char *root = dirname(copy);
    AUTO_FREE char *link = run_paths_path(root, RUN_PATHS_ARTIFACT_ROOT);
    char artifact_root[PATH_MAX] = "";
    bool is_shared = readlink(link, artifact_root, sizeof(artifact_root) - 1) > 0;
    if (!is_shared && !has_entry(root, RUN_PATHS_OUTPUTS) &&
        !has_entry(root, RUN_PATHS_CHECKPOINTS))
        return error_set(err, ERR_DAMAGED,
                         "%s %s, so the run's results and logs cannot be read. It has no outputs "
                         "or checkpoints; `drover rm` clears it away",
                         store_path, problem);
    return error_set(err, ERR_DAMAGED,
                     "%s %s, so the run's results and logs cannot be read. Its outputs and "
                     "checkpoints are still in %s, as " RUN_PATHS_OUTPUTS
                     "/TASK-N and " RUN_PATHS_CHECKPOINTS
                     "/TASK-N; copy what you need before `drover rm` deletes them",
                     store_path, problem, is_shared ? artifact_root : root);
}

static bool has_wal(const char *store_path)
{
    AUTO_FREE char *path = xasprintf("%s-wal", store_path);
    struct stat info;
    return stat(path, &info) == 0 && info.st_size > 0;
}

int corruption_check(const char *run_dir, struct error *err)
{
    AUTO_FREE char *path = run_paths_path(run_dir, RUN_PATHS_STORE);
    struct sqlite_header header;
    if (!corruption_run_has_begun(run_dir))
        return 0;
    /* Check first, since the log is deleted once the file has grown. */
    bool had_wal = has_wal(path);
    if (sqlite_header_read(path, &header, err) < 0)
        return err->kind == ERR_NOT_FOUND ? corruption_report(path, "is missing", err) : 0;
    if (header.file_bytes == 0)
        return corruption_report(path, "is empty", err);
    if (!header.is_sqlite)
        return corruption_report(path, "is cut short or overwritten", err);
    if (header.file_bytes < header.stated_bytes && !had_wal)
        return corruption_report(path, "is cut short", err);
    return 0;
}
