/* Runs whose state is in a folder under DROVER_HOME, and whose coordinator is a process on this
 * machine that is started on demand. Any platform may use them, together with process_host_mode. */
#pragma once

#include "platform/run_handle.h"

extern const struct run_locator process_runs;
