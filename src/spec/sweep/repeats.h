/* The keys `repeats` and `confirm`.
 *
 * The names in `repeats` become the last parameters of the space, so that a task gets them as it
 * gets any other. Their combinations are the repeats, which are numbered from 0 in a grid's order.
 * What is left of a task's `params` without them is its configuration. */
#pragma once

#include "spec/value_type.h"

#define REPEATS_MAX 1000

/* What repeats_index() returns for a task of an earlier revision. */
#define REPEAT_NONE (-1)    /* it has none of the names */
#define REPEAT_DROPPED (-2) /* its values are not, or not all, those of a repeat */

extern const struct value_type type_repeats; /* none: repeats_read() reads it */

/* Adds the names to the space, and sets `searched` and `repeats.count`. Call it after `parameters`
 * has been read, and before any key that names a parameter. Fails with ERR_INVALID. */
MUST_CHECK int repeats_read(struct spec *spec, struct error *err);

/* Checks both keys against the rest, once the spec's kind is known. Fails with ERR_INVALID. */
MUST_CHECK int repeats_resolve(struct spec *spec, struct error *err);

/* Fails with ERR_INVALID if an update drops a name, since the tasks so far would then look like
 * different configurations. */
MUST_CHECK int repeats_check_update(const struct spec *from, const struct spec *to,
                                    struct error *err);

/* Returns the names as a part of the space, which is empty without `repeats`. */
struct space repeats_space(const struct spec *spec);

/* True if the search may draw a configuration twice. That keeps the probabilities of `random`, but
 * with `repeats` it would only run the same values again. */
bool repeats_allow_duplicates(const struct spec *spec);

/* True if a trial's other repeats wait until its first has succeeded. */
bool repeats_wait_for_first(const struct spec *spec);

/* Returns how many tasks a new trial has from its start, which is 1 without `repeats`. */
int64_t repeats_count_initial(const struct spec *spec);

/* Returns how many tasks that many trials have if none is stopped early, or INT64_MAX if there are
 * more. It includes those of `confirm`. */
int64_t repeats_count_tasks(const struct spec *spec, int64_t trials);

/* Sets the values of one repeat in `params`. Does nothing without `repeats`. */
void repeats_put(const struct spec *spec, int64_t index, json_t *params);

/* Returns which repeat a task's `params` are of, or REPEAT_NONE or REPEAT_DROPPED. */
int64_t repeats_index(const struct spec *spec, const json_t *params);

/* Removes the names from `params`, which leaves the configuration. */
void repeats_remove(const struct spec *spec, json_t *params);
