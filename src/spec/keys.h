/* The one table of the file's keys. It drives parsing, the reference page and the JSON Schema. */
#pragma once

#include "spec/value_type.h"

/* Top-level keys with this prefix are ignored, so that a file has somewhere to define anchors. */
#define KEYS_IGNORED_PREFIX "x-"

/* Where a map of keys came from. Later layers override earlier ones. */
enum spec_layer {
    LAYER_LOCAL_PROFILE,
    LAYER_CLUSTER_PROFILE,
    LAYER_FILE,
    LAYER_OVERRIDE, /* an entry of `profiles`, or --set */
};

/* A section comes before its members. Ends with a row that has no name. */
extern const struct key keys[];

/* Looks up a dotted name. Returns NULL if there is no such key. */
const struct key *keys_find(const char *name);

/* False for a key that is refused, or that is accepted only to be ignored. */
bool keys_has_effect(const struct key *key);

/* True for a key that only a profile can hold. */
bool keys_needs_profile(const struct key *key);

/* Fails with ERR_INVALID if the map has a key that belongs in another layer. */
MUST_CHECK int keys_check_scopes(const struct node *map, enum spec_layer layer, struct error *err);

/* Checks as keys_check_scopes() does, and also fails for an unknown key. It reads no values. */
MUST_CHECK int keys_check_names(const struct node *map, enum spec_layer layer, struct error *err);

/* Fills in the spec's fields from its document. Each value is checked by itself, and a bad one is
 * ERR_INVALID. The rules between keys are left to the *_resolve() functions. */
MUST_CHECK int keys_read(struct spec *spec, struct error *err);

/* Reads `node`, wherever it is in the document, as the value of the key `name`. If `spec` is NULL,
 * it only checks for unknown keys. */
MUST_CHECK int keys_read_as(const char *name, const struct node *node, struct spec *spec,
                            struct error *err);
