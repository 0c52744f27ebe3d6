/* Keeps the spelling of values from the command line, so that they reach the script as they were
 * typed. */
#pragma once

#include "spec/spec.h"

/* Call this before `parameters` is read. A number from the command line whose spelling matters,
 * such as 007, or 3.10 beside 3.9, becomes text. The spelling of other values is recorded. Such a
 * number in a file only gets a warning. */
void value_spelling_record(struct spec *spec);

/* Turns one value from the command line into text if it is a number such as 007. */
void value_spelling_keep_as_text(struct node *node);

/* Records how a value of the named parameter was typed, in an object of spellings. The spec has one
 * such object, and a task that was added by hand has its own. */
void value_spelling_put(json_t *spellings, const char *name, const json_t *value, const char *text);

/* Returns how this value of the named parameter was typed, as a borrowed JSON string, or NULL.
 * `own` is the task's spellings, which come first, or NULL. */
json_t *value_spelling_find(const struct spec *spec, const json_t *own, const char *name,
                            const json_t *value);

/* Adds the value as it was typed, or else as Python's str() prints it. */
void value_spelling_add_value(struct buf *out, const struct spec *spec, const json_t *own,
                              const char *name, const json_t *value);
