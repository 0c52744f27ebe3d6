/* Converts another tool's file to drover's own format. */
#pragma once

#include "spec/spec.h"

/* Appends the drover file that is equivalent to `input`, which must have no settings and no
 * profile. A file that needs no translation is appended unchanged, and `*translated` is false.
 * Fails with ERR_INVALID if drover could not run the file. */
MUST_CHECK int convert_file(const struct spec_input *input, struct buf *out, bool *translated,
                            struct strlist *warnings, struct error *err);
