/* Fuzzes the parsers of system and server output: nvidia-smi, /proc, netlink, cgroups, a
 * replica's response, a balancer's updates and Redis errors. The input replaces files and
 * connections. */
#include "fuzz.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/container_env_memory.h"
#include "agent/gpu/cuda_library.h"
#include "agent/readiness_probe.h"
#include "agent/usage/nvidia_smi.h"
#include "agent/usage/proc_usage.h"
#include "balancer/replica_pool.h"
#include "base/fs.h"
#include "base/host_limits.h"
#include "base/procfs.h"
#include "base/socket.h"
#include "platform/local/gpu_crowding.h"
#include "platform/local/gpu_discovery.h"
#include "redis/errors.h"

/* Counts come from the kernel, which gives none so large that a sum of them overflows. */
#define LONGEST_COUNT 9

static const struct parts *input;   /* NULL while the fuzzer itself opens files */
static const struct part *datagram; /* the next netlink datagram, or NULL for other targets */

STAND_IN(fs_read);
STAND_IN(open64), __real_open64;
STAND_IN(fopen64), __real_fopen64;
STAND_IN(socket_dial);
STAND_IN(recv), __real_recv;

/* The parts are a process's stat and statm, the load average, and every other file. */
static void add_kernel_file(const char *path, struct buf *out)
{
    static const char *const names[] = { "stat", "statm", "loadavg" };
    size_t number = 0;
    while (number < ARRAY_LEN(names) && !text_equal(strrchr(path, '/') + 1, names[number]))
        number++;
    const struct part *part = &input->at[number];
    size_t longest = number == 2 ? 2 : LONGEST_COUNT; /* every pid up to the newest is tried */
    for (size_t at = 0, digits = 0; at < part->len; at++) {
        digits = isdigit((unsigned char)part->text[at]) ? digits + 1 : 0;
        if (digits <= longest)
            buf_addc(out, part->text[at]);
    }
}

int __wrap_fs_read(const char *path, size_t limit, struct buf *out, struct error *err)
{
    (void)limit;
    (void)err;
    add_kernel_file(path, out);
    return 0;
}

static int open_kernel_file(const char *path)
{
    AUTO(buf_free) struct buf text = { 0 };
    add_kernel_file(path, &text);
    int fd = memfd_create("file", 0);
    if (pwrite(fd, buf_str(&text), text.len, 0) < 0)
        abort();
    return fd;
}

int __wrap_open64(const char *path, int flags, ...)
{
    return input ? open_kernel_file(path) : __real_open64(path, flags, 0600);
}

FILE *__wrap_fopen64(const char *path, const char *mode)
{
    return input ? fdopen(open_kernel_file(path), "r") : __real_fopen64(path, mode);
}

/* The server has sent the first part and closed the connection. */
int __wrap_socket_dial(const char *address, int *out, struct error *err)
{
    (void)address;
    (void)err;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0 ||
        write(ends[1], input->at[0].text, input->at[0].len) < 0)
        abort();
    close(ends[1]);
    *out = ends[0];
    return 0;
}

ssize_t __wrap_recv(int fd, void *block, size_t size, int flags)
{
    if (!datagram)
        return __real_recv(fd, block, size, flags);
    if (datagram == input->at + input->count)
        return -1;
    size_t len = MIN(size, datagram->len);
    memcpy(block, (datagram++)->text, len);
    return (ssize_t)len;
}

/* A report, and perhaps CUDA_VISIBLE_DEVICES. */
static void feed_gpus(const struct parts *parts)
{
    input = parts;
    const char *visible = parts->count > 1 ? parts->at[1].text : NULL;
    AUTO(buf_free) struct buf problem = { 0 };
    struct usage usage = { 0 };
    nvidia_smi_read(parts->at[0].text, visible, &usage, &problem);
    assert(usage.gpu_percent == USAGE_UNKNOWN ? problem.len > 0
                                              : usage.gpu_percent >= 0 && usage.gpu_percent <= 100);
    check_harmless(problem.data, problem.len, "");

    AUTO(gpu_list_free) struct gpu_list gpus = { 0 };
    gpu_discovery_select(parts->at[0].text, visible, &gpus);
    for (size_t i = 0; i < gpus.len; i++)
        assert(!strpbrk(gpus.items[i].uuid, ",\n"));
    free(gpu_crowding_find(parts->at[0].text, &(struct strlist){ (char *[]){ (char *)"A=b" }, 1 }));
}

/* LD_LIBRARY_PATH, and as the fourth part both the mounts and the loader's cache. */
static void feed_libraries(const struct parts *parts)
{
    input = parts;
    bool has_placeholder = strstr(parts->at[0].text, "${");
    assert(cuda_library_is_present("/dev/null/", parts->at[0].text) == has_placeholder);
}

static void feed_processes(const struct parts *parts)
{
    input = parts;
    struct proc_usage proc_usage = { .newest_pid = 1, .older_pid = 1 };
    proc_usage_read(&proc_usage, &(pid_t){ 1 }, 1);
    proc_usage_free(&proc_usage);
    AUTO(proc_table_free) struct proc_table table = proc_table_read();
    proc_table_mark_descendants(&table);
    proc_has_variable(1, "A=b");
}

static void feed_cgroup(const struct parts *parts)
{
    input = parts;
    container_count_oom_kills();
    container_memory_limit();
    container_memory_in_use();
    assert(host_limits_read_cpu("") >= 0);
    assert(host_limits_read_memory("") >= 0);
}

static void feed_sockets(const struct parts *parts)
{
    input = parts;
    AUTO(tcp_connections_free) struct tcp_connections connections = { 0 };
    assert(tcp_connections_list_from_proc(0x1f90, &connections));
}

static void feed_netlink(const struct parts *parts)
{
    input = parts;
    datagram = parts->at;
    AUTO(tcp_connections_free) struct tcp_connections connections = { 0 };
    assert(tcp_connections_list(0x1f90, &connections));
    datagram = parts->at;
    assert(tcp_connections_read_closed(-1, 0x1f90, &connections));
    datagram = NULL;
}

static void feed_probe(const struct parts *parts)
{
    input = parts;
    struct probe probe;
    probe_init(&probe, 8080, "/ready", &(struct strlist){ 0 });
    while (!probe_advance(&probe))
        continue;
    assert(probe.why.len > 0 || text_after(parts->at[0].text, "HTTP/"));
    check_harmless(probe.why.data, probe.why.len, "");
    probe_free(&probe);
}

/* Each part is a list of replicas, and a client connects after each. */
static void feed_balancer(const struct parts *parts)
{
    struct replica_pool replicas = { 0 };
    struct replica_address taken[MOST_PARTS];
    for (size_t i = 0; i < MOST_PARTS; i++) {
        replica_pool_set(&replicas, parts->at[i].text);
        taken[i] = replica_pool_take(&replicas, 0);
        assert(taken[i].port >= 0 && taken[i].port <= UINT16_MAX);
    }
    for (size_t i = 0; i < MOST_PARTS; i++)
        if (taken[i].port)
            replica_pool_release(&replicas, taken[i]);
    replica_pool_set(&replicas, "");
    assert(replicas.len == 0);
    replica_pool_free(&replicas);
}

static void feed_redis(const struct parts *parts)
{
    AUTO_FREE char *reply = xasprintf("%s hunter2", parts->at[0].text);
    struct error err;
    redis_error_from_reply(reply, false, &err);
    redis_error_from_reply(reply, true, &err);
    assert(!strstr(err.message, "hunter2"));
    struct redis_node node;
    assert(!redis_error_read_redirection(parts->at[0].text, &node) || node.port > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct parser parsers[] = {
        { "gpus", feed_gpus },           { "processes", feed_processes },
        { "cgroup", feed_cgroup },       { "sockets", feed_sockets },
        { "probe", feed_probe },         { "balancer", feed_balancer },
        { "redis", feed_redis },         { "netlink", feed_netlink },
        { "libraries", feed_libraries },
    };
    feed_parser(parsers, ARRAY_LEN(parsers), data, size);
    input = NULL;
    return 0;
}
