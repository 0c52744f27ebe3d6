/* Collects the named values that the parsers find on one line. */
#pragma once

#include "base/span.h"
#include "metric/parse/reader.h"

/* The names that the user asked for. The first two may be NULL. */
struct wanted_names {
    const char *metric;
    const char *step;
    const struct strlist *metrics; /* `metric` and any further ones */
    const struct strlist *unusual; /* those with characters that would end a name: mAP@[.5:.95] */
};

bool wanted_names_has_metric(struct wanted_names wanted, struct span name);

/* This is large and meant for the stack. Use line_values_init(), which is cheaper than zeroing. */
struct line_values {
    struct wanted_names wanted;
    struct span unparsed; /* see struct metric_line */
    size_t count;
    struct metric_value items[METRIC_MAX_PER_LINE];
    char names[METRIC_MAX_PER_LINE][METRIC_MAX_NAME + 1]; /* the storage for items[i].name */
};

void line_values_init(struct line_values *values, struct wanted_names wanted);

/* Adds a value with a copy of its name, and returns it so that the caller can set its other fields.
 * Returns NULL if the name is empty, too long or not printable, or if the line is full. A wanted
 * name replaces another value on a full line. */
struct metric_value *line_values_add(struct line_values *values, struct span name, double value);

/* If `name` is the wanted metric, records that `text` stands in place of its number. The text is
 * borrowed. */
void line_values_add_unparsed(struct line_values *values, struct span name, struct span text);

/* Removes a value and keeps the others in order. */
void line_values_remove(struct line_values *values, size_t index);
