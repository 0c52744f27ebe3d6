#include "spec/keys/finish.h"

#include <ctype.h>
#include <string.h>

#include "spec/keys.h"
#include "spec/keys/gpu_request.h"
#include "spec/launch/command_parse.h"
#include "spec/launch/shell_words.h"
#include "yaml/expect.h"

#define BEST_VARIABLE_PREFIX "DROVER_BEST_"
#define USE_WINNER (USE_PARAMS | USE_BEST_DIR)

#define FINISH_SCHEMA                                                                              \
    "{\"anyOf\": [" WORDS_SCHEMA ", " KEYS_SCHEMA(                                                 \
        "\"command\": " WORDS_SCHEMA ", \"script\": " TEXT_SCHEMA ", \"timeout\": " AMOUNT_SCHEMA  \
        ", \"resources\": {\"$ref\": \"#/properties/resources\"}") "]}"

static int check_keys(const struct node *finish, struct error *err)
{
    static const char *const names[] = { "command", "script", "resources", "timeout" };
    for (const struct node *member = finish->first; member && member->key; member = member->next) {
        AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = member->key };
        bool is_known = false;
        for (size_t i = 0; i < ARRAY_LEN(names); i++) {
            alternatives_offer(&known, names[i]);
            is_known = is_known || text_equal(member->key, names[i]);
        }
        if (!is_known)
            return node_key_error(err, member, "unknown key; %s", alternatives_remedy(&known));
    }
    const struct node *resources = node_find(finish, "resources");
    return resources ? keys_read_as("resources", resources, NULL, err) : 0;
}

const struct value_type type_finish = { "text, list or map", FINISH_SCHEMA,
                                        .check_keys = check_keys };

static int check_kind(const struct spec *spec, const struct node *finish, struct error *err)
{
    if (spec->kind == SPEC_JOB)
        return node_key_error(err, finish,
                              "is for a sweep or a queue; for a single job, put both commands in "
                              "one `script`");
    if (spec->items.from == ITEMS_REDIS)
        return node_key_error(err, finish,
                              "a list in Redis can always get more items, so the queue has no "
                              "last task; run the command after `drover run`");
    return 0;
}

/* Returns the variable that holds what a placeholder of `finish` would, or NULL. */
static const char *find_variable(const struct spec *spec, const char *name)
{
    const struct placeholder *builtin = placeholder_find(placeholders, name);
    for (const struct placeholder *row = placeholder_variables; builtin && row->name; row++)
        if (row->add == builtin->add && !(row->uses & (USE_ITEMS | USE_PORT)))
            return row->name;
    const char *rest = text_after(name, BEST_PREFIX);
    const struct parameter *parameter = rest ? space_find(&spec->space, rest) : NULL;
    return parameter ? parameter->variable : NULL;
}

/* No shell accepts a dot in the name of a variable. Another name may be the script's own. */
static int check_script_placeholders(struct spec *spec, const struct node *script,
                                     struct error *err)
{
    for (const char *at = script->text; (at = strstr(at, "${")); at += 2) {
        AUTO_FREE char *name = xstrndup(at + 2, strcspn(at + 2, "}"));
        AUTO_FREE char *assignment = xasprintf("%s=", name);
        const char *variable = find_variable(spec, name);
        if (text_after(name, BEST_PREFIX))
            return node_error(err, script,
                              "${%.200s} is not filled in inside a script; write \"$%s\"", name,
                              variable ? variable : SPACE_VARIABLE_PREFIX "_NAME");
        if (variable && !strstr(script->text, assignment) &&
            !node_member(node_find(spec->document, "env"), name))
            node_warn(&spec->warnings, script,
                      "${%s} is not filled in inside a script; write \"$%s\"", name, variable);
    }
    return 0;
}

static void warn_if_unknown(struct spec *spec, const struct node *script, const char *name)
{
    const char *rest = text_after(name, BEST_VARIABLE_PREFIX);
    AUTO_FREE char *as_parameter = xasprintf(SPACE_VARIABLE_PREFIX "_%s", rest ? rest : "");
    struct suggestion suggestion = { .typed = name };
    const char *meant = NULL;
    if (placeholder_find(placeholder_variables, name))
        return;
    for (const struct placeholder *row = placeholder_variables; row->name; row++)
        suggestion_offer(&suggestion, row->name);
    for (size_t i = 0; i < spec->space.len; i++) {
        const char *variable = spec->space.parameters[i]->variable;
        if (text_after(name, variable)) /* It may be a member of a value that is a map. */
            return;
        suggestion_offer(&suggestion, variable);
        meant = text_equal(variable, as_parameter) ? variable : meant;
    }
    meant = meant ? meant : suggestion.best;
    node_warn(&spec->warnings, script, "drover sets no %.200s%s%s%s", name,
              meant ? "; did you mean " : "", meant ? meant : "", meant ? "?" : "");
}

static void warn_of_unknown_variables(struct spec *spec, const struct node *script)
{
    static const char *const prefixes[] = { "DROVER_BEST", "DROVER_RESULT", SPACE_VARIABLE_PREFIX };
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
        for (const char *at = script->text; (at = strstr(at, prefixes[i])); at++) {
            AUTO_FREE char *name = xstrndup(at, shell_words_name_len(at));
            if (!text_equal(name, SPACE_VARIABLE_PREFIX "_"))
                warn_if_unknown(spec, script, name);
        }
    }
}

static int read_script(struct spec *spec, const struct node *script, struct error *err)
{
    if (expect_text(script, &spec->finish.script, err) < 0 ||
        check_script_placeholders(spec, script, err) < 0)
        return -1;
    warn_of_unknown_variables(spec, script);
    return command_read_script(spec, script, &spec->finish.command, err);
}

static int read_command(struct spec *spec, const struct node *finish, struct error *err)
{
    const struct node *command = node_find(finish, "command");
    const struct node *script = node_find(finish, "script");
    if (command && script)
        return node_key_error(err, script, "cannot be used with `command`; remove one of them");
    if (script)
        return read_script(spec, script, err);
    if (!command)
        return node_key_error(err, finish, "has nothing to run; add `command` or `script`");
    if (command_read(spec, command, TEMPLATE_FIRST | TEMPLATE_FINISH, &spec->finish.command, err) <
        0)
        return -1;
    unsigned uses = template_uses(spec->finish.command);
    spec->finish.needs_winner = uses & USE_WINNER;
    if ((uses & (USE_WINNER | USE_BEST_RESULT)) && !spec->metric.name)
        return node_error(err, command,
                          "needs the best task, but nothing ranks them; add `metric`");
    return 0;
}

/* It has the whole of a GPU that tasks share. `own` replaces a list, and does not add to it. */
static struct spec_resources inherit_resources(const struct spec_resources *of_task,
                                               const struct node *own)
{
    struct spec_resources resources = *of_task;
    resources.gpu_types = resources.limits = (struct strlist){ 0 };
    if (!node_find(own, "gpu_type"))
        strlist_add_all(&resources.gpu_types, &of_task->gpu_types);
    for (size_t i = 0; i < of_task->limits.len && !node_find(own, "limits"); i++) {
        const char *rest = text_after(of_task->limits.items[i], of_task->gpu_resource);
        if (!rest || *rest != '=') /* That one is counted in `gpus`. */
            strlist_add(&resources.limits, of_task->limits.items[i]);
    }
    return resources;
}

static int settle_resources(struct spec *spec, const struct node *own, struct error *err)
{
    struct spec_resources *resources = &spec->finish.resources;
    const struct node *max_memory = node_find(own, "max_memory");
    bool can_grow =
        resources->memory_bytes && resources->memory_bytes <= resources->max_memory_bytes;
    if (resources->gpus != spec->resources.gpus && spec->capabilities.cluster_keys &&
        gpu_request_is_in_pod(spec))
        return node_error(err, node_find(own, "gpu"),
                          "`pod` sets the GPUs of every worker; move those to resources.gpu");
    if (max_memory && !can_grow)
        return node_error(err, max_memory,
                          "needs a `memory` to grow from that is no larger; set one, or remove it");
    resources->max_memory_bytes = can_grow ? resources->max_memory_bytes : 0;
    resources->tasks_per_gpu = 1;
    resources->gpu_auto = false;

    /* All spot nodes may have GPUs, and so be tainted against a pod that asks for none. */
    if (resources->spot == SPOT_WANTED && !node_find(own, "spot") && resources->gpus == 0 &&
        spec->resources.gpus > 0)
        resources->spot = SPOT_PREFERRED;
    return 0;
}

/* The table of keys can only fill in the spec's `resources`, so they are swapped for that time. */
static int read_resources(struct spec *spec, const struct node *own, struct error *err)
{
    struct spec_resources of_task = spec->resources;
    spec->resources = inherit_resources(&of_task, own);
    int result = own ? keys_read_as("resources", own, spec, err) : 0;
    spec->finish.resources = spec->resources;
    spec->resources = of_task;
    return result < 0 ? -1 : settle_resources(spec, own, err);
}

int finish_resolve(struct spec *spec, struct error *err)
{
    const struct node *finish = node_find(spec->document, "finish");
    if (!finish)
        return 0;
    struct value_input timeout = { spec, keys_find("timeout"), node_find(finish, "timeout"),
                                   &spec->finish.timeout_ms };
    if (check_kind(spec, finish, err) < 0 || read_command(spec, finish, err) < 0 ||
        (timeout.node && type_duration.read(&timeout, err) < 0))
        return -1;
    return read_resources(spec, node_find(finish, "resources"), err);
}

static bool is_in_file_name(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_-.", c));
}

static bool text_names_file(const char *text, const char *path)
{
    for (const char *at = text; at && (at = strstr(at, path)); at++)
        if ((at == text || !is_in_file_name(at[-1])) && !is_in_file_name(at[strlen(path)]))
            return true;
    return false;
}

bool finish_names_file(const struct spec *spec, const char *path)
{
    for (const struct template *word = spec->finish.command; word; word = word->next) {
        const struct template_part *part = word->parts;
        if (part && part->kind == TEMPLATE_PART_TEXT && text_names_file(part->text, path))
            return true;
    }
    return (template_uses(spec->finish.command) & USE_PROGRAM) && text_equal(spec->program, path);
}
