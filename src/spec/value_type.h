/* The types that a key's value can have: how each is read, described in the manual, and put in the
 * JSON Schema. Types that only one group of keys uses are in keys/. */
#pragma once

#include "spec/spec.h"

struct key_choice {
    const char *word;
    const char *unsupported; /* the remedy, if this version lacks it */
};

/* Where a key may be written. */
enum key_scope {
    SCOPE_ANYWHERE,
    SCOPE_RUN,     /* not in a profile, since it says what to run */
    SCOPE_FILE,    /* only in the file itself */
    SCOPE_PROFILE, /* only in a profile */
    SCOPE_CLUSTER, /* only in a profile other than SPEC_LOCAL */
};

/* A row of the table of keys. */
struct key {
    const char *name;              /* dotted, if it is inside a section */
    const struct value_type *type; /* NULL if this version does not support the key */
    const char *help;              /* a phrase in Markdown; for an unsupported key, the remedy */
    size_t offset;                 /* of its field in struct spec; 0 if it has none */
    int64_t min, max; /* the bounds of a number; for an enum, `min` is its first value */
    const struct key_choice *choices; /* ends with one that has no word; a section that has them may
                                         be written as one, which stands for its `type` */
    enum key_scope scope;
    bool for_cluster; /* a local run accepts the key and ignores it */
};

/* A null unsets any key, and any scalar can serve as text. */
#define SCALAR "\"string\", \"number\", \"boolean\", \"null\""
#define TEXT_SCHEMA "{\"type\": [" SCALAR "]}"
#define WORDS_SCHEMA "{\"type\": [" SCALAR ", \"array\"], \"items\": " TEXT_SCHEMA "}"
#define AMOUNT_SCHEMA "{\"type\": [\"string\", \"number\", \"null\"]}"
#define MAP_SCHEMA(values)                                                                         \
    "{\"type\": [\"object\", \"null\"], \"additionalProperties\": " values "}"
#define KEYS_SCHEMA(keys) MAP_SCHEMA("false, \"properties\": {" keys "}")

/* One value to read, and the field of the spec to store it in. */
struct value_input {
    struct spec *spec;
    const struct key *key;
    const struct node *node; /* never a null */
    void *field;
};

struct value_type {
    const char *name;    /* shown in the manual; NULL to list the key's choices instead */
    const char *schema;  /* JSON Schema, as an object's text */
    bool is_text;        /* --set then takes even a leading bracket as text */
    bool in_second_pass; /* read after the other keys, which it refers to */
    int (*read)(const struct value_input *input, struct error *err); /* NULL accepts anything */
    int (*check_keys)(const struct node *node, struct error *err);   /* if it has keys of its own */
};

/* Reads a list or a single item into a strlist, and drops duplicates. */
MUST_CHECK int value_type_read_set(const struct value_input *input,
                                   int (*expect_item)(const struct node *, const char **,
                                                      struct error *),
                                   struct error *err);

/* Each comment gives the type of the field. */
extern const struct value_type type_section; /* none: a map of the keys that start with its name */
extern const struct value_type type_ignored; /* none */
extern const struct value_type type_text;    /* const char * */
extern const struct value_type type_bool;    /* bool */
extern const struct value_type type_spot;    /* enum spec_spot */
extern const struct value_type type_int;     /* int64_t */
extern const struct value_type type_real;    /* double */
extern const struct value_type type_real_above_min; /* double: above `min`, up to `max` */
extern const struct value_type type_fraction;       /* double: from 0 to below 1 */
extern const struct value_type type_choice_text;    /* const char *: one of the choices */
extern const struct value_type type_choice_enum; /* an enum in the order of the choices, or none */
extern const struct value_type type_choice_bool; /* bool: true for the second choice */
extern const struct value_type type_duration;    /* int64_t, in ms */
extern const struct value_type type_delay;       /* int64_t, in ms; may be 0 */
extern const struct value_type type_cpu;         /* int64_t, in millicpus */
extern const struct value_type type_memory;      /* int64_t, in bytes */
extern const struct value_type type_glob;        /* const char * */
extern const struct value_type type_globs;       /* struct strlist */
extern const struct value_type type_secret;      /* const char * */
extern const struct value_type type_secrets;     /* struct strlist */
extern const struct value_type type_env;         /* struct template * */
extern const struct value_type type_path;        /* struct template * */
extern const struct value_type type_command;     /* struct template * */
extern const struct value_type type_prepare;     /* struct template * */
extern const struct value_type type_arguments;   /* struct template * */
extern const struct value_type type_parameters;  /* struct space */
extern const struct value_type
    type_profiles; /* none: document_layers.c takes it out of the document */
