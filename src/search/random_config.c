#include "search/random_config.h"

#include "search/model/sobol.h"
#include "search/param_sample.h"

static json_t *draw_value(const struct axis *axis, struct draw draw, size_t dimension)
{
    const struct domain *domain = &axis->parameter->domain;
    if (draw.kind == DRAW_SOBOL)
        return param_sample_quantile(domain, sobol_coordinate(draw.seed, draw.position, dimension));
    struct rng rng = rng_for(draw.seed, draw.position, axis->parameter->name);
    if (draw.kind == DRAW_UNIFORM && axis->size != AXIS_ENDLESS)
        return axis_value(axis, (int64_t)rng_up_to(&rng, (uint64_t)axis->size - 1));
    return param_sample_draw(domain, &rng);
}

json_t *draw_params(const struct grid_index *grid_index, struct draw draw, const json_t *given)
{
    json_t *params = json_object();
    size_t dimension = 0; /* constants get none, since Sobol's first dimensions are the best */
    for (size_t i = 0; i < grid_index->len; i++) {
        const struct axis *axis = &grid_index->axes[i];
        const struct parameter *parameter = axis->parameter;
        if (parameter_is_active(parameter, params)) {
            const json_t *value = parameter_get(parameter, given);
            parameter_put(parameter, params,
                          parameter->is_group ? json_object()
                          : value             ? json_deep_copy(value)
                                              : draw_value(axis, draw, dimension));
        }
        dimension += axis->size > 1;
    }
    return params;
}
