/* --set KEY=VALUE: changes a document before it is read. */
#pragma once

#include "yaml/node.h"

/* `root` is a map. ERR_INVALID if the setting is malformed or out of scope; whether its key and
 * value make sense shows when the document is read, with "--set" as their place. */
MUST_CHECK int setting_apply(struct arena *arena, struct node *root, const char *setting,
                             struct error *err);
