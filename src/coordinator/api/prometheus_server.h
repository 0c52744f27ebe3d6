/* Serves GET /metrics: on loopback, or on every interface if the coordinator is remote. */
#pragma once

#include "coordinator/event_loop.h"
#include "coordinator/loaded_run.h"

struct prometheus_server;

/* Borrows the loop and the run. */
MUST_CHECK int prometheus_server_new(struct event_loop *loop, struct loaded_run *run, int port,
                                     struct prometheus_server **out, struct error *err);

void prometheus_server_free(struct prometheus_server *server);
