#include "agent/usage/gpu_sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/usage/nvidia_smi.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

#define PROGRAM "nvidia-smi"
#define GKE_FOLDER "/usr/local/nvidia"

/* Without persistence mode, a healthy one can take seconds. */
#define PATIENCE_MS (5 * SECOND_MS)
#define PATIENCES_TO_KILL 4
#define LAST_WAIT_MS 100
#define READ_BYTES (4 * KIB)
#define MAX_REPORT_BYTES (32 * KIB)

/* Those that tasks inherit are among these. They claim GPUs, which one that is stuck must not keep.
 */
#define INHERITED_FDS 128

static void forget_reading(struct gauge *gauge, const char *trouble)
{
    struct usage *usage = &gauge->usage;
    usage->gpu_percent = usage->gpu_memory_bytes = usage->gpu_memory_total_bytes = USAGE_UNKNOWN;
    buf_set_len(&gauge->trouble, 0);
    buf_adds(&gauge->trouble, trouble);
}

void gauge_init(struct gauge *gauge)
{
    *gauge = (struct gauge){ .patience_ms = PATIENCE_MS, .fd = -1 };
    forget_reading(gauge, "");
}

static void kill_program(struct gauge *gauge)
{
    if (gauge->pid)
        kill(-gauge->pid, SIGKILL);
    fd_close(&gauge->fd);
}

/* If it cannot, it prints why after a zero byte, which no report starts with. */
static _Noreturn void become_program(int out)
{
    static char *const argv[] = { (char *)PROGRAM, (char *)GPU_REPORT_QUERY,
                                  (char *)GPU_REPORT_FORMAT, NULL };
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(out, STDOUT_FILENO);
    dup2(out, STDERR_FILENO);
    for (int fd = STDERR_FILENO + 1; fd < INHERITED_FDS; fd++)
        close(fd);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    const char *libraries = getenv("LD_LIBRARY_PATH");
    if (access(GKE_FOLDER "/lib64", F_OK) == 0)
        setenv(
            "LD_LIBRARY_PATH",
            xasprintf("%s%s" GKE_FOLDER "/lib64", libraries ? libraries : "", libraries ? ":" : ""),
            true);
    execvp(PROGRAM, argv);
    if (errno == ENOENT)
        execv(GKE_FOLDER "/bin/" PROGRAM, argv);
    dprintf(STDOUT_FILENO, "%c" PROGRAM " cannot be run: %s", '\0',
            errno == ENOENT ? "it is not on the PATH" : strerror(errno));
    _exit(1);
}

static bool start_program(struct gauge *gauge)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    AUTO_FD int read_end = ends[0];
    AUTO_FD int write_end = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        become_program(write_end);
    if (pid < 0)
        return false;
    setpgid(pid, pid); /* In case it is killed before it has done so itself. */
    gauge->pid = pid;
    gauge->fd = fd_steal(&read_end);
    gauge->started_ms = clock_steady_ms();
    buf_set_len(&gauge->report, 0);
    return true;
}

bool gauge_start(struct gauge *gauge)
{
    if (gauge->pid || gauge->fd >= 0) {
        int64_t age_ms = clock_steady_ms() - gauge->started_ms;
        if (age_ms >= gauge->patience_ms)
            forget_reading(gauge, PROGRAM " hangs");
        if (age_ms >= PATIENCES_TO_KILL * gauge->patience_ms)
            kill_program(gauge);
        return false;
    }
    if (start_program(gauge))
        return true;
    forget_reading(gauge, PROGRAM " cannot be run: no process can be started");
    return false;
}

/* Its exit status adds nothing: it also fails for the sake of a GPU that is another worker's. */
void gauge_read(struct gauge *gauge)
{
    struct buf *report = &gauge->report;
    ssize_t got = read(gauge->fd, buf_reserve(report, READ_BYTES), READ_BYTES);
    buf_set_len(report, report->len + (size_t)MAX(got, 0));
    if (got > 0 && report->len <= MAX_REPORT_BYTES)
        return;
    if (got > 0) {
        kill_program(gauge);
        forget_reading(gauge, PROGRAM " prints without end");
        return;
    }
    fd_close(&gauge->fd);
    const char *text = buf_str(report);
    if (report->len > 0 && !*text && text_after(text + 1, PROGRAM)) {
        forget_reading(gauge, text + 1);
    } else {
        forget_reading(gauge, "");
        gpu_report_read(text, getenv("CUDA_VISIBLE_DEVICES"), &gauge->usage, &gauge->trouble);
    }
}

void gauge_reaped(struct gauge *gauge, pid_t pid)
{
    if (pid != gauge->pid)
        return;
    kill(-pid, SIGKILL); /* It may be a wrapper, and have left the real one behind. */
    gauge->pid = 0;
}

void gauge_fill(const struct gauge *gauge, struct sample *sample)
{
    sample->usage.gpu_percent = gauge->usage.gpu_percent;
    sample->usage.gpu_memory_bytes = gauge->usage.gpu_memory_bytes;
    sample->usage.gpu_memory_total_bytes = gauge->usage.gpu_memory_total_bytes;
    sample->gpu_trouble = buf_str(&gauge->trouble);
}

void gauge_free(struct gauge *gauge)
{
    kill_program(gauge);
    int64_t end_ms = clock_steady_ms() + LAST_WAIT_MS;
    while (gauge->pid && waitpid(-gauge->pid, NULL, WNOHANG) >= 0 && clock_steady_ms() < end_ms)
        clock_sleep_ms(1);
    buf_free(&gauge->report);
    buf_free(&gauge->trouble);
}
