/* What an unquoted word means, by the core schema of YAML 1.2. */
#pragma once

#include "yaml/node.h"

/* Sets the kind and the value of `node` from its text. */
void scalar_resolve(struct node *node);

/* For yes, no, on and off, which YAML 1.1 read as booleans: sets `*meaning` and returns true. */
bool scalar_is_old_bool(const struct node *node, bool *meaning);
