/* Runs whose state is in a folder under DROVER_HOME, and whose coordinator is a process on this
 * machine that is started on demand. Any platform may use them, together with
 * coordinator_process_mode. */
#pragma once

#include "platform/run_handle.h"

extern const struct run_locator home_folder_runs;
