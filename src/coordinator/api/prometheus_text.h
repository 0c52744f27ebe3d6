/* A run's status in Prometheus' text format. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Adds the run's metrics. A value that is unknown is left out. */
void prometheus_text_add(struct buf *out, const struct run_status *status);
