/* Commits a running task's checkpoint in the background, one copy at a time, each in an errand. */
#pragma once

#include "agent/runner/subprocess.h"
#include "wire/connection.h"

/* Takes the folders as last seen for the next commit, and sends its notice to the agent. It is
 * `before_stop` as in that notice. */
MUST_CHECK int checkpoint_upload_announce(struct artifact_client *files, struct connection *agent,
                                          bool at_exit, bool before_stop, struct error *err);

/* Begins and ends copies, and returns when it next needs a call; call it too once the errand has
 * been reaped. A copy that fails is tried again later. */
int64_t checkpoint_upload_tend(struct artifact_client *files, struct subprocess *subprocess,
                               struct connection *agent);

/* Looks again, and says whether the copy that is under way can still be committed. */
bool checkpoint_upload_has_hope(struct artifact_client *files);

/* Ends the copy that is under way, whether it is done or not. */
void checkpoint_upload_finish(struct artifact_client *files, struct subprocess *subprocess);
