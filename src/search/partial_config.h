/* Completes a configuration of which a user has given only some values. */
#pragma once

#include "search/task_source.h"

struct partial_config {
    const json_t *given; /* `params` with only some parameters; their values may be out of range */
    const json_t *taken; /* an object whose keys are the domain_value_identity() of those tried */
    int64_t position;    /* seeds the choice */
};

/* Gives new `params` that have the given values and satisfy the constraint. A method with a model
 * fits it first, which is slow, and takes the values that it expects most of. The result is among
 * those taken only if no other was found. The source's own next task stays the same.
 *
 * ERR_INVALID if the constraint or a `when` rules the given values out. */
MUST_CHECK int partial_config_complete(struct task_source *source, struct partial_config partial,
                                       json_t **out, struct error *err);
