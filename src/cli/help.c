#include "cli/help.h"

#include <string.h>

#include "cli/commands.h"

static const char exit_statuses[] =
    "The exit status is 0 on success, 1 if a task or the run failed, 2 if the file or\n"
    "the command line was invalid and nothing was started, and 130 after Ctrl-C.\n"
    "Results go to stdout, and progress goes to stderr.\n"
    "Runs are stored in $DROVER_HOME, by default $XDG_STATE_HOME/drover.\n";

/* Returns the length of the arguments that come before any " [-- COMMAND...]". */
static int own_args_len(const struct command *command)
{
    const char *words = strstr(command->args, " [-- ");
    return words ? (int)(words - command->args) : (int)strlen(command->args);
}

void help_add_form(const struct command *command, struct buf *out)
{
    int len = own_args_len(command);
    buf_addf(out, "%.*s%s[OPTIONS]%s", len, command->args, len ? " " : "", command->args + len);
}

void help_add_overview(struct buf *out)
{
    buf_adds(out, "drover runs your training command as a parallel sweep that survives crashes.\n\n"
                  "usage: drover COMMAND [ARGUMENTS] [OPTIONS]\n\n");
    for (size_t i = 0; commands[i]; i++)
        buf_addf(out, "  %-8s %-11.*s %s\n", commands[i]->name, own_args_len(commands[i]),
                 commands[i]->args, commands[i]->summary);
    buf_addf(out,
             "\n`drover COMMAND --help` says more, and `drover --version` gives the version.\n\n%s",
             exit_statuses);
}

static void add_usage(const struct command *command, const char *lead, struct buf *out)
{
    buf_addf(out, "%sdrover %s ", lead, command->name);
    help_add_form(command, out);
    buf_addc(out, '\n');
    if (command->takes_command)
        buf_addf(out, "%*sdrover %s [OPTIONS] -- COMMAND...\n", (int)strlen(lead), "",
                 command->name);
}

static char *format_option(const struct option *option)
{
    struct buf text = { 0 };
    if (option->letter)
        buf_addf(&text, "-%c, ", option->letter);
    buf_addf(&text, "--%s", option->name);
    if (option->value_name)
        buf_addf(&text, " %s", option->value_name);
    return buf_steal(&text);
}

void help_add_command(const struct command *command, struct buf *out)
{
    add_usage(command, "usage: ", out);
    buf_addf(out, "\n%s\nOptions:\n", command->details);
    for (const struct option *option = command->options; option->name; option++) {
        AUTO_FREE char *usage = format_option(option);
        buf_addf(out, "  %-20s %s\n", usage, option->help);
    }
    buf_addf(out, "  %-20s %s\n", "-h, --help", "print this help");
}

void help_add_markdown(struct buf *out)
{
    buf_addf(out,
             "<!-- `make docs` writes this page from the tables in src/cli. -->\n"
             "# Commands\n\n%s",
             exit_statuses);
    for (size_t i = 0; commands[i]; i++) {
        const struct command *command = commands[i];
        buf_addf(out, "\n## %s\n\n", command->name);
        add_usage(command, "    ", out);
        buf_addf(out, "\n%s", command->details);
        if (command->options->name)
            buf_adds(out, "\n| Option | What it does |\n|---|---|\n");
        for (const struct option *option = command->options; option->name; option++) {
            AUTO_FREE char *usage = format_option(option);
            buf_addf(out, "| `%s` | %s |\n", usage, option->help);
        }
    }
}
