/* What a command of drover consists of.
 *
 * To add one, write cli/cmd/NAME.c with an options struct, an option table and a
 * `const struct command NAME_command`, and add NAME to the list in cli/commands.c. The help, shell
 * completion, the man page and the manual's reference all follow from that. cli/cmd/stop.c is a
 * short example. */
#pragma once

#include "base/error.h"
#include "cli/command_line.h"
#include "cli/exit_status.h"
#include "cli/option.h"

struct command {
    const char *name;
    const char *args; /* the arguments, as the usage line shows them */
    size_t min_args;
    size_t max_args;
    bool takes_command;  /* "-- COMMAND..." may stand in place of the arguments */
    bool takes_words;    /* "-- WORD..." may follow the arguments; `args` shows that */
    const char *summary; /* one line */
    const char *details; /* lines of at most 80 columns; indented ones are examples */

    const struct option *options; /* ends with CLI_END */
    size_t options_size;          /* of the struct that the table stores into */

    /* If it is not 0, every error of drover's own exits with this. It is for a command whose other
     * statuses are those of the user's program. */
    int error_status;

    /* Returns the exit status, or -1 with an error for main() to print. */
    int (*run)(const struct command_line *line, struct error *err);
};
