/* Applies one --set KEY=VALUE to a document before it is read. */
#pragma once

#include "yaml/node.h"

/* `root` must be a map. Fails with ERR_INVALID if the setting is malformed or out of scope. Its key
 * and value are checked later with the rest of the document. */
MUST_CHECK int set_option_apply(struct arena *arena, struct node *root, const char *setting,
                                struct error *err);

/* Reads one value from the command line. Only one that opens with a quote is parsed, or with a
 * bracket or a brace unless it `wants_text`. Any other is one scalar, so that ": " and " #" in a
 * command stay text. `origin` names the value in an ERR_INVALID. */
MUST_CHECK int set_option_parse_value(struct arena *arena, const char *origin, const char *text,
                                      bool wants_text, struct node **out, struct error *err);
