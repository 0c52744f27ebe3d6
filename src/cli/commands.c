#include "cli/commands.h"

#include "base/text.h"

/* Every command, in the order of the help. X(name) is the `name_command` that a file in cli/cmd
 * defines. */
/* clang-format off */
#define COMMANDS(X) \
    X(run) \
    X(plan) \
    X(ls) \
    X(status) \
    X(results) \
    X(curves) \
    X(logs) \
    X(top) \
    X(exec) \
    X(pull) \
    X(config) \
    X(rerun) \
    X(attach) \
    X(stop) \
    X(cancel) \
    X(pause) \
    X(resume) \
    X(retry) \
    X(add) \
    X(scale) \
    X(rm) \
    X(profile) \
    X(doctor) \
    X(setup) \
    X(volume) \
    X(forward) \
    X(convert) \
    X(image) \
    X(render) \
    X(ui) \
    X(tensorboard) \
    X(report)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,

COMMANDS(DECLARE)
const struct command *const commands[] = { COMMANDS(ADDRESS) NULL };

int commands_find(const char *name, const struct command **out, struct error *err)
{
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; commands[i]; i++) {
        if (text_equal(commands[i]->name, name)) {
            *out = commands[i];
            return 0;
        }
        suggestion_offer(&suggestion, commands[i]->name);
    }
    if (suggestion.best)
        return error_set(err, ERR_INVALID, "there is no command \"%s\"; did you mean %s?", name,
                         suggestion.best);
    return error_set(err, ERR_INVALID, "there is no command \"%s\"; see `drover --help`", name);
}
