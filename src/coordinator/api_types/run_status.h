/* A run's status: what the coordinator reports, and what `drover status --json` prints. The
 * manual's page on JSON output describes each member.
 *
 * Text that is absent is NULL, a real NaN, and an integer 0 unless its comment says NULL_INT. A
 * nested struct with `present` false was null, and its fields are all absent. An enum that holds
 * its count of values had a name that only a newer drover knows. Times are RFC 3339 text. */
#pragma once

#include "coordinator/api_types/task_row.h"
#include "spec/spec.h"

struct item_counts {
    bool present;  /* only for a queue */
    int64_t total; /* or NULL_INT */
    int64_t done;
    int64_t failed;
    int64_t cancelled;
};

/* The folder on a shared volume that holds the run's outputs and checkpoints. */
struct storage_status {
    bool present;
    const char *volume;
    const char *path;
};

/* Where a metric is read from. */
struct metric_source {
    bool present;
    const char *from; /* "printed", "logged" or "file" */
    const char *file;
    const char *line;
    const char *sample;
};

/* A kind of line that could give the metric. */
struct metric_candidate {
    const char *sample;
    const char *setting; /* the --set that picks it */
};

struct metric_status {
    bool present;
    const char *name;
    const char *goal; /* "maximize" or "minimize" */
    const char *step;
    struct metric_source source;
    json_t *candidates; /* an array of struct metric_candidate while the user must choose */
};

struct running_task {
    int64_t task;
    int64_t attempt;
    int64_t worker;
    struct task_inputs inputs;
    double latest;
    double step;
    double elapsed_seconds;
    double checkpoint_age_seconds;
    double stalled_seconds;
};

struct failed_task {
    int64_t task;
    int64_t attempts;
    const char *reason;
    const char *likely_metric; /* a name that it reported in place of the run's metric */
    bool unscored;             /* it trained to its end, and lacks only some metric */
    struct task_inputs inputs; /* without parameters */
};

struct repeats_status {
    bool present; /* only for a run with `repeats` */
    struct text_list names;
    int64_t count;
    int64_t confirm;
    int64_t trials; /* that count against `run_cap` */
    int64_t failed_trials;
};

/* What `confirm` found; see search/lead_significance.h. */
struct lead_status {
    bool present;
    json_t *rival; /* an array of its tasks */
    int64_t pairs;
    double difference;
    double p_value;
    bool significant;
};

/* With `repeats` it is the best trial, `task` is its first repeat, and `value` is the mean. */
/* A trial with its values of the objectives and of the metrics in `require`. */
struct measured_task {
    bool present;
    int64_t task;
    json_t *tasks; /* with `repeats`, the ids of those whose means the measures are */
    json_t *measures;
    struct task_inputs inputs;
};

struct front_status {
    bool present; /* only with several objectives */
    int64_t size;
    LIST_OF(struct measured_task) tasks; /* a few, evenly spaced from one end to the other */
};

struct require_status {
    bool present;
    const char *condition;
    int64_t missed;               /* how many trials' values miss it */
    struct measured_task nearest; /* of those, if no trial meets it */
};

struct best_task {
    bool present;
    int64_t task;
    double value;
    struct task_inputs inputs;
    json_t *measures;    /* as in a task row */
    const char *command; /* that repeats the task */
    bool has_output;
    json_t *tasks; /* with `repeats`, an array of those that `value` comes from */
    double std;
    struct lead_status lead;
};

/* The file's `finish`, for the last time that it was due. */
struct finish_status {
    bool present;      /* only if the file has it */
    const char *state; /* "pending", "running", "succeeded", "failed" or "skipped" */
    int64_t task;      /* the winner that it is for */
    double value;      /* the winner's */
    bool outdated;     /* it has ended, but the winner has changed since */
    int64_t attempts;  /* for all winners together */
    const char *reason;
    json_t *metrics; /* an object with the last value of each metric that it printed */
    bool has_output;
    double stalled_seconds;
};

/* The loss of a worker or a coordinator. */
/* See engine/steering/steering_log.h. */
struct steering_status {
    const char *at;
    const char *by;
    const char *action;
    const char *text;
    json_t *tasks;
    int64_t task_count;
};

struct disruption_status {
    const char *at;
    const char *text;
};

struct coordinator_status {
    json_t *location; /* when encoding, the platform's members, such as "pid" or "pod" */
    const char *pod;  /* set by decoding */
};

/* A worker's latest sample. Each integer may be NULL_INT. */
struct worker_sample {
    int64_t gpu_percent;
    int64_t gpu_memory_bytes;
    int64_t gpu_memory_total_bytes;
    double cpu; /* in cores */
    int64_t memory_bytes;
    int64_t connections;
};

struct worker_status {
    json_t *json; /* the object that it was decoded from */
    int64_t id;
    enum worker_state state;
    const char *state_name; /* set by decoding */
    int64_t revision;
    int64_t gpu_count;
    int64_t tasks;
    int64_t task;             /* the replica that a service's worker runs */
    enum optional_bool ready; /* only for a service */
    struct worker_sample usage;
    int64_t rank; /* in its gang, or NULL_INT */

    /* The platform says where a worker runs, in members of its own choice. Encoding takes them from
     * `location`, and decoding sets the ones below. */
    json_t *location;
    int64_t pid;
    struct text_list gpus;
    const char *pod;
    const char *node;
};

/* Means and peaks over the whole run. */
struct usage_summary {
    double gpu_hours;
    double gpu_percent;
    int64_t peak_gpu_memory_bytes;  /* or NULL_INT */
    int64_t gpu_memory_total_bytes; /* or NULL_INT */
    double cpu;
    int64_t peak_memory_bytes; /* or NULL_INT */
    struct text_list advice;
    double auto_saving;    /* the share of the trials' time; see coordinator/api/auto_saving.h */
    double preload_saving; /* likewise; see coordinator/api/preload_saving.h */
};

/* What some number of tasks on a GPU gave under `gpu: auto`. */
struct packing_level {
    int64_t tasks;
    double speed; /* the GPU's total rate of work, as a multiple of that with one task */
    double error; /* the standard error of `speed` */
};

struct autoscale_decision {
    int64_t id;
    const char *at;
    int64_t from;
    int64_t to;
    const char *reason;
};

struct autoscale_status {
    bool present;
    int64_t min;
    int64_t max;
    int64_t workers;
    const char *held;                             /* why it does not scale at the moment */
    LIST_OF(struct autoscale_decision) decisions; /* the last few, oldest first */
};

struct quota_holder {
    const char *name;
    const char *owner;
    bool is_run;
    int64_t gpus;
    int64_t wanted; /* or NULL_INT if it takes no part in sharing */
};

struct quota_status {
    bool present;
    const char *name;
    int64_t limit;
    int64_t share; /* or NULL_INT */
    int64_t handed_over;
    LIST_OF(struct quota_holder) holders;
};

enum rollout_status {
    ROLLOUT_STATUS_DONE,
    ROLLOUT_STATUS_GOING,
    ROLLOUT_STATUS_FAILING,
    ROLLOUT_STATUS_NONE, /* no coordinator is driving the service */
};

/* Returns ROLLOUT_STATUS_NONE for an unknown name. */
enum rollout_status rollout_status_from_name(const char *name);

enum sleep_status {
    SLEEP_STATUS_AWAKE,
    SLEEP_STATUS_ASLEEP,
    SLEEP_STATUS_WAKING,
    SLEEP_STATUS_NONE, /* it is not running, or may not sleep */
};

struct service_status {
    bool present;
    const char *address;
    int64_t port;
    int64_t replicas; /* that are wanted */
    int64_t ready;
    int64_t updated; /* of the ready ones, those of the current revision */
    enum rollout_status rollout;
    enum sleep_status sleep;
    int64_t held; /* connections that wait for a replica of a service that may sleep */
    const char *problem;
    const char *external; /* the address outside the cluster */
    int64_t node_port;
};

/* The `state_name` of a run whose coordinator is dead while its workers may go on. Decoding gives
 * it the `state` RUN_RUNNING. */
#define RUN_STATUS_UNSUPERVISED "unsupervised"

struct run_status {
    /* Owns what the fields point to, unless the status is a part of another struct. */
    struct field_storage memory;
    json_t *json; /* the object that it was decoded from, which is what --json prints */

    const char *name;
    enum spec_kind kind;
    const char *kind_name; /* set by decoding */
    enum run_state state;
    const char *state_name; /* set by decoding */
    const char *reason;
    const char *waiting;
    const char *pausing; /* whether doubtful trials are paused or stopped, and why */
    int64_t tasks[TASK_STATE_COUNT];
    int64_t total; /* of tasks, or NULL_INT for a run with no set end */
    struct item_counts items;
    const char *holding; /* the Redis hash in which the run may hold items */
    int64_t kept_items;
    bool has_prepare;
    int64_t parallel; /* or NULL_INT */
    const char *created;
    double elapsed_seconds;
    double remaining_seconds;
    int64_t revision;
    json_t *provenance; /* for provenance_summary_decode() */
    int64_t seed;
    const char *profile;
    const char *folder;
    struct storage_status storage;
    struct metric_status metric;
    LIST_OF(struct metric_status)
    metrics; /* empty unless there are several; the first is `metric` */
    struct require_status require;
    struct front_status front;
    LIST_OF(struct running_task) running;
    LIST_OF(struct failed_task) failures; /* the first few */
    LIST_OF(struct disruption_status) disruptions;
    LIST_OF(struct steering_status) steering; /* the last few, oldest first */
    int64_t paused_by_hand;
    int64_t prometheus_port;
    struct coordinator_status coordinator;
    LIST_OF(struct worker_status) workers;
    struct usage_summary usage;
    struct text_list warnings;
    const char *additions;
    const char *manifests_refusal; /* why the manifests that were applied last were not taken */
    int64_t tasks_per_gpu;
    LIST_OF(struct packing_level) packing;
    struct quota_status gpu_quota;
    struct autoscale_status autoscale;
    struct service_status service;
    struct repeats_status repeats;
    struct best_task best;
    struct finish_status finish;
    const char *damage; /* why the run's state cannot be read; only in a stored status */

    /* The client adds these. */
    const char *owner;
    int64_t gpus; /* that the run holds now, or NULL_INT */
};

extern const struct field_table run_status_fields;
extern const struct field_table metric_source_fields;
extern const struct field_table metric_candidate_fields;
extern const struct field_table autoscale_decision_fields;
extern const struct field_table steering_status_fields;
extern const struct field_table service_status_fields;

/* Replaces `status`, which is zeroed or was filled before. It keeps a reference to `json`, which
 * may be NULL. */
void run_status_decode(const json_t *json, struct run_status *status);

/* Leaves the status zeroed. */
void run_status_free(struct run_status *status);
DEFINE_AUTO_STRUCT(struct run_status, run_status_free)

/* Returns a new object with the members of a decoded status that a list of runs shows. */
json_t *run_status_brief(const struct run_status *status);

bool run_status_is_unsupervised(const struct run_status *status);

/* True while the run is starting or running. */
bool run_status_is_active(const struct run_status *status);

bool run_status_maximizes(const struct run_status *status);

/* Counts the items of a queue, since its batches can split, and the tasks of any other run. */
struct run_progress {
    int64_t ended; /* in any state */
    int64_t failed;
    int64_t total; /* or NULL_INT */
};

struct run_progress run_status_progress(const struct run_status *status);
