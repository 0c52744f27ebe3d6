#include "spec/launch/template_fill.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "base/wildcard.h"
#include "spec/launch/original_spelling.h"
#include "spec/launch/python_repr.h"

static int check_size(size_t bytes, const struct template *template, struct error *err)
{
    if (bytes <= LAUNCH_MAX_BYTES)
        return 0;
    return node_error(err, template->node,
                      "filled in, the command and `env` are over the limit of %ld MiB; %s",
                      LAUNCH_MAX_BYTES / MIB,
                      template->uses & USE_ITEM_WORDS ? "use ${items_file}, or a smaller batch"
                                                      : "pass large values in a file");
}

static int add_envvar(const struct filler *filler, const struct template *template,
                      const char *name, struct buf *out, struct error *err)
{
    struct fill_source from = filler->from;
    const char *value = placeholder_getenv(from.context, name);
    if (filler->omits_envvars ||
        (from.context->for_display && strlist_has(&from.spec->secrets, name)))
        buf_addf(out, "${envvar:%s}", name);
    else if (value)
        buf_adds(out, value);
    else
        return node_error(err, template->node,
                          "${envvar:%s} has no value; export %s before you start drover", name,
                          name);
    return 0;
}

static void add_volume(const struct filler *filler, const struct spec_volume *volume,
                       struct buf *out)
{
    const char *folder = filler->from.context->folder;
    const char *local = volume->local;
    if (!local || filler->from.spec->capabilities.containers)
        buf_adds(out, volume->mount);
    else if (*local == '/' || !folder)
        buf_adds(out, local);
    else
        buf_addf(out, "%s/%s", folder, text_after(local, "./") ? text_after(local, "./") : local);
}

static int add_part(const struct filler *filler, const struct template *template,
                    const struct template_part *part, struct buf *out, struct error *err)
{
    struct fill_source from = filler->from;
    const json_t *value;
    switch (part->kind) {
    case TEMPLATE_PART_TEXT:
        buf_adds(out, part->text);
        break;
    case TEMPLATE_PART_PARAMETER:
        value = params_lookup(from.context->params, part->text);
        if (!value && !parameter_is_active(part->parameter, from.context->params))
            value = json_null();
        if (!value)
            return node_error(err, template->node,
                              "this task was made before the file had the parameter %s; start a "
                              "new run to use it",
                              part->text);
        value_spelling_add_value(out, from.spec, from.context->spellings, part->text, value);
        break;
    case TEMPLATE_PART_PLACEHOLDER:
        assert(part->placeholder);
        part->placeholder->add(out, from);
        break;
    case TEMPLATE_PART_ENVVAR:
        return add_envvar(filler, template, part->text, out, err);
    case TEMPLATE_PART_VOLUME:
        add_volume(filler, part->volume, out);
        break;
    }
    return 0;
}

static int add_escaped_part(const struct filler *filler, const struct template *template,
                            const struct template_part *part, struct buf *out, struct error *err)
{
    if (!filler->for_glob || part->kind == TEMPLATE_PART_TEXT)
        return add_part(filler, template, part, out, err);
    AUTO(buf_free) struct buf value = { 0 };
    if (add_part(filler, template, part, &value, err) < 0)
        return -1;
    wildcard_add_escaped(out, buf_str(&value));
    return 0;
}

int template_fill_text(struct filler *filler, const struct template *template, struct buf *out,
                       struct error *err)
{
    size_t start = out->len;
    for (const struct template_part *part = template->parts; part; part = part->next)
        if (add_escaped_part(filler, template, part, out, err) < 0 ||
            check_size(filler->bytes + out->len - start, template, err) < 0)
            return -1;
    filler->bytes += out->len - start;
    return 0;
}

static int fill_args(struct filler *filler, const struct template *template, struct strlist *out,
                     struct error *err)
{
    AUTO(strlist_free) struct strlist args = { 0 };
    const struct launch_context *context = filler->from.context;
    if (template->uses & USE_ITEM_WORDS)
        strlist_add_all(&args, context->items);
    else
        placeholder_add_args(&args, template->parts->placeholder->style, filler->from);
    for (size_t i = 0; i < args.len; i++)
        filler->bytes += strlen(args.items[i]);
    strlist_add_all(out, &args);
    return check_size(filler->bytes, template, err);
}

static int fill_word(struct filler *filler, const struct template *template, struct strlist *out,
                     struct error *err)
{
    const struct template_part *first = template->parts;
    if (first && first->placeholder && !first->placeholder->add)
        return fill_args(filler, template, out, err);
    AUTO(buf_free) struct buf word = { 0 };
    if (template_fill_text(filler, template, &word, err) < 0)
        return -1;
    strlist_push(out, buf_steal(&word));
    return 0;
}

/* True if `part` ends its template, and is a parameter that `when` leaves out of this task. */
static bool is_inactive(const struct filler *filler, const struct template_part *part)
{
    const json_t *params = filler->from.context->params;
    return part && !part->next && part->kind == TEMPLATE_PART_PARAMETER &&
           !params_lookup(params, part->text) && !parameter_is_active(part->parameter, params);
}

/* True for the --name= of --name=${name}, or the name= of Hydra. */
static bool is_assignment(const struct template_part *part)
{
    return part->kind == TEMPLATE_PART_TEXT &&
           strcspn(part->text, "= \t\n") == strlen(part->text) - 1 && strchr(part->text, '=');
}

static bool is_flag(const char *word)
{
    return *word == '-' && !strchr(word, '=') && !text_equal(word, "--");
}

static bool is_option(const struct template_part *part)
{
    return part->kind == TEMPLATE_PART_TEXT && !part->next && is_flag(part->text);
}

/* True if the word is there only to pass a parameter that is left out. */
static bool only_passes_inactive(const struct filler *filler, const struct template *word)
{
    const struct template_part *first = word->parts;
    if (!first)
        return false;
    if (is_option(first))
        return word->next && is_inactive(filler, word->next->parts);
    return is_inactive(filler, is_assignment(first) ? first->next : first);
}

/* Returns the flag of `--flag=None` or `--flag None` as a new string, or NULL. */
static char *find_null_flag(const char *before, const char *word)
{
    size_t len = strcspn(word, "=");
    if (*word == '-' && text_equal(word + len, "=None"))
        return xstrndup(word, len);
    return text_equal(word, "None") && before && is_flag(before) ? xstrdup(before) : NULL;
}

static void add_parameter_word(const struct filler *filler, const char *word, struct strlist *out)
{
    const struct strlist *omitted = filler->from.context->omitted_flags;
    AUTO_FREE char *flag = find_null_flag(out->len > 0 ? out->items[out->len - 1] : NULL, word);
    if (flag && omitted && strlist_has(omitted, flag)) {
        if (*word != '-') {
            out->len--;
            free(STEAL(out->items[out->len]));
        }
        return;
    }
    if (flag && filler->null_flags)
        strlist_add(filler->null_flags, flag);
    strlist_add(out, word);
}

int template_fill_words(struct filler *filler, const struct template *list, struct strlist *out,
                        struct error *err)
{
    for (; list; list = list->next) {
        AUTO(strlist_free) struct strlist words = { 0 };
        if (!only_passes_inactive(filler, list) &&
            fill_word(filler, list, list->uses & USE_PARAMS ? &words : out, err) < 0)
            return -1;
        for (size_t i = 0; i < words.len; i++)
            add_parameter_word(filler, words.items[i], out);
    }
    return 0;
}

/* Returns the uses for which `prepare` or `finish` has no values. */
static unsigned find_lacking(const struct launch_context *context)
{
    if (context->prepare)
        return USE_PARAMS | USE_ITEMS | USE_PREPARED_DIR;
    if (context->best)
        return context->best->task ? USE_ITEMS : USE_PARAMS | USE_ITEMS;
    return 0;
}

int template_fill_env(struct filler *filler, struct strlist *out, struct error *err)
{
    for (const struct template *value = filler->from.spec->env; value; value = value->next) {
        if ((value->uses & find_lacking(filler->from.context)) || is_inactive(filler, value->parts))
            continue;
        AUTO(buf_free) struct buf entry = { 0 };
        buf_addf(&entry, "%s=", value->node->key);
        if (template_fill_text(filler, value, &entry, err) < 0)
            return -1;
        strlist_push(out, buf_steal(&entry));
    }
    return 0;
}

void template_fill_variable(const struct filler *filler, const struct placeholder *variable,
                            struct strlist *out)
{
    const struct launch_context *context = filler->from.context;
    if (((variable->uses & USE_PREPARED_DIR) && !context->prepared_dir) ||
        ((variable->uses & USE_ITEMS) && !context->items) ||
        ((variable->uses & USE_CONFIG_FILE) && context->prepare) ||
        !placeholder_applies(filler->from.spec, variable))
        return;
    AUTO(buf_free) struct buf value = { 0 };
    variable->add(&value, filler->from);
    strlist_addf(out, "%s=%s", variable->name, buf_str(&value));
}

/* Adds every member of `object`, at any depth, under its variable's name. */
static void name_members(json_t *variables, struct buf *name, const json_t *object)
{
    size_t prefix_len = name->len;
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)object, key, member) {
        buf_set_len(name, prefix_len);
        buf_addc(name, '_');
        parameter_add_variable_part(name, key);
        if (name->len > sizeof(SPACE_VARIABLE_PREFIX) + SPACE_MAX_NAME)
            continue;
        json_object_set(variables, buf_str(name), member);
        name_members(variables, name, member);
    }
}

static void apply_spellings(struct fill_source from, json_t *variables)
{
    for (size_t i = 0; i < from.spec->space.len; i++) {
        const struct parameter *parameter = from.spec->space.parameters[i];
        const json_t *value = json_object_get(variables, parameter->variable);
        json_t *typed =
            value_spelling_find(from.spec, from.context->spellings, parameter->name, value);
        if (typed)
            json_object_set(variables, parameter->variable, typed);
    }
}

void template_fill_param_variables(const struct filler *filler, struct strlist *out)
{
    AUTO_JSON json_t *variables = json_object();
    AUTO(buf_free) struct buf prefix = { 0 };
    buf_adds(&prefix, SPACE_VARIABLE_PREFIX);
    name_members(variables, &prefix, filler->from.context->params);
    apply_spellings(filler->from, variables);

    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value) {
        AUTO(buf_free) struct buf text = { 0 };
        python_repr_add_str(&text, value);
        strlist_addf(out, "%s=%s", name, buf_str(&text));
    }
}
