#include "search/param_levels.h"

#include <math.h>

#include "search/param_sample.h"

/* Beyond this, neighbouring multiples of q may round to the same value. */
#define LARGEST_MULTIPLE 0x1p48

static void list_values(struct axis *axis)
{
    const struct domain *domain = &axis->parameter->domain;
    axis->listed = json_array();
    axis->levels = json_object();
    for (size_t i = 0; i < json_array_size(domain->values); i++) {
        json_t *value = json_array_get(domain->values, i);
        AUTO_FREE char *identity = domain_value_identity(value);
        if (json_object_get(axis->levels, identity) ||
            (domain->probabilities && domain->probabilities[i] == 0))
            continue;
        json_object_set_new(axis->levels, identity, json_integer(axis->size++));
        json_array_append(axis->listed, value);
    }
}

/* A multiple that only a bound itself rounds to is never drawn, so it is left out. */
static void count_multiples(struct axis *axis)
{
    const struct domain *domain = &axis->parameter->domain;
    struct unit_scale unit_scale = unit_scale_make(domain);
    double first = floor(unit_scale_number(&unit_scale, 0) / domain->q + 0.5 + 1e-9);
    double last = ceil(unit_scale_number(&unit_scale, 1) / domain->q - 0.5 - 1e-9);
    axis->first_multiple = first;
    axis->size = fmax(fabs(first), fabs(last)) < LARGEST_MULTIPLE
                     ? (int64_t)fmax(last - first, 0) + 1
                     : AXIS_ENDLESS;
}

struct axis axis_make(const struct parameter *parameter, bool for_grid)
{
    const struct domain *domain = &parameter->domain;
    struct axis axis = { .parameter = parameter, .is_stepped = for_grid };
    if (parameter->is_group)
        axis.size = 1;
    else if (domain->values)
        list_values(&axis);
    else if (for_grid || domain->distribution->family == FAMILY_INTEGER)
        axis.size = domain_grid_size(domain);
    else if (domain->distribution->quantised)
        count_multiples(&axis);
    else
        axis.size = AXIS_ENDLESS;
    return axis;
}

void axis_free(struct axis *axis)
{
    json_decref(axis->listed);
    json_decref(axis->levels);
}

json_t *axis_value(const struct axis *axis, int64_t level)
{
    const struct domain *domain = &axis->parameter->domain;
    if (axis->parameter->is_group)
        return json_object();
    if (axis->listed)
        return json_deep_copy(json_array_get(axis->listed, (size_t)level));
    if (domain->distribution->family == FAMILY_INTEGER)
        return json_integer(domain->int_min + level);
    if (axis->is_stepped)
        return domain_step(domain, level);
    return domain_quantise(domain, (axis->first_multiple + (double)level) * domain->q);
}

int64_t axis_level(const struct axis *axis, const json_t *value)
{
    const struct domain *domain = &axis->parameter->domain;
    if (axis->parameter->is_group)
        return 0;
    if (value && axis->listed) {
        AUTO_FREE char *identity = domain_value_identity(value);
        const json_t *level = json_object_get(axis->levels, identity);
        return level ? json_integer_value(level) : AXIS_NO_LEVEL;
    }
    if (!json_is_number(value) || axis->size == AXIS_ENDLESS)
        return AXIS_NO_LEVEL;
    if (domain->distribution->family == FAMILY_INTEGER)
        return domain_allows(domain, value) ? json_integer_value(value) - domain->int_min
                                            : AXIS_NO_LEVEL;
    double number = json_number_value(value);
    double level = axis->is_stepped ? round((number - domain->min) / domain->q)
                                    : round(number / domain->q) - axis->first_multiple;
    return level >= 0 && level < (double)axis->size ? (int64_t)level : AXIS_NO_LEVEL;
}
