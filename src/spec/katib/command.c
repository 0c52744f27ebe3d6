/* katib_read_command(): the primary container's command, args and env. */
#include "spec/katib/translation.h"

#include <string.h>

/* A variable that has valueFrom, or refers to one that has, is left to Kubernetes. */
static int read_variable(struct translation *translation, const struct node *entry,
                         struct error *err)
{
    const struct node *value = node_find(entry, "value");
    AUTO(expansion_free) struct expansion expansion = { 0 };
    if (value && katib_expand(translation, value, KATIB_IN_VARIABLE, &expansion, err) < 0)
        return -1;
    if (node_find(entry, "valueFrom") || expansion.needs_variables)
        return 0;
    struct node *env = katib_add_map(translation, translation->file, "env", entry->parent);
    katib_add_text(translation, env, node_find(entry, "name")->text, value ? value : entry,
                   buf_str(&expansion.text));
    return 0;
}

static int read_env(struct translation *translation, struct error *err)
{
    const struct node *env = node_find(translation->container, "env");
    if (katib_check_named(env, "name value valueFrom", err) < 0)
        return -1;
    for (const struct node *entry = env ? env->first : NULL; entry; entry = entry->next)
        if (read_variable(translation, entry, err) < 0)
            return -1;
    return 0;
}

struct words {
    struct node *list;
    bool need_shell;
    const struct node *needs_variables; /* the first that does; or NULL */
};

static int add_words(struct translation *translation, const struct node *list, struct words *words,
                     struct error *err)
{
    if (list && list->kind != NODE_LIST)
        return expected(err, list, "a list of words");
    for (const struct node *item = list ? list->first : NULL; item; item = item->next) {
        AUTO(expansion_free) struct expansion word = { 0 };
        if (katib_expand(translation, item, KATIB_IN_ARGUMENT, &word, err) < 0)
            return -1;
        katib_add_text(translation, words->list, NULL, item, buf_str(&word.text));
        words->need_shell |= word.needs_shell;
        if (word.needs_variables && !words->needs_variables)
            words->needs_variables = item;
    }
    return 0;
}

/* True for `python3 -u -c CODE` and `/bin/sh -ec CODE`, where CODE has no quotes around it to get
 * it through Katib's shell. It cannot have been meant to fall apart into words. */
static bool has_bare_code(const struct node *program)
{
    for (const struct node *word = program->next; word && *word->text == '-'; word = word->next)
        if (word->text[1] != '-' && word->text[strlen(word->text) - 1] == 'c')
            return word->next && *word->next->text != '"' && *word->next->text != '\'';
    return false;
}

/* Replaces the list with `shell -c "first ..."`. */
static void join(struct translation *translation, struct node *list, const char *shell,
                 const struct node *first)
{
    AUTO(buf_free) struct buf script = { 0 };
    for (const struct node *word = first; word; word = word->next)
        buf_addf(&script, "%s%s", word == first ? "" : " ", word->text);
    list->first = list->last = NULL;
    list->len = 0;
    katib_add_text(translation, list, NULL, list, shell);
    katib_add_text(translation, list, NULL, list, "-c");
    katib_add_text(translation, list, NULL, first, buf_str(&script));
}

/* Katib joins the words with spaces and hands them to a shell, and experiments rely on it. */
static int wrap_in_shell(struct translation *translation, const struct words *words,
                         struct error *err)
{
    const struct node *program = words->list->first;
    const struct node *option = program->next;
    size_t len = strlen(program->text);
    bool is_shell = len >= 2 && text_equal(program->text + len - 2, "sh");
    bool sets_variable = strchr(program->text, '=');
    if ((text_equal(program->text, "sh") || text_equal(program->text, "bash")) && option &&
        text_equal(option->text, "-c") && option->next)
        join(translation, words->list, program->text, option->next);
    else if (sets_variable || (words->need_shell && !has_bare_code(program)))
        join(translation, words->list, "sh", program);
    else if (words->needs_variables && !is_shell)
        return node_error(
            err, words->needs_variables,
            "only the pod knows the value of this $(NAME); have the code read the variable itself");
    return 0;
}

int katib_read_command(struct translation *translation, struct error *err)
{
    const struct node *container = translation->container;
    const struct node *command = node_find(container, "command");
    if (!command || (command->kind == NODE_LIST && command->len == 0))
        return node_error(err, container,
                          "has no `command`, and drover cannot see the image's entrypoint; add it "
                          "as `command`, with the image's CMD too if there are no `args`");
    struct words words = { .list =
                               katib_add_list(translation, translation->file, "command", command) };
    if (read_env(translation, err) < 0 || add_words(translation, command, &words, err) < 0 ||
        add_words(translation, node_find(container, "args"), &words, err) < 0)
        return -1;
    return wrap_in_shell(translation, &words, err);
}
