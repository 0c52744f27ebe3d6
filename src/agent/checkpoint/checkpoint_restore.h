/* Gives an attempt back the output and working files of a commit, and finds out afterwards whether
 * it went on from them. */
#pragma once

#include "agent/runner/artifact_client.h"

/* Moves those parts out of the checkpoint folder, into which the commit was fetched. It blocks. */
MUST_CHECK int restore_unpack(const struct files *files, struct error *err);

/* Starts to watch the restored files, if the checkpoint folder had none. */
void restore_watch(struct files *files);

/* What the attempt has appended to, if so far it has ignored the restored files. */
struct appends_finding restore_find_appends(struct files *files);

/* For an attempt that has its result: true if it ignored the restored files and made its own. Then
 * the folders that frameworks make anew at each start move under OUTPUT_SET_ASIDE, as far as it
 * left them alone. */
bool restore_set_aside_if_ignored(struct files *files);
