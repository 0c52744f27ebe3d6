/* What a run's Secret holds, as KEY=VALUE for manifest_secret(). */
#pragma once

#include "platform/kubernetes/names.h"
#include "spec/spec.h"

/* Draws a new one. */
MUST_CHECK int secret_data_add_token(struct strlist *data, struct error *err);

/* Adds the file's `secrets`, and `variables` once those that the file names have been put in. What
 * `environment` lacks is left out. */
void secret_data_add_values(const struct spec *spec, const struct strlist *environment,
                            struct strlist *variables, struct strlist *data);

/* These two read the `data` of a Secret as the server has it. */
bool secret_data_read(const json_t *stored, const char *key, struct buf *out);
void secret_data_read_variables(const json_t *stored, struct strlist *variables);
