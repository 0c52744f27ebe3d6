/* Checks that an item of a chain has left a checkpoint from which the next item can start. */
#pragma once

#include "base/file_tree.h"

/* Call this after the item has succeeded. `restored` is the folder's listing at the item's
 * start. Fails, with the cause and a remedy, if continuing would lose what this item or earlier
 * ones saved. An unchanged folder passes. */
MUST_CHECK int chain_checkpoint_check(const char *folder, const char *complete,
                                      const struct tree *restored, struct error *err);
