/* Walks through a line as its values and the words between them. Numbers, paths and the keys of
 * other text are no words. */
#pragma once

#include "metric/parse/reader.h"

struct token {
    const struct metric_value *value; /* NULL for a word */
    struct span word;
};

/* Start it as { line, line->text.at }. */
struct tokens {
    const struct metric_line *line;
    const char *at;
    size_t next_value;
};

bool tokens_next(struct tokens *tokens, struct token *out);
