/* Decides the type of an unquoted scalar, by the core schema of YAML 1.2. */
#pragma once

#include "yaml/node.h"

/* Sets the kind and the value of `node` from its text. */
void scalar_resolve(struct node *node);

/* Returns true for an unquoted yes, no, on or off, which YAML 1.1 reads as a boolean, and sets
 * `*meaning` to that boolean. */
bool scalar_is_old_bool(const struct node *node, bool *meaning);
