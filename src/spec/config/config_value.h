/* A script's configuration file as a tree. Unlike a node of drover's own file, a scalar is not
 * interpreted: it is written back as it was read, so it means the same to the script's parser.
 * Values live in an arena, and a YAML alias is a second pointer to the same value. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"

#define CONFIG_MAX_DEPTH 64
#define CONFIG_MAX_WRITTEN_BYTES (2 * MIB)

enum config_kind {
    CONFIG_SCALAR,
    CONFIG_LIST,
    CONFIG_MAP,
};

struct config_member {
    const char *name;               /* the key's text; NULL in a list, or if the key has none */
    const struct config_value *key; /* as it is written; NULL in a list */
    struct config_value *value;
    bool is_merge; /* YAML's << */
    struct config_member *next;
};

struct config_value {
    enum config_kind kind;
    const char *text; /* a scalar's: in YAML its content, and otherwise its source */
    size_t len;
    bool is_null;
    struct config_member *first;
    struct config_member *last;
    size_t count;
    bool is_shared; /* it was read from the file, so a merge changes only a copy */

    /* Only for YAML. */
    bool is_quoted;
    const char *tag;
    const char *anchor; /* no two values have the same */
    size_t height;      /* of the tree below it, with aliases expanded, like `descendants` */
    size_t descendants;

    /* Only for TOML. */
    bool is_section; /* a table, or an array of them, that is written with headers */
    bool has_header;
};

struct config_source {
    struct arena *arena;
    const char *label;
    const char *text; /* UTF-8, with no byte order mark */
};

struct config_document {
    struct config_value *root;
    const char *preamble; /* YAML's leading comments, which Hydra reads; or NULL */
};

struct config_format {
    /* ERR_INVALID, with a line and a column. */
    int (*read)(const struct config_source *source, struct config_document *out, struct error *err);
    /* False if `out` would grow past CONFIG_MAX_WRITTEN_BYTES. */
    bool (*write)(const struct config_document *document, struct buf *out);
    /* These make a key, and a value that is neither an array nor an object. */
    struct config_value *(*new_key)(struct arena *arena, const char *name);
    struct config_value *(*new_scalar)(struct arena *arena, const json_t *value);
    bool has_null;
};

extern const struct config_format config_json, config_toml, config_yaml;

NEVER_NULL struct config_value *config_value_new(struct arena *arena, enum config_kind kind);

/* A scalar with a copy of `text`. */
NEVER_NULL struct config_value *config_value_new_text(struct arena *arena, const char *text,
                                                      size_t len);

/* A scalar as JSON spells it. A real has a point, without which PyYAML takes 1e-05 for text. */
NEVER_NULL struct config_value *config_value_new_literal(struct arena *arena, const json_t *value);

void config_value_append(struct arena *arena, struct config_value *container,
                         struct config_member member);

/* A map's last member of that name, or the item of a list that it numbers; or NULL. */
struct config_member *config_value_find(const struct config_value *container, const char *name);
