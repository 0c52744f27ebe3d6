/* Text for people about a run's `finish`. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Adds its state, as in "succeeded for task 7: test_acc=0.93", or nothing if the run has none. */
void finish_text_add_state(struct buf *out, const struct run_status *status);

/* Adds "for task 7 (val_acc=0.95)", "with no winner", or nothing if it has not run or the run has
 * no metric. It starts with a space. */
void finish_text_add_winner(struct buf *out, const struct run_status *status);

/* Adds the lines of a plan that say what it runs and with what, or nothing if the file has none. */
void finish_text_add_plan(struct buf *out, const struct spec *spec);
