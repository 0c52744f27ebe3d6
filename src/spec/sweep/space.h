/* A sweep's parameters, and where each one sits in a task's JSON. */
#pragma once

#include "spec/sweep/domain.h"

#define SPACE_MAX_PARAMETERS 1024 /* groups included */
#define SPACE_MAX_NAME 200
#define SPACE_VARIABLE_PREFIX "DROVER_PARAM"

struct parameter {
    const char *name;              /* dotted, through its groups */
    const char *variable;          /* DROVER_PARAM_<NAME> */
    const struct parameter *group; /* the one that it is nested in, or NULL */
    const struct node *node;
    size_t index; /* in the space */
    bool is_group;
    struct domain domain;   /* unless it is a group */
    struct condition *when; /* or NULL; see condition.h */
};

/* In the order of the file, but each comes after its group and after those that its `when` names.
 * Empty for a job. */
struct space {
    struct parameter **parameters;
    size_t len;
};

/* `space` starts zeroed, and needs freeing even after an error, which is ERR_INVALID. */
MUST_CHECK int space_read(struct space *space, const struct node *node, struct arena *arena,
                          struct strlist *warnings, struct error *err);

void space_free(struct space *space);

/* The product of domain_grid_size(): 0 if the space is not for a grid, INT64_MAX if too large. */
int64_t space_grid_size(const struct space *space);

/* The parameter that gives `name` a value: one of that name, or one whose every value is a map
 * with the rest of the name in it. NULL if there is none. */
const struct parameter *space_find(const struct space *space, const char *name);

/* True if `params` has just the active parameters, each with a value that its domain allows. */
bool space_allows(const struct space *space, const json_t *params);

/* space_find() for a name that the key of `node` spells. ERR_INVALID if there is none. */
MUST_CHECK int parameter_expect(const struct space *space, const struct node *node,
                                const char *name, const struct parameter **out, struct error *err);

/* True if --set has changed the parameter's values, so the file may name ones that it has lost. */
bool parameter_was_set(const struct parameter *parameter);

bool parameter_name_is_valid(const char *name);

/* Adds the part of a variable's name that stands for a key: MODEL_LR for model.lr. */
void parameter_add_variable_part(struct buf *out, const char *key);

/* False if the parameter's `when`, or a group's, leaves it out of a task. `params` need hold only
 * the parameters that come before it. */
bool parameter_is_active(const struct parameter *parameter, const json_t *params);

/* A parameter's value in a task's `params`; NULL if it has none. */
json_t *parameter_get(const struct parameter *parameter, const json_t *params);

/* Takes `value`, and makes the groups that are missing. */
void parameter_put(const struct parameter *parameter, json_t *params, json_t *value);

/* A new object with the members of each group under their dotted names. A map that is a parameter's
 * value stays whole. */
NEVER_NULL json_t *space_flatten(const struct space *space, const json_t *params);

/* Follows a dotted name, whose keys may hold dots too. NULL if it leads nowhere. */
const json_t *params_lookup(const json_t *params, const char *name);
