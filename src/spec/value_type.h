/* The forms that a key's value can take: how each is read, described and put in the schema. */
#pragma once

#include "spec/spec.h"

struct choice {
    const char *word;
    const char *unsupported; /* the remedy, if this version lacks it */
};

/* Where a key may be written. */
enum scope {
    SCOPE_ANYWHERE,
    SCOPE_RUN,     /* not in a profile, since it says what to run */
    SCOPE_FILE,    /* only in the file itself */
    SCOPE_PROFILE, /* only in a profile */
    SCOPE_CLUSTER, /* only in a profile other than SPEC_LOCAL */
};

/* A row of the table of keys. */
struct key {
    const char *name;             /* dotted, if it is inside a section */
    const struct form *form;      /* NULL if this version does not support the key */
    const char *help;             /* a phrase in Markdown; for an unsupported key, the remedy */
    size_t offset;                /* of its field in struct spec; 0 if it has none */
    int64_t min, max;             /* of a number; or the first value of an enum */
    const struct choice *choices; /* ends with one that has no word */
    enum scope scope;
    bool for_cluster; /* a local run accepts it, to no effect */
};

/* A null unsets any key, and any scalar can serve as text. */
#define SCALAR "\"string\", \"number\", \"boolean\", \"null\""
#define TEXT_SCHEMA "{\"type\": [" SCALAR "]}"
#define WORDS_SCHEMA "{\"type\": [" SCALAR ", \"array\"], \"items\": " TEXT_SCHEMA "}"
#define AMOUNT_SCHEMA "{\"type\": [\"string\", \"number\", \"null\"]}"
#define MAP_SCHEMA(values)                                                                         \
    "{\"type\": [\"object\", \"null\"], \"additionalProperties\": " values "}"
#define KEYS_SCHEMA(keys) MAP_SCHEMA("false, \"properties\": {" keys "}")

struct reading {
    struct spec *spec;
    const struct key *key;
    const struct node *node; /* never a null */
    void *field;
};

struct form {
    const char *name;   /* for people; NULL if the key's choices say it all */
    const char *schema; /* JSON Schema, as an object's text */
    bool is_text;       /* so --set takes even a leading bracket as text */
    bool is_late;       /* read after the rest, since its placeholders refer to them */
    int (*read)(const struct reading *reading, struct error *err); /* NULL to take anything */
    int (*check_keys)(const struct node *node, struct error *err); /* if it has keys of its own */
};

/* Reads a list, or one item by itself, into a strlist that has no repeats. */
MUST_CHECK int form_read_set(const struct reading *reading,
                             int (*expect_item)(const struct node *, const char **, struct error *),
                             struct error *err);

/* Each comment gives the type of the field. */
extern const struct form form_section;    /* none: a map of the keys that start with its name */
extern const struct form form_label;      /* none */
extern const struct form form_text;       /* const char * */
extern const struct form form_flag;       /* bool */
extern const struct form form_spot;       /* enum spec_spot */
extern const struct form form_whole;      /* int64_t */
extern const struct form form_number;     /* double */
extern const struct form form_above;      /* double: above the key's `min`, and up to its `max` */
extern const struct form form_fraction;   /* double: from 0 to below 1 */
extern const struct form form_word;       /* const char *: one of the choices */
extern const struct form form_choice;     /* an enum in the order of the choices, or none */
extern const struct form form_either;     /* bool: true for the second choice */
extern const struct form form_duration;   /* int64_t, in ms */
extern const struct form form_delay;      /* the same, and it may be 0 */
extern const struct form form_cpu;        /* int64_t, in millicpus */
extern const struct form form_memory;     /* int64_t, in bytes */
extern const struct form form_glob;       /* const char * */
extern const struct form form_globs;      /* struct strlist */
extern const struct form form_secret;     /* const char * */
extern const struct form form_secrets;    /* struct strlist */
extern const struct form form_env;        /* struct template * */
extern const struct form form_path;       /* struct template * */
extern const struct form form_command;    /* struct template * */
extern const struct form form_prepare;    /* struct template * */
extern const struct form form_arguments;  /* struct template * */
extern const struct form form_parameters; /* struct space */
extern const struct form form_profiles;   /* none: layers.c takes it out of the document */
