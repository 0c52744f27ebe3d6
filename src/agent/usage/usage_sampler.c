#include "agent/usage/usage_sampler.h"

#include "agent/container_env_memory.h"
#include "base/clock.h"

#define FIRST_SAMPLE_MS 250
#define MILLICPUS_PER_CORE 1000

/* Idle tasks are sampled less often, unless a short interval shows that the samples drive
 * decisions. */
#define IDLE_INTERVAL_MS (8 * SECOND_MS)
#define IDLE_MILLICPUS 10

void usage_sampler_init(struct usage_sampler *sampler)
{
    *sampler = (struct usage_sampler){ .due_ms = NEVER_MS };
    proc_usage_init(&sampler->proc_usage);
    gpu_sampler_init(&sampler->gpu_sampler);
}

void usage_sampler_configure(struct usage_sampler *sampler, const struct assignment *assignment)
{
    sampler->with_gpus = assignment->sample_gpus;
    if (assignment->sample_ms == sampler->every_ms)
        return;
    int64_t now_ms = clock_steady_ms();
    sampler->every_ms = assignment->sample_ms;
    sampler->due_ms =
        sampler->every_ms ? now_ms + MIN(sampler->every_ms, FIRST_SAMPLE_MS) : NEVER_MS;
    if (!sampler->measured_ms)
        sampler->measured_ms = now_ms;
}

/* An old sample is useless, so it is dropped if the coordinator is disconnected or behind. */
static bool send_unless_behind(struct coordinator_link *link, const struct message *message)
{
    if (!link->answered || connection_queued_bytes(&link->connection) >= WIRE_MAX_FRAME_BYTES)
        return false;
    connection_queue(&link->connection, message);
    return true;
}

/* The total falls when a process is reaped outside the command, and that too is a sign of life. */
static void send_activity(const struct usage_sampler *sampler, const struct runner_slot *slot,
                          struct coordinator_link *coordinator_link, int64_t now_ms)
{
    struct attempt_result *result = slot->result;
    int64_t cpu_ms = proc_usage_of_command(&sampler->proc_usage, slot->runner);
    if (cpu_ms < 0)
        return;
    struct activity activity = { result->id, llabs(cpu_ms - result->cpu_ms),
                                 now_ms - sampler->measured_ms };
    result->cpu_ms = cpu_ms;
    send_unless_behind(coordinator_link,
                       &(struct message){ .type = MESSAGE_ACTIVITY, .activity = activity });
}

/* CPU time comes from the processes even in a container, because the cgroup's count includes
 * nvidia-smi. */
static void measure(struct usage_sampler *sampler, const struct attempts *attempts, int64_t now_ms)
{
    struct usage *usage = &sampler->usage;
    AUTO_FREE pid_t *runners = xcalloc(attempts->slot_count + 1, sizeof(pid_t));
    usage->connections = USAGE_UNKNOWN;
    for (size_t i = 0; i < attempts->slot_count; i++) {
        const struct runner_slot *slot = &attempts->slots[i];
        runners[i] = slot->runner;
        if (!slot->result || !slot->result->replica)
            continue;
        usage->connections = replica_monitor_count_connections(slot->result->replica);
        sampler->had_clients |= replica_monitor_take_had_clients(slot->result->replica);
    }

    struct proc_usage_reading reading =
        proc_usage_read(&sampler->proc_usage, runners, attempts->slot_count);
    for (size_t i = 0; i < attempts->slot_count; i++)
        if (attempts->slots[i].result && !attempts->slots[i].result->replica)
            send_activity(sampler, &attempts->slots[i], attempts->coordinator_link, now_ms);
    int64_t used_ms = reading.cpu_ms - sampler->cpu_ms;
    /* The CPU time of a process that nobody reaps is lost, which makes this one reading invalid. */
    usage->millicpus = used_ms < 0
                           ? USAGE_UNKNOWN
                           : used_ms * MILLICPUS_PER_CORE / MAX(now_ms - sampler->measured_ms, 1);
    sampler->cpu_ms = reading.cpu_ms;
    sampler->measured_ms = now_ms;

    int64_t container_bytes = attempts->config->in_container ? container_memory_in_use() : 0;
    usage->memory_bytes = container_bytes ? container_bytes : reading.memory_bytes;
}

static void send_sample(struct usage_sampler *sampler, struct coordinator_link *coordinator_link)
{
    struct message message = { .type = MESSAGE_SAMPLE,
                               .sample = { .usage = sampler->usage,
                                           .had_clients = sampler->had_clients } };
    gpu_sampler_fill(&sampler->gpu_sampler, &message.sample);
    if (send_unless_behind(coordinator_link, &message))
        sampler->had_clients = false;
    sampler->unsent = false;
}

void usage_sampler_tick(struct usage_sampler *sampler, const struct attempts *attempts)
{
    int64_t now_ms = clock_steady_ms();
    bool due = now_ms >= sampler->due_ms;
    if (sampler->unsent && (due || sampler->gpu_sampler.fd < 0))
        send_sample(sampler, attempts->coordinator_link);
    if (!due)
        return;
    measure(sampler, attempts, now_ms);
    bool is_idle = sampler->usage.millicpus < IDLE_MILLICPUS && !sampler->with_gpus &&
                   sampler->every_ms > SECOND_MS;
    sampler->due_ms =
        now_ms + (is_idle ? MAX(sampler->every_ms, IDLE_INTERVAL_MS) : sampler->every_ms);
    sampler->unsent = sampler->with_gpus && attempts->coordinator_link->answered &&
                      gpu_sampler_start(&sampler->gpu_sampler);
    if (!sampler->unsent)
        send_sample(sampler, attempts->coordinator_link);
}

void usage_sampler_free(struct usage_sampler *sampler)
{
    proc_usage_free(&sampler->proc_usage);
    gpu_sampler_free(&sampler->gpu_sampler);
}
