/* What drover itself can tell a task: as ${name}, or in a variable. */
#pragma once

#include "spec/launch/launch.h"

/* What a placeholder draws on. */
enum use {
    USE_SOME_PARAMS = 1 << 0,
    USE_ALL_PARAMS = 1 << 1,
    USE_PARAMS_FILE = 1 << 2,
    USE_CHECKPOINT_DIR = 1 << 3,
    USE_OUTPUT_DIR = 1 << 4,
    USE_PREPARED_DIR = 1 << 5,
    USE_PROGRAM = 1 << 6,
    USE_ITEM = 1 << 7,
    USE_ITEM_WORDS = 1 << 8,
    USE_ITEMS_FILE = 1 << 9,
    USE_PORT = 1 << 10,
    USE_CONFIG_FILE = 1 << 12,
    USE_LATEST_CHECKPOINT = 1 << 11,
};
#define USE_ITEMS (USE_ITEM | USE_ITEM_WORDS | USE_ITEMS_FILE)
#define USE_PARAMS (USE_SOME_PARAMS | USE_ALL_PARAMS)

#define CONFIG_FILE_VARIABLE "DROVER_CONFIG_FILE"

struct filling {
    const struct spec *spec;
    const struct launch_context *context;
};

/* How a macro makes words of the parameters. */
struct args_style {
    const char *prefix;
    bool apart;    /* the value is a word of its own */
    bool switches; /* true is the bare name, and false is nothing */
    bool hydra;    /* values are in Hydra's grammar, and a group's members have a word each */
};

struct placeholder {
    const char *name;
    const char *help;
    unsigned uses;
    void (*add)(struct buf *out, struct filling from); /* NULL for a macro that makes words */
    struct args_style style;
};

/* Both end with a row that has no name. */
extern const struct placeholder placeholders[];
extern const struct placeholder placeholder_variables[];

/* NULL if `table` has none of that name. */
const struct placeholder *placeholder_find(const struct placeholder *table, const char *name);

/* False for a row of placeholder_variables that no task of this spec gets. */
bool placeholder_applies(const struct spec *spec, const struct placeholder *variable);

void placeholder_add_args(struct strlist *out, struct args_style style, struct filling from);

/* A variable of the submitter's, or NULL. */
const char *placeholder_getenv(const struct launch_context *context, const char *name);
