/* A run in a folder on this machine. Its coordinator is started on demand, stays at rest until it
 * is told to drive, and exits when its last client leaves. */
#pragma once

#include "platform/run_handle.h"

/* The first argument with which this program becomes that coordinator. */
#define LOCAL_COORDINATOR_MODE "coordinator"

MUST_CHECK int local_site_claim(const struct new_run *run, struct run_handle **out,
                                struct error *err);

NEVER_NULL struct run_handle *local_site_new(const char *name, const char *dir);
