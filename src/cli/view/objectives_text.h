/* Text about a run's several objectives and its `require`. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Adds each member as NAME=VALUE. */
void objectives_text_add_measures(struct buf *out, json_t *measures);

/* Adds what the run is after, as in "maximize acc and minimize size, with latency_ms < 20". */
void objectives_text_add_goals(struct buf *out, const struct run_status *status);
void objectives_text_add_planned_goals(struct buf *out, const struct spec *spec);

/* Adds the size of the front, as in "5 trials", or nothing if the run has no front yet. */
void objectives_text_add_front_size(struct buf *out, const struct run_status *status);

/* Adds a heading and a line for each member that the status lists, if the run has a front. */
void objectives_text_add_front(struct buf *out, const struct run_status *status);

/* Adds the condition and how many trials miss it, with the nearest of them if none meets it. Adds
 * nothing for a run without `require`. */
void objectives_text_add_require(struct buf *out, const struct run_status *status);

/* Adds lines that say that no trial meets `require`, and what to do, if that is so. */
void objectives_text_add_unmet(struct buf *out, const struct run_status *status);

/* Adds the notes below a table of results, each after an empty line. */
void objectives_text_add_legend(struct buf *out, const struct run_status *status);
