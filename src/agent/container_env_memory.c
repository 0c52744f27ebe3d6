#include "agent/container_env_memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_tree.h"
#include "base/fs.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define CGROUP "/sys/fs/cgroup"
#define MAX_FILE_BYTES (64 * KIB)
#define V1_NO_LIMIT (INT64_MAX / 2) /* or more */

/* Points the variable at a new folder under `work_dir`, unless its value or `fallback` is
 * writable. */
static int provide_folder(const char *variable, const char *fallback, const char *work_dir,
                          const char *name, struct error *err)
{
    const char *given = getenv(variable) ? getenv(variable) : fallback;
    if (given && access(given, W_OK) == 0)
        return 0;
    AUTO_FREE char *folder = xasprintf("%s/%s", work_dir, name);
    setenv(variable, folder, true);
    return fs_make_dirs(folder, 0700, err);
}

int container_prepare_env(const char *work_dir, struct error *err)
{
    if (provide_folder("HOME", NULL, work_dir, "home", err) < 0 ||
        provide_folder("TMPDIR", "/tmp", work_dir, "tmp", err) < 0)
        return -1;
    const char *path = getenv("PATH");
    AUTO_FREE char *new_path =
        xasprintf("%s/.local/bin:%s", getenv("HOME"), path ? path : DEFAULT_PATH);
    setenv("PATH", new_path, true);
    if (getuid() != 0)
        setenv("USER", "drover", false);
    return 0;
}

/* Returns a newline followed by the cgroup v2 file, or else the v1 file. If neither can be read,
 * it returns just the newline. */
static struct buf read_cgroup_file(const char *v2_name, const char *v1_name)
{
    AUTO_FREE char *v2_path = xasprintf(CGROUP "/%s", v2_name);
    AUTO_FREE char *v1_path = xasprintf(CGROUP "/memory/%s", v1_name);
    struct buf text = { 0 };
    struct error absent;
    buf_addc(&text, '\n');
    if (fs_read(v2_path, MAX_FILE_BYTES, &text, &absent) < 0 &&
        fs_read(v1_path, MAX_FILE_BYTES, &text, &absent) < 0)
        buf_set_len(&text, 1);
    return text;
}

static int64_t number_after(const struct buf *text, const char *label)
{
    const char *found = strstr(buf_str(text), label);
    return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

int64_t container_count_oom_kills(void)
{
    AUTO(buf_free) struct buf events = read_cgroup_file("memory.events", "memory.oom_control");
    return number_after(&events, "\noom_kill ");
}

/* Device numbers are not enough, because a volume can be a folder on the disk that holds the
 * image. */
static long find_mount_id(const char *folder)
{
    AUTO_FD int fd = open(folder, O_PATH | O_CLOEXEC);
    AUTO_FREE char *path = xasprintf("/proc/self/fdinfo/%d", fd);
    AUTO(buf_free) struct buf text = { 0 };
    struct error unknown;
    const char *field =
        fs_read(path, 4 * KIB, &text, &unknown) == 0 ? strstr(buf_str(&text), "mnt_id:") : NULL;
    return field ? strtol(field + strlen("mnt_id:"), NULL, 10) : -1;
}

bool container_is_same_mount(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           find_mount_id(a) == find_mount_id(b);
}

int64_t container_memory_limit(void)
{
    AUTO(buf_free) struct buf text = read_cgroup_file("memory.max", "memory.limit_in_bytes");
    int64_t limit = number_after(&text, "\n");
    return limit < V1_NO_LIMIT ? limit : 0;
}

/* A privileged container sees the node's root cgroup instead, of which it is not a direct
 * member. */
static bool sees_own_cgroup(void)
{
    AUTO(buf_free) struct buf members = read_cgroup_file("cgroup.procs", "cgroup.procs");
    AUTO_FREE char *line = xasprintf("\n%d\n", (int)getpid());
    return strstr(buf_str(&members), line) != NULL;
}

int64_t container_memory_in_use(void)
{
    if (!sees_own_cgroup())
        return 0;
    AUTO(buf_free) struct buf stat = read_cgroup_file("memory.stat", "memory.stat");
    /* cgroup v2 calls "anon" what v1 calls "rss". */
    return number_after(&stat, "\nanon ") + number_after(&stat, "\nrss ") +
           number_after(&stat, "\nshmem ");
}

int64_t container_shared_bytes(void)
{
    AUTO(tree_free) struct tree tree = { 0 };
    struct error absent;
    int64_t bytes = 0;
    if (tree_scan("/dev/shm", (struct tree_filter){ 0 }, &tree, &absent) == 0)
        for (size_t i = 0; i < tree.len; i++)
            bytes += tree.entries[i].size;
    return bytes;
}
