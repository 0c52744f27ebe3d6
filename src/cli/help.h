/* The help texts and the manual's page of commands, written from the commands' tables. */
#pragma once

#include "base/buf.h"
#include "cli/command.h"

/* Appends what `drover --help` prints. */
void help_add_overview(struct buf *out);

/* Appends what follows a command's name in its usage line, with the options before any --. */
void help_add_form(const struct command *command, struct buf *out);

/* Appends what `drover COMMAND --help` prints. */
void help_add_command(const struct command *command, struct buf *out);

/* Appends the manual's commands.md. */
void help_add_markdown(struct buf *out);
