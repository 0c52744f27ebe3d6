/* The command line. A command's table of options drives parsing, --help and the reference page. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/strlist.h"

#define EXIT_FAILED 1
#define EXIT_BAD_CALL 2
#define EXIT_INTERRUPTED 130

#define NOT_GIVEN (-1)

/* What any command can be given. Text that was not is NULL, and a number NOT_GIVEN. */
struct options {
    struct strlist args;
    struct strlist words; /* those after --, for a command that takes them */
    struct strlist params;
    struct strlist settings;
    const char *on;
    const char *name;
    const char *method;
    const char *maximize;
    const char *minimize;
    const char *metric;
    const char *line;
    int64_t parallel;
    int64_t trials;
    int64_t show;
    int64_t task;
    int64_t port;
    bool help;
    bool json;
    bool csv;
    bool detach;
    bool update;
    bool follow;
    bool now;
    bool yes;
    bool force;
    bool best;
    bool checkpoints;
    bool code;
    bool merge;
    bool overwrite;
    bool print;
    bool importance;
    bool decisions;
    bool revisions;
};

enum option_type {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_NUMBER,
    TAKES_LIST,
};

struct option {
    const char *name;
    char letter; /* or 0 */
    enum option_type type;
    size_t offset;
    const char *value_name;
    int64_t least; /* of a number */
    int64_t most;
    const char *help;
};

/* clang-format off */
#define CLI_OPTION(field, ...) { .name = #field, .offset = offsetof(struct options, field), __VA_ARGS__ }
#define CLI_FLAG(short_, field, text) CLI_OPTION(field, .letter = (short_), .type = TAKES_NOTHING, .help = (text))
#define CLI_TEXT(field, value, text) CLI_OPTION(field, .type = TAKES_TEXT, .value_name = (value), .help = (text))
#define CLI_NUMBER(field, from, to, text) \
    CLI_OPTION(field, .type = TAKES_NUMBER, .value_name = "N", .least = (from), .most = (to), .help = (text))
#define CLI_LIST(flag, field, value, text) \
    { .name = (flag), .type = TAKES_LIST, .offset = offsetof(struct options, field), .value_name = (value), .help = (text) }
#define CLI_JSON CLI_FLAG(0, json, "print JSON")
#define CLI_ON CLI_TEXT(on, "PROFILE", "look there, for a run that another machine started")
#define CLI_RANKING \
    CLI_TEXT(maximize, "NAME", "rank by this metric, highest first"), \
    CLI_TEXT(minimize, "NAME", "rank by this metric, lowest first"), \
    CLI_TEXT(line, "TEXT", "read the metric from the lines that hold this text")
#define CLI_END { 0 }
/* clang-format on */

struct command {
    const char *name;
    const char *args; /* as the usage line shows them */
    size_t least_args;
    size_t most_args;
    bool takes_words;    /* it can be given "-- COMMAND..." in place of its arguments */
    const char *summary; /* one line */
    const char *details; /* lines of at most 80 columns; indented ones are examples */
    const struct option *options;

    /* Returns the exit status, or -1. */
    int (*run)(const struct options *options, struct error *err);
};

/* `argv` follows the command's name, and must outlive the options. Free them whatever the result.
 */
MUST_CHECK int options_parse(const struct command *command, char **argv, struct options *options,
                             struct error *err);

/* Reads the whole number that was given for `what`. */
MUST_CHECK int options_read_number(const char *what, const char *text, int64_t least, int64_t most,
                                   int64_t *out, struct error *err);

void options_free(struct options *options);
DEFINE_AUTO_STRUCT(struct options, options_free)
