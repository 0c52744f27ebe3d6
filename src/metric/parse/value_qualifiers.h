/* Works out which of a line's words, such as "val" or "best", apply to which of its values. */
#pragma once

#include "metric/parse/reader.h"

/* struct line_field describes the first four fields. */
struct value_roles {
    unsigned roles;
    struct span label;
    bool is_echo;
    bool is_in_prose;
    bool refers_to_best; /* as the epoch does in "best loss 0.3 at epoch 7" */
};

/* Fills in one element of `out` for each value of the line. */
void value_roles_find(const struct metric_line *line, struct value_roles *out);
