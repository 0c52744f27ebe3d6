/* Reads VOLUME:PATH, and visits the volume that it names on a profile. */
#pragma once

#include "platform/volume_session.h"

/* True for VOLUME:PATH. A path on this machine that looks like one is written ./NAME. */
bool volume_path_is_on_volume(const char *word);

/* Fills in where the visit goes and the path of its chore, and runs it until it is done or a signal
 * asks this process to end. `word` may be a VOLUME alone, and `on` is as for profiles_load(). */
MUST_CHECK int volume_path_run(const char *word, const char *on, struct volume_session session,
                               struct error *err);
