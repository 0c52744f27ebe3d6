/* katib_read_search(): the objective, the algorithm, early stopping and the counts. */
#include "spec/katib/translation.h"

#include <math.h>

#include "yaml/scalar.h"

#define DEFAULT_PARALLEL "3"
#define DEFAULT_START_STEP "4"
#define DEFAULT_ETA 3
#define SETTING_KEYS "name value"
#define ALGORITHM_KEYS "algorithmName algorithmSettings"

static const struct algorithm {
    const char *name;
    const char *method;  /* NULL if it is refused */
    const char *message; /* why it is refused, or a warning, or NULL */
} algorithms[] = {
    { "random", "random", NULL },
    { "grid", "grid", NULL },
    { "sobol", "sobol", NULL },
    { "tpe", "tpe", NULL },
    { "multivariate-tpe", "tpe", NULL },
    { "bayesianoptimization", "bayes", NULL },
    { "hyperband", "random",
      "drover starts every trial with the whole budget r_l, at random, and stops those that are "
      "behind; it counts reports of the metric, so print one for each unit of the resource" },
    { "pbt", NULL,
      "drover has no population based training (PBT); use tpe or bayesianoptimization, with "
      "medianstop" },
    { "enas", NULL, KATIB_NO_NAS },
    { "darts", NULL, KATIB_NO_NAS },
    { NULL, "bayes",
      "drover lacks this algorithm, and uses its nearest, bayes; --method chooses another" },
};

/* Katib writes every number as a string. This leaves checking it to the key's own rules. */
static int copy_number(struct translation *translation, struct node *parent, const char *key,
                       const struct node *from, struct error *err)
{
    const char *text;
    if (from && expect_text(from, &text, err) < 0)
        return -1;
    if (from)
        katib_add_plain(translation, parent, key, from, from->text);
    return 0;
}

static int read_strategy(struct translation *translation, struct node *metric,
                         const struct node *strategy, const char *goal, struct error *err)
{
    const struct node *value;
    if (katib_require_text(strategy, "value", &value, err) < 0)
        return -1;
    const char *best = text_equal(goal, "maximize") ? "max" : "min";
    if (text_equal(value->text, "latest"))
        katib_add_text(translation, metric, "summary", value, "last");
    else if (!text_equal(value->text, best))
        return node_error(err, value,
                          "a trial's value is its best report or its last; use %s or latest", best);
    return 0;
}

static int read_objective(struct translation *translation, struct error *err)
{
    const struct node *objective;
    const struct node *name;
    const struct node *type;
    if (katib_require(translation->spec, "objective", &objective, err) < 0 ||
        katib_check_map(objective,
                        "type objectiveMetricName goal additionalMetricNames metricStrategies",
                        err) < 0 ||
        katib_require_text(objective, "objectiveMetricName", &name, err) < 0 ||
        katib_require_text(objective, "type", &type, err) < 0)
        return -1;
    struct node *metric = katib_add_map(translation, translation->file, "metric", objective);
    katib_add_text(translation, metric, "name", name, name->text);
    katib_add_text(translation, metric, "goal", type, type->text);
    const struct node *strategies = node_find(objective, "metricStrategies");
    if (copy_number(translation, metric, "target", node_find(objective, "goal"), err) < 0 ||
        katib_check_named(strategies, SETTING_KEYS, err) < 0)
        return -1;
    const struct node *strategy = katib_find_named(strategies, name->text);
    return strategy ? read_strategy(translation, metric, strategy, type->text, err) : 0;
}

static int read_counts(struct translation *translation, struct error *err)
{
    struct node *file = translation->file;
    const struct node *spec = translation->spec;
    katib_add_plain(translation, file, "parallel", spec, DEFAULT_PARALLEL);
    if (copy_number(translation, file, "parallel", node_find(spec, "parallelTrialCount"), err) <
            0 ||
        copy_number(translation, file, "run_cap", node_find(spec, "maxTrialCount"), err) < 0)
        return -1;
    const struct node *failures = node_find(spec, "maxFailedTrialCount");
    if (!failures)
        return 0;
    struct node *budget = katib_add_map(translation, file, "budget", failures);
    if (!text_equal(failures->text, "0"))
        return copy_number(translation, budget, "failures", failures, err);
    katib_add_plain(translation, budget, "failures", failures, "1");
    return 0;
}

static int check_algorithm(const struct node *section, const struct node **name, struct error *err)
{
    if (katib_check_map(section, ALGORITHM_KEYS, err) < 0 ||
        katib_check_named(node_find(section, "algorithmSettings"), SETTING_KEYS, err) < 0)
        return -1;
    return katib_require_text(section, "algorithmName", name, err);
}

static const struct node *find_setting(const struct node *section, const char *name)
{
    return node_find(katib_find_named(node_find(section, "algorithmSettings"), name), "value");
}

/* `used` ends with NULL. */
static void warn_of_settings(struct translation *translation, const struct node *section,
                             const char *const *used)
{
    const struct node *settings = node_find(section, "algorithmSettings");
    for (const struct node *item = settings ? settings->first : NULL; item; item = item->next) {
        const struct node *name = node_find(item, "name");
        const char *const *other = used;
        while (*other && !text_equal(*other, name->text))
            other++;
        if (!*other)
            node_warn(translation->input.warnings, name,
                      "drover has no setting %.64s, and ignores it", name->text);
    }
}

static double number_in(const struct node *setting, double fallback)
{
    if (!setting || !setting->text)
        return fallback;
    struct node number = { .text = setting->text };
    scalar_resolve(&number);
    return number.kind == NODE_INT || number.kind == NODE_REAL ? number.real : NAN;
}

/* Katib hands the command a budget in one of the parameters, and runs the best again with more. */
static int read_hyperband(struct translation *translation, const struct node *section,
                          struct error *err)
{
    const struct node *resource = find_setting(section, "resource_name");
    const struct node *max_resource = find_setting(section, "r_l");
    const struct node *eta = find_setting(section, "eta");
    double budget = number_in(max_resource, NAN);
    double factor = number_in(eta, DEFAULT_ETA);
    if (!resource || !resource->text || !(budget >= 1 && budget <= 1e9 && factor > 1))
        return node_error(err, section,
                          "hyperband needs the settings resource_name and r_l, which is at least "
                          "1, and any eta must be above 1");
    if (!katib_find_named(node_find(translation->spec, "parameters"), resource->text))
        return node_error(err, resource, "there is no parameter %.64s; name one of `parameters`",
                          resource->text);
    struct node *parameters = katib_add_map(translation, translation->file, "parameters", section);
    katib_add_plain(translation, katib_add_map(translation, parameters, resource->text, resource),
                    "value", max_resource, max_resource->text);

    double rungs = fmin(floor(log(floor(budget)) / log(factor) + 1e-9), 100);
    if (rungs < 1)
        return 0;
    AUTO_FREE char *max_iter = xasprintf("%.0f", floor(budget));
    AUTO_FREE char *count = xasprintf("%.0f", rungs);
    struct node *stopping =
        katib_add_map(translation, translation->file, "early_terminate", section);
    katib_add_text(translation, stopping, "type", section, "hyperband");
    katib_add_plain(translation, stopping, "max_iter", max_resource, max_iter);
    katib_add_plain(translation, stopping, "s", max_resource, count);
    return copy_number(translation, stopping, "eta", eta, err);
}

static int read_algorithm(struct translation *translation, struct error *err)
{
    static const char *const hyperband_settings[] = { "random_state", "resource_name", "r_l", "eta",
                                                      NULL };
    static const char *const other_settings[] = { "random_state", NULL };
    const struct node *section;
    const struct node *name;
    if (katib_require(translation->spec, "algorithm", &section, err) < 0 ||
        check_algorithm(section, &name, err) < 0)
        return -1;
    const struct algorithm *algorithm = algorithms;
    while (algorithm->name && !text_equal(algorithm->name, name->text))
        algorithm++;
    if (!algorithm->method)
        return node_error(err, name, "%s", algorithm->message);
    if (algorithm->message)
        node_warn(translation->input.warnings, name, "%.64s: %s", name->text, algorithm->message);
    katib_add_text(translation, translation->file, "method", name, algorithm->method);

    bool is_hyperband = text_equal(name->text, "hyperband");
    warn_of_settings(translation, section, is_hyperband ? hyperband_settings : other_settings);
    if (is_hyperband && read_hyperband(translation, section, err) < 0)
        return -1;
    return copy_number(translation, translation->file, "seed",
                       find_setting(section, "random_state"), err);
}

static int read_stopping(struct translation *translation, const struct node *section,
                         struct error *err)
{
    static const char *const settings[] = { "min_trials_required", "start_step", NULL };
    const struct node *name;
    if (check_algorithm(section, &name, err) < 0)
        return -1;
    if (!text_equal(name->text, "medianstop"))
        node_warn(translation->input.warnings, name,
                  "%.64s: drover lacks this algorithm, and uses medianstop", name->text);
    warn_of_settings(translation, section, settings);
    struct node *of_hyperband = node_member(translation->file, "early_terminate");
    if (of_hyperband)
        node_replace(of_hyperband, NULL);
    struct node *stopping =
        katib_add_map(translation, translation->file, "early_terminate", section);
    katib_add_text(translation, stopping, "type", name, "median");
    katib_add_plain(translation, stopping, "min_iter", name, DEFAULT_START_STEP);
    if (copy_number(translation, stopping, "min_iter", find_setting(section, "start_step"), err) <
        0)
        return -1;
    return copy_number(translation, stopping, "min_trials",
                       find_setting(section, "min_trials_required"), err);
}

int katib_read_search(struct translation *translation, struct error *err)
{
    if (read_algorithm(translation, err) < 0 || read_objective(translation, err) < 0 ||
        read_counts(translation, err) < 0)
        return -1;
    const struct node *stopping = node_find(translation->spec, "earlyStopping");
    return stopping ? read_stopping(translation, stopping, err) : 0;
}
