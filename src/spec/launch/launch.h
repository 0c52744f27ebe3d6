/* Turns a spec and one task's parameters into the process to start. */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

#define LAUNCH_MAX_BYTES (2 * MIB) /* of the command and `env` together, filled in */

/* One worker's rank among those that run a task together. */
struct launch_rank {
    int64_t number;
    const char *address;
    const char *leader_address; /* with `port`, the rendezvous address */
    int port;
};

/* What `finish` is told of the run. */
struct launch_best {
    int64_t task; /* 0 if there is no winner */
    double value;
    const char *output_dir;
    const char *results_file;
};

struct launch_context {
    const char *run;
    int64_t task;
    int64_t attempt;
    int port;                       /* a replica's; otherwise 0 */
    const struct launch_rank *rank; /* NULL without `nodes` */
    const struct launch_best *best; /* only with spec_of_finish(); `params` are the winner's */
    bool prepare;                   /* run `prepare` in place of the command */
    bool restored;                  /* a checkpoint was restored, so `resume_args` apply */
    const json_t *params;           /* an object; empty for a job and for `prepare` */
    const json_t *spellings;        /* of its own values, as in original_spelling.h; or NULL */
    const struct strlist *items;    /* a queue's task has one or more; otherwise NULL */
    const char *items_file;         /* the path that ${items_file} stands for */
    const char *checkpoint_dir;
    const char *output_dir;
    const char *prepared_dir;            /* NULL without `prepare`, and for `prepare` itself */
    const char *params_file;             /* the path that ${args_json_file} stands for */
    const char *config_file;             /* the path that ${config_file} stands for */
    const struct strlist *omitted_flags; /* left out where they would pass None; or NULL */
    const char *folder; /* the file's, to resolve a volume's `local`; NULL leaves that relative */
    const struct strlist *environment; /* the submitter's, as NAME=VALUE */
    bool for_display;                  /* omit secrets, and leave their ${envvar:NAME} unfilled */
};

struct launch {
    struct strlist argv;
    struct strlist env; /* NAME=VALUE, to set over the worker's environment */
    char *metric_file;  /* a path or glob, absolute or from the working folder; or NULL */
    char *params_text;  /* what to write to `params_file` first; NULL if nothing reads it */
    char *items_text;   /* what to write to `items_file`, or NULL */
    char *config_text;  /* what to write to `config_file`, or NULL */
};

/* Fills in a zeroed launch, which the caller frees. Fails with ERR_INVALID if `environment` lacks a
 * secret or an ${envvar:NAME}, or if a placeholder names a parameter that `params` lacks, as in a
 * task made under an earlier revision. Secrets go in `env`, except on a cluster, where the pods
 * already have them. */
MUST_CHECK int launch_build(const struct spec *spec, const struct launch_context *context,
                            struct launch *out, struct error *err);

/* Appends the flags for which a task's command passes None. `omitted_flags` is a JSON array of
 * flags that are already left out, or NULL. */
void launch_list_null_flags(const struct spec *spec, const json_t *params,
                            const char *omitted_flags, struct strlist *out);

/* Appends the pattern of `items.glob` or the path of `items.lines`. The context needs no parameters
 * or items. In a pattern, the values of placeholders are escaped with wildcard_add_escaped(). */
MUST_CHECK int launch_add_items_path(const struct spec *spec, const struct launch_context *context,
                                     struct buf *out, struct error *err);

/* True if the pattern or path of the items starts with ${prepared_dir}. */
bool launch_lists_prepared(const struct spec *spec);

/* Returns a context for showing or checking a task without starting it. It borrows the arguments.
 * For a queue it has a dummy item. */
struct launch_context launch_preview(const struct spec *spec, const char *run, int64_t task,
                                     const json_t *params, const struct strlist *environment);

void launch_free(struct launch *launch);
DEFINE_AUTO_STRUCT(struct launch, launch_free)

/* Adds a parameter's value as a command receives it: as Python's str() prints it. */
void launch_add_value(struct buf *out, const json_t *value);
