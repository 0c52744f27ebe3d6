/* Text about a sweep's `repeats` and `confirm`. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Adds a list of tasks, as in "4-6" or "4,21-24". An entry is an id, or an object with "task". */
void repeats_text_add_tasks(struct buf *out, const json_t *tasks);

/* Adds what follows the best value, as in " (mean of 3, std 0.004)". Adds nothing for a run without
 * `repeats`. */
void repeats_text_add_spread(struct buf *out, const struct run_status *status);

/* Adds a sentence that says whether the best trial's lead is more than noise, or why no trial is
 * the best. Adds nothing if there is nothing to say. */
void repeats_text_add_verdict(struct buf *out, const struct run_status *status);

/* Adds that sentence and a newline, or nothing. */
void repeats_text_add_verdict_line(struct buf *out, const struct run_status *status);

/* Adds the lines that explain a table of trials. Adds nothing for a run without `repeats`. */
void repeats_text_add_legend(struct buf *out, const struct run_status *status);

/* Adds the lines of a plan that say how trials are repeated. `trials` is 0 if there is no end. */
void repeats_text_add_plan(struct buf *out, const struct spec *spec, int64_t trials);
