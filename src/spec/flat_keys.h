/* A run's file as a flat map of dotted keys, so that two files can be compared. Layout, comments
 * and keys that do nothing make no difference. */
#pragma once

#include "base/json.h"
#include "yaml/node.h"

/* Returns a new object that maps the dotted path of each significant value to its text. */
json_t *flat_keys_of(const struct node *document);

/* Returns a new object whose keys are those at which the two objects differ. */
json_t *flat_keys_compare(json_t *before, json_t *after);
