/* Fills in ${latest_checkpoint}, which is known only once the checkpoint has been restored. */
#pragma once

#include "wire/message.h"

/* Appends the assignment's command to `argv`, with the placeholder filled in. If `folder` holds
 * no complete save, `resume_args` that use the placeholder are left out. */
void checkpoint_placeholder_fill(const struct assignment *assignment, const char *folder,
                                 struct strlist *argv);
