/* Finds what an agent tells the coordinator of the place where it runs. */
#pragma once

#include "model/worker_host.h"

/* The caller frees the result's `variables`. */
struct worker_host host_survey(void);
