/* Parses the words after a command's name, by that command's option table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"

struct command;

struct command_line {
    const struct command *command;
    void *options; /* the command's own options struct */
    struct strlist args;
    struct strlist user_command; /* the words after --, with `takes_command` or `takes_words` */
    bool wants_help;             /* if set, the number of arguments has not been checked */
};

/* `argv` starts after the command's name and must outlive `line`. Fails with ERR_INVALID. The
 * caller frees `line` whether or not this succeeds. */
MUST_CHECK int command_line_parse(const struct command *command, char **argv,
                                  struct command_line *line, struct error *err);

/* Returns NULL if fewer arguments were given. */
const char *command_line_arg(const struct command_line *line, size_t index);

/* Parses the whole number that was given for an option or argument. `what` names that in the error.
 */
MUST_CHECK int command_line_parse_number(const char *what, const char *text, int64_t min,
                                         int64_t max, int64_t *out, struct error *err);

void command_line_free(struct command_line *line);
DEFINE_AUTO_STRUCT(struct command_line, command_line_free)
