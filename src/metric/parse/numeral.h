/* Parses numbers as training scripts print them. */
#pragma once

#include <stdbool.h>

#include "base/span.h"

struct numeral {
    double value;
    bool integer; /* it was written with digits only */
    double total; /* the N of a counter written as n/N, or 0 */
};

/* Consumes a number that is a whole token. It may be bare (-7.5e-05, 91.2%, nan), quoted, a list of
 * one element, or in a wrapper such as tensor(...). 97/100 is read as 0.97, and 0.21+0.01 as 0.21.
 * Returns false, and leaves `text` unchanged, if it does not start with a number. */
MUST_CHECK bool numeral_take(struct span *text, struct numeral *out);

/* Like numeral_take(), for a counter, which may also be written 3/10, [3/10] or 3 of 10. */
MUST_CHECK bool numeral_take_count(struct span *text, struct numeral *out);

/* Parses text that is one number with optional blanks around it. Returns false for anything else.
 */
MUST_CHECK bool numeral_parse(struct span text, double *out);

/* Returns the first byte that could be part of a number, or the end of the text. This rules out
 * text quickly. It also stops at control characters, which could join the letters of nan or inf. */
const char *numeral_find_hint(struct span text);
