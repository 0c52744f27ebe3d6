#include "cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "platform/profiles.h"
#include "platform/run_handle.h"
#include "spec/keys.h"

struct typing {
    const char *word;
    int lead_len; /* of its "--option=", which every offer repeats */
};

static void offer(struct typing typing, const char *candidate, const char *description)
{
    if (text_after(candidate, typing.word + typing.lead_len))
        printf("%.*s%s%s%s\n", typing.lead_len, typing.word, candidate, description ? "\t" : "",
               description ? description : "");
}

static void offer_names(struct typing typing, int (*list)(struct strlist *, struct error *))
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error unread; /* The command itself will tell of that. */
    if (list(&names, &unread) == 0)
        for (size_t i = 0; i < names.len; i++)
            offer(typing, names.items[i], NULL);
}

static int list_runs(struct strlist *names, struct error *err)
{
    return run_handle_list_names(true, names, err);
}

static void offer_commands(struct typing typing)
{
    for (size_t i = 0; commands[i]; i++)
        offer(typing, commands[i]->name, commands[i]->summary);
}

static void offer_options(struct typing typing, const struct command *command)
{
    for (const struct option *option = command->options; option->name; option++) {
        AUTO_FREE char *flag = xasprintf("--%s", option->name);
        offer(typing, flag, option->help);
    }
    offer(typing, "--help", "print the command's help");
}

/* `form` is how the help shows the value: "RUN", or for literal words "cp|ls". */
static int offer_values(struct typing typing, const char *form)
{
    if (text_equal(form, "RUN")) {
        offer_names(typing, list_runs);
    } else if (text_equal(form, "PROFILE")) {
        offer_names(typing, profiles_list);
    } else if (text_equal(form, "METHOD")) {
        for (const struct key_choice *choice = keys_find("method")->choices; choice->word; choice++)
            if (!choice->unsupported)
                offer(typing, choice->word, NULL);
    } else if (*form >= 'a' && *form <= 'z') {
        AUTO_FREE char *copy = xstrdup(form);
        for (char *rest = copy; rest;)
            offer(typing, strsep(&rest, "|"), NULL);
    } else if (!*form || text_equal(form, "FILE") || text_equal(form, "DIR")) {
        return COMPLETION_FILES;
    }
    return 0;
}

/* The usage line names each argument, and "..." there repeats the last. */
static int offer_argument(struct typing typing, const struct command *command, size_t index)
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
    return offer_values(typing,
                        text_equal(command->name, "profile") && index > 0 ? "PROFILE" : form);
}

/* NULL unless `word` starts with an option that takes a value. */
static const char *value_form_of(const struct command *command, const char *word)
{
    AUTO_FREE char *flag = xstrndup(word, strcspn(word, "="));
    for (const struct option *option = command->options; option->name; option++)
        if (text_equal(text_after(flag, "--"), option->name))
            return option->value_name;
    return NULL;
}

static int offer_within(struct typing typing, const struct command *command, char **words)
{
    size_t args = 0;
    const char *awaited = NULL;
    for (; words[1]; words++) {
        if (text_equal(*words, "--"))
            return COMPLETION_FILES;
        args += !awaited && **words != '-';
        awaited = awaited || strchr(*words, '=') ? NULL : value_form_of(command, *words);
    }
    if (!awaited && *typing.word == '-' && strchr(typing.word, '=')) {
        awaited = value_form_of(command, typing.word);
        typing.lead_len = (int)strcspn(typing.word, "=") + 1;
    }
    if (awaited)
        return offer_values(typing, awaited);
    if (*typing.word != '-')
        return offer_argument(typing, command, args);
    if (typing.lead_len == 0)
        offer_options(typing, command);
    return 0;
}

int completion_print(char **words)
{
    size_t last = 0;
    while (words[last + 1])
        last++;
    struct typing typing = { words[last], 0 };
    const struct command *command;
    struct error unknown;
    if (last == 0 && *typing.word == '-') {
        offer(typing, "--help", "list the commands");
        offer(typing, "--version", "print the version");
    } else if (last == 0 || (last == 1 && text_equal(words[0], "help"))) {
        offer_commands(typing);
    } else if (commands_find(words[0], &command, &unknown) == 0) {
        return offer_within(typing, command, words + 1);
    }
    return 0;
}
