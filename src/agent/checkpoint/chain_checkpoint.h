/* Whether an item of a chain has left a checkpoint that the next item can start from. */
#pragma once

#include "base/file_tree.h"

/* For an item that has succeeded. `restored` is what checkpoint_detect_list() gave for the folder
 * at its start. Fails, with the cause and a remedy, if going on would drop what this item or the
 * earlier ones saved. A folder that is as it was passes. */
MUST_CHECK int chain_checkpoint_check(const char *folder, const char *complete,
                                      const struct tree *restored, struct error *err);
