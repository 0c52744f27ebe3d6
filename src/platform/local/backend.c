#include "platform/local/backend.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/ports.h"
#include "base/procfs.h"
#include "base/spawn.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/embedded_agent.h"
#include "platform/local/capacity.h"
#include "platform/local/gpu_crowding.h"
#include "platform/local/gpu_pool.h"
#include "platform/local/loopback_keys.h"
#include "platform/local/service_balancer.h"
#include "spec/workload_traits.h"
#include "store/run_paths.h"
#include "wire/agent_paths.h"
#include "wire/agent_token.h"
#include "wire/tls_client.h"

/* A worker here starts at once, if it can at all. */
#define GANG_START_TIMEOUT_MS (30 * SECOND_MS)

struct process {
    int64_t worker;
    char *marker;                    /* a variable that the agent and its descendants inherit */
    int64_t gpu_count;               /* -1 leaves the GPUs as the environment has them */
    char *gpus;                      /* their UUIDs, with commas */
    enum gpu_pool_answer gpu_answer; /* to the last try to start it */
    pid_t pid;                       /* 0 until it starts */
    bool is_adopted; /* an earlier coordinator started it, so it is not a child of this process */
    char *exit_text; /* how the agent ended, once it has */
    bool exited_cleanly; /* so it ended all its descendants first */
};

struct local {
    struct backend backend;
    char *address;
    struct loopback_keys keys; /* empty if `address` is a Unix socket */
    char *work_dir;
    char *folder;
    char *run_id;
    struct strlist environment;
    int agent_fd;
    bool sets_gpus; /* the file sets `resources.gpu`, even if to 0 */
    bool finish_sets_gpus;
    struct gpu_pool gpus;
    int64_t needed_workers; /* how many must run even if that takes GPUs that are filled */
    struct gpu_crowding crowding;
    struct local_service *service; /* NULL unless the run is a service */
    struct ports ports;
    int service_port;
    struct process *processes;
    size_t process_count;
    struct buf text; /* holds the text that local_observe() returns */
};

static struct process *find_process(struct local *local, int64_t worker)
{
    for (size_t i = 0; i < local->process_count; i++)
        if (local->processes[i].worker == worker)
            return &local->processes[i];
    return NULL;
}

static struct process *add_process(struct local *local, const struct worker_record *worker)
{
    bool sets_gpus = worker->for_finish ? local->finish_sets_gpus : local->sets_gpus;
    struct process process = {
        .worker = worker->id,
        .marker = xasprintf("_DROVER_WORKER=%s/%" PRId64, local->run_id, worker->id),
        .gpu_count = worker->gpus || worker->for_prepare || sets_gpus ? worker->gpus : -1,
    };
    PUSH(local->processes, local->process_count, process);
    return &local->processes[local->process_count - 1];
}

static void remove_process(struct local *local, struct process *process)
{
    free(process->marker);
    free(process->gpus);
    free(process->exit_text);
    *process = local->processes[--local->process_count];
}

static int spawn_agent(struct local *local, struct process *process, const struct gpu_locks *locks,
                       struct error *err)
{
    AUTO(strlist_free) struct strlist env = { 0 };
    strlist_add_all(&env, &local->environment);
    strlist_putenv(&env, process->marker);
    AUTO_FREE char *token = xasprintf(AGENT_TOKEN_VARIABLE "=%s", local->run_id);
    strlist_putenv(&env, token);
    if (local->keys.public_key) {
        AUTO_FREE char *key = xasprintf(TLS_PUBLIC_KEY_VARIABLE "=%s", local->keys.public_key);
        strlist_putenv(&env, key);
    }
    if (process->gpu_count >= 0)
        gpu_locks_set_env(locks, &env);

    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "drover-agent");
    strlist_add(&argv, "local");
    strlist_add(&argv, local->address);
    strlist_add(&argv, local->work_dir);
    strlist_addf(&argv, "%" PRId64, process->worker);
    strlist_addf(&argv, "%" PRId64, test_override_int("RECONNECT_MS", AGENT_RECONNECT_TIMEOUT_MS));

    /* The agent and its tasks inherit the GPU locks, so those last until all of them have ended. */
    AUTO_FREE int *fds = NULL;
    size_t fd_count = 0;
    PUSH(fds, fd_count, local->agent_fd);
    for (size_t i = 0; i < locks->len; i++)
        PUSH(fds, fd_count, locks->fds[i]);
    AUTO_FREE char *program = xasprintf("/proc/self/fd/%d", SPAWN_FIRST_FD);
    struct spawn spawn = { program, &argv, &env, -1, STDERR_FILENO, fds, .pass_len = fd_count };
    return spawn_start(&spawn, &process->pid, err);
}

static void try_to_launch(struct local *local, struct process *process)
{
    AUTO(gpu_locks_free) struct gpu_locks locks = { 0 };
    struct error err;
    int64_t running = 0;
    for (size_t i = 0; i < local->process_count && process->gpu_count > 0; i++)
        running += local->processes[i].pid && local->processes[i].gpu_count > 0;
    process->gpu_answer =
        gpu_pool_lock(&local->gpus, process->gpu_count, running < local->needed_workers, &locks);
    if (process->gpu_answer != GPU_POOL_LOCKED)
        return;
    xstrset(&process->gpus, buf_str(&locks.uuids));
    if (spawn_agent(local, process, &locks, &err) < 0)
        process->exit_text = xasprintf("could not %s", err.message);
}

static void check_for_exit(struct process *process)
{
    int status;
    if (process->is_adopted) {
        if (!proc_has_variable(process->pid, process->marker))
            process->exit_text = xstrdup("ended");
    } else if (waitpid(process->pid, &status, WNOHANG) == process->pid) {
        process->exited_cleanly = status == 0;
        process->exit_text =
            WIFEXITED(status) ? xasprintf("exited with status %d", WEXITSTATUS(status))
                              : xasprintf("was killed by %s", proc_signal_name(WTERMSIG(status)));
    }
}

/* Kills each process that has the worker's marker, and its descendants. Returns their number. */
static size_t kill_marked(const struct process *process)
{
    AUTO(proc_table_free) struct proc_table table = proc_table_read();
    for (size_t i = 0; i < table.len; i++)
        table.procs[i].marked = proc_has_variable(table.procs[i].pid, process->marker);
    proc_table_mark_descendants(&table);
    return proc_table_signal(&table, SIGKILL);
}

static void local_start(struct backend *backend, const struct worker_record *worker)
{
    add_process((struct local *)backend, worker);
}

/* An adopted agent is still a child if an update replaced the backend within one coordinator. */
static bool is_child(pid_t pid)
{
    siginfo_t info;
    return pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* A handle is the agent's pid, a space, and its GPUs. */
static void local_adopt(struct backend *backend, const struct worker_record *worker)
{
    struct process *process = add_process((struct local *)backend, worker);
    char *gpus = NULL;
    process->pid = (pid_t)strtol(worker->handle ? worker->handle : "", &gpus, 10);
    process->is_adopted = !is_child(process->pid);
    process->gpus = xstrdup(gpus + (*gpus == ' '));
}

static void local_kill(struct backend *backend, int64_t worker)
{
    struct process *process = find_process((struct local *)backend, worker);
    if (!process || process->exit_text)
        return;
    if (!process->is_adopted && !process->pid) {
        process->exit_text = xstrdup("was not needed");
        return;
    }
    kill_marked(process);
    if (!process->is_adopted)
        kill(process->pid, SIGKILL); /* An agent has no marker until it has called exec. */
}

static const char *explain_wait(const struct local *local, const struct process *waiting)
{
    if (waiting->gpu_answer == GPU_POOL_FILLED)
        return "no GPU is free: other programs have filled those that are left; with `parallel`, "
               "tasks use them all the same";
    int64_t not_ours = (int64_t)local->gpus.len;
    for (size_t i = 0; i < local->process_count; i++)
        if (local->processes[i].pid)
            not_ours -= MAX(local->processes[i].gpu_count, 0);
    if (not_ours < waiting->gpu_count)
        return "no GPU is free: this run's other workers hold them";
    return gpu_pool_count_avoided(&local->gpus)
               ? "a GPU on which tasks kept failing is left out for a while"
               : "no GPU is free: another drover run holds what this one lacks; see `drover ls`";
}

static struct worker_observation local_observe(struct backend *backend, int64_t worker)
{
    struct local *local = (struct local *)backend;
    struct process *process = find_process(local, worker);
    if (!process)
        return (struct worker_observation){ OBSERVED_GONE, .text = "never started" };
    if (!process->exit_text && !process->pid && !process->is_adopted)
        try_to_launch(local, process);
    else if (!process->exit_text)
        check_for_exit(process);

    struct buf *text = &local->text;
    buf_set_len(text, 0);
    if (!process->exit_text && process->pid) {
        buf_addf(text, "%d %s", (int)process->pid, process->gpus);
        return (struct worker_observation){ OBSERVED_RUNNING, text->data, .address = "127.0.0.1" };
    }
    if (!process->exit_text && process->gpu_answer == GPU_POOL_READING)
        return (struct worker_observation){ .state = OBSERVED_STARTING };
    if (!process->exit_text)
        return (struct worker_observation){ OBSERVED_WAITING,
                                            .text = explain_wait(local, process) };
    if (!process->exited_cleanly && (process->pid || process->is_adopted) &&
        kill_marked(process) > 0) {
        buf_addf(text, "the processes of worker %" PRId64 " are being killed", worker);
        return (struct worker_observation){ OBSERVED_WAITING, .text = text->data };
    }
    buf_adds(text, process->exit_text);
    remove_process(local, process);
    return (struct worker_observation){ OBSERVED_GONE, .text = text->data };
}

static void local_avoid(struct backend *backend, int64_t worker)
{
    struct local *local = (struct local *)backend;
    const struct process *process = find_process(local, worker);
    if (process && process->gpus)
        gpu_pool_avoid(&local->gpus, process->gpus);
}

static void local_describe(struct backend *backend, int64_t worker, json_t *entry)
{
    const struct process *process = find_process((struct local *)backend, worker);
    json_t *gpus = json_array();
    for (const char *uuid = process ? process->gpus : NULL; uuid && *uuid;) {
        size_t len = strcspn(uuid, ",");
        json_array_append_new(gpus, json_stringn(uuid, len));
        uuid += len + (uuid[len] == ',');
    }
    json_object_set_new(entry, "pid",
                        process && process->pid ? json_integer(process->pid) : json_null());
    json_object_set_new(entry, "gpus", gpus);
}

static char *local_take_notice(struct backend *backend)
{
    struct local *local = (struct local *)backend;
    if (local->gpus.notices.len > 0) {
        char *notice = xstrdup(local->gpus.notices.items[0]);
        strlist_drop(&local->gpus.notices, 1);
        return notice;
    }
    int64_t now_ms = clock_steady_ms();
    if (!gpu_crowding_is_due(&local->crowding, local->process_count, now_ms))
        return NULL;
    AUTO(strlist_free) struct strlist markers = { 0 };
    for (size_t i = 0; i < local->process_count; i++)
        strlist_add(&markers, local->processes[i].marker);
    return gpu_crowding_step(&local->crowding, &markers,
                             strlist_getenv(&local->environment, "CUDA_VISIBLE_DEVICES"), now_ms);
}

static struct local_service *service_of(struct backend *backend)
{
    return ((struct local *)backend)->service;
}

static void local_set_replicas(struct backend *backend, const struct desired_replicas *desired)
{
    local_service_set_replicas(service_of(backend), desired);
}

static struct service_traffic local_observe_traffic(struct backend *backend,
                                                    struct event_base *events)
{
    return local_service_observe_traffic(service_of(backend), events);
}

/* The engine starts every local worker, so this only uses the poll to supervise the balancer. */
static bool local_discover(struct backend *backend, struct new_replica *new_replica)
{
    (void)new_replica;
    local_service_supervise(service_of(backend));
    return false;
}

static int local_choose_port(struct backend *backend)
{
    struct local *local = (struct local *)backend;
    int port = ports_choose(&local->ports, clock_steady_ms());
    return port == local->service_port ? ports_choose(&local->ports, clock_steady_ms()) : port;
}

static void local_describe_service(struct backend *backend, json_t *entry)
{
    local_service_describe(service_of(backend), entry);
}

static void local_clean_up(struct backend *backend)
{
    if (service_of(backend))
        local_service_clean_up(service_of(backend));
    agent_paths_discard(backend->work_dir);
}

static void local_free(struct backend *backend)
{
    struct local *local = (struct local *)backend;
    while (local->process_count > 0)
        remove_process(local, &local->processes[0]);
    free(local->processes);
    free(local->address);
    loopback_keys_free(&local->keys);
    free(local->work_dir);
    free(local->folder);
    free(local->run_id);
    strlist_free(&local->environment);
    gpu_pool_free(&local->gpus);
    gpu_crowding_free(&local->crowding);
    local_service_free(local->service);
    ports_free(&local->ports);
    buf_free(&local->text);
    fd_close(&local->agent_fd);
    free(local);
}

/* Redis's password is for the coordinator, unless the file also lists it for the tasks. */
static void inherit_environment(struct local *local, const struct backend_config *config)
{
    const char *password = config->spec->items.redis.password;
    bool withheld = password && !strlist_has(&config->spec->secrets, password);
    for (size_t i = 0; i < config->environment->len; i++) {
        const char *entry = config->environment->items[i];
        const char *rest = withheld ? text_after(entry, password) : NULL;
        if (!rest || *rest != '=')
            strlist_add(&local->environment, entry);
    }
}

/* A run that has not said how many it wants makes do with the workers for one task. */
static int64_t count_needed_workers(const struct spec *spec)
{
    bool has_number =
        spec->parallel || spec->autoscale.max || workload_of(spec->kind)->serves_traffic;
    return has_number ? INT64_MAX : MAX(spec->nodes, 1);
}

static const struct backend_ops local_ops = {
    .start = local_start,
    .adopt = local_adopt,
    .kill = local_kill,
    .observe = local_observe,
    .avoid = local_avoid,
    .describe = local_describe,
    .take_notice = local_take_notice,
    .set_replicas = local_set_replicas,
    .observe_traffic = local_observe_traffic,
    .discover = local_discover,
    .choose_port = local_choose_port,
    .describe_service = local_describe_service,
    .clean_up = local_clean_up,
    .free = local_free,
};

static int local_backend_new(const struct backend_config *config, const struct machine *machine,
                             struct backend **out, struct error *err)
{
    int port = (int)test_override_int("PORT", 0);
    AUTO(loopback_keys_free) struct loopback_keys keys = { 0 };
    int agent_fd;
    if ((port && loopback_keys_load(config->run_dir, &keys, err) < 0) ||
        agent_binary_open(&agent_fd, err) < 0)
        return -1;
    struct local *local = xmalloc(sizeof(*local));
    *local = (struct local){
        .address = port ? xasprintf("127.0.0.1:%d", port)
                        : run_paths_path(config->run_dir, RUN_PATHS_AGENTS),
        .keys = { .private_key = STEAL(keys.private_key), .public_key = STEAL(keys.public_key) },
        .work_dir = run_paths_path(config->run_dir, RUN_PATHS_WORK),
        .folder = xstrdup(config->folder),
        .run_id = xstrdup(config->run_id),
        .agent_fd = agent_fd,
        .sets_gpus = config->spec->resources.gpus >= 0,
        .finish_sets_gpus = config->spec->finish.resources.gpus >= 0,
        .gpus = gpu_pool_new(&machine->gpus, machine->needs_uuids),
        .needed_workers = count_needed_workers(config->spec),
        .service =
            workload_of(config->spec->kind)->serves_traffic ? local_service_new(config) : NULL,
        .ports = ports_new(),
        .service_port = config->spec->serve.port,
    };
    if (config->environment)
        inherit_environment(local, config);
    if (config->environment && !local->sets_gpus)
        local->crowding = gpu_crowding_new();
    local->backend = (struct backend){
        .ops = &local_ops,
        .work_dir = local->work_dir,
        .folder = local->folder,
        .address = local->address,
        .token = local->run_id,
        .tls_key = local->keys.private_key,
        .slots = test_override_int("SLOTS", 1),
        .settle_ms = SERVICE_SETTLE_MS,
        .gang_start_timeout_ms = GANG_START_TIMEOUT_MS,
        .worker_memory_bytes = machine_memory_bytes() / machine->capacity.max_workers,
        .capacity = machine->capacity,
    };
    *out = &local->backend;
    return 0;
}

static int check_machine(const struct backend_config *config, struct machine *machine,
                         struct strlist *warnings, struct error *err)
{
    AUTO(launch_free) struct launch first = { 0 };
    if (backend_preview_first_task(config->spec, config->environment, &first, err) < 0)
        return -1;
    return machine_check(config, &first, machine, warnings, err);
}

int local_backend_check(const struct backend_config *config, struct capacity *capacity,
                        struct strlist *warnings, struct error *err)
{
    AUTO(machine_free) struct machine machine = { 0 };
    if (check_machine(config, &machine, warnings, err) < 0)
        return -1;
    *capacity = machine.capacity;
    return 0;
}

int local_backend_open(const struct backend_config *config, struct strlist *warnings,
                       struct backend **out, struct error *err)
{
    AUTO(machine_free) struct machine machine = { .capacity = { 1, 1, -1 } };
    if (config->environment && check_machine(config, &machine, warnings, err) < 0)
        return -1;
    return local_backend_new(config, &machine, out, err);
}
