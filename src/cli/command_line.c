#include "cli/option.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

static const struct option help_option = CLI_FLAG('h', help, "");

int options_read_number(const char *what, const char *text, int64_t least, int64_t most,
                        int64_t *out, struct error *err)
{
    int64_t value;
    if (number_parse_int(text, &value) && value >= least && value <= most) {
        *out = value;
        return 0;
    }
    if (most == INT64_MAX)
        return error_set(err, ERR_INVALID,
                         "%s: expected a whole number of at least %" PRId64 ", got \"%s\"", what,
                         least, text);
    return error_set(err, ERR_INVALID,
                     "%s: expected a whole number from %" PRId64 " to %" PRId64 ", got \"%s\"",
                     what, least, most, text);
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
    return error_set(
        err, ERR_INVALID, "%s has no option %s; %ssee `drover %s --help`", command->name, flag,
        command->takes_words ? "put -- before a command to run, or " : "", command->name);
}

/* Takes the option that `*argv` starts with, and its value. */
static int take_option(const struct command *command, char ***argv, struct options *options,
                       struct error *err)
{
    const char *word = *(*argv)++;
    const char *value = strchr(word, '=');
    AUTO_FREE char *flag = xstrndup(word, strcspn(word, "="));
    const struct option *option;
    if (find_option(command, flag, &option, err) < 0)
        return -1;
    if (option->type == TAKES_NOTHING && value)
        return error_set(err, ERR_INVALID, "%s takes no value", flag);
    if (option->type != TAKES_NOTHING && !value && !**argv)
        return error_set(err, ERR_INVALID, "%s needs a value: %s %s", flag, flag,
                         option->value_name);
    if (option->type != TAKES_NOTHING)
        value = value ? value + 1 : *(*argv)++;

    void *field = (char *)options + option->offset;
    switch (option->type) {
    case TAKES_NOTHING:
        *(bool *)field = true;
        break;
    case TAKES_TEXT:
        *(const char **)field = value;
        break;
    case TAKES_NUMBER:
        return options_read_number(flag, value, option->least, option->most, field, err);
    case TAKES_LIST:
        strlist_add(field, value);
        break;
    }
    return 0;
}

static int check_args(const struct command *command, const struct options *options,
                      struct error *err)
{
    size_t count = options->args.len;
    if (options->words.len > 0 && count > 0)
        return error_set(err, ERR_INVALID, "give either a file or a command after --, not both");
    if (options->words.len > 0 || (count >= command->least_args && count <= command->most_args))
        return 0;
    return error_set(err, ERR_INVALID, "too %s arguments; the form is `drover %s%s%s`%s",
                     count > command->most_args ? "many" : "few", command->name,
                     *command->args ? " " : "", command->args,
                     command->takes_words ? ", or with -- COMMAND... in place of the file" : "");
}

int options_parse(const struct command *command, char **argv, struct options *options,
                  struct error *err)
{
    *options = (struct options){ .parallel = NOT_GIVEN,
                                 .trials = NOT_GIVEN,
                                 .show = NOT_GIVEN,
                                 .task = NOT_GIVEN,
                                 .port = NOT_GIVEN };
    while (*argv && !text_equal(*argv, "--")) {
        const char *word = *argv;
        if (word[0] != '-' || word[1] == '\0' || isdigit((unsigned char)word[1]))
            strlist_add(&options->args, *argv++);
        else if (take_option(command, &argv, options, err) < 0)
            return -1;
    }
    for (argv += *argv != NULL; *argv; argv++)
        strlist_add(command->takes_words ? &options->words : &options->args, *argv);
    return options->help ? 0 : check_args(command, options, err);
}

void options_free(struct options *options)
{
    strlist_free(&options->args);
    strlist_free(&options->words);
    strlist_free(&options->params);
    strlist_free(&options->settings);
}
