/* Chooses where private working folders lie, so that a path with `..` leads where it does from the
 * submitted folder.
 *
 * That is beside the submitted folder. If its parent cannot be written to, they lie in a stand-in
 * for the parent that links to all its entries, and that lies in the nearest folder above that can.
 * In a pod the stand-in lies in the work folder, and so do the copies of a folder that was sent.
 */
#pragma once

#include "agent/config.h"
#include "wire/message.h"

/* Gives the text that starts the path of each such folder, for the caller to free, and whether
 * they lie on one of a pod's volumes. */
MUST_CHECK int private_dir_location_choose(const struct agent_config *config,
                                           const struct assignment *assignment, char **prefix,
                                           bool *on_volume, struct error *err);
