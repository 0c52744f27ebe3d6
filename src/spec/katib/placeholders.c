/* The functions of translation.h that deal with placeholders. */
#include "spec/katib/translation.h"

#include <ctype.h>
#include <string.h>

#include "spec/launch/shell_words.h"
#include "yaml/document.h"

#define PLACEHOLDER "${trialParameters."

bool katib_is_plain(const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++)
        if (strchr(" \t\n\"'\\`$|&;<>()*?[#~", text[i]))
            return false;
    return true;
}

static bool has_only_plain_values(const struct node *parameter)
{
    const struct node *values = node_member(parameter, "values");
    for (const struct node *value = values ? values->first : NULL; value; value = value->next)
        if (!*value->text || !katib_is_plain(value->text, strlen(value->text)))
            return false;
    return true;
}

/* `field` is what follows "${trialSpec.". NULL if the trial has no such field. */
static const char *find_field(const struct translation *translation, const char *field)
{
    const struct node *node = NULL;
    if (text_equal(field, "Namespace}")) {
        node = node_find(translation->input.experiment, "metadata.namespace");
        if (translation->input.namespace || !node)
            return translation->input.namespace ? translation->input.namespace : "default";
    }
    if (text_equal(field, "Kind}"))
        node = node_find(translation->job, "kind");
    if (text_equal(field, "APIVersion}"))
        node = node_find(translation->job, "apiVersion");
    const char *label = text_after(field, "Labels[");
    const char *key = label ? label : text_after(field, "Annotations[");
    if (key && text_equal(strchr(key, ']'), "]}")) {
        AUTO_FREE char *name = xstrndup(key, strcspn(key, "]"));
        node = node_member(
            node_find(translation->job, label ? "metadata.labels" : "metadata.annotations"), name);
    }
    return node ? node->text : NULL;
}

static int bind(struct translation *translation, const struct node *reference,
                struct binding *binding, struct error *err)
{
    const struct node *parameter =
        node_member(node_member(translation->file, "parameters"), reference->text);
    const char *field = text_after(reference->text, "${trialSpec.");
    if (parameter) {
        AUTO_FREE char *placeholder = xasprintf("${%s}", reference->text);
        binding->text = arena_strdup(translation->arena, placeholder);
        binding->needs_shell = !has_only_plain_values(parameter);
    } else if (field) {
        binding->text =
            text_equal(field, "Name}") ? "${run}-${task}" : find_field(translation, field);
    }
    binding->varies = parameter || text_equal(field, "Name}");
    if (binding->text)
        return 0;
    return node_error(err, reference,
                      "\"%.64s\" is neither one of `parameters` nor a field that the trial has, "
                      "such as ${trialSpec.Name}; correct it",
                      reference->text);
}

int katib_read_bindings(struct translation *translation, struct error *err)
{
    const struct node *list = node_find(translation->spec, "trialTemplate.trialParameters");
    if (!list)
        return 0;
    if (katib_check_named(list, "name reference description", err) < 0)
        return -1;
    translation->bindings = arena_alloc(translation->arena, list->len * sizeof(struct binding));
    for (const struct node *item = list->first; item; item = item->next) {
        struct binding *binding = &translation->bindings[translation->binding_count++];
        const struct node *reference;
        binding->name = node_find(item, "name")->text;
        if (katib_require_text(item, "reference", &reference, err) < 0 ||
            bind(translation, reference, binding, err) < 0)
            return -1;
    }
    return 0;
}

struct expander {
    struct translation *translation;
    const struct node *node;
    enum katib_usage usage;
    const char *at;
    struct expansion *out;
};

static void add_literal(const struct expander *expander, const char *text, size_t len)
{
    struct buf *out = &expander->out->text;
    for (size_t i = 0; i < len; i++) {
        if (text[i] == '{' && out->len > 0 && out->data[out->len - 1] == '$' &&
            expander->usage != KATIB_IN_POD)
            buf_addc(out, '$');
        buf_addc(out, text[i]);
    }
    expander->out->needs_shell |= !katib_is_plain(text, len);
}

static int expand_placeholder(struct expander *expander, struct error *err)
{
    const struct translation *translation = expander->translation;
    const char *start = expander->at + strlen(PLACEHOLDER);
    AUTO_FREE char *name = xstrndup(start, strcspn(start, "}"));
    const struct binding *binding = NULL;
    for (size_t i = 0; i < translation->binding_count && start[strlen(name)]; i++)
        if (text_equal(translation->bindings[i].name, name))
            binding = &translation->bindings[i];
    if (!binding)
        return node_error(err, expander->node,
                          PLACEHOLDER "%.64s} is not declared; add it to `trialParameters`", name);
    if (binding->varies && expander->usage == KATIB_IN_POD)
        return node_error(
            err, expander->node,
            "one pod runs many trials, so " PLACEHOLDER
            "%.64s} cannot vary here; use it only in the primary container's command, args and env",
            name);
    if (binding->varies)
        buf_adds(&expander->out->text, binding->text);
    else
        add_literal(expander, binding->text, strlen(binding->text));
    expander->out->needs_shell |= binding->needs_shell;
    expander->at = start + strlen(name) + 1;
    return 0;
}

static bool has_lower_case(const char *text)
{
    while (*text && !islower((unsigned char)*text))
        text++;
    return *text;
}

/* Kubernetes leaves a $(NAME) that it does not know as it is, and so does this. */
static bool expand_variable(struct expander *expander)
{
    const struct translation *translation = expander->translation;
    const char *start = text_after(expander->at, "$(");
    size_t len = start ? shell_words_name_len(start) : 0;
    if (len == 0 || start[len] != ')')
        return false;
    AUTO_FREE char *name = xstrndup(start, len);
    const struct node *known = node_member(node_member(translation->file, "env"), name);
    bool in_pod = katib_find_named(node_find(translation->container, "env"), name) ||
                  (node_find(translation->container, "envFrom") && !has_lower_case(name));
    if (!known && !in_pod)
        return false;
    if (known)
        buf_adds(&expander->out->text, known->text);
    else
        buf_addf(&expander->out->text, "$${%s}", name);
    expander->out->needs_shell |= !known || strpbrk(known->text, " \t\n");
    expander->out->needs_variables |= !known;
    expander->at = start + len + 1;
    return true;
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("._-", c));
}

/* Katib covers the collector's folder with an empty one, so nothing else can be there. */
static bool expand_metrics_dir(struct expander *expander)
{
    struct translation *translation = expander->translation;
    const char *at = expander->at;
    const char *rest = translation->metrics_dir ? text_after(at, translation->metrics_dir) : NULL;
    bool starts_path = at == expander->node->text || !(is_in_name(at[-1]) || strchr("/}", at[-1]));
    if (!rest || !starts_path || is_in_name(*rest))
        return false;
    buf_adds(&expander->out->text, "${output_dir}");
    translation->metrics_dir_is_named = true;
    expander->at = rest;
    return true;
}

int katib_expand(struct translation *translation, const struct node *node, enum katib_usage usage,
                 struct expansion *out, struct error *err)
{
    struct expander expander = { translation, node, usage, .out = out };
    if (expect_text(node, &expander.at, err) < 0)
        return -1;
    while (*expander.at) {
        if (text_after(expander.at, PLACEHOLDER)) {
            if (expand_placeholder(&expander, err) < 0)
                return -1;
        } else if (usage == KATIB_IN_POD ||
                   !(expand_variable(&expander) || expand_metrics_dir(&expander))) {
            add_literal(&expander, expander.at, 1);
            expander.at += usage != KATIB_IN_POD && text_after(expander.at, "$$") ? 2 : 1;
        }
        if (translation->expanded_bytes + out->text.len > DOCUMENT_MAX_TEXT)
            return node_error(err, node,
                              "filled in, the template is over the limit of %ld MiB; shorten it",
                              DOCUMENT_MAX_TEXT / MIB);
    }
    translation->expanded_bytes += out->text.len;
    return 0;
}

void expansion_free(struct expansion *expansion)
{
    buf_free(&expansion->text);
}
