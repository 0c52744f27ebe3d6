/* What is said of tasks that have stalled, and how to look inside them. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "model/task_list.h"
#include "term/text_table.h"

/* Adds notes under `label` that name the stalled tasks and the commands to use, if there are any.
 */
void stall_text_add_notes(struct text_table *table, const char *label,
                          const struct run_status *status);

/* For output that is not redrawn: adds lines about the tasks that have stalled since the last call.
 * `known` remembers them, and starts empty. */
void stall_text_add_news(struct buf *lines, const struct run_status *status,
                         struct task_list *known);
