#include "agent/install_script.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/container_env_memory.h"
#include "agent/runner/artifact_client.h"
#include "agent/runner/task_spawn.h"
#include "base/fs.h"
#include "base/procfs.h"
#include "base/shell_script_argv.h"
#include "base/text.h"
#include "wire/secret_mask.h"

#define LOG_TAIL_BYTES (32 * KIB)
#define QUOTED_BYTES 200

#define MARKER "installed"

static char *marker_path(const struct attempt_files *files)
{
    return xasprintf("%s/" MARKER, files->config->work_dir);
}

bool install_script_is_due(const struct attempt_files *files)
{
    if (!*files->assignment->install)
        return false;
    AUTO_FREE char *marker = marker_path(files);
    return access(marker, F_OK) < 0;
}

void install_script_reset(const char *work_dir)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error absent;
    if (fs_list(work_dir, &names, &absent) < 0)
        return;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", work_dir, names.items[i]);
        if (text_equal(names.items[i], MARKER) ||
            text_after(names.items[i], ATTEMPT_FILES_SNAPSHOT_PREFIX))
            fs_discard(path);
    }
}

/* Copies the end of the script's log to the attempt's log, and stores its last line. */
static void copy_log_tail(const struct attempt_files *files, int log, struct buf *last_line)
{
    AUTO_FREE char *tail = xcalloc(1, LOG_TAIL_BYTES + 1);
    off_t start = MAX(lseek(log, 0, SEEK_END) - LOG_TAIL_BYTES, 0);
    if (pread(log, tail, LOG_TAIL_BYTES, start) < 0)
        return;
    /* Skip a partial first line, because a secret that is cut in two could not be masked. */
    const char *whole = tail + (start > 0 ? strcspn(tail, "\r\n") : 0);
    AUTO(strlist_free) struct strlist masks = { 0 };
    AUTO(buf_free) struct buf text = { 0 };
    secret_mask_add_from_env(&masks, &files->assignment->env);
    secret_mask_apply(&masks, whole, strlen(whole), &text);
    char *rest = text.data;
    for (const char *line; (line = strsep(&rest, "\r\n"));) {
        if (!*line)
            continue;
        dprintf(files->stderr_fd, "drover: install: %s\n", line);
        buf_set_len(last_line, 0);
        text_add_printable(last_line, line, strnlen(line, QUOTED_BYTES));
    }
}

static int report_failure(const struct attempt_files *files, int log, int status,
                          bool lacked_memory, struct error *err)
{
    AUTO(buf_free) struct buf last_line = { 0 };
    copy_log_tail(files, log, &last_line);
    if (lacked_memory)
        return error_set(err, ERR_INVALID,
                         "install ran out of memory (OOM); raise `resources.memory`, or use an "
                         "image that has the packages");
    if (WIFSIGNALED(status))
        return error_set(err, ERR_INVALID, "install was killed by %s",
                         proc_signal_name(WTERMSIG(status)));
    AUTO(buf_free) struct buf why = { 0 };
    shell_explain_status(&why, files->assignment->install, WEXITSTATUS(status));
    return error_set(err, ERR_INVALID, "install failed with exit status %d%s%s%s",
                     WEXITSTATUS(status), buf_str(&why), last_line.len ? ": " : "",
                     buf_str(&last_line));
}

static int run_script(const struct attempt_files *files, const char *folder, struct error *err)
{
    AUTO_FREE char *log_path = xasprintf("%s/install.log", files->config->work_dir);
    AUTO_FD int log = open(log_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (log < 0 || chdir(folder) < 0)
        return error_errno(err, errno, "could not start install");
    AUTO(strlist_free) struct strlist argv = { 0 };
    shell_add_words(&argv, files->assignment->install);
    struct assignment script = { .argv = argv, .env = files->assignment->env };

    pid_t pid;
    int status;
    int64_t oom_kills = container_count_oom_kills();
    if (task_command_start(&script, folder, &(struct strlist){ 0 }, (int[STREAM_COUNT]){ log, log },
                           &pid, err) < 0)
        return error_wrap(err, "install");
    if (waitpid(pid, &status, 0) < 0)
        return error_errno(err, errno, "wait for install");
    if (status == 0)
        return 0;
    return report_failure(files, log, status, container_count_oom_kills() > oom_kills, err);
}

int install_script_run(const struct attempt_files *files, struct error *err)
{
    AUTO_FREE char *marker = marker_path(files);
    AUTO_FREE char *folder = attempt_files_code_folder(files);
    AUTO_FD int lock = -1;
    if ((files->assignment->snapshot && artifact_client_fetch_snapshot(files, err) < 0) ||
        attempt_files_lock(marker, &lock, err) < 0)
        return -1;
    if (!install_script_is_due(files))
        return 0;
    return run_script(files, folder, err) < 0 ? -1 : fs_replace(marker, "", 0, err);
}
