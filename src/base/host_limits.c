#include "base/host_limits.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/fs.h"
#include "base/text.h"

#define MAX_FILE_BYTES (64 * KIB)

int64_t host_limits_count_cores(void)
{
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
    return known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
}

static bool add_file(struct buf *text, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    struct error absent;
    return fs_read(path, MAX_FILE_BYTES, text, &absent) == 0;
}

/* Either version gives a quota and then a period, and no positive quota if there is no limit. */
static int64_t read_quota(const char *folder, bool is_v1)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (!add_file(&text, folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max") ||
        (is_v1 && !add_file(&text, folder, "cpu.cfs_period_us")))
        return 0;
    char *rest;
    int64_t quota = strtoll(buf_str(&text), &rest, 10);
    int64_t period = strtoll(rest, NULL, 10);
    return quota > 0 && quota < INT64_MAX / 1000 && period > 0 ? MAX(quota * 1000 / period, 1) : 0;
}

/* For no limit, version 2 has a word and version 1 a number near the largest. */
static int64_t read_bytes(const char *folder, bool is_v1)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (!add_file(&text, folder, is_v1 ? "memory.limit_in_bytes" : "memory.max"))
        return 0;
    int64_t bytes = strtoll(buf_str(&text), NULL, 10);
    return bytes > 0 && bytes < INT64_MAX / 2 ? bytes : 0;
}

struct controller {
    const char *name;
    int64_t (*read_limit)(const char *folder, bool is_v1); /* returns 0 for none */
};

/* A container may have its own cgroup mounted at the top, although /proc gives the whole path. The
 * folders below the top are then missing. */
static int64_t read_lowest(const char *root, struct controller controller, const char *cgroup,
                           bool is_v1)
{
    AUTO_FREE char *folder = xasprintf("%s/sys/fs/cgroup%s%s%s/", root, is_v1 ? "/" : "",
                                       is_v1 ? controller.name : "", cgroup);
    char *below_top = folder + strlen(folder) - strlen(cgroup) - 1;
    int64_t lowest = 0;
    for (char *slash; (slash = strrchr(below_top, '/'));) {
        *slash = '\0';
        int64_t limit = controller.read_limit(folder, is_v1);
        lowest = limit && (!lowest || limit < lowest) ? limit : lowest;
    }
    return lowest;
}

static bool is_listed(char *names, const char *name)
{
    while (names)
        if (text_equal(strsep(&names, ","), name))
            return true;
    return false;
}

static int64_t read_own_limit(const char *root, struct controller controller)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (!add_file(&text, root, "proc/self/cgroup"))
        return 0;
    const char *v2_cgroup = NULL;
    for (char *lines = text.data, *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");
        char *names = strsep(&line, ":");
        if (line && !*names)
            v2_cgroup = line;
        else if (line && is_listed(names, controller.name))
            return read_lowest(root, controller, line, true);
    }
    return v2_cgroup ? read_lowest(root, controller, v2_cgroup, false) : 0;
}

int64_t host_limits_read_cpu(const char *root)
{
    return read_own_limit(root, (struct controller){ "cpu", read_quota });
}

int64_t host_limits_read_memory(const char *root)
{
    return read_own_limit(root, (struct controller){ "memory", read_bytes });
}
