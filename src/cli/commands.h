/* The list of commands. */
#pragma once

#include "cli/command.h"

/* In the order of the help. Ends with NULL. */
extern const struct command *const commands[];

/* Fails with ERR_INVALID, and suggests a similar name if there is one. */
MUST_CHECK int commands_find(const char *name, const struct command **out, struct error *err);
