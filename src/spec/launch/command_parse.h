/* Reads `command`, `script`, `program` and `prepare` into lists of templates. Errors are
 * ERR_INVALID. */
#pragma once

#include "spec/launch/template.h"

/* Reads a string or a list of words. `flags` are of enum template_flags, and without
 * TEMPLATE_FIRST the words are only arguments. */
MUST_CHECK int command_read(struct spec *spec, const struct node *node, unsigned flags,
                            struct template **out, struct error *err);

/* Gives the words that run the node's text in a shell. They have no placeholders. */
MUST_CHECK int command_read_script(struct spec *spec, const struct node *node,
                                   struct template **out, struct error *err);

/* Sets the spec's `prepare`, from a command or from a map with a `script`. */
MUST_CHECK int command_read_prepare(struct spec *spec, const struct node *node, struct error *err);

/* Sets the spec's command from whichever of `command`, `script` and `program` it has. */
MUST_CHECK int command_resolve(struct spec *spec, struct error *err);
