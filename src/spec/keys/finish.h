/* The key `finish`: a command or a script that runs once the tasks have ended, with a time limit
 * and resources of its own. spec_of_finish() presents it as a job. */
#pragma once

#include "spec/value_type.h"

/* It only checks the names of its keys. Their values depend on the rest of the file, so
 * finish_resolve() reads them. */
extern const struct value_type type_finish;

/* Fills in the spec's `finish`. Call it once the tasks' resources and the metric are settled. */
MUST_CHECK int finish_resolve(struct spec *spec, struct error *err);

/* True if the command or the script of `finish` has this path of the run's folder as a word. */
bool finish_names_file(const struct spec *spec, const char *path);
