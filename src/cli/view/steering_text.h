/* Tells the user what `cancel`, `pause`, `resume` or `retry` has done to single tasks. */
#pragma once

#include "client/steer_client.h"

/* Prints on stderr. */
void steering_text_print(const char *run, enum task_command command,
                         const struct steer_outcome *outcome);
