#include "spec/sweep/objectives.h"

#include "spec/expr/expr.h"
#include "spec/sweep/goal_guess.h"
#include "spec/sweep/standing.h"
#include "spec/sweep/sweep_controls.h"
#include "yaml/expect.h"

#define EXAMPLE "[{name: acc, goal: maximize}, {name: latency_ms, goal: minimize}]"
#define NO_TARGET                                                                                  \
    "several objectives have no single target; remove it, and use `require` for a bound that "     \
    "trials must keep"

/* clang-format off */
#define ENTRY_SCHEMA                                                                               \
    KEYS_SCHEMA("\"name\": " TEXT_SCHEMA ", \"line\": " TEXT_SCHEMA ", "                           \
                "\"goal\": {\"enum\": [\"minimize\", \"maximize\", null]}, "                       \
                "\"impute\": {}, \"impute_while_running\": {}")
#define OBJECTIVES_SCHEMA                                                                          \
    "{\"type\": [\"array\", \"null\"], \"minItems\": 1, "                                          \
    "\"items\": {\"anyOf\": [{\"type\": \"string\"}, " ENTRY_SCHEMA "]}}"
#define REQUIRE_SCHEMA "{\"type\": [\"string\", \"array\", \"null\"], \"items\": {\"type\": \"string\"}}"
/* clang-format on */

static int check_member(const struct node *member, struct error *err)
{
    static const char *const own[] = { "name", "goal", "line" };
    static const char *const shared[] = { "summary", "step", "pattern", "file" };
    const char *key = member->key;
    if (text_equal(key, "impute") || text_equal(key, "impute_while_running"))
        return 0;
    if (text_equal(key, "target"))
        return node_key_error(err, member, NO_TARGET);
    for (size_t i = 0; i < ARRAY_LEN(shared); i++)
        if (text_equal(key, shared[i]))
            return node_key_error(
                err, member, "holds for all objectives; write it as metric: {%s: ...}", shared[i]);
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = key };
    for (size_t i = 0; i < ARRAY_LEN(own); i++) {
        if (text_equal(key, own[i]))
            return 0;
        alternatives_offer(&known, own[i]);
    }
    return node_key_error(err, member, "unknown key; %s", alternatives_remedy(&known));
}

static int read_words(const struct node *node, const char **out, struct error *err)
{
    return node ? type_text.read(&(struct value_input){ .node = node, .field = out }, err) : 0;
}

static int read_objective(const struct node *entry, struct spec_objective *out, struct error *err)
{
    bool is_map = entry->kind == NODE_MAP;
    const struct node *name = is_map ? node_find(entry, "name") : entry;
    const struct node *goal = node_find(entry, "goal");
    for (const struct node *member = is_map ? entry->first : NULL; member; member = member->next)
        if (check_member(member, err) < 0)
            return -1;
    if (!name)
        return node_error(err, entry, "has no name; write it as {name: acc, goal: maximize}");
    if (read_words(name, &out->name, err) < 0 ||
        read_words(node_find(entry, "line"), &out->line, err) < 0)
        return -1;
    out->maximize = goal ? text_equal(goal->text, "maximize") : goal_guess_maximizes(out->name);
    if (goal && !out->maximize && !text_equal(goal->text, "minimize"))
        return expected(err, goal, "minimize or maximize");
    return 0;
}

static int read_objectives(const struct value_input *input, struct error *err)
{
    const struct node *list = input->node;
    struct spec_objectives *objectives = input->field;
    if (list->kind != NODE_LIST || list->len == 0)
        return expected(err, list, "a list of objectives, such as " EXAMPLE);
    if (list->len > SPEC_MAX_OBJECTIVES)
        return node_error(err, list, "over the limit of %d objectives; move some to `require`",
                          SPEC_MAX_OBJECTIVES);
    for (const struct node *entry = list->first; entry; entry = entry->next) {
        struct spec_objective *objective = &objectives->items[objectives->len++];
        if (read_objective(entry, objective, err) < 0)
            return -1;
        for (const struct spec_objective *other = objectives->items; other < objective; other++)
            if (text_equal(other->name, objective->name))
                return node_error(err, entry, "%.200s is listed twice; remove one", other->name);
    }
    return 0;
}

static int read_require(const struct value_input *input, struct error *err)
{
    const struct expr **require = input->field;
    const struct expr_scope scope = { .noun = "metric" };
    if (expr_read(input->node, &scope, &input->spec->arena, require, err) < 0)
        return -1;
    if ((*require)->name_count == 0)
        return expected(err, input->node, "a condition on a metric, such as \"latency_ms < 20\"");
    if ((*require)->name_count > SPEC_MAX_REQUIRED)
        return node_error(err, input->node, "over the limit of %d metrics; use fewer",
                          SPEC_MAX_REQUIRED);
    return 0;
}

/* W&B wants `custom` beside `metrics`, and leaves the choice of a search to its scheduler. */
static int read_method(const struct value_input *input, struct error *err)
{
    if (!text_equal(input->node->text, "custom") || !node_find(input->spec->document, "metrics"))
        return type_choice_enum.read(input, err);
    *(enum spec_method *)input->field = METHOD_BAYES;
    return 0;
}

const struct value_type type_method = { NULL, "{}", .read = read_method };
const struct value_type type_objectives = { "list of maps or names", OBJECTIVES_SCHEMA,
                                            .read = read_objectives };
const struct value_type type_require = { "condition or list", REQUIRE_SCHEMA,
                                         .read = read_require };

static int refuse_single_objective_keys(const struct spec *spec, struct error *err)
{
    static const struct {
        const char *key;
        const char *reason;
        bool allows_one; /* it is fine if `metrics` has a single entry */
    } refusals[] = {
        { "metric.name", "`metrics` names the objectives too; remove one of the two", false },
        { "metric.goal", "with `metrics`, each objective has its own; move it there", false },
        { "metric.target", NO_TARGET, true },
        { "confirm",
          "tests the lead of one best trial, and several objectives have a front; remove it, and "
          "`repeats` will repeat every trial",
          true },
        { "early_terminate",
          "early stopping ranks trials by one metric, and `metrics` has "
          "several; remove it, or keep one as `metric` and bound the others "
          "with `require`",
          true },
    };
    for (size_t i = 0; i < ARRAY_LEN(refusals); i++) {
        const struct node *node = node_find(spec->document, refusals[i].key);
        if (node && (spec->objectives.len > 1 || !refusals[i].allows_one))
            return node_key_error(err, node, "%s", refusals[i].reason);
    }
    return 0;
}

static int check_require(const struct spec *spec, struct error *err)
{
    if (spec->require && !spec->metric.name)
        return node_key_error(err, node_find(spec->document, "require"),
                              "says which trials may be the best, and nothing ranks "
                              "them; " SWEEP_CONTROLS_ADD_METRIC);
    return 0;
}

static void warn_of_parameters(struct spec *spec)
{
    for (size_t i = 0; spec->require && i < spec->require->name_count; i++)
        if (space_find(&spec->space, spec->require->names[i]))
            node_warn(&spec->warnings, node_find(spec->document, "require"),
                      "%s is a parameter, and this reads only what trials report; to rule out "
                      "parameters, use `constraint`",
                      spec->require->names[i]);
}

int objectives_resolve(struct spec *spec, struct error *err)
{
    struct spec_metric *metric = &spec->metric;
    struct spec_objective *first = spec->objectives.items;
    warn_of_parameters(spec);
    if (spec->objectives.len == 0) {
        *first = (struct spec_objective){ metric->name, metric->line, metric->maximize };
        spec->objectives.len = metric->name != NULL;
        return check_require(spec, err);
    }
    metric->name = first->name;
    metric->line = first->line = metric->line ? metric->line : first->line;
    metric->maximize = first->maximize;
    return refuse_single_objective_keys(spec, err);
}

int objectives_new_metric_rules(const struct spec *spec, struct metric_rules **out,
                                struct error *err)
{
    const struct spec_metric *metric = &spec->metric;
    struct spec_objective metrics[STANDING_MAX_METRICS];
    if (metric_rules_new(metric->name, metric->step, metric->pattern, out, err) < 0)
        return -1;
    for (size_t i = 1, count = standing_list_metrics(spec, metrics); i < count; i++)
        metric_rules_want(*out, metrics[i].name);
    return 0;
}

void objectives_add_names(const struct spec *spec, struct buf *out)
{
    struct spec_objective metrics[STANDING_MAX_METRICS];
    for (size_t i = 0, count = standing_list_metrics(spec, metrics); i < count; i++)
        buf_addf(out, "%s%s", i > 0 ? "\n" : "", metrics[i].name);
}
