/* Text for people about a run as a whole: how far it is, and what to do next. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Adds "7/16", or "7" for a run with no set end. */
void run_text_add_progress(struct buf *out, const struct run_status *status);

/* Adds text such as "14 succeeded, 2 failed". */
void run_text_add_task_counts(struct buf *out, const struct run_status *status);

/* Adds text such as "998 done, 2 failed, 40 left" for a queue. */
void run_text_add_item_counts(struct buf *out, const struct run_status *status);

/* Adds lines that say how to go on with a run that stopped or failed, and nothing for any other. */
void run_text_add_next_steps(struct buf *out, const struct run_status *status);

/* For an active sweep, adds lines that say how to change it. For one that its budget has ended, it
 * says how to raise that. */
void run_text_add_steering_hint(struct buf *out, const struct run_status *status);
