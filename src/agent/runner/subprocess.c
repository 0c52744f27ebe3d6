#include "agent/runner/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"

int errand_start(struct errand *errand, errand_fn *job, const struct files *files, int private_fd,
                 struct error *err)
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
        if (job(files, &failure) == 0)
            _exit(0);
        _exit(fd_write_all(write_end, &failure, sizeof(failure)) ? 1 : 2);
    }
    *errand = (struct errand){ true, pid, 0, fd_steal(&read_end), clock_steady_ms() };
    return 0;
}

int errand_finish(struct errand *errand, struct error *err)
{
    if (errand->pid) {
        kill(errand->pid, SIGKILL);
        waitpid(errand->pid, &errand->status, 0);
    }
    AUTO_FD int fd = errand->error_fd;
    errand->pid = 0;
    errand->under_way = false;
    if (errand->status == 0)
        return 0;
    if (read(fd, err, sizeof(*err)) == sizeof(*err))
        return -1;
    return error_set(err, ERR_TRANSIENT, "the copying of its files was cut short");
}
