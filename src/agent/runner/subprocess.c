#include "agent/runner/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"

int subprocess_start(struct subprocess *subprocess, subprocess_fn *function,
                     const struct attempt_files *files, int private_fd, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "could not make a pipe");
    AUTO_FD int read_end = ends[0];
    AUTO_FD int write_end = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, errno, "could not start a process");
    if (pid == 0) {
        close(private_fd);
        struct error failure = { 0 };
        if (function(files, &failure) == 0)
            _exit(0);
        _exit(fd_write_all(write_end, &failure, sizeof(failure)) ? 1 : 2);
    }
    *subprocess = (struct subprocess){ true, pid, 0, fd_steal(&read_end), clock_steady_ms() };
    return 0;
}

int subprocess_finish(struct subprocess *subprocess, struct error *err)
{
    if (subprocess->pid) {
        kill(subprocess->pid, SIGKILL);
        waitpid(subprocess->pid, &subprocess->status, 0);
    }
    AUTO_FD int fd = subprocess->error_fd;
    subprocess->pid = 0;
    subprocess->is_running = false;
    if (subprocess->status == 0)
        return 0;
    if (read(fd, err, sizeof(*err)) == sizeof(*err))
        return -1;
    return error_set(err, ERR_TRANSIENT, "the copying of its files was cut short");
}
