/* Serves GET /metrics while the run goes: on loopback, or in a pod on every interface. */
#pragma once

#include "coordinator/state.h"

/* Moves to this port, or with 0 stops. After a failure the earlier port is still served. */
MUST_CHECK int prometheus_server_listen(struct coordinator *coordinator, int port,
                                        struct error *err);

void prometheus_server_close(struct coordinator *coordinator);

/* Returns 0 unless it is serving. */
int prometheus_server_port(const struct coordinator *coordinator);
