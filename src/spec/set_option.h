/* Applies one --set KEY=VALUE to a document before it is read. */
#pragma once

#include "yaml/node.h"

/* `root` must be a map. Fails with ERR_INVALID if the setting is malformed or out of scope. Its key
 * and value are checked later with the rest of the document. */
MUST_CHECK int set_option_apply(struct arena *arena, struct node *root, const char *setting,
                                struct error *err);
