/* Uploads an attempt's results once its processes are gone: the list of items, the last
 * checkpoint and the output. */
#pragma once

#include "agent/runner/runner_state.h"

/* If the results of a successful attempt cannot all be uploaded, its ending is changed to a
 * failure. */
void upload_results_run(struct runner *runner);
