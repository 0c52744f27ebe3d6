/* The values that a user gives some of a sweep's parameters, as in `drover add RUN lr=0.01`. They
 * may lie outside the parameters' ranges and choices. */
#pragma once

#include "spec/spec.h"

/* A zeroed struct is empty. */
struct given_values {
    json_t *params;    /* like a task's, but with only the given parameters */
    json_t *spellings; /* see spec/launch/original_spelling.h */
};

/* Reads words of the form NAME=VALUE. A value is written as for --set. Fails with ERR_INVALID. The
 * caller frees `given` whether or not this succeeds. */
MUST_CHECK int given_values_read(const struct spec *spec, const struct strlist *words,
                                 struct given_values *given, struct error *err);

void given_values_free(struct given_values *given);
DEFINE_AUTO_STRUCT(struct given_values, given_values_free)

/* Returns the first parameter whose value in `given` is not its value in `params`, or NULL. */
const struct parameter *given_values_find_mismatch(const struct space *space, const json_t *given,
                                                   const json_t *params);

/* Appends each parameter in `params` as NAME=VALUE, with spaces between them, and with the values
 * that the command gets. `spellings` may be NULL. */
void given_values_describe(struct buf *out, const struct spec *spec, const json_t *params,
                           const json_t *spellings);
