/* Recognises the commands that a preloading process can serve: `python [FLAGS] SCRIPT ...` and
 * `python [FLAGS] -m MODULE ...`, perhaps after `env NAME=VALUE`, or as the only line of a shell
 * script. */
#pragma once

#include "base/strlist.h"

struct python_command {
    struct strlist variables; /* NAME=VALUE, which the command sets for Python */
    struct strlist words;     /* from the interpreter on */
    struct strlist flags;     /* the interpreter's, without -m */
    const char *module;       /* points into `words`; NULL for a script */
    size_t first_argument;    /* the index of the script, or of the word after the module */
};

/* Fills the zeroed `out`, which the caller frees whatever the result. `env` has the variables that
 * a shell script may use. */
MUST_CHECK bool python_command_parse(const struct strlist *argv, const struct strlist *env,
                                     struct python_command *out);

void python_command_free(struct python_command *command);
DEFINE_AUTO_STRUCT(struct python_command, python_command_free)
