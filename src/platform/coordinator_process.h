/* Hosts a coordinator as a process on the user's machine. The CLI starts it on demand, and it exits
 * when the run is inactive and its last client has left. Any platform may use it, together with
 * home_folder_runs. */
#pragma once

#include "platform/coordinator_host.h"

/* Its argument is the run's folder, and SPAWN_FIRST_FD is the connection to its first client. */
extern const struct coordinator_mode coordinator_process_mode;
