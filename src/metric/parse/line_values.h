/* The values found on one line. */
#pragma once

#include "base/span.h"
#include "metric/parse/reader.h"

/* The names that the user asked for. Either may be NULL. */
struct wanted {
    const char *metric;
    const char *step;
    bool metric_is_odd; /* no form would find all of its name unaided, as with mAP@[.5:.95] */
};

/* It is large and meant for the stack, so start it with line_values_init() instead of zeroing it.
 */
struct line_values {
    struct wanted wanted;
    struct span unread;
    size_t count;
    struct metric_value values[METRIC_MAX_PER_LINE];
    char names[METRIC_MAX_PER_LINE][METRIC_MAX_NAME + 1]; /* values[i].name is names[i] */
};

void line_values_init(struct line_values *values_found, struct wanted wanted);

/* Copies the name. A name that is empty, too long or not printable is left out. Once the line is
 * full only wanted names get in, in place of others. Returns the value, for its other fields
 * to be set, or NULL. */
struct metric_value *line_values_add(struct line_values *values_found, struct span name,
                                     double value);

/* Notes text that stands where the number of `name` should. It is borrowed. */
void line_values_add_unread(struct line_values *values_found, struct span name, struct span text);

/* Keeps the order of the rest. */
void line_values_remove(struct line_values *values_found, size_t index);
