/* The process of a local run's coordinator. These are the site's operations of the same names. */
#pragma once

#include "platform/run_handle.h"

pid_t local_find_coordinator(struct run_handle *handle);
MUST_CHECK int local_kill_coordinator(struct run_handle *handle, struct error *err);
void local_add_replacement_advice(const struct run_handle *handle, pid_t pid, struct buf *out);
