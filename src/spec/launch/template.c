#include "spec/launch/template.h"

#include <ctype.h>
#include <string.h>

#include "spec/keys/volume.h"
#include "spec/launch/shell_words.h"
#include "wire/agent_token.h"
#include "yaml/document.h"
#include "yaml/expect.h"

struct parser {
    struct spec *spec;
    struct template *template;
    struct template_part **end;
    unsigned flags;
};

static void add_part(struct parser *parser, struct template_part part)
{
    struct template_part *added = arena_alloc(&parser->spec->arena, sizeof(*added));
    *added = part;
    *parser->end = added;
    parser->end = &added->next;
}

static void add_text(struct parser *parser, const char *text, size_t len)
{
    if (len > 0)
        add_part(parser,
                 (struct template_part){ .kind = TEMPLATE_PART_TEXT,
                                         .text = arena_strndup(&parser->spec->arena, text, len) });
}

static int unknown_placeholder(const struct parser *parser, const char *name, struct error *err)
{
    const struct node *node = parser->template->node;
    const struct space *space = &parser->spec->space;
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < space->len; i++)
        suggestion_offer(&suggestion, space->parameters[i]->name);
    for (const struct placeholder *row = placeholders; row->name; row++)
        if (!(row->uses & USE_FINISH))
            suggestion_offer(&suggestion, row->name);

    AUTO(buf_free) struct buf remedy = { 0 };
    if (suggestion.best)
        buf_addf(&remedy, "did you mean ${%s}? Otherwise", suggestion.best);
    else if (isupper((unsigned char)*name) && shell_words_name_len(name) == strlen(name))
        buf_addf(&remedy, "write ${envvar:%.64s} for your own variable, or", name);
    else
        buf_adds(&remedy, "add a parameter of that name, or");
    return node_error(err, node, "unknown placeholder ${%.200s}; %s write $${ for a literal ${",
                      name, buf_str(&remedy));
}

/* Returns the placeholder of `finish` that a likely guess at its name stands for, or NULL. */
static const char *find_guessed(const char *name)
{
    static const char *const guesses[][2] = {
        { "best.task", "best_task" },   { "best.value", "best_value" },
        { "best.score", "best_value" }, { "best_score", "best_value" },
        { "results", "results_file" },  { "best.args", "args" },
    };
    for (size_t i = 0; i < ARRAY_LEN(guesses); i++)
        if (text_equal(name, guesses[i][0]))
            return guesses[i][1];
    return NULL;
}

static int unknown_in_finish(const struct parser *parser, const char *name, struct error *err)
{
    const struct node *node = parser->template->node;
    const struct space *space = &parser->spec->space;
    if (space_find(space, name))
        return node_error(err, node, "for the winner's value, write ${" BEST_PREFIX "%s}", name);
    AUTO(strlist_free) struct strlist known = { 0 };
    for (size_t i = 0; i < space->len; i++)
        strlist_addf(&known, BEST_PREFIX "%s", space->parameters[i]->name);
    for (const struct placeholder *row = placeholders; row->name; row++)
        strlist_add(&known, row->name);
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < known.len; i++)
        suggestion_offer(&suggestion, known.items[i]);
    const char *meant = find_guessed(name) ? find_guessed(name) : suggestion.best;
    if (meant)
        return node_error(err, node, "unknown placeholder ${%.200s}; did you mean ${%s}?", name,
                          meant);
    return node_error(err, node,
                      "unknown placeholder ${%.200s}; the winner's are ${best.NAME} for a "
                      "parameter, ${best.output_dir}, ${best_task} and ${best_value}",
                      name);
}

static int refuse_secret(const struct node *node, const char *name, struct error *err)
{
    bool in_env = text_equal(node->parent->key, "env");
    AUTO_FREE char *remedy =
        in_env ? xasprintf("export it as %.200s, and list that in `secrets` instead", node->key)
               : xasprintf("have the task read the variable itself, as \"$%s\" does in a `script`",
                           name);
    return node_error(err, node,
                      "${envvar:%s} is in `secrets`, which reach a cluster only as a Secret; %s",
                      name, remedy);
}

static int add_envvar(struct parser *parser, const char *name, struct error *err)
{
    struct spec *spec = parser->spec;
    const struct node *node = parser->template->node;
    if (!*name || shell_words_name_len(name) != strlen(name))
        return node_error(err, node, "${envvar:%.64s} names no variable; use letters, digits and _",
                          name);
    if (text_equal(name, AGENT_TOKEN_VARIABLE))
        return node_error(err, node, "drover sets %s itself; choose another name", name);
    if (spec->capabilities.stores_secrets && strlist_has(&spec->secrets, name))
        return refuse_secret(node, name, err);
    if (!strlist_has(&spec->variables, name))
        strlist_add(&spec->variables, name);
    if (spec->variables.len > DOCUMENT_MAX_KEYS)
        return node_error(err, node, "over the limit of %d variables; use fewer",
                          DOCUMENT_MAX_KEYS);
    add_part(parser, (struct template_part){ .kind = TEMPLATE_PART_ENVVAR, .text = name });
    return 0;
}

static int add_volume(struct parser *parser, const char *name, struct error *err)
{
    const struct spec_volume *volume;
    if (volume_find(parser->spec, parser->template->node, name, &volume, err) < 0)
        return -1;
    add_part(parser, (struct template_part){ .kind = TEMPLATE_PART_VOLUME, .volume = volume });
    return 0;
}

static int add_builtin(struct parser *parser, const struct placeholder *placeholder, bool alone,
                       struct error *err)
{
    const struct node *node = parser->template->node;
    const char *name = placeholder->name;
    if ((placeholder->uses & USE_FINISH) && !(parser->flags & TEMPLATE_FINISH))
        return node_error(err, node, "${%s} has a value only in the command of `finish`", name);
    if ((placeholder->uses & USE_ITEMS) && (parser->flags & TEMPLATE_FINISH))
        return node_error(err, node,
                          "runs once for all items, so it has no ${%s}; ${results_file} lists them",
                          name);
    if ((placeholder->uses & USE_ITEMS) && !node_find(parser->spec->document, "items"))
        return node_error(err, node, "${%s} has no value; add `items`", name);
    if ((placeholder->uses & USE_ITEM) && parser->spec->items.batch > 1)
        return node_error(err, node,
                          "a task of a batch has many items, so no ${%s}; use ${items} for a word "
                          "each, or ${items_file} for a file of them",
                          name);
    if (!placeholder->add && !alone && node->text && strstr(node->text, "\u00a0"))
        return node_error(err, node,
                          "a no-break space joins ${%s} to another word; retype the space", name);
    if (!placeholder->add && !(alone && (parser->flags & TEMPLATE_WORD)))
        return node_error(err, node,
                          "${%s} makes several words, so it must be a word of the command by "
                          "itself; move it, or use %s",
                          name,
                          placeholder->uses & USE_ITEMS ? "${item} or ${items_file}"
                                                        : "${args_json} or single parameters");
    if ((placeholder->uses & USE_LATEST_CHECKPOINT) && !(parser->flags & TEMPLATE_RESUME))
        return node_error(err, node, "a first attempt has no ${%s}; move it to `resume_args`",
                          name);
    if ((placeholder->uses & USE_LATEST_CHECKPOINT) && !parser->spec->checkpoint_complete)
        return node_error(err, node,
                          "${%s} is the newest match of checkpoint.complete; add that, as in "
                          "checkpoint: {complete: \"*.ckpt\"}",
                          name);
    if ((placeholder->uses & USE_PORT) && !node_find(parser->spec->document, "serve"))
        return node_error(err, node, "${%s} has no value; add `serve`", name);
    if ((placeholder->uses & USE_CONFIG_FILE) && !parser->spec->config.path)
        return node_error(err, node, "${%s} has no value; add `config`", name);
    if ((placeholder->uses & USE_PROGRAM) && !parser->spec->program)
        return node_error(err, node, "${%s} has no value; add `program`", name);
    if ((placeholder->uses & USE_PREPARED_DIR) && !node_find(parser->spec->document, "prepare"))
        return node_error(err, node, "${%s} has no value; add `prepare`", name);
    if ((placeholder->uses & USE_PREPARED_DIR) && (parser->flags & TEMPLATE_PREPARE))
        return node_error(err, node, "${%s} does not exist yet; write to ${output_dir}", name);
    parser->template->uses |= placeholder->uses;
    add_part(parser, (struct template_part){ .kind = TEMPLATE_PART_PLACEHOLDER,
                                             .placeholder = placeholder });
    return 0;
}

/* `alone` says that the placeholder is all of the text. */
static int add_placeholder(struct parser *parser, const char *name, bool alone, struct error *err)
{
    const struct node *node = parser->template->node;
    const struct placeholder *builtin = placeholder_find(placeholders, name);
    bool in_finish = parser->flags & TEMPLATE_FINISH;
    const char *parameter_name = !in_finish ? name : builtin ? NULL : text_after(name, BEST_PREFIX);
    const struct parameter *parameter =
        parameter_name ? space_find(&parser->spec->space, parameter_name) : NULL;
    /* W&B commands start with ${env}, even in sweeps over a parameter named env. */
    bool is_env_macro = alone && (parser->flags & TEMPLATE_FIRST) && text_equal(name, "env");
    if (parameter && !is_env_macro && !(parser->flags & TEMPLATE_MACROS)) {
        if (builtin && !(builtin->uses & USE_FINISH) &&
            (parser->spec->config.path || !(builtin->uses & USE_CONFIG_FILE)))
            node_warn(&parser->spec->warnings, node,
                      "${%s} is your parameter, which hides the built-in placeholder of that "
                      "name; rename the parameter if you need both",
                      name);
        parser->template->uses |= USE_SOME_PARAMS;
        add_part(parser, (struct template_part){ TEMPLATE_PART_PARAMETER, parameter_name,
                                                 .parameter = parameter });
        return 0;
    }
    if (builtin)
        return add_builtin(parser, builtin, alone, err);
    const char *volume = text_after(name, "volume.");
    if (volume)
        return add_volume(parser, volume, err);
    const char *variable = text_after(name, "envvar:");
    if (variable)
        return add_envvar(parser, variable, err);
    return in_finish ? unknown_in_finish(parser, name, err)
                     : unknown_placeholder(parser, name, err);
}

static int add_parts(struct parser *parser, const char *text, struct error *err)
{
    const char *rest = text;
    for (const char *open; (open = strstr(rest, "${"));) {
        if (open > rest && open[-1] == '$') {
            add_text(parser, rest, (size_t)(open - rest));
            rest = open + 1;
            continue;
        }
        const char *close = strchr(open, '}');
        if (!close)
            return node_error(err, parser->template->node,
                              "a ${ is never closed; add the }, or write $${ for a literal ${");
        add_text(parser, rest, (size_t)(open - rest));
        const char *name =
            arena_strndup(&parser->spec->arena, open + 2, (size_t)(close - open - 2));
        if (add_placeholder(parser, name, open == text && !close[1], err) < 0)
            return -1;
        rest = close + 1;
    }
    add_text(parser, rest, strlen(rest));
    return 0;
}

int template_parse(struct spec *spec, const struct node *node, const char *text, unsigned flags,
                   struct template **out, struct error *err)
{
    struct template *template = arena_alloc(&spec->arena, sizeof(*template));
    template->node = node;
    struct parser parser = { spec, template, &template->parts, flags };
    if ((flags & TEMPLATE_LITERAL) || spec->is_profile_only)
        add_text(&parser, text, strlen(text));
    else if (add_parts(&parser, text, err) < 0)
        return -1;
    if ((flags & TEMPLATE_PREPARE) && (template->uses & (USE_PARAMS | USE_ITEMS)))
        return node_error(err, node, "runs once for all tasks, so it has no %s; remove \"%.64s\"",
                          template->uses & USE_ITEMS ? "items" : "parameters", text);
    *out = template;
    return 0;
}

unsigned template_uses(const struct template *list)
{
    unsigned uses = 0;
    for (; list; list = list->next)
        uses |= list->uses;
    return uses;
}

bool template_mentions(const struct template *list, const char *text)
{
    for (; list; list = list->next)
        for (const struct template_part *part = list->parts; part; part = part->next)
            if (part->kind == TEMPLATE_PART_TEXT && strstr(part->text, text))
                return true;
    return false;
}

bool template_passes(const struct template *list, const struct parameter *parameter)
{
    for (const struct template *template = list; template; template = template->next) {
        if (template->uses & USE_ALL_PARAMS)
            return true;
        for (const struct template_part *part = template->parts; part; part = part->next)
            if (part->parameter == parameter)
                return true;
    }
    return parameter->group && template_passes(list, parameter->group);
}
