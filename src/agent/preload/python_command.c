#include "agent/preload/python_command.h"

#include <string.h>

#include "agent/preload/script_words.h"
#include "base/text.h"

/* -E, -I and -S are missing, since they keep drover's modules from loading. */
#define PLAIN_FLAGS "bBOPqRsu"
#define FLAGS_WITH_VALUE "WXm"

/* The words of shell_add_words(), and then $0. */
enum {
    SCRIPT_WORD = 3,
    FIRST_SCRIPT_ARGUMENT = 5
};

static bool is_shell_script(const struct strlist *argv)
{
    return argv->len > SCRIPT_WORD && text_equal(argv->items[0], "sh") &&
           text_equal(argv->items[1], "-e") && text_equal(argv->items[2], "-c");
}

static bool is_assignment(const char *word)
{
    size_t len = script_words_name_length(word);
    return len > 0 && word[len] == '=';
}

static void take_variables(struct python_command *command)
{
    for (struct strlist *words = &command->words; words->len > 0 && is_assignment(words->items[0]);
         strlist_drop(words, 1))
        strlist_putenv(&command->variables, words->items[0]);
}

static bool take_word(struct strlist *words, const char *wanted)
{
    bool is_next = words->len > 0 && text_equal(words->items[0], wanted);
    if (is_next)
        strlist_drop(words, 1);
    return is_next;
}

static bool is_python(const char *program)
{
    const char *slash = strrchr(program, '/');
    const char *version = text_after(slash ? slash + 1 : program, "python");
    return version && *version != '2' && version[strspn(version, "0123456789.")] == '\0';
}

static bool read_flags(struct python_command *command)
{
    char *const *words = command->words.items;
    size_t next = 1;
    while (words[next] && words[next][0] == '-' && !command->module) {
        const char *letter = words[next++] + 1;
        if (!*letter)
            return false;
        for (; *letter && strchr(PLAIN_FLAGS, *letter); letter++)
            strlist_addf(&command->flags, "-%c", *letter);
        if (!*letter)
            continue;
        const char *value = letter[1] ? letter + 1 : words[next++];
        if (!strchr(FLAGS_WITH_VALUE, *letter) || !value || !*value)
            return false;
        if (*letter == 'm')
            command->module = value;
        else
            strlist_addf(&command->flags, "-%c%s", *letter, value);
    }
    command->first_argument = next;
    const char *suffix = words[next] ? strrchr(words[next], '.') : NULL;
    return command->module || text_equal(suffix, ".py");
}

bool python_command_parse(const struct strlist *argv, const struct strlist *env,
                          struct python_command *out)
{
    if (is_shell_script(argv)) {
        char *const *arguments = argv->items + MIN(argv->len, (size_t)FIRST_SCRIPT_ARGUMENT);
        if (!script_words_expand(argv->items[SCRIPT_WORD], env, arguments, &out->words))
            return false;
        take_variables(out);
        take_word(&out->words, "exec");
    } else {
        strlist_add_all(&out->words, argv);
    }
    if (take_word(&out->words, "env") || take_word(&out->words, "/usr/bin/env"))
        take_variables(out);
    return out->words.len > 0 && is_python(out->words.items[0]) && read_flags(out);
}

void python_command_free(struct python_command *command)
{
    strlist_free(&command->variables);
    strlist_free(&command->words);
    strlist_free(&command->flags);
}
