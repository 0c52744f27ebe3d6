/* Numbers as training scripts print them. */
#pragma once

#include <stdbool.h>

#include "base/span.h"

struct numeral {
    double value;
    bool integer; /* written with digits alone */
    double total; /* of a counter that has one; or else 0 */
};

/* Consumes a number that is a whole token: bare (-7.5e-05, 91.2%, nan), in quotes, as a list of
 * one, or in a wrapper such as tensor(...). 97/100 is 0.97, and 0.21+0.01 is a mean of 0.21. False,
 * with `text` unchanged, if none starts it. */
MUST_CHECK bool numeral_take(struct span *text, struct numeral *out);

/* numeral_take() for a counter, which may also be written 3/10, [3/10] or 3 of 10. */
MUST_CHECK bool numeral_take_count(struct span *text, struct numeral *out);

/* True if `text` is one number and nothing else but blanks. */
MUST_CHECK bool numeral_parse(struct span text, double *out);

/* Returns the first byte that could be part of a number, or the end. It is a fast way to rule text
 * out, so it also stops at a control character that could join the letters of nan or inf. */
const char *numeral_find_hint(struct span text);
