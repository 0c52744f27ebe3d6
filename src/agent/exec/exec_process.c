#include "agent/exec/exec_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/fs.h"

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

/* The child's ends, by the numbers that they get there. */
struct child_fds {
    int of[3];
};

static void child_fds_close(struct child_fds *fds)
{
    for (size_t i = 0; i < ARRAY_LEN(fds->of); i++)
        fd_close(&fds->of[i]);
}
DEFINE_AUTO_STRUCT(struct child_fds, child_fds_close)

static int open_pipe(int *ours, int *theirs, bool child_reads, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "make a pipe");
    *ours = ends[child_reads];
    *theirs = ends[!child_reads];
    fcntl(*ours, F_SETFL, O_NONBLOCK);
    return 0;
}

static int open_terminal(struct exec_process *process, struct child_fds *child, struct error *err)
{
    char name[64];
    int master = process->stdout_fd = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (master < 0 || unlockpt(master) < 0 || ptsname_r(master, name, sizeof(name)) != 0 ||
        (child->of[STDIN_FILENO] = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
        (child->of[STDOUT_FILENO] = fcntl(child->of[STDIN_FILENO], F_DUPFD_CLOEXEC, 0)) < 0 ||
        (process->stdin_fd = fcntl(master, F_DUPFD_CLOEXEC, 0)) < 0)
        return error_errno(err, errno, "open a terminal where the task runs");
    struct termios modes;
    if (tcgetattr(master, &modes) == 0) {
        modes.c_iflag |= IUTF8;
        tcsetattr(master, TCSANOW, &modes);
    }
    return 0;
}

static int open_streams(struct exec_process *process, const struct exec_command *command,
                        struct child_fds *child, struct error *err)
{
    if (command->has_terminal && open_terminal(process, child, err) < 0)
        return -1;
    if (!command->has_terminal &&
        (open_pipe(&process->stdin_fd, &child->of[STDIN_FILENO], true, err) < 0 ||
         open_pipe(&process->stdout_fd, &child->of[STDOUT_FILENO], false, err) < 0))
        return -1;
    if (command->has_terminal && command->has_terminal_for_errors)
        return 0;
    return open_pipe(&process->stderr_fd, &child->of[STDERR_FILENO], false, err);
}

static void exec_shell(void)
{
    char *const shells[] = { getenv("SHELL"), "bash", "sh", "/bin/sh" };
    for (size_t i = 0; i < ARRAY_LEN(shells); i++)
        if (shells[i])
            execlp(shells[i], shells[i], (char *)NULL);
}

/* If memory runs out, the kernel is to kill this command rather than the task. */
static void offer_to_oom_killer(void)
{
    AUTO_FD int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(fd, "1000");
}

static _Noreturn void run_child(const struct exec_command *command, const struct strlist *env,
                                const struct child_fds *fds)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(fds->of[fd] >= 0 ? fds->of[fd] : STDOUT_FILENO, fd);
    if (command->has_terminal)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    offer_to_oom_killer();
    environ = env->items;
    if (command->argv.len == 0) {
        exec_shell();
        dprintf(STDERR_FILENO, "drover: the task has neither bash nor sh; give a command after "
                               "--, such as `-- python3`\n");
        _exit(EXIT_NOT_FOUND);
    }
    const char *program = command->argv.items[0];
    execvp(program, command->argv.items);
    int cause = errno;
    bool is_unlisted = cause == ENOENT && !strchr(program, '/');
    dprintf(STDERR_FILENO, "drover: could not start %s: %s\n", program,
            is_unlisted ? "it is not on the task's PATH" : strerror(cause));
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

int exec_process_start(struct exec_process *process, const struct exec_command *command,
                       const struct strlist *env, struct error *err)
{
    AUTO(child_fds_close) struct child_fds child = { { -1, -1, -1 } };
    if (open_streams(process, command, &child, err) < 0)
        return -1;
    exec_process_resize(process, command->window);
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, errno, "start a process where the task runs");
    if (pid == 0)
        run_child(command, env, &child);
    process->pid = pid;
    return 0;
}

void exec_process_resize(const struct exec_process *process, struct exec_window window)
{
    struct winsize size = { .ws_row = (unsigned short)window.rows,
                            .ws_col = (unsigned short)window.columns };
    ioctl(process->stdout_fd, TIOCSWINSZ, &size);
}

void exec_process_close(struct exec_process *process)
{
    fd_close(&process->stdin_fd);
    fd_close(&process->stdout_fd);
    fd_close(&process->stderr_fd);
}
