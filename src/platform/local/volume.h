/* Serves a volume from its `local` folder, with a thread as the volume helper. */
#pragma once

#include "platform/volume_session.h"

MUST_CHECK int local_serve_volume(struct volume_session *session, bool is_declared,
                                  struct error *err);
