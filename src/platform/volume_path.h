/* Parses VOLUME:PATH, and runs a session on that volume of a profile. */
#pragma once

#include "platform/volume_session.h"

/* True for VOLUME:PATH. A path on this machine that looks like one is written ./NAME. */
bool volume_path_is_on_volume(const char *word);

/* Fills in the session's volume and the path of its operation, and runs it until it is done or
 * SIGINT or SIGTERM arrives. `word` may be a VOLUME alone, and `on` is as for profiles_load(). */
MUST_CHECK int volume_path_run(const char *word, const char *on, struct volume_session session,
                               struct error *err);
