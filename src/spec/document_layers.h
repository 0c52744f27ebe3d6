/* Builds a spec's document from its layers. Each overrides those before it: the profile, the file,
 * the file's `profiles` entry for that profile, and --set. A Katib file is translated first. Errors
 * are ERR_INVALID. */
#pragma once

#include "spec/spec.h"

/* Sets the spec's `document`. */
MUST_CHECK int document_layers_load(struct spec *spec, const struct spec_input *input,
                                    struct error *err);

/* Sets the spec's `document` from a profile alone. `text` may be NULL. */
MUST_CHECK int document_layers_load_profile(struct spec *spec, const char *text, struct error *err);

/* Checks that `map` holds only keys that the spec's profile may hold. */
MUST_CHECK int document_layers_check_profile(const struct spec *spec, const struct node *map,
                                             struct error *err);

/* True if a node of the spec's document came from its profile, and no part of it from the file or
 * --set. */
bool document_layers_is_from_profile(const struct spec *spec, const struct node *node);
