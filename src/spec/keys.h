/* The one table of the file's keys. It drives parsing, the reference page and the JSON Schema. */
#pragma once

#include "spec/value_type.h"

/* Top-level keys that start with this are ignored, which gives anchors a home. */
#define KEYS_IGNORED_PREFIX "x-"

/* What a map of keys came from, in order of precedence. */
enum layer {
    LAYER_LOCAL_PROFILE,
    LAYER_CLUSTER_PROFILE,
    LAYER_FILE,
    LAYER_OVERRIDE, /* an entry of `profiles`, or --set */
};

/* A section comes before its members. Ends with a row that has no name. */
extern const struct key keys[];

/* NULL if there is none. */
const struct key *keys_find(const char *name);

/* False for a key that is refused, or that is accepted only to be ignored. */
bool keys_has_effect(const struct key *key);

/* True for a key that only a profile can hold. */
bool keys_needs_profile(const struct key *key);

/* ERR_INVALID if the map has a key that belongs in another layer. */
MUST_CHECK int keys_check_scopes(const struct node *map, enum layer layer, struct error *err);

/* The same, and for an unknown key. It reads no value. */
MUST_CHECK int keys_check_names(const struct node *map, enum layer layer, struct error *err);

/* Fills the spec's fields from its document, each key by itself. ERR_INVALID for a bad one. */
MUST_CHECK int keys_read(struct spec *spec, struct error *err);
