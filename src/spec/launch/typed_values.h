/* Values that were typed on the command line reach the script as they were typed. */
#pragma once

#include "spec/spec.h"

/* Before `parameters` is read. It makes text of a typed number whose spelling tells it from others,
 * as that of 007 does, or of 3.10 beside 3.9, and notes how the rest were typed. Such a number in a
 * file draws a warning. */
void typed_values_settle(struct spec *spec);

/* How this value of the parameter with that dotted name was typed, or NULL. The result is a
 * string, and is borrowed. */
json_t *typed_values_find(const struct spec *spec, const char *name, const json_t *value);

/* Adds the value as it was typed, or else as Python's str() prints it. */
void typed_values_add(struct buf *out, const struct spec *spec, const char *name,
                      const json_t *value);
