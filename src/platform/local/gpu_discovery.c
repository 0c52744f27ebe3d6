#include "platform/local/gpu_discovery.h"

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
#include "base/text.h"

#define ANSWER_MS (20 * SECOND_MS)
#define MAX_LISTING_BYTES (64 * KIB)

struct devices {
    struct strlist indices;
    struct strlist uuids;
};

static char *next_field(const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, " ");
    size_t len = strcspn(start, ",\n");
    *cursor = start + len + (start[len] == ',');
    while (len > 0 && strchr(" \r", start[len - 1]))
        len--;
    return xstrndup(start, len);
}

static void read_listing(const char *listing, struct devices *devices)
{
    while (*listing) {
        AUTO_FREE char *index = next_field(&listing);
        AUTO_FREE char *uuid = next_field(&listing);
        if (text_after(uuid, "GPU-")) {
            strlist_add(&devices->indices, index);
            strlist_add(&devices->uuids, uuid);
        }
        listing += strcspn(listing, "\n");
        listing += *listing == '\n';
    }
}

/* An entry is an index or a unique prefix of a UUID. MIG instances are not listed, so they are
 * accepted unchecked. */
static const char *resolve(const struct devices *devices, const char *entry)
{
    if (text_after(entry, "MIG-"))
        return entry;
    const char *found = NULL;
    for (size_t i = 0; i < devices->uuids.len; i++) {
        const char *uuid = devices->uuids.items[i];
        if (text_equal(entry, devices->indices.items[i]) ||
            (text_after(entry, "GPU-") && text_after(uuid, entry))) {
            if (found)
                return NULL;
            found = uuid;
        }
    }
    return found;
}

void gpu_discovery_select(const char *listing, const char *visible, struct strlist *uuids)
{
    struct devices devices = { 0 };
    read_listing(listing, &devices);
    if (!visible)
        strlist_add_all(uuids, &devices.uuids);
    while (visible && *visible) {
        AUTO_FREE char *entry = next_field(&visible);
        const char *uuid = *entry ? resolve(&devices, entry) : NULL;
        if (!uuid)
            break;
        if (!strlist_has(uuids, uuid))
            strlist_add(uuids, uuid);
    }
    strlist_free(&devices.indices);
    strlist_free(&devices.uuids);
}

/* False if the pipe is still open at the deadline. */
static bool read_answer(int fd, struct buf *out)
{
    int64_t deadline_ms = clock_steady_ms() + ANSWER_MS;
    while (out->len < MAX_LISTING_BYTES &&
           poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, clock_timeout_ms(deadline_ms)) != 0) {
        ssize_t got = read(fd, buf_reserve(out, 4 * KIB), 4 * KIB);
        if (got <= 0)
            return true;
        buf_set_len(out, out->len + (size_t)got);
    }
    return false;
}

int gpu_discovery_find(const char *visible, struct strlist *uuids, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "make a pipe");
    AUTO_FD int read_end = ends[0];
    AUTO_FD int write_end = ends[1];
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "nvidia-smi");
    strlist_add(&argv, NVIDIA_SMI_QUERY);
    strlist_add(&argv, NVIDIA_SMI_FORMAT);
    struct spawn spawn = { argv.items[0], &argv, .stdout_fd = write_end, .stderr_fd = write_end };
    pid_t pid;
    if (spawn_start(&spawn, &pid, err) < 0)
        return err->kind == ERR_NOT_FOUND
                   ? error_set(err, ERR_NOT_FOUND, "nvidia-smi is not on the PATH")
                   : -1;
    fd_close(&write_end);

    AUTO(buf_free) struct buf listing = { 0 };
    int status = 0;
    if (!read_answer(read_end, &listing)) {
        kill(-pid, SIGKILL); /* It may be stuck in the driver for good, so it is not waited for. */
        return error_set(err, ERR_SYSTEM, "nvidia-smi does not answer");
    }
    waitpid(pid, &status, 0);
    const char *text = buf_str(&listing);
    if (status != 0)
        return error_set(err, ERR_SYSTEM, "nvidia-smi failed: %.*s", (int)strcspn(text, "\n"),
                         text);
    gpu_discovery_select(text, visible, uuids);
    return 0;
}
