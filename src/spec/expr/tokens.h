/* Splits a condition's text into names, constants and symbols. */
#pragma once

#include "spec/expr/term.h"

enum token_kind {
    TOKEN_END,
    TOKEN_SYMBOL, /* an operator, a bracket, or a keyword such as `and` */
    TOKEN_NAME,
    TOKEN_CONSTANT,
};

struct token {
    enum token_kind kind;
    struct span source;
    struct expr_value value; /* of a constant; for a name, its text without backquotes */
};

/* Reads the token at or after `at`, which points into the node's text. Text is put in the arena.
 * Fails with ERR_INVALID. */
MUST_CHECK int token_read(const struct node *node, const char *at, const struct expr_scope *scope,
                          struct arena *arena, struct token *out, struct error *err);
