/* The state and helpers that the steps of a Katib translation share. Errors are ERR_INVALID. */
#pragma once

#include "spec/katib/katib.h"
#include "yaml/expect.h"

/* A member of `trialParameters`. */
struct binding {
    const char *name;
    const char *text; /* its replacement, in drover's placeholders */
    bool varies;      /* from one trial to the next */
    bool needs_shell; /* one of its values is more than a plain word */
};

struct translation {
    struct katib_input input;
    struct arena *arena;
    const struct node *spec;      /* the Experiment's */
    const struct node *job;       /* its trialSpec */
    const struct node *container; /* the primary one */
    struct node *file;            /* the result */
    struct node *own_container;   /* drover's container in the result's `pod`, or NULL */

    struct binding *bindings;
    size_t binding_count;
    size_t expanded_bytes;

    const char *metrics_dir;   /* of a File collector; or NULL */
    bool metrics_dir_is_named; /* in the command or a variable, where ${output_dir} replaces it */
};

#define KATIB_NO_NAS                                                                               \
    "drover has no neural architecture search (NAS); list the choices of architecture as "         \
    "`parameters`"

/* The steps, in their order. */
MUST_CHECK int katib_read_search(struct translation *translation, struct error *err);
MUST_CHECK int katib_read_parameters(struct translation *translation, struct error *err);
MUST_CHECK int katib_read_collector(struct translation *translation, struct error *err);
MUST_CHECK int katib_read_bindings(struct translation *translation, struct error *err);
MUST_CHECK int katib_read_command(struct translation *translation, struct error *err);
MUST_CHECK int katib_read_pod(struct translation *translation, struct error *err);
void katib_place_metrics_file(struct translation *translation);

/* Drover's container in the result's `pod`, which is made when first asked for. */
struct node *katib_own_container(struct translation *translation);

/* Where in the trial's template some text stands. */
enum katib_usage {
    KATIB_IN_ARGUMENT,
    KATIB_IN_VARIABLE,
    KATIB_IN_POD, /* it goes to Kubernetes, which knows none of drover's placeholders */
};

struct expansion {
    struct buf text;
    bool needs_shell;     /* Katib's shell would make something else of it than one word */
    bool needs_variables; /* it has a $(NAME) whose value only the pod knows */
};

void expansion_free(struct expansion *expansion);
DEFINE_AUTO_STRUCT(struct expansion, expansion_free)

/* Appends a scalar's text, with Katib's placeholders and Kubernetes' $(NAME) rewritten as
 * drover's. */
MUST_CHECK int katib_expand(struct translation *translation, const struct node *node,
                            enum katib_usage usage, struct expansion *out, struct error *err);

/* True if a shell would take `text` as it is. */
bool katib_is_plain(const char *text, size_t len);

/* The item of a list whose `name` is this. NULL if there is none, or if `list` is NULL. */
const struct node *katib_find_named(const struct node *list, const char *name);

/* Checks that `node`, unless it is NULL, is a map whose keys are among the space-separated
 * `names`. */
MUST_CHECK int katib_check_map(const struct node *node, const char *names, struct error *err);

/* Checks that `node`, unless it is NULL, is a list of such maps, each with a `name` of its own.
 * With NULL for `names` they may have any keys. */
MUST_CHECK int katib_check_named(const struct node *node, const char *names, struct error *err);

/* These find a member that must be present. katib_require_text() also checks that it is a
 * scalar. */
MUST_CHECK int katib_require(const struct node *map, const char *key, const struct node **out,
                             struct error *err);
MUST_CHECK int katib_require_text(const struct node *map, const char *key, const struct node **out,
                                  struct error *err);

/* These add a node with the location of `from` to `parent`, and return it. `key` is NULL in a list.
 * An existing map or list is kept. katib_add_plain() makes a number of text that looks like one. */
struct node *katib_add_map(struct translation *translation, struct node *parent, const char *key,
                           const struct node *from);
struct node *katib_add_list(struct translation *translation, struct node *parent, const char *key,
                            const struct node *from);
struct node *katib_add_text(struct translation *translation, struct node *parent, const char *key,
                            const struct node *from, const char *text);
struct node *katib_add_plain(struct translation *translation, struct node *parent, const char *key,
                             const struct node *from, const char *text);
