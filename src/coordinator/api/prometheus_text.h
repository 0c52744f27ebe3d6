/* A run's status in Prometheus' text format. */
#pragma once

#include "base/json.h"

/* Adds the metrics of a status as `status --json` prints it. What is unknown is left out. */
void prometheus_text_add(struct buf *out, const json_t *status);
