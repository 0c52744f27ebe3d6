#include "spec/launch/builtin_placeholders.h"

#include <inttypes.h>
#include <string.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/text.h"
#include "spec/launch/hydra.h"
#include "spec/launch/original_spelling.h"
#include "wire/agent_paths.h"

static void add_run(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->run);
}

static void add_task(struct buf *out, struct fill_source from)
{
    buf_addf(out, "%" PRId64, from.context->task);
}

static void add_attempt(struct buf *out, struct fill_source from)
{
    buf_addf(out, "%" PRId64, from.context->attempt);
}

static void add_params(struct buf *out, struct fill_source from)
{
    json_add(out, from.context->params);
}

static void add_params_file(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->params_file);
}

static void add_config_file(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->config_file);
}

static void add_checkpoint_dir(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->checkpoint_dir);
}

static void add_latest_checkpoint(struct buf *out, struct fill_source from)
{
    (void)from;
    buf_adds(out, AGENT_PATHS_LATEST_MARK);
}

static void add_output_dir(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->output_dir);
}

static void add_prepared_dir(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->prepared_dir);
}

static void add_best_dir(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->best->output_dir);
}

static void add_best_task(struct buf *out, struct fill_source from)
{
    if (from.context->best->task)
        buf_addf(out, "%" PRId64, from.context->best->task);
}

static void add_best_value(struct buf *out, struct fill_source from)
{
    if (from.context->best->task)
        number_add_real(out, from.context->best->value);
}

static void add_results_file(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->best->results_file);
}

static void add_item(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->items->items[0]);
}

static void add_items_file(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.context->items_file);
}

static void add_port(struct buf *out, struct fill_source from)
{
    buf_addf(out, "%d", from.context->port);
}

static void add_env(struct buf *out, struct fill_source from)
{
    (void)from;
    buf_adds(out, "/usr/bin/env");
}

static void add_interpreter(struct buf *out, struct fill_source from)
{
    const char *path =
        from.spec->capabilities.containers ? NULL : placeholder_getenv(from.context, "PATH");
    buf_adds(out, fs_has_program("python", path, ".") ? "python" : "python3");
}

static void add_program(struct buf *out, struct fill_source from)
{
    buf_adds(out, from.spec->program);
}

const struct placeholder placeholders[] = {
    { "run", "the run's name", .add = add_run },
    { "task", "the task's number, from 1", .add = add_task },
    { "checkpoint_dir", "a folder that the task's next attempt gets back", USE_CHECKPOINT_DIR,
      .add = add_checkpoint_dir },
    { "latest_checkpoint",
      "only in `resume_args`: [the newest complete "
      "checkpoint](../guides/checkpoints.md#make-a-task-resumable)",
      USE_LATEST_CHECKPOINT, .add = add_latest_checkpoint },
    { "output_dir", "a folder that becomes the task's output if this attempt succeeds",
      USE_OUTPUT_DIR, .add = add_output_dir },
    { "prepared_dir", "what `prepare` put in its output folder", USE_PREPARED_DIR,
      .add = add_prepared_dir },
    { "env", "`/usr/bin/env`", .add = add_env },
    { "interpreter", "`python`, or `python3` on a cluster or if your `PATH` has no `python`",
      .add = add_interpreter },
    { "program", "the value of `program`", USE_PROGRAM, .add = add_program },
    { "args", "`--name=value` for each parameter", USE_ALL_PARAMS, .style = { .prefix = "--" } },
    { "args_no_hyphens", "`name=value` for each", USE_ALL_PARAMS, .style = { .prefix = "" } },
    { "args_no_equals", "`--name value` for each", USE_ALL_PARAMS,
      .style = { .prefix = "--", .separate_value = true } },
    { "args_no_boolean_flags", "as `${args}`, but `--name` for true and nothing for false",
      USE_ALL_PARAMS, .style = { .prefix = "--", .boolean_flags = true } },
    { "args_hydra", "`name=value` for each, in [Hydra's grammar](../guides/parameters.md#hydra)",
      USE_ALL_PARAMS, .style = { .prefix = "", .hydra = true } },
    { "args_append_hydra", "as `${args_hydra}`, but `+name=value`", USE_ALL_PARAMS,
      .style = { .prefix = "+", .hydra = true } },
    { "args_override_hydra", "as `${args_hydra}`, but `++name=value`", USE_ALL_PARAMS,
      .style = { .prefix = "++", .hydra = true } },
    { "args_json", "all parameters as one JSON object", USE_ALL_PARAMS, .add = add_params },
    { "args_json_file", "the path of a file that holds all parameters as JSON",
      USE_ALL_PARAMS | USE_PARAMS_FILE, .add = add_params_file },
    { "config_file", "the path of a copy of `config` that has the parameters merged in",
      USE_ALL_PARAMS | USE_CONFIG_FILE, .add = add_config_file },
    { "item", "a queue's item, unless it has a `batch`", USE_ITEM, .add = add_item },
    { "items", "a word for each item of the task", USE_ITEM_WORDS, .add = NULL },
    { "items_file", "the path of a file with one of the task's items on each line", USE_ITEMS_FILE,
      .add = add_items_file },
    { "port", "the port that this replica of a service must listen on", USE_PORT, .add = add_port },
    { BEST_PREFIX "output_dir", "only in `finish`: a copy of the winner's output", USE_BEST_DIR,
      .add = add_best_dir },
    { "best_task", "only in `finish`: the winner's number, or nothing if there is none",
      USE_BEST_RESULT, .add = add_best_task },
    { "best_value", "only in `finish`: the winner's score, or nothing if there is none",
      USE_BEST_RESULT, .add = add_best_value },
    { "results_file",
      "only in `finish`: the path of a file with what `drover results --json` prints",
      USE_RESULTS_FILE, .add = add_results_file },
    { 0 },
};

const struct placeholder placeholder_variables[] = {
    { "DROVER_RUN", "the run's name", .add = add_run },
    { "DROVER_TASK", "the task's number, from 1", .add = add_task },
    { "DROVER_ATTEMPT", "the attempt's number, from 1", .add = add_attempt },
    { "DROVER_CHECKPOINT_DIR", "as `${checkpoint_dir}`", USE_CHECKPOINT_DIR,
      .add = add_checkpoint_dir },
    { "DROVER_OUTPUT_DIR", "as `${output_dir}`", USE_OUTPUT_DIR, .add = add_output_dir },
    { "DROVER_PREPARED_DIR", "as `${prepared_dir}`; set only after a `prepare`", USE_PREPARED_DIR,
      .add = add_prepared_dir },
    { "DROVER_ITEM", "as `${item}`; set only in a queue without a `batch`", USE_ITEM,
      .add = add_item },
    { "DROVER_ITEMS_FILE", "as `${items_file}`; set only with a `batch`",
      USE_ITEM_WORDS | USE_ITEMS_FILE, .add = add_items_file },
    { "DROVER_PORT", "as `${port}`; set only in a service", USE_PORT, .add = add_port },
    { "DROVER_BEST_OUTPUT_DIR", "as `${best.output_dir}`; set only in `finish`", USE_BEST_DIR,
      .add = add_best_dir },
    { "DROVER_BEST_TASK", "as `${best_task}`; set only in `finish`", USE_BEST_RESULT,
      .add = add_best_task },
    { "DROVER_BEST_VALUE", "as `${best_value}`; set only in `finish`", USE_BEST_RESULT,
      .add = add_best_value },
    { "DROVER_RESULTS_FILE", "as `${results_file}`; set only in `finish`", USE_RESULTS_FILE,
      .add = add_results_file },
    { CONFIG_FILE_VARIABLE, "as `${config_file}`; set only with `config`", USE_CONFIG_FILE,
      .add = add_config_file },
    { "DROVER_PARAMS", "all parameters as one JSON object", USE_ALL_PARAMS, .add = add_params },
    { 0 },
};

const struct placeholder *placeholder_find(const struct placeholder *table, const char *name)
{
    for (const struct placeholder *row = table; row->name; row++)
        if (text_equal(row->name, name))
            return row;
    return NULL;
}

bool placeholder_applies(const struct spec *spec, const struct placeholder *variable)
{
    if (variable->uses & USE_CONFIG_FILE)
        return spec->config.path != NULL;
    if (variable->uses & USE_FINISH)
        return spec->is_finish;
    if (variable->uses & USE_PORT)
        return spec->kind == SPEC_SERVICE;
    unsigned given = spec->items.batch > 1 ? USE_ITEMS_FILE : USE_ITEM;
    return !(variable->uses & USE_ITEMS) || (spec->kind == SPEC_QUEUE && (variable->uses & given));
}

void placeholder_add_args(struct strlist *out, struct args_style style, struct fill_source from)
{
    bool hydra = style.hydra && !from.spec->python_spelling;
    AUTO_JSON json_t *flat = hydra ? space_flatten(&from.spec->space, from.context->params) : NULL;
    json_t *params = hydra ? flat : (json_t *)from.context->params;
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value) {
        bool is_switch = style.boolean_flags && json_is_boolean(value);
        if (is_switch && json_is_false(value))
            continue;
        struct buf word = { 0 };
        buf_addf(&word, "%s%s", style.prefix, name);
        if (style.separate_value)
            strlist_push(out, buf_steal(&word));
        else if (!is_switch)
            buf_addc(&word, '=');
        if (hydra)
            hydra_add_value(&word, value);
        else if (!is_switch)
            value_spelling_add_value(&word, from.spec, from.context->spellings, name, value);
        strlist_push(out, buf_steal(&word));
    }
}

const char *placeholder_getenv(const struct launch_context *context, const char *name)
{
    return context->environment ? strlist_getenv(context->environment, name) : NULL;
}
