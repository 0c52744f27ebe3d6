/* Parses YAML, which includes JSON, into a tree of nodes. Aliases and merge keys are replaced by
 * copies. */
#pragma once

#include "yaml/node.h"

/* The limits apply after aliases are expanded. */
#define DOCUMENT_MAX_DEPTH 32
#define DOCUMENT_MAX_VALUES 250000
#define DOCUMENT_MAX_TEXT (4 * MIB)
#define DOCUMENT_MAX_KEYS 1024 /* in one map */

struct document_input {
    const char *text; /* UTF-8, or UTF-16 after a byte order mark */
    size_t len;
    const char *origin; /* must live as long as the nodes */
    bool has_lines;     /* false for generated text, whose line numbers would mislead */
};

/* Allocates the nodes in `arena`. Fails with ERR_INVALID unless the text is a single valid document
 * within the limits. An empty document gives NODE_NULL. */
MUST_CHECK int document_parse(struct arena *arena, const struct document_input *input,
                              struct node **out, struct error *err);
