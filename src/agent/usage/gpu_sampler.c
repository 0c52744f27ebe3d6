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

static void forget_reading(struct gpu_sampler *gpu_sampler, const char *trouble)
{
    struct usage *usage = &gpu_sampler->usage;
    usage->gpu_percent = usage->gpu_memory_bytes = usage->gpu_memory_total_bytes = USAGE_UNKNOWN;
    buf_set_len(&gpu_sampler->trouble, 0);
    buf_adds(&gpu_sampler->trouble, trouble);
}

void gpu_sampler_init(struct gpu_sampler *gpu_sampler)
{
    *gpu_sampler = (struct gpu_sampler){ .patience_ms = PATIENCE_MS, .fd = -1 };
    forget_reading(gpu_sampler, "");
}

static void kill_program(struct gpu_sampler *gpu_sampler)
{
    if (gpu_sampler->pid)
        kill(-gpu_sampler->pid, SIGKILL);
    fd_close(&gpu_sampler->fd);
}

/* If it cannot, it prints why after a zero byte, which no report starts with. */
static _Noreturn void become_program(int out)
{
    static char *const argv[] = { (char *)PROGRAM, (char *)NVIDIA_SMI_QUERY,
                                  (char *)NVIDIA_SMI_FORMAT, NULL };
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

static bool start_program(struct gpu_sampler *gpu_sampler)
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
    gpu_sampler->pid = pid;
    gpu_sampler->fd = fd_steal(&read_end);
    gpu_sampler->started_ms = clock_steady_ms();
    buf_set_len(&gpu_sampler->report, 0);
    return true;
}

bool gpu_sampler_start(struct gpu_sampler *gpu_sampler)
{
    if (gpu_sampler->pid || gpu_sampler->fd >= 0) {
        int64_t age_ms = clock_steady_ms() - gpu_sampler->started_ms;
        if (age_ms >= gpu_sampler->patience_ms)
            forget_reading(gpu_sampler, PROGRAM " hangs");
        if (age_ms >= PATIENCES_TO_KILL * gpu_sampler->patience_ms)
            kill_program(gpu_sampler);
        return false;
    }
    if (start_program(gpu_sampler))
        return true;
    forget_reading(gpu_sampler, PROGRAM " cannot be run: no process can be started");
    return false;
}

/* Its exit status adds nothing: it also fails for the sake of a GPU that is another worker's. */
void gpu_sampler_read(struct gpu_sampler *gpu_sampler)
{
    struct buf *report = &gpu_sampler->report;
    ssize_t got = read(gpu_sampler->fd, buf_reserve(report, READ_BYTES), READ_BYTES);
    buf_set_len(report, report->len + (size_t)MAX(got, 0));
    if (got > 0 && report->len <= MAX_REPORT_BYTES)
        return;
    if (got > 0) {
        kill_program(gpu_sampler);
        forget_reading(gpu_sampler, PROGRAM " prints without end");
        return;
    }
    fd_close(&gpu_sampler->fd);
    const char *text = buf_str(report);
    if (report->len > 0 && !*text && text_after(text + 1, PROGRAM)) {
        forget_reading(gpu_sampler, text + 1);
    } else {
        forget_reading(gpu_sampler, "");
        nvidia_smi_read(text, getenv("CUDA_VISIBLE_DEVICES"), &gpu_sampler->usage,
                        &gpu_sampler->trouble);
    }
}

void gpu_sampler_reaped(struct gpu_sampler *gpu_sampler, pid_t pid)
{
    if (pid != gpu_sampler->pid)
        return;
    kill(-pid, SIGKILL); /* It may be a wrapper, and have left the real one behind. */
    gpu_sampler->pid = 0;
}

void gpu_sampler_fill(const struct gpu_sampler *gpu_sampler, struct sample *sample)
{
    sample->usage.gpu_percent = gpu_sampler->usage.gpu_percent;
    sample->usage.gpu_memory_bytes = gpu_sampler->usage.gpu_memory_bytes;
    sample->usage.gpu_memory_total_bytes = gpu_sampler->usage.gpu_memory_total_bytes;
    sample->gpu_trouble = buf_str(&gpu_sampler->trouble);
}

void gpu_sampler_free(struct gpu_sampler *gpu_sampler)
{
    kill_program(gpu_sampler);
    int64_t end_ms = clock_steady_ms() + LAST_WAIT_MS;
    while (gpu_sampler->pid && waitpid(-gpu_sampler->pid, NULL, WNOHANG) >= 0 &&
           clock_steady_ms() < end_ms)
        clock_sleep_ms(1);
    buf_free(&gpu_sampler->report);
    buf_free(&gpu_sampler->trouble);
}
