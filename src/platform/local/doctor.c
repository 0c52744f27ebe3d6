#include "platform/local/doctor.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/text.h"
#include "home/home.h"
#include "platform/doctor_checks.h"
#include "platform/local/capacity.h"
#include "platform/local/gpu_discovery.h"

#define LOW_DISK_BYTES GIB
#define MOVE_HOME "set DROVER_HOME to another folder"

/* Returns the folder, or else its nearest ancestor that exists. The caller frees it. */
static char *nearest_existing(const char *absolute)
{
    char *path = xstrdup(absolute);
    while (access(path, F_OK) < 0 && errno == ENOENT && path[1]) {
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
    }
    return path;
}

static void check_state_folder(json_t *checks)
{
    struct error err;
    AUTO_FREE char *runs = NULL;
    if (home_runs_dir(&runs, &err) < 0) {
        doctor_checks_fail(checks, "state", &err);
        return;
    }
    AUTO_FREE char *folder = nearest_existing(runs);
    struct statvfs disk;
    if (access(folder, W_OK | X_OK) < 0 || statvfs(folder, &disk) < 0) {
        doctor_checks_add(checks, DOCTOR_PROBLEM, "state", "%s cannot be written: %s; " MOVE_HOME,
                          runs, strerror(errno));
        return;
    }
    int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    AUTO(buf_free) struct buf free_space = { 0 };
    number_add_bytes(&free_space, free_bytes);
    if (free_bytes >= LOW_DISK_BYTES)
        doctor_checks_add(checks, DOCTOR_OK, "state", "%s, with %s free", runs, free_space.data);
    else
        doctor_checks_add(checks, fs_is_full(folder) ? DOCTOR_PROBLEM : DOCTOR_WARNING, "state",
                          "%s has only %s free; `drover rm` old runs, or " MOVE_HOME, runs,
                          free_space.data);
}

static void add_amount(json_t *checks, const char *name, bool is_enough, const char *amount)
{
    if (is_enough)
        doctor_checks_add(checks, DOCTOR_OK, name, "%s", amount);
    else
        doctor_checks_add(checks, DOCTOR_PROBLEM, name,
                          "%s, and the profile asks for more; lower its `resources.%s`", amount,
                          name);
}

static void check_cpu_and_memory(const struct spec_resources *asked, json_t *checks)
{
    int64_t cores = machine_millicpus() / 1000;
    AUTO_FREE char *cpu = xasprintf("%" PRId64 " core%s", cores, text_plural(cores));
    add_amount(checks, "cpu", asked->millicpus <= 1000 * cores, cpu);

    AUTO(buf_free) struct buf memory = { 0 };
    number_add_bytes(&memory, machine_memory_bytes());
    add_amount(checks, "memory", asked->memory_bytes <= machine_memory_bytes(), memory.data);
}

static void check_gpus(const struct spec_resources *asked, json_t *checks)
{
    struct error err;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    AUTO(gpu_list_free) struct gpu_list gpus = { 0 };
    AUTO(buf_free) struct buf text = { 0 };
    if (gpu_discovery_find(visible, &gpus, &err) == 0) {
        buf_addf(&text, "%zu GPU%s", gpus.len, text_plural((int64_t)gpus.len));
        if (visible)
            buf_addf(&text, " under CUDA_VISIBLE_DEVICES=%s", visible);
    } else if (err.kind == ERR_NOT_FOUND) {
        buf_addf(&text, "none (%s)", err.message);
    } else {
        doctor_checks_add(checks, asked->gpus > 0 ? DOCTOR_PROBLEM : DOCTOR_WARNING, "gpu",
                          "%s; check NVIDIA's driver", err.message);
        return;
    }
    add_amount(checks, "gpu", asked->gpus <= (int64_t)gpus.len, text.data);
}

void local_doctor(const struct spec *spec, json_t *checks)
{
    check_state_folder(checks);
    check_cpu_and_memory(&spec->resources, checks);
    check_gpus(&spec->resources, checks);
}
