/* A parameter's `when`, which makes it active only for some values of other parameters. */
#pragma once

#include "spec/sweep/space.h"

/* One member of a `when`. The parameter is active if all in the list hold. */
struct condition {
    const struct node *node;           /* its key is the name to look up in a task's `params` */
    const struct parameter *parameter; /* the discrete parameter that this name belongs to */
    json_t *values;                    /* an array of the values that satisfy it; may be empty */
    struct condition *next;
};

/* Reads every parameter's `when`, and sorts the space as space.h promises. ERR_INVALID for an
 * unknown name, a cycle, or a condition that can never hold. */
MUST_CHECK int conditions_read(struct space *space, struct arena *arena, struct error *err);

bool condition_holds(const struct condition *condition, const json_t *params);
