#include "spec/sweep/domain.h"

#include <math.h>

#include "yaml/expect.h"

#define MAX_EXPONENT 700       /* exp() overflows a little above this */
#define SUSPICIOUS_EXPONENT 25 /* exp(25) is 72 billion */
#define PROBABILITY_SLACK 1e-6

static int check_keys(const struct node *node, struct error *err)
{
    for (const struct node *member = node->first; member; member = member->next) {
        if (distribution_find_option(member->key) || text_equal(member->key, "distribution") ||
            text_equal(member->key, "when"))
            continue;
        AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = member->key };
        for (const struct distribution_option *row = distribution_options; row->name; row++)
            alternatives_offer(&known, row->name);
        alternatives_offer(&known, "distribution");
        alternatives_offer(&known, "parameters");
        alternatives_offer(&known, "when");
        if (member->kind == NODE_MAP && !known.suggestion.best)
            return node_key_error(err, member,
                                  "unknown key; to nest parameters, put them under `parameters`");
        return node_key_error(err, member, "unknown key; %s", alternatives_remedy(&known));
    }
    return 0;
}

/* A null means "not given", except as a constant. */
static const struct node *find_option(const struct node *node, const char *name)
{
    return text_equal(name, "value") ? node_member(node, name) : node_find(node, name);
}

static const char *infer_distribution(const struct node *node)
{
    const struct node *min = node_find(node, "min");
    const struct node *max = node_find(node, "max");
    if (find_option(node, "value"))
        return "constant";
    if (node_find(node, "values"))
        return "categorical";
    if (!min && !max)
        return NULL;
    if (node_find(node, "q"))
        return "q_uniform";
    return min && max && min->kind == NODE_INT && max->kind == NODE_INT ? "int_uniform" : "uniform";
}

static int choose_distribution(struct domain *domain, const struct node *node, struct error *err)
{
    const struct node *named = node_find(node, "distribution");
    const char *name = infer_distribution(node);
    if (!named && !name)
        return node_error(err, node,
                          "no values; give value, values, min and max, or a distribution");
    if (named && expect_text(named, &name, err) < 0)
        return -1;
    bool weighted = text_equal(name, "categorical") && node_find(node, "probabilities");
    domain->distribution = distribution_find(weighted ? "categorical_w_probabilities" : name);
    if (domain->distribution)
        return 0;
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = name };
    for (const struct distribution *row = distributions; row->name; row++)
        alternatives_offer(&known, row->name);
    return node_error(err, named ? named : node, "unknown distribution \"%.64s\"; %s", name,
                      alternatives_remedy(&known));
}

/* W&B ignores a key that the distribution does not take, so that is an error only if it makes the
 * distribution ambiguous. */
static int check_options(const struct distribution *distribution, const struct node *node,
                         struct strlist *warnings, struct error *err)
{
    for (const struct distribution_option *row = distribution_options; row->name; row++) {
        const struct node *given = find_option(node, row->name);
        bool is_accepted = distribution_takes(distribution, row);
        if (!given && is_accepted && row->required)
            return node_error(err, node, "%s needs `%s`; add it", distribution->name, row->name);
        if (!given || is_accepted)
            continue;
        if (!node_find(node, "distribution"))
            return node_key_error(err, given,
                                  "does not go with the other keys, which mean %s; "
                                  "remove it, or name a distribution",
                                  distribution->name);
        node_warn(warnings, given, "has no effect on %s; remove it", distribution->name);
    }
    return 0;
}

static int read_constant(struct domain *domain, const struct node *node, struct strlist *warnings,
                         struct error *err)
{
    json_t *value = NULL;
    if (expect_json(node_member(node, "value"), warnings, &value, err) < 0)
        return -1;
    domain->values = json_pack("[o]", value);
    return 0;
}

static int read_values(struct domain *domain, const struct node *node, struct strlist *warnings,
                       struct error *err)
{
    const struct node *values = node_member(node, "values");
    if (values->kind != NODE_LIST || values->len == 0)
        return expected(err, values, "a list of one value or more, such as [1, 2]");
    return expect_json(values, warnings, &domain->values, err);
}

static int read_probabilities(struct domain *domain, const struct node *node, struct arena *arena,
                              struct error *err)
{
    const struct node *list = node_member(node, "probabilities");
    size_t count = json_array_size(domain->values);
    if (list->kind != NODE_LIST)
        return expected(err, list, "a list of numbers");
    if (list->len != count)
        return node_error(err, list, "has %zu for %zu value%s; give one for each", list->len, count,
                          text_plural((int64_t)count));
    double *probability = arena_alloc(arena, count * sizeof(*probability));
    domain->probabilities = probability;
    double sum = 0;
    for (const struct node *item = list->first; item; item = item->next, probability++) {
        if (expect_real(item, probability, err) < 0)
            return -1;
        if (*probability < 0)
            return expected(err, item, "a number from 0 to 1");
        sum += *probability;
    }
    if (fabs(sum - 1) > PROBABILITY_SLACK)
        return node_error(err, list, "these add up to %.9g; make them add up to 1", sum);
    return 0;
}

static int read_number(const struct node *node, const char *name, double *out, struct error *err)
{
    const struct node *given = node_find(node, name);
    if (given)
        return expect_real(given, out, err);
    *out = distribution_find_option(name)->fallback;
    return 0;
}

static int read_positive(const struct node *node, const char *name, double *out, struct error *err)
{
    if (read_number(node, name, out, err) < 0)
        return -1;
    return *out > 0 ? 0 : expected(err, node_member(node, name), "a number above 0");
}

static int bounds_error(const struct node *node, struct error *err)
{
    const struct node *min = node_member(node, "min");
    return node_error(err, min,
                      "%.64s is not below max, %.64s; swap them, or use `value` for one value",
                      min->text, node_member(node, "max")->text);
}

static int read_int_bounds(struct domain *domain, const struct node *node, struct error *err)
{
    if (expect_int(node_member(node, "min"), &domain->int_min, err) < 0 ||
        expect_int(node_member(node, "max"), &domain->int_max, err) < 0)
        return -1;
    return domain->int_min < domain->int_max ? 0 : bounds_error(node, err);
}

static int check_exponents(const struct domain *domain, const struct node *node,
                           struct strlist *warnings, struct error *err)
{
    const char *name = domain->distribution->name;
    if (fmax(fabs(domain->min), fabs(domain->max)) > MAX_EXPONENT)
        return node_error(err, node,
                          "the bounds of %s are exponents, and these overflow; use %s_values", name,
                          name);
    bool like_rates = domain->min > 0 && (domain->min < 0.1 || domain->max <= 1);
    double sign = domain->distribution->scale == SCALE_EXP ? 1 : -1;
    if (like_rates || domain->max > SUSPICIOUS_EXPONENT)
        node_warn(warnings, node,
                  "the bounds of %s are exponents, so this draws between %.5g and %.5g; if they "
                  "are values, use %s_values",
                  name, exp(sign * domain->min), exp(sign * domain->max), name);
    return 0;
}

static int read_bounds(struct domain *domain, const struct node *node, struct strlist *warnings,
                       struct error *err)
{
    enum scale scale = domain->distribution->scale;
    if (read_number(node, "min", &domain->min, err) < 0 ||
        read_number(node, "max", &domain->max, err) < 0)
        return -1;
    if (domain->min >= domain->max)
        return bounds_error(node, err);
    if (scale == SCALE_LOG_VALUES && domain->min <= 0)
        return expected(err, node_member(node, "min"), "a number above 0, for a logarithmic scale");
    if (scale == SCALE_EXP || scale == SCALE_EXP_NEGATED)
        return check_exponents(domain, node, warnings, err);
    return 0;
}

static double round_to_decimals(double x, int decimals)
{
    AUTO_FREE char *text = xasprintf("%.*f", decimals, x);
    return strtod(text, NULL);
}

static int count_decimals(double x)
{
    int decimals = 0;
    while (round_to_decimals(x, decimals) != x)
        decimals++;
    return decimals;
}

static int read_q(struct domain *domain, const struct node *node, struct error *err)
{
    if (read_positive(node, "q", &domain->q, err) < 0)
        return -1;
    const struct node *given = node_find(node, "q");
    domain->q_is_int = !given || given->kind == NODE_INT;
    domain->q_decimals = count_decimals(domain->q);
    domain->min_decimals = count_decimals(domain->min);
    return 0;
}

static int read_options(struct domain *domain, const struct node *node, struct arena *arena,
                        struct strlist *warnings, struct error *err)
{
    switch (domain->distribution->family) {
    case FAMILY_CONSTANT:
        return read_constant(domain, node, warnings, err);
    case FAMILY_CHOICE:
        return read_values(domain, node, warnings, err);
    case FAMILY_WEIGHTED:
        if (read_values(domain, node, warnings, err) < 0)
            return -1;
        return read_probabilities(domain, node, arena, err);
    case FAMILY_INTEGER:
        return read_int_bounds(domain, node, err);
    case FAMILY_UNIFORM:
        return read_bounds(domain, node, warnings, err);
    case FAMILY_NORMAL:
        if (read_number(node, "mu", &domain->mu, err) < 0)
            return -1;
        return read_positive(node, "sigma", &domain->sigma, err);
    case FAMILY_BETA:
        break;
    }
    if (read_positive(node, "a", &domain->a, err) < 0)
        return -1;
    return read_positive(node, "b", &domain->b, err);
}

int domain_read(struct domain *domain, const struct node *node, struct arena *arena,
                struct strlist *warnings, struct error *err)
{
    if (node->kind != NODE_MAP)
        return expected(err, node,
                        "a map such as {value: 1}, {values: [1, 2]} or {min: 1, max: 5}");
    if (check_keys(node, err) < 0 || choose_distribution(domain, node, err) < 0 ||
        check_options(domain->distribution, node, warnings, err) < 0 ||
        read_options(domain, node, arena, warnings, err) < 0)
        return -1;
    return domain->distribution->quantised ? read_q(domain, node, err) : 0;
}

void domain_free(struct domain *domain)
{
    json_decref(domain->values);
}

static json_t *new_number(double x, bool as_int)
{
    /* Adding zero turns -0.0 into 0.0. */
    return as_int && fabs(x) < 0x1p63 ? json_integer((int64_t)x) : json_real(x + 0.0);
}

json_t *domain_quantise(const struct domain *domain, double x)
{
    double rounded = nearbyint(x / domain->q) * domain->q;
    return new_number(isfinite(rounded) ? round_to_decimals(rounded, domain->q_decimals) : x,
                      domain->q_is_int);
}

static double step_at(const struct domain *domain, int64_t index)
{
    int decimals = MAX(domain->q_decimals, domain->min_decimals);
    return round_to_decimals(domain->min + (double)index * domain->q, decimals);
}

json_t *domain_step(const struct domain *domain, int64_t index)
{
    return new_number(step_at(domain, index), domain->q_is_int && domain->min_decimals == 0);
}

static int64_t count_steps(const struct domain *domain)
{
    double estimate = ceil((domain->max - domain->min) / domain->q);
    if (estimate >= 0x1p63)
        return INT64_MAX;
    int64_t count = MAX((int64_t)estimate, 1);
    if (count > 1 && step_at(domain, count - 1) >= domain->max)
        return count - 1;
    return count + (step_at(domain, count) < domain->max);
}

int64_t domain_grid_size(const struct domain *domain)
{
    const struct distribution *distribution = domain->distribution;
    if (distribution->family == FAMILY_CONSTANT || distribution->family == FAMILY_CHOICE)
        return (int64_t)json_array_size(domain->values);
    if (distribution->family == FAMILY_INTEGER) {
        uint64_t span = (uint64_t)domain->int_max - (uint64_t)domain->int_min;
        return span < INT64_MAX ? (int64_t)span + 1 : INT64_MAX;
    }
    bool stepped = distribution->family == FAMILY_UNIFORM && distribution->quantised &&
                   distribution->scale == SCALE_LINEAR;
    return stepped ? count_steps(domain) : 0;
}

size_t domain_drop_repeats(struct domain *domain)
{
    if (!domain->values)
        return 0;
    AUTO_JSON json_t *all = domain->values;
    AUTO_JSON json_t *seen = json_object();
    domain->values = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        AUTO_FREE char *identity = domain_value_identity(json_array_get(all, i));
        if (!json_object_get(seen, identity))
            json_array_append(domain->values, json_array_get(all, i));
        json_object_set_new(seen, identity, json_true());
    }
    return json_array_size(all) - json_array_size(domain->values);
}

char *domain_value_identity(const json_t *value)
{
    const size_t flags = JSON_ENCODE_ANY | JSON_SORT_KEYS | JSON_COMPACT;
    size_t len = json_dumpb(value, NULL, 0, flags);
    char *identity = xcalloc(len + 1, 1);
    json_dumpb(value, identity, len, flags);
    return identity;
}
