#include "spec/launch/command_parse.h"

#include <string.h>

#include "base/shell_script_argv.h"
#include "base/text.h"
#include "spec/launch/shell_words.h"
#include "yaml/expect.h"

/* Puts the words of a `program` such as `-m package.module` in place of ${program}. */
static int split_program(struct spec *spec, struct template ***end, struct error *err)
{
    const struct node *node = node_find(spec->document, "program");
    AUTO(strlist_free) struct strlist words = { 0 };
    if (shell_words_split(node, &words, &spec->warnings, err) < 0)
        return -1;
    if (text_equal(words.items[words.len - 1], "-m"))
        return node_error(err, node, "names no module; write it as -m package.module");
    for (size_t i = 0; i < words.len; i++, *end = &(**end)->next)
        if (template_parse(spec, node, words.items[i], TEMPLATE_LITERAL, *end, err) < 0)
            return -1;
    return 0;
}

/* Adds a word at `*end`, the list's last link, and advances `*end`. */
static int append(struct spec *spec, const struct node *node, const char *word, unsigned flags,
                  struct template ***end, struct error *err)
{
    int name_len = (int)shell_words_name_len(word);
    if ((flags & TEMPLATE_FIRST) && name_len > 0 && word[name_len] == '=')
        return node_error(err, node, "only a shell can start with %.*s=; move it to `env`",
                          MIN(name_len, 64), word);
    if ((flags & TEMPLATE_FIRST) && !*word)
        return node_error(err, node, "the first word is empty; start with a program");
    if (template_parse(spec, node, word, flags | TEMPLATE_WORD, *end, err) < 0)
        return -1;
    if (((**end)->uses & USE_PROGRAM) && !(**end)->parts->next && *spec->program == '-')
        return split_program(spec, end, err);
    *end = &(**end)->next;
    return 0;
}

static int append_all(struct spec *spec, const struct node *node, const char *const *words,
                      size_t count, unsigned flags, struct template **end, struct error *err)
{
    for (size_t i = 0; i < count; i++, flags &= ~TEMPLATE_FIRST)
        if (append(spec, node, words[i], flags, &end, err) < 0)
            return -1;
    return 0;
}

static int read_string(struct spec *spec, const struct node *node, unsigned flags,
                       struct template **out, struct error *err)
{
    AUTO(strlist_free) struct strlist words = { 0 };
    if (shell_words_split(node, &words, &spec->warnings, err) < 0)
        return -1;
    return append_all(spec, node, (const char *const *)words.items, words.len, flags, out, err);
}

static int read_list(struct spec *spec, const struct node *node, unsigned flags,
                     struct template **end, struct error *err)
{
    for (const struct node *item = node->first; item; item = item->next, flags &= ~TEMPLATE_FIRST) {
        const char *word;
        if (expect_text(item, &word, err) < 0 || append(spec, item, word, flags, &end, err) < 0)
            return -1;
    }
    return 0;
}

int command_read(struct spec *spec, const struct node *node, unsigned flags, struct template **out,
                 struct error *err)
{
    if (node->kind == NODE_MAP)
        return expected(err, node, "text (in quotes, if it has \": \") or a list of words");
    struct template *words = NULL;
    if ((node->text ? read_string : read_list)(spec, node, flags, &words, err) < 0)
        return -1;
    if (!words && (flags & TEMPLATE_FIRST))
        return node_error(err, node, "is empty; give a program and its arguments");
    *out = words;
    return 0;
}

int command_read_script(struct spec *spec, const struct node *node, struct template **out,
                        struct error *err)
{
    AUTO(strlist_free) struct strlist words = { 0 };
    shell_add_words(&words, node->text);
    return append_all(spec, node, (const char *const *)words.items, words.len, TEMPLATE_LITERAL,
                      out, err);
}

int command_read_prepare(struct spec *spec, const struct node *node, struct error *err)
{
    if (node->kind != NODE_MAP)
        return command_read(spec, node, TEMPLATE_FIRST | TEMPLATE_PREPARE, &spec->prepare, err);
    const struct node *script = node_find(node, "script");
    if (!script || node->len > 1)
        return expected(err, node, "a command (in quotes, if it has \": \"), or {script: ...}");
    if (expect_text(script, &spec->prepare_script, err) < 0)
        return -1;
    return command_read_script(spec, script, &spec->prepare, err);
}

/* The shell would read ${name} as a variable, and unless the script sets it, find it empty. */
static void warn_of_placeholder(struct spec *spec, const struct node *node, const char *name,
                                const char *variable)
{
    AUTO_FREE char *placeholder = xasprintf("${%s}", name);
    AUTO_FREE char *assignment = xasprintf("%s=\"$DROVER_", name);
    AUTO_FREE char *bare_assignment = xasprintf("%s=$DROVER_", name);
    if (strstr(spec->script, placeholder) && !strstr(spec->script, assignment) &&
        !strstr(spec->script, bare_assignment) &&
        !node_member(node_find(spec->document, "env"), name))
        node_warn(&spec->warnings, node, "%s is not filled in inside a script; write \"$%s\"",
                  placeholder, variable);
}

static void check_script(struct spec *spec, const struct node *node)
{
    for (size_t i = 0; i < spec->space.len; i++) {
        const struct parameter *parameter = spec->space.parameters[i];
        warn_of_placeholder(spec, node, parameter->name, parameter->variable);
    }
    for (const struct placeholder *row = placeholders; row->name; row++)
        for (const struct placeholder *variable = placeholder_variables; variable->name; variable++)
            if ((row->add == variable->add || row->uses & variable->uses) &&
                !space_find(&spec->space, row->name) && placeholder_applies(spec, variable))
                warn_of_placeholder(spec, node, row->name, variable->name);
    if (spec->resume_args && !strstr(spec->script, "$@") && !strstr(spec->script, "$*") &&
        !strstr(spec->script, "$1") && !strstr(spec->script, "$2"))
        node_warn(&spec->warnings, node_find(spec->document, "resume_args"),
                  "the script never reads these; add \"$@\" where they belong");
}

int command_resolve(struct spec *spec, struct error *err)
{
    const struct node *script = node_find(spec->document, "script");
    if (spec->command && script)
        return node_key_error(err, script, "cannot be used with `command`; remove one of them");
    if (spec->command)
        return 0;
    if (script) {
        check_script(spec, script);
        return command_read_script(spec, script, &spec->command, err);
    }
    if (spec->program) {
        const char *const words[] = { "${env}", "${interpreter}", "${program}", "${args}" };
        return append_all(spec, node_find(spec->document, "program"), words, ARRAY_LEN(words),
                          TEMPLATE_MACROS, &spec->command, err);
    }
    return node_error(err, spec->document, "nothing to run; add `command`, `script` or `program`");
}
