#include "cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "platform/profiles.h"
#include "platform/run_handle.h"
#include "spec/keys.h"

struct partial_word {
    const char *word;
    int prefix_len; /* of a leading "--option=", which every completion repeats */
};

static void offer(struct partial_word partial, const char *candidate, const char *description)
{
    if (text_after(candidate, partial.word + partial.prefix_len))
        printf("%.*s%s%s%s\n", partial.prefix_len, partial.word, candidate, description ? "\t" : "",
               description ? description : "");
}

static void offer_names(struct partial_word partial, int (*list)(struct strlist *, struct error *))
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error ignored; /* The command itself will report the error. */
    if (list(&names, &ignored) == 0)
        for (size_t i = 0; i < names.len; i++)
            offer(partial, names.items[i], NULL);
}

static int list_runs(struct strlist *names, struct error *err)
{
    return run_handle_list_names(true, names, err);
}

static void offer_commands(struct partial_word partial)
{
    for (size_t i = 0; commands[i]; i++)
        offer(partial, commands[i]->name, commands[i]->summary);
}

static void offer_options(struct partial_word partial, const struct command *command)
{
    for (const struct option *option = command->options; option->name; option++) {
        AUTO_FREE char *flag = xasprintf("--%s", option->name);
        offer(partial, flag, option->help);
    }
    offer(partial, "--help", "print the command's help");
}

/* `form` is the value's name in the help, such as "RUN", or literal words such as "cp|ls". */
static int offer_values(struct partial_word partial, const char *form)
{
    if (text_equal(form, "RUN")) {
        offer_names(partial, list_runs);
    } else if (text_equal(form, "PROFILE")) {
        offer_names(partial, profiles_list);
    } else if (text_equal(form, "METHOD")) {
        for (const struct key_choice *choice = keys_find("method")->choices; choice->word; choice++)
            if (!choice->unsupported)
                offer(partial, choice->word, NULL);
    } else if (*form >= 'a' && *form <= 'z') {
        AUTO_FREE char *copy = xstrdup(form);
        for (char *rest = copy; rest;)
            offer(partial, strsep(&rest, "|"), NULL);
    } else if (!*form || text_equal(form, "FILE") || text_equal(form, "DIR")) {
        return COMPLETION_FILES;
    }
    return 0;
}

/* The usage line names each argument, and "..." there repeats the last. */
static int offer_argument(struct partial_word partial, const struct command *command, size_t index)
{
    if (index >= command->max_args)
        return 0;
    AUTO_FREE char *usage = xstrdup(command->args);
    char *rest = usage;
    char *form = strsep(&rest, " ");
    for (size_t i = 0; i < index && rest; i++)
        form = strsep(&rest, " ");
    form += *form == '[';
    form[strcspn(form, "].")] = '\0';
    return offer_values(partial,
                        text_equal(command->name, "profile") && index > 0 ? "PROFILE" : form);
}

/* Returns NULL unless `word` starts with an option that takes a value. */
static const char *value_name_of(const struct command *command, const char *word)
{
    AUTO_FREE char *flag = xstrndup(word, strcspn(word, "="));
    for (const struct option *option = command->options; option->name; option++)
        if (text_equal(text_after(flag, "--"), option->name))
            return option->value_name;
    return NULL;
}

static int offer_for_command(struct partial_word partial, const struct command *command,
                             char **words)
{
    size_t args = 0;
    const char *expected_value = NULL;
    for (; words[1]; words++) {
        if (text_equal(*words, "--"))
            return COMPLETION_FILES;
        args += !expected_value && **words != '-';
        expected_value =
            expected_value || strchr(*words, '=') ? NULL : value_name_of(command, *words);
    }
    if (!expected_value && *partial.word == '-' && strchr(partial.word, '=')) {
        expected_value = value_name_of(command, partial.word);
        partial.prefix_len = (int)strcspn(partial.word, "=") + 1;
    }
    if (expected_value)
        return offer_values(partial, expected_value);
    if (*partial.word != '-')
        return offer_argument(partial, command, args);
    if (partial.prefix_len == 0)
        offer_options(partial, command);
    return 0;
}

int completion_print(char **words)
{
    size_t last = 0;
    while (words[last + 1])
        last++;
    struct partial_word partial = { words[last], 0 };
    const struct command *command;
    struct error unknown;
    if (last == 0 && *partial.word == '-') {
        offer(partial, "--help", "list the commands");
        offer(partial, "--version", "print the version");
    } else if (last == 0 || (last == 1 && text_equal(words[0], "help"))) {
        offer_commands(partial);
    } else if (commands_find(words[0], &command, &unknown) == 0) {
        return offer_for_command(partial, command, words + 1);
    }
    return 0;
}
