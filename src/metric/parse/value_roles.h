/* Works out which of a line's words apply to which of its values. */
#pragma once

#include "metric/parse/reader.h"

/* See struct line_field. */
struct value_roles {
    unsigned roles;
    struct span label;
    bool is_echo;
    bool is_in_prose;
    bool looks_back; /* as the epoch does in "best loss 0.3 at epoch 7" */
};

/* Fills in one for each value. */
void roles_find(const struct metric_line *line, struct value_roles *out);
