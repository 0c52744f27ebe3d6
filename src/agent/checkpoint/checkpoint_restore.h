/* Gives an attempt back the output and working files of a commit, and finds out afterwards whether
 * it went on from them. */
#pragma once

#include "agent/runner/artifact_client.h"

/* Moves those parts out of the checkpoint folder, into which the commit was fetched. It blocks. */
MUST_CHECK int checkpoint_restore_unpack(const struct artifact_client *files, struct error *err);

/* Starts to watch the restored files, if the checkpoint folder had none. */
void checkpoint_restore_watch(struct artifact_client *files);

/* What the attempt has appended to, if so far it has ignored the restored files. */
struct append_watch_finding checkpoint_restore_find_appends(struct artifact_client *files);

/* For an attempt that has its result: true if it ignored the restored files and made its own. Then
 * the folders that frameworks make anew at each start move under OUTPUT_SET_ASIDE, as far as it
 * left them alone. */
bool checkpoint_restore_set_aside_if_ignored(struct artifact_client *files);
