/* A run's file, parsed and checked. Parsing reads no file, environment or clock, so a stored input
 * gives the same spec wherever it is parsed again. keys.c has the table of keys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/json.h"
#include "base/strlist.h"
#include "spec/capabilities.h"
#include "spec/sweep/methods.h"
#include "spec/sweep/space.h"

#define SPEC_MAX_BYTES (1 * MIB)
#define SPEC_MAX_PARALLEL 4096
#define SPEC_MAX_TASKS_PER_GPU 16
#define SPEC_MAX_NODES 256
#define SPEC_MAX_BATCH 100000
#define SPEC_MAX_OBJECTIVES 8
#define SPEC_MAX_REQUIRED 16 /* metrics that `require` names */
#define SPEC_MAX_NAME 63
#define SPEC_MAX_SECRET_NAME 200 /* on a cluster; it leaves room for a prefix in a Secret's key */

#define SPEC_LOCAL "local"

/* Defaults for a file, and what the platform that runs it can do. */
struct spec_profile {
    const char *name; /* NULL or "" means SPEC_LOCAL */
    const char *text; /* this one profile's keys, as a YAML map; NULL or "" for none */
    struct capabilities capabilities;
};

/* Everything that a spec is parsed from. A revision stores exactly this. */
struct spec_input {
    const char *label; /* the file's name in messages */
    const char *text;
    size_t text_len;
    const struct strlist *settings; /* KEY=VALUE as --set takes it, in order; may be NULL */
    struct spec_profile profile;
    const char *built_image;  /* what `build` gave, which pods then run; NULL or "" for none */
    bool in_place_by_default; /* this and the fields below are as in struct submission */
    bool python_spelling;
    const char *config;
};

enum spec_kind {
    SPEC_JOB,
    SPEC_SWEEP,
    SPEC_QUEUE, /* with `parameters`, each batch runs at every point of their grid */
    SPEC_SERVICE,
};
#define SPEC_KIND_COUNT (SPEC_SERVICE + 1)

enum spec_launcher {
    LAUNCHER_NONE,
    LAUNCHER_RAY,
};

enum stopping_kind {
    STOPPING_NONE,
    STOPPING_HYPERBAND,
    STOPPING_MEDIAN,
    STOPPING_AUTO,
};

/* `early_terminate`. An iteration is a step where `metric.step` is set, and otherwise a report. */
struct spec_stopping {
    enum stopping_kind kind;
    int64_t min_iter;               /* 0 if unset; hyperband then uses `max_iter` and `brackets` */
    int64_t max_iter;               /* 0 if unset */
    int64_t brackets;               /* `s`; 0 if unset */
    double eta;                     /* has a default */
    bool strict;                    /* as W&B means it */
    int64_t min_trials;             /* the fewest that the median rule compares with */
    const char *max_iter_parameter; /* the name in `max_iter: ${epochs}`, or NULL */
};

/* `repeats` and `confirm`; see sweep/repeats.h. */
struct spec_repeats {
    int64_t count;   /* of each trial; 0 without `repeats` */
    int64_t confirm; /* how many trials are repeated; 0 if all are */
};

/* No trial starts once one of these is used up. Each is 0 for none. */
struct spec_budget {
    int64_t time_ms;
    double gpu_hours;
    int64_t failures;
};

enum autoscale_signal {
    AUTOSCALE_GPU,
    AUTOSCALE_GPU_MEMORY,
    AUTOSCALE_CPU,    /* of a worker's `resources.cpu`, or else of one core */
    AUTOSCALE_MEMORY, /* of a worker's `resources.memory`, which is then set */
    AUTOSCALE_CONNECTIONS,
};
#define AUTOSCALE_SIGNAL_COUNT (AUTOSCALE_CONNECTIONS + 1)

/* `autoscale`, in numbers of workers. All fields but `max` and `targets` have defaults. */
struct spec_autoscale {
    int64_t min;                            /* 0 only for a service that may sleep */
    int64_t max;                            /* 0 if the file has no `autoscale` */
    double targets[AUTOSCALE_SIGNAL_COUNT]; /* for each worker; 0 for a signal that is not used */
    double tolerance;
    int64_t up_after_ms;
    int64_t down_after_ms;
    int64_t warm_up_ms; /* a worker's usage is ignored for this long after it starts work */
    int64_t wake_timeout_ms;
};

/* `serve`. All fields but `port` and `ready` have defaults. */
struct spec_serve {
    int port; /* the command's on a cluster, and the balancer's locally */
    int service_port;
    const char *type;  /* the Service's */
    const char *ready; /* an HTTP path; NULL if it is enough that the port takes connections */
    int64_t drain_ms;  /* how long a replica that is leaving waits for its connections to end */
};

struct spec_metric {
    const char *name; /* NULL if the file names no metric */
    bool maximize;    /* false without a `goal`; the CLI sets one where the name calls for it */
    bool use_last;    /* summary: last */
    bool has_target;
    double target;
    const char *step;    /* or NULL */
    const char *line;    /* words that pick the kind of line to read; or NULL */
    const char *pattern; /* or NULL */
    bool from_file;      /* launch_build() gives the path */
    bool file_is_log;    /* that file is read as output is, and not as CSV or JSON Lines */
};

struct spec_objective {
    const char *name;
    const char *line; /* as in struct spec_metric */
    bool maximize;
};

/* The entries of `metrics`, or else the one `metric` if the file names one. The first is always the
 * one in struct spec_metric, whose other fields hold for all of them. */
struct spec_objectives {
    struct spec_objective items[SPEC_MAX_OBJECTIVES];
    size_t len;
};

enum items_from {
    ITEMS_NONE,
    ITEMS_LIST,
    ITEMS_GLOB, /* for this and ITEMS_LINES, see launch_add_items_path() */
    ITEMS_LINES,
    ITEMS_REDIS,
};

struct spec_redis {
    const char *host; /* a name or a number, without brackets */
    int port;
    int database;
    bool uses_tls;
    const char *ca;       /* the path of the certificate authorities' file, or NULL */
    const char *user;     /* or NULL */
    const char *password; /* the name of the secret that holds it, or NULL */
    const char *key;
};

struct spec_items {
    enum items_from from;
    struct strlist list;
    struct spec_redis redis;
    int64_t batch; /* 1 unless set */
    bool follow;   /* only from Redis */
};

enum spec_spot {
    SPOT_UNSET,
    SPOT_NEVER,
    SPOT_WANTED,
    SPOT_PREFERRED,
};

struct spec_resources {
    int64_t gpus;         /* -1 if unset, which differs from 0: that hides every GPU */
    int64_t millicpus;    /* 0 if unset */
    int64_t memory_bytes; /* 0 if unset */

    /* If tasks share a GPU in either of these two ways, `gpus` is 1. A worker then gets the cpu,
     * memory and disk of all the tasks that share it. */
    int64_t tasks_per_gpu; /* 4 for `gpu: 0.25`; otherwise 1 */
    bool gpu_auto;

    int64_t max_memory_bytes; /* the most that `memory_bytes` may grow to; 0 if unset */

    /* These have no effect on a local run. */
    int64_t disk_bytes;       /* 0 if unset */
    const char *gpu_resource; /* nvidia.com/gpu unless set */
    struct strlist gpu_types; /* any one will do */
    const char *gpu_label;    /* the only node label that `gpu_types` are values of, or NULL */
    enum spec_spot spot;
    const char *spot_label; /* KEY=VALUE, the only node label that marks spot nodes, or NULL */
    struct strlist limits;  /* NAME=QUANTITY, of other resources */
};

/* `finish`; see keys/finish.h. */
struct spec_finish {
    struct template *command;        /* NULL if the file has no `finish` */
    const char *script;              /* or NULL */
    bool needs_winner;               /* the command cannot be filled in without one */
    int64_t timeout_ms;              /* 0 for none */
    struct spec_resources resources; /* a task's, with its own over them; no GPU is shared */
};

struct spec_volume {
    const char *name;
    const char *mount; /* on a cluster it has this, and a claim or an export */
    const char *claim; /* pods use this if it has both */
    const char *nfs_server;
    const char *nfs_path;
    const char *local; /* absolute, or from the file's folder; or NULL */
};

/* Where checkpoints and outputs are kept, if not with the run's state. */
struct spec_storage {
    const struct spec_volume *volume; /* or NULL */
    const char *path;                 /* relative, with no ".."; it has a default */
};

/* `build`. The paths are as written: absolute, or relative to the file's folder. At most one of
 * `requirements` and `dockerfile` is set. */
struct spec_build {
    bool wanted; /* the file has `build`, and is for a cluster */
    const char *requirements;
    const char *dockerfile;
    const char *base; /* `image` as written; NULL only with a dockerfile */
};

/* The script's own configuration file; see config/config.h. */
struct spec_config {
    const char *path; /* as written: absolute, or from the run's folder; NULL without `config` */
    const char *text; /* NULL if the input lacked it */
    struct config_base *base;
};

/* What only a cluster uses. Text that is unset is NULL. */
struct spec_cluster {
    const char *context;
    const char *namespace;
    const char *image;
    const char *registry; /* HOST[:PORT][/PATH], perhaps after http:// */
    const char *coordinator_image;
    const char *install;
    const char *workdir;         /* in the image, absolute or from its own working folder */
    const char *service_account; /* an existing one, for the coordinator */
    const char *kueue_queue;
    struct strlist pull_secrets;
    int64_t storage_bytes; /* has a default */
    const char *storage_class;
    json_t *pod;             /* an object to merge over every worker's pod, or NULL */
    json_t *coordinator_pod; /* the same for the coordinator's pod and the helpers' */

    struct strlist quota; /* NAME=QUANTITY, like `default_limits`; for `drover setup` */
    struct strlist default_limits;
};

struct spec {
    const char *profile; /* its name; never NULL */
    struct capabilities capabilities;
    enum spec_kind kind;
    const char *name;     /* as written, so any text; or NULL */
    const char *run_from; /* as written: absolute, or from the file's folder; or NULL */
    struct spec_items items;
    bool has_prepare;
    struct spec_finish finish;
    bool is_finish;                  /* this is what spec_of_finish() returned */
    bool chain;                      /* only with items, and without parameters */
    bool isolate;                    /* by default with parameters, outputs or `serve` */
    struct strlist outputs;          /* relative globs that stay inside the folder */
    const char *checkpoint_complete; /* the same kind of glob, or NULL */
    struct strlist secrets;          /* variable names */
    struct strlist preload;          /* "auto", or the names of modules; empty if it is off */
    int64_t parallel;                /* 0 if unset */
    int64_t nodes; /* workers per task; 0 if unset, which means one and no rank variables */
    enum spec_launcher launcher;
    struct spec_autoscale autoscale;
    struct spec_serve serve; /* for a service */
    int prometheus_port;     /* 0 for none */
    int64_t retries;
    int64_t timeout_ms; /* 0 for none */
    struct spec_resources resources;
    struct spec_config config;
    struct spec_volume *volumes;
    size_t volume_count;
    struct spec_storage storage;

    int64_t max_parallel; /* 0 if unset */
    struct spec_cluster cluster;
    struct spec_build build;
    struct strlist variables; /* the names in ${envvar:NAME}; on a cluster, none is a secret */

    struct space space;    /* the parameters */
    struct space searched; /* a view of `space` without the names in `repeats` */
    struct spec_repeats repeats;
    enum spec_method method; /* a job is a grid of one point */
    struct spec_metric metric;
    struct spec_objectives objectives;
    const struct expr *require; /* over metrics; or NULL */
    int64_t run_cap;            /* 0 for none */
    bool has_seed;
    int64_t seed;
    json_t *try_first;      /* an array of `params`, each perhaps partial; or NULL */
    const char *warm_start; /* an earlier run's name, or NULL */
    bool wandb;             /* tasks get MODULES_WANDB */
    struct spec_stopping stopping;
    struct spec_budget budget;

    struct strlist warnings; /* each starts with its location, as errors do */

    /* The remaining fields are private to spec/. Use spec/launch/launch.h to get a task's
     * command. */
    struct template *command; /* from `script` or `program` too */
    struct template *resume_args;
    struct template *prepare;
    struct template *env;
    struct template *metric_file;
    struct template *items_path;
    const char *script;
    const char *prepare_script;
    const char *program;
    bool python_spelling;
    json_t *spellings; /* see spec/launch/original_spelling.h */
    const struct node *document;
    bool is_profile_only; /* parsed without a file, so references between keys may dangle */
    struct arena arena;
};

/* Gives a new spec, which copies what it needs from `input`. A bad input is ERR_INVALID, with a
 * message of the form "label:line:column: key: what is wrong; the remedy". */
MUST_CHECK int spec_parse(const struct spec_input *input, struct spec **out, struct error *err);

struct submission;
MUST_CHECK int spec_parse_submission(const struct submission *submission,
                                     struct capabilities capabilities, struct spec **out,
                                     struct error *err);

/* Parses a profile without a file. The spec has no command, so it cannot be passed to
 * spec/launch/launch.h. On a cluster, a volume that has neither a claim nor an export is left
 * out. */
MUST_CHECK int spec_parse_profile(struct spec_profile profile, struct spec **out,
                                  struct error *err);

/* Checks one entry of the file of profiles as spec_parse_profile() would. Errors have that file's
 * line numbers. */
MUST_CHECK int spec_check_profile(const struct node *profile, struct capabilities capabilities,
                                  struct error *err);

void spec_free(struct spec *spec);
DEFINE_AUTO(struct spec, spec_free)

/* Returns "job", "sweep", "queue" or "service". */
const char *spec_kind_name(enum spec_kind kind);

/* Returns the run's `finish` as if it were a job of its own, with its command and its resources.
 * The result borrows everything from `spec`, and must not be freed. */
struct spec spec_of_finish(const struct spec *spec);

/* Returns the key under which a remedy is to set this spec's resources. */
static inline const char *spec_resources_key(const struct spec *spec)
{
    return spec->is_finish ? "finish.resources" : "resources";
}

/* True if a worker must list the items before there can be tasks. */
static inline bool spec_needs_listing(const struct spec *spec)
{
    return spec->items.from == ITEMS_GLOB || spec->items.from == ITEMS_LINES;
}

/* The folder of the image that tasks run in, or NULL if `workdir` is unset or does not apply. */
static inline const char *spec_image_workdir(const struct spec *spec)
{
    return spec->capabilities.containers ? spec->cluster.workdir : NULL;
}

/* True for a service that gives up its last replica when it is idle. */
static inline bool spec_may_sleep(const struct spec *spec)
{
    return spec->autoscale.max > 0 && spec->autoscale.min == 0;
}

/* How long such a service holds a connection while no replica is ready, or 0 for any other. */
static inline int64_t spec_hold_ms(const struct spec *spec)
{
    return spec_may_sleep(spec) ? spec->autoscale.wake_timeout_ms : 0;
}

/* True if tasks run in a copy of the file's folder. If not, they run in that folder itself, or in
 * spec_image_workdir(). */
static inline bool spec_needs_snapshot(const struct spec *spec)
{
    return spec->capabilities.remote_filesystem ? !spec_image_workdir(spec) : spec->isolate;
}

/* Appends "label:line:column: key" for a dotted key such as "resources.gpu". It starts a message
 * about a value that turns out to be wrong after parsing. */
void spec_add_location(const struct spec *spec, const char *key, struct buf *out);

/* Records an ERR_INVALID that starts with the key's location. The macro spec_refuse() also
 * evaluates to -1. */
PRINTF(4)
void spec_record_refusal(const struct spec *spec, const char *key, struct error *err,
                         const char *format, ...);
#define spec_refuse(...) (spec_record_refusal(__VA_ARGS__), -1)

/* Adds a warning that starts with the key's location. */
PRINTF(4)
void spec_warn(const struct spec *spec, const char *key, struct strlist *warnings,
               const char *format, ...);
