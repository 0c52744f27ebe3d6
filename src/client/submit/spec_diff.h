/* Shows the differences between two specs, after their profiles and settings are applied. */
#pragma once

#include "spec/spec.h"

/* Adds indented lines, with both values, for each key that differs. Layout, comments and keys that
 * do nothing make no difference, and a value that holds one of the `secrets` is not shown. */
void spec_diff_add(struct buf *out, const struct spec *from, const struct spec *to);

/* Appends as spec_diff_add() does, but only for the keys that change what a task computes from its
 * parameters. */
void spec_diff_add_affecting_results(struct buf *out, const struct spec *from,
                                     const struct spec *to);

/* Adds the lines for one difference. NULL is a value that is unset. */
void spec_diff_add_one(struct buf *out, const char *key, const char *from, const char *to);
