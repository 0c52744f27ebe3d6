/* launch_add_reproduction(): a task as a line of shell, with no more in it than the task needs. */
#include "spec/launch/launch.h"

#include <inttypes.h>
#include <string.h>

#include "base/shell_script_argv.h"
#include "base/text.h"
#include "spec/config/config.h"
#include "spec/launch/template_fill.h"

static bool mentions(const struct spec *spec, const char *variable)
{
    return template_mentions(spec->command, variable);
}

static bool needs_param_variables(const struct spec *spec)
{
    for (size_t i = 0; i < spec->space.len; i++) {
        const struct parameter *parameter = spec->space.parameters[i];
        if (!parameter->is_group && !template_passes(spec->command, parameter) &&
            !template_passes(spec->env, parameter))
            return true;
    }
    return mentions(spec, SPACE_VARIABLE_PREFIX);
}

static bool needs_variable(const struct spec *spec, const struct placeholder *variable)
{
    unsigned passed = template_uses(spec->command) | template_uses(spec->env);
    if (!placeholder_applies(spec, variable))
        return false;
    if (variable->uses & USE_PARAMS)
        return needs_param_variables(spec);
    return mentions(spec, variable->name) ||
           ((variable->uses & USE_ITEMS) && !(passed & USE_ITEMS)) ||
           (variable->uses & (USE_PORT | USE_CONFIG_FILE) & ~passed);
}

/* Appends the variables that the task needs, and returns their `uses`. */
static unsigned add_variables(const struct filler *filler, struct strlist *words)
{
    const struct spec *spec = filler->from.spec;
    unsigned uses = 0;
    for (const struct placeholder *variable = placeholder_variables; variable->name; variable++) {
        if (needs_variable(spec, variable)) {
            template_fill_variable(filler, variable, words);
            uses |= variable->uses;
        }
    }
    if (needs_param_variables(spec))
        template_fill_param_variables(filler, words);
    return uses;
}

static void add_word(struct buf *out, const char *word)
{
    text_add_shell_word(out, word);
    buf_addc(out, ' ');
}

static void add_setup(struct buf *out, const struct launch_context *context, const char *folder,
                      unsigned uses)
{
    if (uses & (USE_CHECKPOINT_DIR | USE_OUTPUT_DIR | USE_PARAMS_FILE | USE_ITEMS_FILE)) {
        buf_adds(out, "mkdir -p ");
        if (uses & USE_CHECKPOINT_DIR)
            add_word(out, context->checkpoint_dir);
        if (uses & USE_OUTPUT_DIR)
            add_word(out, context->output_dir);
        if (!(uses & (USE_CHECKPOINT_DIR | USE_OUTPUT_DIR)))
            add_word(out, folder);
        buf_adds(out, "&& ");
    }
    if ((uses & USE_PREPARED_DIR) && context->prepared_dir) {
        buf_adds(out, "drover pull ");
        add_word(out, context->run);
        add_word(out, folder);
        buf_adds(out, "--task 0 && ");
    }
    if (uses & USE_PARAMS_FILE) {
        AUTO_FREE char *json = json_format_for_yaml(context->params);
        buf_adds(out, "printf %s ");
        add_word(out, json);
        buf_adds(out, "> ");
        add_word(out, context->params_file);
        buf_adds(out, "&& ");
    }
    if (uses & USE_CONFIG_FILE) {
        buf_adds(out, "drover config ");
        add_word(out, context->run);
        buf_addf(out, "%" PRId64 " > ", context->task);
        add_word(out, context->config_file);
        buf_adds(out, "&& ");
    }
    if ((uses & USE_ITEMS_FILE) && context->items) {
        buf_adds(out, "printf '%s\\n' ");
        for (size_t i = 0; i < context->items->len; i++)
            add_word(out, context->items->items[i]);
        buf_adds(out, "> ");
        add_word(out, context->items_file);
        buf_adds(out, "&& ");
    }
}

/* One word on one line, without the $'...' that not every shell knows. */
static char *quote_script(const char *script)
{
    struct buf word = { 0 };
    if (!strchr(script, '\n')) {
        text_add_shell_word(&word, script);
        return buf_steal(&word);
    }
    buf_adds(&word, "\"$(printf '%s\\n'");
    while (*script) {
        AUTO_FREE char *line = xstrndup(script, strcspn(script, "\n"));
        script += strlen(line) + (script[strlen(line)] == '\n');
        buf_addc(&word, ' ');
        text_add_shell_word(&word, line);
    }
    buf_adds(&word, ")\"");
    return buf_steal(&word);
}

int launch_add_reproduction(const struct spec *spec, const char *run, int64_t task,
                            const json_t *params, const struct strlist *items,
                            const struct strlist *omitted_flags, const struct strlist *variables,
                            struct buf *out, struct error *err)
{
    if (spec->kind == SPEC_QUEUE && !items)
        return spec_refuse(spec, "items", err, "this task has none");
    if (spec->chain || (template_uses(spec->items_path) & USE_PREPARED_DIR))
        return spec_refuse(spec, "items", err, "this task started from files that are gone");
    AUTO_FREE char *folder = xasprintf("%s-%" PRId64, run, task);
    AUTO_FREE char *checkpoint_dir = xasprintf("%s/checkpoint", folder);
    AUTO_FREE char *output_dir = xasprintf("%s/output", folder);
    AUTO_FREE char *prepared_dir = xasprintf("%s/0", folder);
    AUTO_FREE char *params_file = xasprintf("%s/params.json", folder);
    AUTO_FREE char *items_file = xasprintf("%s/items.txt", folder);
    AUTO_FREE char *config_file = spec->config.path ? config_name_copy(spec, folder) : NULL;
    const struct launch_context context = {
        .run = run,
        .task = task,
        .attempt = 1,
        .port = spec->serve.port,
        .params = params,
        .items = items,
        .items_file = items_file,
        .checkpoint_dir = checkpoint_dir,
        .output_dir = output_dir,
        .prepared_dir = spec->has_prepare ? prepared_dir : NULL,
        .params_file = params_file,
        .config_file = config_file,
        .omitted_flags = omitted_flags,
    };
    struct filler filler = { .from = { spec, &context }, .for_shell = true };

    AUTO(strlist_free) struct strlist words = { 0 };
    if (variables)
        strlist_add_all(&words, variables);
    if (template_fill_env(&filler, &words, err) < 0)
        return -1;
    unsigned uses = add_variables(&filler, &words);
    if (spec->script) {
        shell_add_typed_words(&words, spec->script);
        strlist_push(&words, quote_script(spec->script));
    } else if (template_fill_words(&filler, spec->command, &words, err) < 0) {
        return -1;
    }

    add_setup(out, &context, folder,
              uses | template_uses(spec->command) | template_uses(spec->env));
    for (size_t i = 0; i < words.len; i++)
        buf_addf(out, "%s%s", i > 0 ? " " : "", words.items[i]);
    return 0;
}
