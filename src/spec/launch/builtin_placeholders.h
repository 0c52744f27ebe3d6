/* The tables of built-in ${name} placeholders and DROVER_ variables. */
#pragma once

#include "spec/launch/launch.h"

/* What a placeholder depends on. */
enum placeholder_use {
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
    USE_LATEST_CHECKPOINT = 1 << 11,
    USE_CONFIG_FILE = 1 << 12,
    USE_BEST_DIR = 1 << 13,
    USE_BEST_RESULT = 1 << 14,
    USE_RESULTS_FILE = 1 << 15,
};
#define USE_ITEMS (USE_ITEM | USE_ITEM_WORDS | USE_ITEMS_FILE)
#define USE_PARAMS (USE_SOME_PARAMS | USE_ALL_PARAMS)
#define USE_FINISH (USE_BEST_DIR | USE_BEST_RESULT | USE_RESULTS_FILE)

/* In `finish`, what comes before the name of one of the winner's parameters. */
#define BEST_PREFIX "best."

#define CONFIG_FILE_VARIABLE "DROVER_CONFIG_FILE"

/* Where the values of placeholders come from. */
struct fill_source {
    const struct spec *spec;
    const struct launch_context *context;
};

/* How a macro such as ${args} turns the parameters into words. */
struct args_style {
    const char *prefix;
    bool separate_value; /* the value is a word of its own */
    bool boolean_flags;  /* true is the bare name, and false is nothing */
    bool hydra;          /* values are in Hydra's grammar, and a group's members have a word each */
};

struct placeholder {
    const char *name;
    const char *help;
    unsigned uses;
    void (*add)(struct buf *out, struct fill_source from); /* NULL for a macro that makes words */
    struct args_style style;
};

/* The ${name} placeholders, and the variables. Each table ends with a row that has no name. */
extern const struct placeholder placeholders[];
extern const struct placeholder placeholder_variables[];

/* NULL if `table` has none of that name. */
const struct placeholder *placeholder_find(const struct placeholder *table, const char *name);

/* False for a row of placeholder_variables that no task of this spec gets. */
bool placeholder_applies(const struct spec *spec, const struct placeholder *variable);

void placeholder_add_args(struct strlist *out, struct args_style style, struct fill_source from);

/* Returns a variable of the submitter's environment, or NULL. */
const char *placeholder_getenv(const struct launch_context *context, const char *name);
