/* Serves a volume of a cluster to `drover volume`, through a helper pod. */
#pragma once

#include "platform/volume_session.h"

MUST_CHECK int kubernetes_serve_volume(struct volume_session *session, bool is_declared,
                                       struct error *err);
