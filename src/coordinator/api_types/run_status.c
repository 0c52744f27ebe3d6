#include "coordinator/api_types/run_status.h"

#include "base/text.h"

static const char *name_kind(int kind)
{
    return spec_kind_name((enum spec_kind)kind);
}

static const char *name_run_state(int state)
{
    return run_state_name((enum run_state)state);
}

static const char *name_worker_state(int state)
{
    return worker_state_name((enum worker_state)state);
}

static const char *name_rollout(int rollout)
{
    static const char *const names[] = { [ROLLOUT_STATUS_DONE] = "done",
                                         [ROLLOUT_STATUS_GOING] = "going",
                                         [ROLLOUT_STATUS_FAILING] = "failing" };
    return names[rollout];
}

static const char *name_sleep(int sleep)
{
    static const char *const names[] = { [SLEEP_STATUS_AWAKE] = "awake",
                                         [SLEEP_STATUS_ASLEEP] = "asleep",
                                         [SLEEP_STATUS_WAKING] = "waking" };
    return names[sleep];
}

enum rollout_status rollout_status_from_name(const char *name)
{
    enum rollout_status rollout = 0;
    while (rollout < ROLLOUT_STATUS_NONE && !text_equal(name_rollout((int)rollout), name))
        rollout++;
    return rollout;
}

/* clang-format off */
#define FIELD_OWNER struct item_counts
static FIELD_TABLE(item_counts,
    FIELD_PRESENT(present),
    FIELD_OPTIONAL_INT(total),
    FIELD_INT(done),
    FIELD_INT(failed),
    FIELD_NONZERO_INT(cancelled, .omit_null = true));
#undef FIELD_OWNER

#define FIELD_OWNER struct storage_status
static FIELD_TABLE(storage_status,
    FIELD_PRESENT(present),
    FIELD_TEXT(volume),
    FIELD_TEXT(path));
#undef FIELD_OWNER

#define FIELD_OWNER struct metric_source
FIELD_TABLE(metric_source,
    FIELD_PRESENT(present),
    FIELD_TEXT(from),
    FIELD_TEXT(file),
    FIELD_TEXT(line),
    FIELD_TEXT(sample));
#undef FIELD_OWNER

#define FIELD_OWNER struct metric_candidate
FIELD_TABLE(metric_candidate,
    FIELD_TEXT(sample),
    FIELD_TEXT(setting));
#undef FIELD_OWNER

#define FIELD_OWNER struct metric_status
static FIELD_TABLE(metric_status,
    FIELD_PRESENT(present),
    FIELD_TEXT(name),
    FIELD_TEXT(goal),
    FIELD_TEXT(step),
    FIELD_OBJECT(source, metric_source),
    FIELD_JSON(candidates));
#undef FIELD_OWNER

#define FIELD_OWNER struct running_task
static FIELD_TABLE(running_task,
    FIELD_INT(task),
    FIELD_INT(attempt),
    FIELD_INT(worker),
    FIELD_JSON_AS("params", inputs.params),
    FIELD_REAL(latest),
    FIELD_REAL(step),
    FIELD_REAL(elapsed_seconds),
    FIELD_REAL(checkpoint_age_seconds),
    FIELD_REAL(stalled_seconds),
    FIELD_TEXT_AS("item", inputs.item),
    FIELD_INT_AS("item_count", inputs.item_count));
#undef FIELD_OWNER

#define FIELD_OWNER struct failed_task
static FIELD_TABLE(failed_task,
    FIELD_INT(task),
    FIELD_INT(attempts),
    FIELD_TEXT(reason),
    FIELD_TEXT(likely_metric),
    FIELD_BOOL(unscored),
    FIELD_TEXT_AS("item", inputs.item),
    FIELD_INT_AS("item_count", inputs.item_count));
#undef FIELD_OWNER

#define FIELD_OWNER struct repeats_status
static FIELD_TABLE(repeats_status,
    FIELD_PRESENT(present),
    FIELD_TEXTS(names),
    FIELD_INT(count),
    FIELD_NONZERO_INT(confirm),
    FIELD_INT(trials),
    FIELD_INT(failed_trials));
#undef FIELD_OWNER

#define FIELD_OWNER struct lead_status
static FIELD_TABLE(lead_status,
    FIELD_PRESENT(present),
    FIELD_JSON(rival),
    FIELD_INT(pairs),
    FIELD_REAL(difference),
    FIELD_REAL(p_value),
    FIELD_BOOL(significant));
#undef FIELD_OWNER

#define FIELD_OWNER struct measured_task
static FIELD_TABLE(measured_task,
    FIELD_PRESENT(present),
    FIELD_INT(task),
    FIELD_JSON(tasks),
    FIELD_JSON(measures),
    FIELD_JSON_AS("params", inputs.params),
    FIELD_TEXT_AS("item", inputs.item),
    FIELD_INT_AS("item_count", inputs.item_count));
#undef FIELD_OWNER

#define FIELD_OWNER struct front_status
static FIELD_TABLE(front_status,
    FIELD_PRESENT(present),
    FIELD_INT(size),
    FIELD_LIST(tasks, measured_task));
#undef FIELD_OWNER

#define FIELD_OWNER struct require_status
static FIELD_TABLE(require_status,
    FIELD_PRESENT(present),
    FIELD_TEXT(condition),
    FIELD_INT(missed),
    FIELD_OBJECT(nearest, measured_task));
#undef FIELD_OWNER

#define FIELD_OWNER struct best_task
static FIELD_TABLE(best_task,
    FIELD_PRESENT(present),
    FIELD_INT(task),
    FIELD_REAL(value),
    FIELD_JSON_AS("params", inputs.params),
    FIELD_TEXT(command),
    FIELD_BOOL(has_output),
    FIELD_JSON(measures),
    FIELD_JSON(tasks),
    FIELD_REAL(std),
    FIELD_OBJECT(lead, lead_status),
    FIELD_TEXT_AS("item", inputs.item),
    FIELD_INT_AS("item_count", inputs.item_count));
#undef FIELD_OWNER

#define FIELD_OWNER struct finish_status
static FIELD_TABLE(finish_status,
    FIELD_PRESENT(present),
    FIELD_TEXT(state),
    FIELD_NONZERO_INT(task),
    FIELD_REAL(value),
    FIELD_BOOL(outdated),
    FIELD_INT(attempts),
    FIELD_TEXT(reason),
    FIELD_JSON(metrics),
    FIELD_BOOL(has_output),
    FIELD_REAL(stalled_seconds));
#undef FIELD_OWNER

#define FIELD_OWNER struct steering_status
FIELD_TABLE(steering_status,
    FIELD_TEXT(at),
    FIELD_TEXT(by),
    FIELD_TEXT(action),
    FIELD_TEXT(text),
    FIELD_JSON(tasks),
    FIELD_INT(task_count));
#undef FIELD_OWNER

#define FIELD_OWNER struct disruption_status
static FIELD_TABLE(disruption_status,
    FIELD_TEXT(at),
    FIELD_TEXT(text));
#undef FIELD_OWNER

#define FIELD_OWNER struct coordinator_status
static FIELD_TABLE(coordinator_status,
    FIELD_EXTRA(location),
    FIELD_TEXT(pod, .decode_only = true));
#undef FIELD_OWNER

#define FIELD_OWNER struct worker_sample
static FIELD_TABLE(worker_sample,
    FIELD_OPTIONAL_INT(gpu_percent),
    FIELD_OPTIONAL_INT(gpu_memory_bytes),
    FIELD_OPTIONAL_INT(gpu_memory_total_bytes),
    FIELD_REAL(cpu),
    FIELD_OPTIONAL_INT(memory_bytes),
    FIELD_OPTIONAL_INT(connections));
#undef FIELD_OWNER

#define FIELD_OWNER struct worker_status
static FIELD_TABLE(worker_status,
    FIELD_SOURCE(json),
    FIELD_INT(id),
    FIELD_ENUM(state, enum worker_state, name_worker_state, WORKER_STATE_COUNT),
    FIELD_TEXT_AS("state", state_name, .decode_only = true),
    FIELD_INT(revision),
    FIELD_INT(gpu_count),
    FIELD_INT(tasks),
    FIELD_NONZERO_INT(task),
    FIELD_OPTIONAL_BOOL(ready),
    FIELD_OBJECT(usage, worker_sample),
    FIELD_OPTIONAL_INT(rank),
    FIELD_EXTRA(location),
    FIELD_INT(pid, .decode_only = true),
    FIELD_TEXTS(gpus, .decode_only = true),
    FIELD_TEXT(pod, .decode_only = true),
    FIELD_TEXT(node, .decode_only = true));
#undef FIELD_OWNER

#define FIELD_OWNER struct usage_summary
static FIELD_TABLE(usage_summary,
    FIELD_REAL(gpu_hours),
    FIELD_REAL(gpu_percent),
    FIELD_OPTIONAL_INT(peak_gpu_memory_bytes),
    FIELD_OPTIONAL_INT(gpu_memory_total_bytes),
    FIELD_REAL(cpu),
    FIELD_OPTIONAL_INT(peak_memory_bytes),
    FIELD_TEXTS(advice),
    FIELD_REAL(auto_saving),
    FIELD_REAL(preload_saving));
#undef FIELD_OWNER

#define FIELD_OWNER struct packing_level
static FIELD_TABLE(packing_level,
    FIELD_INT(tasks),
    FIELD_REAL(speed),
    FIELD_REAL(error));
#undef FIELD_OWNER

#define FIELD_OWNER struct autoscale_decision
FIELD_TABLE(autoscale_decision,
    FIELD_INT(id),
    FIELD_TEXT(at),
    FIELD_INT(from),
    FIELD_INT(to),
    FIELD_TEXT(reason));
#undef FIELD_OWNER

#define FIELD_OWNER struct autoscale_status
static FIELD_TABLE(autoscale_status,
    FIELD_PRESENT(present),
    FIELD_INT(min),
    FIELD_INT(max),
    FIELD_INT(workers),
    FIELD_TEXT(held),
    FIELD_LIST(decisions, autoscale_decision));
#undef FIELD_OWNER

#define FIELD_OWNER struct quota_holder
static FIELD_TABLE(quota_holder,
    FIELD_TEXT(name),
    FIELD_TEXT(owner),
    FIELD_BOOL(is_run),
    FIELD_INT(gpus),
    FIELD_OPTIONAL_INT(wanted));
#undef FIELD_OWNER

#define FIELD_OWNER struct quota_status
static FIELD_TABLE(quota_status,
    FIELD_PRESENT(present),
    FIELD_TEXT(name),
    FIELD_INT(limit),
    FIELD_OPTIONAL_INT(share),
    FIELD_INT(handed_over),
    FIELD_LIST(holders, quota_holder));
#undef FIELD_OWNER

#define FIELD_OWNER struct service_status
FIELD_TABLE(service_status,
    FIELD_PRESENT(present),
    FIELD_TEXT(address),
    FIELD_INT(port),
    FIELD_INT(replicas),
    FIELD_INT(ready),
    FIELD_INT(updated),
    FIELD_ENUM(rollout, enum rollout_status, name_rollout, ROLLOUT_STATUS_NONE),
    FIELD_ENUM(sleep, enum sleep_status, name_sleep, SLEEP_STATUS_NONE),
    FIELD_INT(held),
    FIELD_TEXT_AS("trouble", problem),
    FIELD_TEXT(external, .omit_null = true),
    FIELD_NONZERO_INT(node_port, .omit_null = true));
#undef FIELD_OWNER

#define FIELD_OWNER struct run_status
FIELD_TABLE(run_status,
    FIELD_SOURCE(json),
    FIELD_TEXT(name),
    FIELD_ENUM(kind, enum spec_kind, name_kind, SPEC_KIND_COUNT),
    FIELD_TEXT_AS("kind", kind_name, .decode_only = true),
    FIELD_ENUM(state, enum run_state, name_run_state, RUN_STATE_COUNT),
    FIELD_TEXT_AS("state", state_name, .decode_only = true),
    FIELD_TEXT(reason),
    FIELD_TEXT(waiting),
    FIELD_TEXT(pausing),
    FIELD_COUNTS(tasks, task_state_field_name, TASK_STATE_COUNT),
    FIELD_OPTIONAL_INT(total),
    FIELD_OBJECT(items, item_counts),
    FIELD_TEXT(holding),
    FIELD_INT(kept_items),
    FIELD_BOOL(has_prepare),
    FIELD_OPTIONAL_INT(parallel),
    FIELD_TEXT(created),
    FIELD_REAL(elapsed_seconds),
    FIELD_REAL(remaining_seconds),
    FIELD_INT(revision),
    FIELD_JSON(provenance),
    FIELD_INT(seed),
    FIELD_TEXT(profile),
    FIELD_TEXT(folder),
    FIELD_OBJECT(storage, storage_status),
    FIELD_OBJECT(metric, metric_status),
    FIELD_LIST(metrics, metric_status),
    FIELD_OBJECT(require, require_status),
    FIELD_OBJECT(front, front_status),
    FIELD_LIST(running, running_task),
    FIELD_LIST(failures, failed_task),
    FIELD_LIST_AS("setbacks", disruptions, disruption_status),
    FIELD_LIST(steering, steering_status),
    FIELD_INT(paused_by_hand),
    FIELD_NONZERO_INT(prometheus_port),
    FIELD_OBJECT(coordinator, coordinator_status),
    FIELD_LIST(workers, worker_status),
    FIELD_OBJECT(usage, usage_summary),
    FIELD_TEXTS(warnings),
    FIELD_TEXT(additions),
    FIELD_TEXT(manifests_refusal),
    FIELD_NONZERO_INT(tasks_per_gpu),
    FIELD_LIST(packing, packing_level),
    FIELD_OBJECT(gpu_quota, quota_status),
    FIELD_OBJECT(autoscale, autoscale_status),
    FIELD_OBJECT(service, service_status),
    FIELD_OBJECT(repeats, repeats_status),
    FIELD_OBJECT(best, best_task),
    FIELD_OBJECT(finish, finish_status),
    FIELD_TEXT(damage, .decode_only = true),
    FIELD_TEXT(owner, .decode_only = true),
    FIELD_OPTIONAL_INT(gpus, .decode_only = true));
#undef FIELD_OWNER
/* clang-format on */

void run_status_decode(const json_t *json, struct run_status *status)
{
    struct run_status decoded = { 0 };
    field_storage_keep(&decoded.memory, json_incref((json_t *)json));
    json_fields_decode(&run_status_fields, json, &decoded.memory.arena, &decoded);
    if (run_status_is_unsupervised(&decoded))
        decoded.state = RUN_RUNNING;
    run_status_free(status);
    *status = decoded;
}

void run_status_free(struct run_status *status)
{
    field_storage_free(&status->memory);
    *status = (struct run_status){ 0 };
}

json_t *run_status_brief(const struct run_status *status)
{
    /* They include everything that changes when a run is resumed, which tells the page to reload.
     */
    static const char *const keys[] = { "kind",  "state",  "profile", "created", "elapsed_seconds",
                                        "tasks", "total",  "items",   "service", "revision",
                                        "best",  "metric", "owner",   "gpus",    "reason" };
    json_t *brief = json_object();
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        json_object_set_new(brief, keys[i], json_deep_copy(json_object_get(status->json, keys[i])));
    return brief;
}

bool run_status_is_unsupervised(const struct run_status *status)
{
    return text_equal(status->state_name, RUN_STATUS_UNSUPERVISED);
}

bool run_status_is_active(const struct run_status *status)
{
    return status->state == RUN_STARTING || status->state == RUN_RUNNING;
}

bool run_status_maximizes(const struct run_status *status)
{
    return text_equal(status->metric.goal, "maximize");
}

struct run_progress run_status_progress(const struct run_status *status)
{
    const struct item_counts *items = &status->items;
    if (status->kind == SPEC_QUEUE)
        return (struct run_progress){ items->done + items->failed + items->cancelled, items->failed,
                                      items->total };
    int64_t ended = 0;
    for (enum task_state state = 0; state < TASK_STATE_COUNT; state++)
        if (task_state_has_ended(state))
            ended += status->tasks[state];
    return (struct run_progress){ ended, status->tasks[TASK_FAILED], status->total };
}
