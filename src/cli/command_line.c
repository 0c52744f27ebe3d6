#include "cli/command_line.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/command.h"

static const struct option help_option = { .name = "help",
                                           .letter = 'h',
                                           .type = CLI_TAKES_NOTHING };

int command_line_parse_number(const char *what, const char *text, int64_t min, int64_t max,
                              int64_t *out, struct error *err)
{
    int64_t value;
    if (number_parse_int(text, &value) && value >= min && value <= max) {
        *out = value;
        return 0;
    }
    if (max == INT64_MAX)
        return error_set(err, ERR_INVALID,
                         "%s: expected a whole number of at least %" PRId64 ", got \"%s\"", what,
                         min, text);
    return error_set(err, ERR_INVALID,
                     "%s: expected a whole number from %" PRId64 " to %" PRId64 ", got \"%s\"",
                     what, min, max, text);
}

static bool is_named(const struct option *option, const char *flag)
{
    return text_equal(text_after(flag, "--"), option->name) ||
           (option->letter && flag[1] == option->letter && flag[2] == '\0');
}

static int find_option(const struct command *command, const char *flag, const struct option **out,
                       struct error *err)
{
    struct suggestion suggestion = { .typed = flag + strspn(flag, "-") };
    *out = is_named(&help_option, flag) ? &help_option : NULL;
    for (const struct option *option = command->options; option->name; option++) {
        if (is_named(option, flag))
            *out = option;
        suggestion_offer(&suggestion, option->name);
    }
    if (*out)
        return 0;
    if (suggestion.best)
        return error_set(err, ERR_INVALID, "%s has no option %s; did you mean --%s?", command->name,
                         flag, suggestion.best);
    return error_set(err, ERR_INVALID, "%s has no option %s; %ssee `drover %s --help`",
                     command->name, flag,
                     command->takes_command ? "put -- before a command to run, or "
                     : command->takes_words ? "put -- before what is meant for another program, or "
                                            : "",
                     command->name);
}

static void *field_of(const struct command_line *line, const struct option *option)
{
    return (char *)line->options + option->offset;
}

/* Parses the option that `*argv` starts with, and advances past it and its value. */
static int parse_option(struct command_line *line, char ***argv, struct error *err)
{
    const char *word = *(*argv)++;
    const char *value = strchr(word, '=');
    AUTO_FREE char *flag = xstrndup(word, strcspn(word, "="));
    const struct option *option;
    if (find_option(line->command, flag, &option, err) < 0)
        return -1;
    if (option->type == CLI_TAKES_NOTHING && value)
        return error_set(err, ERR_INVALID, "%s takes no value", flag);
    if (option->type != CLI_TAKES_NOTHING && !value && !**argv)
        return error_set(err, ERR_INVALID, "%s needs a value: %s %s", flag, flag,
                         option->value_name);
    if (option->type != CLI_TAKES_NOTHING)
        value = value ? value + 1 : *(*argv)++;

    void *field = option == &help_option ? &line->wants_help : field_of(line, option);
    switch (option->type) {
    case CLI_TAKES_NOTHING:
        *(bool *)field = true;
        break;
    case CLI_TAKES_TEXT:
        *(const char **)field = value;
        break;
    case CLI_TAKES_NUMBER:
        return command_line_parse_number(flag, value, option->min, option->max, field, err);
    case CLI_TAKES_LIST:
        strlist_add(field, value);
        break;
    }
    return 0;
}

static int check_args(const struct command_line *line, struct error *err)
{
    const struct command *command = line->command;
    size_t count = line->args.len;
    bool has_command = command->takes_command && line->user_command.len > 0;
    if (has_command && count > 0)
        return error_set(err, ERR_INVALID, "give either a file or a command after --, not both");
    if (has_command || (count >= command->min_args && count <= command->max_args))
        return 0;
    return error_set(err, ERR_INVALID, "too %s arguments; the form is `drover %s%s%s`%s",
                     count > command->max_args ? "many" : "few", command->name,
                     *command->args ? " " : "", command->args,
                     command->takes_command ? ", or with -- COMMAND... in place of the file" : "");
}

int command_line_parse(const struct command *command, char **argv, struct command_line *line,
                       struct error *err)
{
    *line = (struct command_line){ command, .options = xcalloc(1, MAX(command->options_size, 1)) };
    for (const struct option *option = command->options; option->name; option++)
        if (option->type == CLI_TAKES_NUMBER)
            *(int64_t *)field_of(line, option) = option->default_number;
    while (*argv && !text_equal(*argv, "--")) {
        const char *word = *argv;
        if (word[0] != '-' || word[1] == '\0' || isdigit((unsigned char)word[1]))
            strlist_add(&line->args, *argv++);
        else if (parse_option(line, &argv, err) < 0)
            return -1;
    }
    bool keeps_apart = command->takes_command || command->takes_words;
    for (argv += *argv != NULL; *argv; argv++)
        strlist_add(keeps_apart ? &line->user_command : &line->args, *argv);
    return line->wants_help ? 0 : check_args(line, err);
}

const char *command_line_arg(const struct command_line *line, size_t index)
{
    return index < line->args.len ? line->args.items[index] : NULL;
}

void command_line_free(struct command_line *line)
{
    if (!line->command)
        return;
    for (const struct option *option = line->command->options; option->name; option++)
        if (option->type == CLI_TAKES_LIST)
            strlist_free(field_of(line, option));
    free(line->options);
    strlist_free(&line->args);
    strlist_free(&line->user_command);
}
