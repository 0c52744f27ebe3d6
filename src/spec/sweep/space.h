/* The search space: a sweep's parameters, and where each one is in a task's `params` JSON. */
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

/* The parameters are in the order of the file, except that each comes after its group and after the
 * parameters that its `when` names. The space of a job is empty. */
struct space {
    struct parameter **parameters;
    size_t len;
    const struct constraint *constraint; /* or NULL; see constraint.h */
};

/* Reads `parameters` into a zeroed space. Fails with ERR_INVALID. The caller frees the space
 * whether or not this succeeds. */
MUST_CHECK int space_read(struct space *space, const struct node *node, struct arena *arena,
                          struct strlist *warnings, struct error *err);

/* Adds a parameter at the end. `list` is a member of a map, and has its name and its values. */
MUST_CHECK int space_add_list(struct space *space, const struct node *list, struct arena *arena,
                              struct strlist *warnings, struct error *err);

void space_free(struct space *space);

/* Returns the product of domain_grid_size(): 0 if a grid cannot use the space, and INT64_MAX if it
 * is too large. */
int64_t space_grid_size(const struct space *space);

/* Returns the parameter of that name. For "pair.batch" it may also be `pair`, if each of its values
 * is a map with `batch`. Returns NULL if there is none. */
const struct parameter *space_find(const struct space *space, const char *name);

/* True if `params` has just the active parameters, each with a value that its domain allows, and
 * the constraint allows them together. */
bool space_allows(const struct space *space, const json_t *params);

/* Like space_allows(), but takes any values, and ignores the constraint. */
bool space_has_parameters(const struct space *space, const json_t *params);

/* Looks up a name as space_find() does. If there is none, fails with an ERR_INVALID that points at
 * the key of `node`. */
MUST_CHECK int parameter_expect(const struct space *space, const struct node *node,
                                const char *name, const struct parameter **out, struct error *err);

/* True if --set has changed the parameter's values, so that the file may name values that it no
 * longer has. */
bool parameter_is_overridden(const struct parameter *parameter);

bool parameter_name_is_valid(const char *name);

/* Adds the part of a variable's name that stands for a key: MODEL_LR for model.lr. */
void parameter_add_variable_part(struct buf *out, const char *key);

/* False if the parameter's `when`, or a group's, leaves it out of a task. `params` need hold only
 * the parameters that come before it. */
bool parameter_is_active(const struct parameter *parameter, const json_t *params);

/* False if it or one of its groups has a `when`. */
bool parameter_is_always_active(const struct parameter *parameter);

/* A parameter's value in a task's `params`; NULL if it has none. */
json_t *parameter_get(const struct parameter *parameter, const json_t *params);

/* Sets a parameter in `params`, and creates any missing groups. It steals the reference to
 * `value`. */
void parameter_put(const struct parameter *parameter, json_t *params, json_t *value);

/* Returns a new object with the members of each group under their dotted names. A map that is a
 * parameter's value stays whole. */
NEVER_NULL json_t *space_flatten(const struct space *space, const json_t *params);

/* Follows a dotted name, whose keys may hold dots too. NULL if it leads nowhere. */
const json_t *params_lookup(const json_t *params, const char *name);
