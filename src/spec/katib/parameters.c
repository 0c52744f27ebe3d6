/* katib_read_parameters(): each feasible space as the nearest of drover's distributions. */
#include "spec/katib/translation.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "yaml/scalar.h"

#define MAX_STEPS 10000   /* that one parameter may list */
#define MAX_VALUES 100000 /* that all parameters together may list */
#define SLACK 1e-9        /* of a step */
#define MAX_INTEGER 0x1p53
#define SIGMAS_IN_RANGE 6

struct range {
    struct translation *translation;
    const struct node *space; /* the feasibleSpace */
    struct node *out;
    bool is_int;
    double min, max;
    double step; /* 0 for none */
};

/* Removes the rounding error of a sum such as 0.1 + 0.2. */
static double round_to_12_digits(double x)
{
    AUTO_FREE char *text = xasprintf("%.12g", x);
    return strtod(text, NULL);
}

static void add_number(const struct range *range, struct node *parent, const char *key, double x,
                       bool as_int)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (as_int)
        buf_addf(&text, "%.0f", x + 0.0);
    else
        number_add_real(&text, x);
    katib_add_plain(range->translation, parent, key, range->space, buf_str(&text));
}

/* A stepped distribution's name is the plain one's after "q_". */
static void add_distribution(const struct range *range, const char *name)
{
    AUTO_FREE char *full = xasprintf("%s%s", range->step > 0 ? "q_" : "", name);
    katib_add_text(range->translation, range->out, "distribution", range->space, full);
    if (range->step > 0)
        add_number(range, range->out, "q", range->step, range->is_int);
}

static void add_bounds(const struct range *range)
{
    add_number(range, range->out, "min", range->min, range->is_int);
    add_number(range, range->out, "max", range->max, range->is_int);
}

static int add_steps(const struct range *range, struct error *err)
{
    double last = floor((range->max - range->min) / range->step + SLACK);
    if (!(last < MAX_STEPS))
        return node_error(err, range->space, "has over %d steps; use a larger step", MAX_STEPS);
    struct node *values = katib_add_list(range->translation, range->out, "values", range->space);
    for (int i = 0; i <= (int)last; i++) {
        double x = range->min + i * range->step;
        if (!range->is_int)
            x = fabs(x) < range->step * SLACK ? 0 : round_to_12_digits(x);
        add_number(range, values, NULL, x, range->is_int);
    }
    return 0;
}

static bool is_multiple(double x, double step)
{
    return fabs(remainder(x, step)) < step * SLACK;
}

/* Katib's steps start at min and take in max. Those of q_uniform are multiples of q, and in a grid
 * they stop short of max. */
static int add_uniform(const struct range *range, bool for_grid, struct error *err)
{
    if (for_grid && range->step == 0)
        return node_error(err, range->space, "a grid needs a `step` for a double; add one");
    if (range->step == (range->is_int ? 1 : 0)) {
        katib_add_text(range->translation, range->out, "distribution", range->space,
                       range->is_int ? "int_uniform" : "uniform");
        add_bounds(range);
        return 0;
    }
    if (for_grid || !is_multiple(range->min, range->step) || !is_multiple(range->max, range->step))
        return add_steps(range, err);
    add_distribution(range, "uniform");
    add_bounds(range);
    return 0;
}

static void add_normal(const struct range *range, const char *name, double low, double high)
{
    add_distribution(range, name);
    add_number(range, range->out, "mu", round_to_12_digits(low / 2 + high / 2), false);
    add_number(range, range->out, "sigma",
               round_to_12_digits(high / SIGMAS_IN_RANGE - low / SIGMAS_IN_RANGE), false);
}

static int add_range(const struct range *range, struct error *err)
{
    const struct node *named = node_find(range->space, "distribution");
    const char *name = named ? named->text : "uniform";
    bool for_grid = text_equal(node_member(range->translation->file, "method")->text, "grid");
    if (name && text_after(name, "log") && range->min <= 0)
        return expected(err, node_find(range->space, "min"),
                        "more than 0, for a logarithmic scale");
    if (range->min == range->max) {
        add_number(range, range->out, "value", range->min, range->is_int);
    } else if (for_grid || text_equal(name, "uniform") || text_equal(name, "unknown")) {
        return add_uniform(range, for_grid, err);
    } else if (text_equal(name, "logUniform")) {
        add_distribution(range, "log_uniform_values");
        add_bounds(range);
    } else if (text_equal(name, "normal")) {
        add_normal(range, "normal", range->min, range->max);
    } else if (text_equal(name, "logNormal")) {
        add_normal(range, "log_normal", log(range->min), log(range->max));
    } else {
        return expected(err, named, "uniform, logUniform, normal or logNormal");
    }
    return 0;
}

static int read_number(const struct range *range, const char *key, double *out, struct error *err)
{
    const struct node *node;
    if (katib_require_text(range->space, key, &node, err) < 0)
        return -1;
    struct node number = *node;
    scalar_resolve(&number);
    if (number.kind != NODE_INT && number.kind != NODE_REAL)
        return expected(err, &number, "a number");
    if (range->is_int && (number.real != trunc(number.real) || fabs(number.real) > MAX_INTEGER))
        return node_error(err, node, "%.64s is not an int; round it, or use parameterType: double",
                          node->text);
    *out = number.real;
    return 0;
}

static int read_range(struct range *range, struct error *err)
{
    const struct node *step = node_find(range->space, "step");
    bool has_step = step && !text_equal(step->text, "");
    range->step = range->is_int ? 1 : 0;
    if (read_number(range, "min", &range->min, err) < 0 ||
        read_number(range, "max", &range->max, err) < 0 ||
        (has_step && read_number(range, "step", &range->step, err) < 0))
        return -1;
    if (has_step && range->step <= 0)
        return expected(err, step, "a step above 0");
    if (range->min > range->max)
        return node_error(err, node_find(range->space, "min"), "is above max; swap them");
    return add_range(range, err);
}

/* The command must get each value as it is spelled, so only one that prints so becomes a number. */
static bool prints_as_spelled(const char *text)
{
    struct node number = { .text = text };
    scalar_resolve(&number);
    AUTO(buf_free) struct buf printed = { 0 };
    if (number.kind == NODE_INT)
        buf_addf(&printed, "%lld", (long long)number.integer);
    if (number.kind == NODE_REAL)
        number_add_real(&printed, number.real);
    return printed.len > 0 && text_equal(buf_str(&printed), text);
}

static int read_list(struct translation *translation, const struct node *space, struct node *out,
                     struct error *err)
{
    const struct node *list;
    if (katib_require(space, "list", &list, err) < 0)
        return -1;
    if (list->kind != NODE_LIST)
        return expected(err, list, "a list, such as [sgd, adam]");
    struct node *values = katib_add_list(translation, out, "values", list);
    for (const struct node *item = list->first; item; item = item->next) {
        const char *text;
        if (expect_text(item, &text, err) < 0)
            return -1;
        (prints_as_spelled(text) ? katib_add_plain : katib_add_text)(translation, values, NULL,
                                                                     item, text);
    }
    return 0;
}

static int read_parameter(struct translation *translation, const struct node *parameter,
                          struct node *out, struct error *err)
{
    const struct node *type;
    const struct node *space;
    if (katib_require_text(parameter, "parameterType", &type, err) < 0 ||
        katib_require(parameter, "feasibleSpace", &space, err) < 0 ||
        katib_check_map(space, "min max step distribution list", err) < 0)
        return -1;
    if (text_equal(type->text, "categorical") || text_equal(type->text, "discrete"))
        return read_list(translation, space, out, err);
    struct range range = { translation, space, out, .is_int = text_equal(type->text, "int") };
    if (!range.is_int && !text_equal(type->text, "double"))
        return expected(err, type, "int, double, discrete or categorical");
    return read_range(&range, err);
}

int katib_read_parameters(struct translation *translation, struct error *err)
{
    const struct node *list;
    if (katib_require(translation->spec, "parameters", &list, err) < 0 ||
        katib_check_named(list, "name parameterType feasibleSpace", err) < 0)
        return -1;
    struct node *parameters = katib_add_map(translation, translation->file, "parameters", list);
    size_t values = 0;
    for (const struct node *item = list->first; item; item = item->next) {
        const char *name = node_find(item, "name")->text;
        if (node_member(parameters, name)) /* the resource of hyperband */
            continue;
        struct node *out = katib_add_map(translation, parameters, name, item);
        if (read_parameter(translation, item, out, err) < 0)
            return -1;
        values += out->first->len;
        if (values > MAX_VALUES)
            return node_error(err, item, "the parameters have over %d values; use larger steps",
                              MAX_VALUES);
    }
    return 0;
}
