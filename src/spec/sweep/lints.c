#include "spec/sweep/lints.h"

#include <string.h>

#include "base/text.h"
#include "spec/launch/template.h"

static void warn_of_shared_metric_file(struct spec *spec)
{
    const struct template *file = spec->metric_file;
    bool has_own_pod =
        spec_image_workdir(spec) && spec->resources.tasks_per_gpu == 1 && !spec->resources.gpu_auto;
    if (!file || spec->isolate || spec->parallel == 1 || has_own_pod)
        return;
    if (file->uses & (USE_PARAMS | USE_ITEM | USE_CHECKPOINT_DIR | USE_OUTPUT_DIR))
        return;
    for (const struct template_part *part = file->parts; part; part = part->next)
        if (part->placeholder && text_equal(part->placeholder->name, "task"))
            return;
    node_warn(&spec->warnings, file->node,
              "tasks that run at once would share this file; put it in ${output_dir}, add ${task} "
              "to its name, or set isolate: true");
}

/* In a script or a command, a parameter may travel as its variable. */
static bool is_passed(const struct spec *spec, const struct parameter *parameter)
{
    if (template_passes(spec->command, parameter) || template_passes(spec->env, parameter) ||
        template_passes(spec->resume_args, parameter))
        return true;
    return template_mentions(spec->command, parameter->variable);
}

static void warn_of_unused_parameters(struct spec *spec)
{
    unsigned uses = template_uses(spec->command) | template_uses(spec->env);
    bool names_variables = template_mentions(spec->command, SPACE_VARIABLE_PREFIX);
    bool passes_some = (uses & USE_PARAMS) || names_variables;
    if (!passes_some && !spec->script)
        node_warn(&spec->warnings, node_find(spec->document, "command"),
                  "passes no parameter, so the program must read %sDROVER_PARAMS; if it does not, "
                  "add ${args}",
                  spec->wandb ? "wandb.config or " : "");
    if (!passes_some || (uses & USE_ALL_PARAMS) ||
        template_mentions(spec->command, "DROVER_PARAMS"))
        return;
    for (size_t i = 0; i < spec->space.len; i++) {
        const struct parameter *parameter = spec->space.parameters[i];
        if (!parameter->is_group && !is_passed(spec, parameter))
            node_warn(
                &spec->warnings, parameter->node,
                "never reaches the command, so the program must read %s; if it does not, "
                "add %s%s%s",
                spec->wandb ? "wandb.config" : parameter->variable, spec->script ? "\"$" : "${",
                spec->script ? parameter->variable : parameter->name, spec->script ? "\"" : "}");
    }
}

static bool is_named_like_a_real(const struct parameter *parameter)
{
    static const char *const endings[] = {
        "_LR",    "_RATE",  "_DROPOUT", "_MOMENTUM",    "_DECAY", "_WD",     "_ALPHA", "_BETA",
        "_GAMMA", "_SIGMA", "_LAMBDA",  "_TEMPERATURE", "_RATIO", "_WEIGHT", "_PROB",  "_EPS",
    };
    const char *last = strrchr(parameter->variable, '_');
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        if (text_equal(last, endings[i]))
            return true;
    return false;
}

/* Integer bounds usually do mean an integer, so this warns only for a tiny range or a name that
 * suggests a real. */
static void warn_of_whole_bounds(struct spec *spec, const struct parameter *parameter)
{
    const struct node *min = node_find(parameter->node, "min");
    const struct node *max = node_find(parameter->node, "max");
    if (!min || !max || min->kind != NODE_INT || max->kind != NODE_INT ||
        node_find(parameter->node, "distribution"))
        return;
    if ((min->integer >= -1 && max->integer <= 1) || is_named_like_a_real(parameter))
        node_warn(&spec->warnings, parameter->node,
                  "whole-number bounds make an integer; for fractions write %.1f and %.1f, or else "
                  "add distribution: int_uniform",
                  min->real, max->real);
}

static void warn_of_coarse_rounding(struct spec *spec, const struct parameter *parameter)
{
    const struct domain *domain = &parameter->domain;
    if (parameter->is_group || !domain->distribution->quantised ||
        node_find(parameter->node, "q") || !node_find(parameter->node, "max") ||
        domain->distribution->scale == SCALE_EXP)
        return;
    if (domain->max - domain->min < 1 || (domain->min >= 0 && domain->max <= 1))
        node_warn(&spec->warnings, parameter->node,
                  "q is 1 unless given, so this is rounded to a whole number; add a smaller q");
}

void lints_warn(struct spec *spec)
{
    if (spec->kind != SPEC_SWEEP && spec->kind != SPEC_QUEUE)
        return;
    if (spec->space.len > 0)
        warn_of_unused_parameters(spec);
    for (size_t i = 0; i < spec->space.len; i++) {
        warn_of_whole_bounds(spec, spec->space.parameters[i]);
        warn_of_coarse_rounding(spec, spec->space.parameters[i]);
    }
    if (spec->warm_start && !spec_method_learns(spec->method))
        node_warn(&spec->warnings, node_find(spec->document, "warm_start"),
                  "has no effect, since only tpe and bayes learn from results; use one of them");
    warn_of_shared_metric_file(spec);
}
