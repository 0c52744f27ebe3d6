#include "platform/local/gpu_query.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/usage/nvidia_smi.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/spawn.h"

#define READ_BYTES (4 * KIB)
#define MAX_ANSWER_BYTES (256 * KIB)

int gpu_query_start(struct gpu_query *query, const char *option, int64_t timeout_ms,
                    struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "make a pipe");
    AUTO_FD int read_end = ends[0];
    AUTO_FD int write_end = ends[1];
    fcntl(read_end, F_SETFL, O_NONBLOCK);
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "nvidia-smi");
    strlist_add(&argv, option);
    strlist_add(&argv, NVIDIA_SMI_FORMAT);
    struct spawn spawn = {
        .program = argv.items[0], .argv = &argv, .stdout_fd = write_end, .stderr_fd = write_end
    };
    pid_t pid;
    if (spawn_start(&spawn, &pid, err) < 0)
        return err->kind == ERR_NOT_FOUND
                   ? error_set(err, ERR_NOT_FOUND, "nvidia-smi is not on the PATH")
                   : -1;
    query->pid = pid;
    query->fd = fd_steal(&read_end);
    query->deadline_ms = clock_steady_ms() + timeout_ms;
    buf_set_len(&query->answer, 0);
    return 0;
}

/* It may be stuck in the driver for good, so it is not waited for. */
static void abandon(struct gpu_query *query)
{
    kill(-query->pid, SIGKILL);
    fd_close(&query->fd);
    query->pid = 0;
}

int gpu_query_poll(struct gpu_query *query, struct error *err)
{
    struct buf *answer = &query->answer;
    while (query->fd >= 0 && answer->len < MAX_ANSWER_BYTES) {
        ssize_t got = read(query->fd, buf_reserve(answer, READ_BYTES), READ_BYTES);
        buf_set_len(answer, answer->len + (size_t)MAX(got, 0));
        if (got < 0)
            break;
        if (got == 0)
            fd_close(&query->fd);
    }
    int status = 0;
    if (query->fd < 0 && waitpid(query->pid, &status, WNOHANG) != 0) {
        query->pid = 0;
        const char *text = buf_str(answer);
        return status == 0 ? 1
                           : error_set(err, ERR_SYSTEM, "nvidia-smi failed: %.*s",
                                       (int)strcspn(text, "\n"), text);
    }
    if (answer->len < MAX_ANSWER_BYTES && clock_steady_ms() < query->deadline_ms)
        return 0;
    abandon(query);
    return error_set(err, ERR_TRANSIENT, "nvidia-smi does not answer");
}

int gpu_query_wait(struct gpu_query *query, struct error *err)
{
    int result;
    while ((result = gpu_query_poll(query, err)) == 0)
        poll(&(struct pollfd){ .fd = query->fd, .events = POLLIN }, 1,
             query->fd < 0 ? 1 : clock_timeout_ms(query->deadline_ms));
    return result < 0 ? -1 : 0;
}

void gpu_query_free(struct gpu_query *query)
{
    if (query->pid)
        abandon(query);
    buf_free(&query->answer);
}

char *gpu_query_next_field(const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, " ");
    size_t len = strcspn(start, ",\n");
    *cursor = start + len + (start[len] == ',');
    while (len > 0 && strchr(" \r", start[len - 1]))
        len--;
    return xstrndup(start, len);
}

const char *gpu_query_next_line(const char *cursor)
{
    cursor += strcspn(cursor, "\n");
    return cursor + (*cursor == '\n');
}
