/* A complete platform in one file, which shows what a new one takes. It is linked into
 * drover-sandbox, where `--on sandbox` selects it.
 *
 * Its workers are child processes that get a copy of the run's folder, as workers on another
 * machine would. The coordinator stays on this machine. It runs jobs, sweeps and queues. */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/procfs.h"
#include "base/spawn.h"
#include "platform/coordinator_process.h"
#include "platform/doctor_checks.h"
#include "platform/embedded_agent.h"
#include "platform/home_folder_runs.h"
#include "platform/local/platform.h"
#include "spec/launch/launch.h"
#include "store/run_paths.h"
#include "wire/agent_paths.h"
#include "wire/agent_token.h"

#define MAX_WORKERS 4

struct worker_process {
    int64_t worker;
    pid_t pid;      /* 0 if it could not be started */
    char *variable; /* in its environment, and in that of no process that reuses the pid */
};

struct sandbox {
    struct backend backend;
    struct arena arena;
    struct strlist environment;
    int agent_fd;
    struct worker_process *processes;
    size_t process_count;
    struct buf handle;
};

static struct worker_process *add_process(struct sandbox *self, int64_t worker)
{
    char *variable = xasprintf("SANDBOX_WORKER=%" PRId64, worker);
    struct worker_process process = { worker, .variable = variable };
    PUSH(self->processes, self->process_count, process);
    return &self->processes[self->process_count - 1];
}

/* Returns NULL unless the worker's agent is running. */
static const struct worker_process *find_running(const struct sandbox *self, int64_t worker)
{
    for (size_t i = 0; i < self->process_count; i++) {
        const struct worker_process *process = &self->processes[i];
        if (process->worker != worker || process->pid <= 0)
            continue;
        /* A worker that an earlier coordinator started is not a child of this process. */
        pid_t reaped = waitpid(process->pid, NULL, WNOHANG);
        if (reaped == 0 || (reaped < 0 && proc_has_variable(process->pid, process->variable)))
            return process;
    }
    return NULL;
}

static void sandbox_start(struct backend *backend, const struct worker_record *worker)
{
    struct sandbox *self = (struct sandbox *)backend;
    struct worker_process *process = add_process(self, worker->id);
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "drover-agent");
    strlist_add(&argv, "local");
    strlist_add(&argv, backend->address);
    strlist_add(&argv, backend->work_dir);
    strlist_addf(&argv, "%" PRId64, worker->id);
    strlist_addf(&argv, "%" PRId64, (int64_t)AGENT_RECONNECT_TIMEOUT_MS);
    strlist_putenv(&self->environment, process->variable);

    AUTO_FREE char *program = xasprintf("/proc/self/fd/%d", SPAWN_FIRST_FD);
    struct spawn spawn = { .program = program,
                           .argv = &argv,
                           .env = &self->environment,
                           .stdout_fd = -1,
                           .stderr_fd = STDERR_FILENO,
                           .pass_fds = &self->agent_fd,
                           .pass_len = 1 };
    struct error err;
    if (spawn_start(&spawn, &process->pid, &err) < 0)
        process->pid = 0;
}

/* The handle is the pid that sandbox_observe() reported. */
static void sandbox_adopt(struct backend *backend, const struct worker_record *worker)
{
    add_process((struct sandbox *)backend, worker->id)->pid =
        worker->handle ? (pid_t)strtol(worker->handle, NULL, 10) : 0;
}

static void sandbox_kill(struct backend *backend, int64_t worker)
{
    const struct worker_process *process = find_running((struct sandbox *)backend, worker);
    if (process)
        kill(process->pid, SIGKILL);
}

static struct worker_observation sandbox_observe(struct backend *backend, int64_t worker)
{
    struct sandbox *self = (struct sandbox *)backend;
    const struct worker_process *process = find_running(self, worker);
    if (!process)
        return (struct worker_observation){ OBSERVED_GONE, .text = "ended" };
    buf_set_len(&self->handle, 0);
    buf_addf(&self->handle, "%d", (int)process->pid);
    return (struct worker_observation){ OBSERVED_RUNNING, .text = self->handle.data };
}

/* There is no other hardware to move to. */
static void sandbox_avoid(struct backend *backend, int64_t worker)
{
    (void)backend;
    (void)worker;
}

static void sandbox_describe(struct backend *backend, int64_t worker, json_t *entry)
{
    (void)backend;
    (void)worker;
    json_object_set_new(entry, "node", json_string("sandbox"));
}

static void sandbox_clean_up(struct backend *backend)
{
    agent_paths_discard(backend->work_dir);
}

static void sandbox_free(struct backend *backend)
{
    struct sandbox *self = (struct sandbox *)backend;
    for (size_t i = 0; i < self->process_count; i++)
        free(self->processes[i].variable);
    free(self->processes);
    strlist_free(&self->environment);
    buf_free(&self->handle);
    fd_close(&self->agent_fd);
    arena_free(&self->arena);
    free(self);
}

static const struct backend_ops sandbox_ops = {
    .start = sandbox_start,
    .adopt = sandbox_adopt,
    .kill = sandbox_kill,
    .observe = sandbox_observe,
    .avoid = sandbox_avoid,
    .describe = sandbox_describe,
    .clean_up = sandbox_clean_up,
    .free = sandbox_free,
};

static int sandbox_check(const struct backend_config *config, struct capacity *capacity,
                         struct strlist *warnings, struct error *err)
{
    (void)warnings;
    const struct spec *spec = config->spec;
    if (spec->kind == SPEC_SERVICE || spec->nodes)
        return spec_refuse(spec, spec->nodes ? "nodes" : "serve", err,
                           "the sandbox has no network for this; use another profile");
    AUTO(launch_free) struct launch first = { 0 };
    if (config->environment &&
        backend_preview_first_task(spec, config->environment, &first, err) < 0)
        return -1;
    *capacity = (struct capacity){ .default_workers = 2, MAX_WORKERS, .fits_now = -1 };
    return 0;
}

static const char *path_in(struct arena *arena, const char *run_dir, const char *name)
{
    AUTO_FREE char *path = run_paths_path(run_dir, name);
    return arena_strdup(arena, path);
}

static int sandbox_open(const struct backend_config *config, struct strlist *warnings,
                        struct backend **out, struct error *err)
{
    struct capacity capacity;
    int agent_fd;
    if (sandbox_check(config, &capacity, warnings, err) < 0 ||
        agent_binary_open(&agent_fd, err) < 0)
        return -1;
    struct sandbox *self = xmalloc(sizeof(*self));
    *self = (struct sandbox){ .agent_fd = agent_fd };
    if (config->environment)
        strlist_add_all(&self->environment, config->environment);
    AUTO_FREE char *token = xasprintf(AGENT_TOKEN_VARIABLE "=%s", config->run_id);
    strlist_putenv(&self->environment, token);
    self->backend = (struct backend){
        .ops = &sandbox_ops,
        .work_dir = path_in(&self->arena, config->run_dir, RUN_PATHS_WORK),
        .address = path_in(&self->arena, config->run_dir, RUN_PATHS_AGENTS),
        .token = arena_strdup(&self->arena, config->run_id),
        .slots = 1,
        .capacity = capacity,
    };
    *out = &self->backend;
    return 0;
}

static void sandbox_doctor(const struct spec *profile, json_t *checks)
{
    (void)profile;
    doctor_checks_add(checks, DOCTOR_OK, "sandbox", "room for %d workers", MAX_WORKERS);
}

static const struct platform sandbox_platform = {
    .name = "sandbox",
    .is_default = true,
    .capabilities = { .remote_filesystem = true },
    .runs = &home_folder_runs,
    .coordinator = &coordinator_process_mode,
    .check = sandbox_check,
    .open_backend = sandbox_open,
    .doctor = sandbox_doctor,
};

/* This takes the place of src/platform/platforms.c, so nothing of platform/kubernetes is linked.
 */
const struct platform *const platforms[] = { &local_platform, &sandbox_platform, NULL };
