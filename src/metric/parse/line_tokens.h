/* Iterates over a parsed line's values and the words between them. Other numbers, paths and the
 * keys of values that are not numbers are skipped. */
#pragma once

#include "metric/parse/reader.h"

struct token {
    const struct metric_value *value; /* NULL for a word */
    struct span word;
};

/* Initialise it as { line, line->text.at }. */
struct tokens {
    const struct metric_line *line;
    const char *at;
    size_t next_value;
};

/* Returns false at the end of the line. */
bool tokens_next(struct tokens *tokens, struct token *out);
