/* The process of a local run's coordinator. These are the site's operations of the same names. */
#pragma once

#include "platform/run_handle.h"

pid_t local_find_coordinator(struct site *site);
MUST_CHECK int local_kill_coordinator(struct site *site, struct error *err);
void local_add_replacement_advice(const struct site *site, pid_t pid, struct buf *out);
