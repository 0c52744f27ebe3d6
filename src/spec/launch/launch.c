#include "spec/launch/launch.h"

#include <string.h>

#include "model/ids.h"
#include "spec/config/config.h"
#include "spec/keys/build.h"
#include "spec/keys/gang.h"
#include "spec/launch/python_repr.h"
#include "spec/launch/template_fill.h"
#include "spec/sweep/objectives.h"
#include "wire/agent_paths.h"
#include "wire/secret_mask.h"

static int add_secrets(struct fill_source from, struct strlist *env, struct error *err)
{
    const struct strlist *names = &from.spec->secrets;
    for (size_t i = 0; i < names->len; i++) {
        const char *value = placeholder_getenv(from.context, names->items[i]);
        if (!value)
            return node_error(err, node_member(from.spec->document, "secrets"),
                              "%s is not set; export it before you start drover", names->items[i]);
        if (!from.context->for_display)
            strlist_addf(env, "%s=%s", names->items[i], value);
    }
    return 0;
}

/* Tells the agent what to mask. On a cluster only it has the values of the secrets. */
static void add_mask_variables(struct fill_source from, struct strlist *env)
{
    const struct spec *spec = from.spec;
    struct buf names = { 0 };
    for (size_t i = 0; i < spec->secrets.len; i++)
        buf_addf(&names, "%s%s", i ? " " : MASK_SECRETS_VARIABLE "=", spec->secrets.items[i]);
    if (names.len > 0)
        strlist_push(env, buf_steal(&names));
    for (size_t i = 0; i < spec->variables.len; i++) {
        const char *value = placeholder_getenv(from.context, spec->variables.items[i]);
        if (value && !strlist_has(&spec->secrets, spec->variables.items[i]))
            strlist_addf(env, MASK_ENVVAR_PREFIX "%s=%s", spec->variables.items[i], value);
    }
}

/* The submitter's environment reaches a local task, but no pod. */
static bool is_inherited(struct fill_source from, const char *name)
{
    return from.spec->capabilities.stores_secrets ? strlist_has(&from.spec->secrets, name)
                                                  : placeholder_getenv(from.context, name) != NULL;
}

static void add_wandb_variables(const struct spec *spec, struct strlist *env)
{
    static const char *const labels[][2] = { { "entity", "WANDB_ENTITY" },
                                             { "project", "WANDB_PROJECT" } };
    for (size_t i = 0; i < ARRAY_LEN(labels); i++) {
        const struct node *label = node_find(spec->document, labels[i][0]);
        if (label && label->text && !strlist_getenv(env, labels[i][1]))
            strlist_addf(env, "%s=%s", labels[i][1], label->text);
    }
    AUTO(buf_free) struct buf metrics = { 0 };
    objectives_add_names(spec, &metrics);
    strlist_addf(env, "_DROVER_METRIC=%s", buf_str(&metrics));
    strlist_addf(env, "_DROVER_STEP=%s", spec->metric.step ? spec->metric.step : "");
}

static int build_env(struct filler *filler, struct strlist *env, struct error *err)
{
    if (template_fill_env(filler, env, err) < 0)
        return -1;
    build_extend_env(filler->from.spec, env);
    if (!filler->from.spec->capabilities.stores_secrets && add_secrets(filler->from, env, err) < 0)
        return -1;
    if (!filler->from.context->for_display)
        add_mask_variables(filler->from, env);
    if (!strlist_getenv(env, "PYTHONUNBUFFERED") && !is_inherited(filler->from, "PYTHONUNBUFFERED"))
        strlist_add(env, "PYTHONUNBUFFERED=1");
    for (const struct placeholder *variable = placeholder_variables; variable->name; variable++)
        template_fill_variable(filler, variable, env);
    template_fill_param_variables(filler, env);
    if (filler->from.spec->wandb && !filler->from.context->prepare)
        add_wandb_variables(filler->from.spec, env);
    return 0;
}

/* Makes the text of the file of items, if the task may read it. */
static int build_items(struct fill_source from, unsigned uses, struct launch *launch,
                       struct error *err)
{
    const struct strlist *items = from.context->items;
    const struct node *node = node_member(from.spec->document, "items");
    bool batched = from.spec->items.batch > 1;
    if (!batched && items->len > 1 && ((uses & USE_ITEM) || !(uses & USE_ITEMS)))
        return node_key_error(err, node,
                              "this task was made as a batch; put `batch` back to run it");
    if (!batched && !(uses & USE_ITEMS_FILE))
        return 0;
    AUTO(buf_free) struct buf text = { 0 };
    for (size_t i = 0; i < items->len; i++) {
        if (strpbrk(items->items[i], "\r\n") && (uses & USE_ITEMS) != USE_ITEM_WORDS)
            return node_key_error(err, node,
                                  "an item has a line break, so a file cannot list it; pass it "
                                  "with ${items} alone");
        buf_addf(&text, "%s\n", items->items[i]);
    }
    launch->items_text = buf_steal(&text);
    return 0;
}

static int build_task(struct filler *filler, struct launch *launch, struct error *err)
{
    const struct spec *spec = filler->from.spec;
    const struct launch_context *context = filler->from.context;
    const struct template *resume_args = context->restored ? spec->resume_args : NULL;
    if (spec->kind == SPEC_QUEUE && !context->items)
        return spec_refuse(spec, "items", err, "this task has none; start a new run to use them");
    if (template_fill_words(filler, spec->command, &launch->argv, err) < 0)
        return -1;
    /* After `sh -c SCRIPT`, the next word is $0 and the rest are "$@". */
    if (resume_args && spec->script)
        strlist_add(&launch->argv, "sh");
    if (template_uses(resume_args) & USE_LATEST_CHECKPOINT)
        strlist_addf(&launch->env, AGENT_PATHS_RESUME_ARGS_VARIABLE "=%zu", launch->argv.len);
    if (template_fill_words(filler, resume_args, &launch->argv, err) < 0)
        return -1;
    if (launch->argv.len == 0)
        return node_error(err, spec->command->node, "has no words; start it with a program");

    if (spec->metric_file) {
        AUTO(buf_free) struct buf path = { 0 };
        if (template_fill_text(filler, spec->metric_file, &path, err) < 0)
            return -1;
        launch->metric_file = buf_steal(&path);
    }
    unsigned uses =
        template_uses(spec->command) | template_uses(resume_args) | template_uses(spec->env);
    if (uses & USE_PARAMS_FILE)
        launch->params_text = json_format_for_yaml(context->params);
    if (spec->config.path && config_render(spec, context->params, &launch->config_text, err) < 0)
        return -1;
    return spec->kind == SPEC_QUEUE ? build_items(filler->from, uses, launch, err) : 0;
}

int launch_build(const struct spec *spec, const struct launch_context *context, struct launch *out,
                 struct error *err)
{
    struct filler filler = { .from = { spec, context } };
    AUTO(launch_free) struct launch launch = { 0 };
    int result = context->prepare ? template_fill_words(&filler, spec->prepare, &launch.argv, err)
                                  : build_task(&filler, &launch, err);
    if (result < 0 || build_env(&filler, &launch.env, err) < 0)
        return -1;
    if (context->rank)
        gang_extend_launch(spec, context->rank, &launch);
    *out = launch;
    launch = (struct launch){ 0 };
    return 0;
}

void launch_list_null_flags(const struct spec *spec, const json_t *params,
                            const char *omitted_flags, struct strlist *out)
{
    AUTO(strlist_free) struct strlist omitted = { 0 };
    AUTO(strlist_free) struct strlist words = { 0 };
    if (omitted_flags)
        json_read_texts(omitted_flags, &omitted);
    struct launch_context context = launch_preview(spec, "", 0, params, NULL);
    context.omitted_flags = &omitted;
    context.prepared_dir = "";
    struct filler filler = { .from = { spec, &context }, .omits_envvars = true, .null_flags = out };
    struct error ignored;
    if (template_fill_words(&filler, spec->command, &words, &ignored) < 0)
        strlist_free(out);
}

int launch_add_items_path(const struct spec *spec, const struct launch_context *context,
                          struct buf *out, struct error *err)
{
    struct filler filler = { .from = { spec, context },
                             .for_glob = spec->items.from == ITEMS_GLOB };
    return template_fill_text(&filler, spec->items_path, out, err);
}

bool launch_lists_prepared(const struct spec *spec)
{
    return template_uses(spec->items_path) & USE_PREPARED_DIR;
}

struct launch_context launch_preview(const struct spec *spec, const char *run, int64_t task,
                                     const json_t *params, const struct strlist *environment)
{
    static char *const words[] = { (char *)"$DROVER_ITEM", NULL };
    static const struct strlist dummy_item = { (char **)words, 1 };
    static const struct launch_best dummy_best = { FIRST_TASK, 0, "$DROVER_BEST_OUTPUT_DIR",
                                                   "$DROVER_RESULTS_FILE" };
    return (struct launch_context){
        .run = run,
        .task = task,
        .attempt = 1,
        .port = spec->serve.port,
        .best = spec->is_finish ? &dummy_best : NULL,
        .params = params,
        .items = spec->kind == SPEC_QUEUE ? &dummy_item : NULL,
        .items_file = "$DROVER_ITEMS_FILE",
        .checkpoint_dir = "$DROVER_CHECKPOINT_DIR",
        .output_dir = "$DROVER_OUTPUT_DIR",
        .prepared_dir = spec->has_prepare ? "$DROVER_PREPARED_DIR" : NULL,
        .params_file = "params.json",
        .config_file = "$" CONFIG_FILE_VARIABLE,
        .environment = environment,
        .for_display = true,
    };
}

void launch_free(struct launch *launch)
{
    strlist_free(&launch->argv);
    strlist_free(&launch->env);
    free(launch->metric_file);
    free(launch->params_text);
    free(launch->items_text);
    free(launch->config_text);
    *launch = (struct launch){ 0 };
}

void launch_add_value(struct buf *out, const json_t *value)
{
    python_repr_add_str(out, value);
}
