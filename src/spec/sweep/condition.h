/* A parameter's `when`. */
#pragma once

#include "spec/sweep/space.h"

/* One member of a `when`. All in the list must hold. */
struct condition {
    const struct node *node;           /* its key is the name to look up in a task's `params` */
    const struct parameter *parameter; /* gives that name its value; it is discrete */
    json_t *values;                    /* an array, of which any one will do; may be empty */
    struct condition *next;
};

/* Reads every parameter's `when`, and sorts the space as space.h promises. ERR_INVALID for an
 * unknown name, a cycle, or a condition that can never hold. */
MUST_CHECK int conditions_read(struct space *space, struct arena *arena, struct error *err);

bool condition_holds(const struct condition *condition, const json_t *params);
