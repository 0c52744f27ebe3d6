/* Restores a commit's output and working files for a new attempt, and afterwards finds out
 * whether the attempt resumed from them. */
#pragma once

#include "agent/runner/attempt_file_state.h"

/* Moves the commit's extra parts from the checkpoint folder, where they were downloaded, to
 * their own folders. It blocks. */
MUST_CHECK int checkpoint_restore_unpack(const struct attempt_files *files, struct error *err);

/* Starts to watch the restored files, unless the checkpoint folder itself has files. */
void checkpoint_restore_watch(struct attempt_files *files);

/* Reports what the attempt has appended to, provided that it has ignored the restored files so
 * far. */
struct append_watch_finding checkpoint_restore_find_appends(struct attempt_files *files);

/* Call this once the attempt has its result. Returns true if the attempt ignored the restored
 * files and wrote its own. In that case the earlier attempts' run folders, such as Lightning's
 * version_0, are moved under OUTPUT_SET_ASIDE, unless this attempt wrote to them. */
bool checkpoint_restore_set_aside_if_ignored(struct attempt_files *files);
