/* The control call behind `drover rerun`. It changes nothing. */
#pragma once

#include "coordinator/api/call.h"

/* {"task"}: answers as api_types/launch_reply.h describes. */
api_read_fn api_read_launch;
