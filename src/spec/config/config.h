/* The `config` key: a script's own YAML, JSON or TOML file, which each task gets with its
 * parameters merged in. Errors are ERR_INVALID. */
#pragma once

#include "spec/spec.h"

/* Checks the key, and loads `text` unless it is NULL. Until config_load(), the file counts as
 * empty. */
MUST_CHECK int config_resolve(struct spec *spec, const char *text, struct error *err);

/* The functions below need a spec that has `config`. */

/* Reads `text` as the file that the key names, and checks the parameters against it. */
MUST_CHECK int config_load(struct spec *spec, const char *text, struct error *err);

/* Gives the text of a task's file, which is never empty. The caller frees it. */
MUST_CHECK int config_render(const struct spec *spec, const json_t *params, char **out,
                             struct error *err);

/* Returns a new path for a copy of the file, such as conf/base.LABEL.yaml. It is beside the
 * original, so that relative paths in the file still work. */
NEVER_NULL char *config_name_copy(const struct spec *spec, const char *label);
