#include "search/encoding.h"

#include "search/model/linalg.h"
#include "search/sample.h"

#define MOST_LEVELS 1024 /* numbers with more are searched as if continuous, and then rounded */
#define MARGIN 0.1       /* of a range: how far outside it a number may lie and still count */

struct legend {
    const struct axis *axis;
    struct ruler ruler; /* unless the values are listed */
    size_t *ranks;      /* of each listed value among the dimension's levels */
};

/* A list such as [16, 32, 64] has an order, which a model can use. */
static bool is_ordered_list(const json_t *listed)
{
    for (size_t i = 0; i < json_array_size(listed); i++)
        if (!json_is_number(json_array_get(listed, i)))
            return false;
    return json_array_size(listed) > 2 && json_array_size(listed) <= MOST_LEVELS;
}

static size_t rank_in(const json_t *listed, size_t index)
{
    double number = json_number_value(json_array_get(listed, index));
    size_t rank = 0;
    for (size_t i = 0; i < json_array_size(listed); i++) {
        double other = json_number_value(json_array_get(listed, i));
        rank += other < number || (other == number && i < index);
    }
    return rank;
}

static struct dimension chart_list(struct legend *legend)
{
    const json_t *listed = legend->axis->listed;
    size_t count = json_array_size(listed);
    struct dimension dimension = { !is_ordered_list(listed), vector_new(count),
                                   .level_count = count };
    legend->ranks = xcalloc(count, sizeof(*legend->ranks));
    for (size_t i = 0; i < count; i++) {
        legend->ranks[i] = dimension.is_category ? i : rank_in(listed, i);
        dimension.levels[i] = dimension.is_category ? (double)i : ((double)i + 0.5) / (double)count;
    }
    return dimension;
}

static struct dimension chart_numbers(struct legend *legend)
{
    const struct axis *axis = legend->axis;
    legend->ruler = ruler_make(&axis->parameter->domain);
    struct dimension dimension = { 0 };
    for (int64_t level = 0; axis->size <= MOST_LEVELS && level < axis->size; level++) {
        AUTO_JSON json_t *value = axis_value(axis, level);
        double place = clamp(ruler_place(&legend->ruler, json_number_value(value)), 0, 1);
        PUSH(dimension.levels, dimension.level_count, place);
    }
    return dimension;
}

static double level_coordinate(const struct encoding *encoding, size_t d, int64_t level)
{
    const size_t *ranks = encoding->legends[d].ranks;
    return encoding->shape.dimensions[d].levels[ranks ? ranks[level] : (size_t)level];
}

/* A parent that cannot vary has no dimension, so its own conditions stand in for it. */
static void add_gates(const struct encoding *encoding, const struct grid_index *grid_index,
                      size_t child, struct dimension *dimension)
{
    for (size_t i = 0; i < grid_index->link_count; i++) {
        const struct link *link = &grid_index->links[i];
        const struct axis *parent = &grid_index->axes[link->parent];
        if (link->child != child)
            continue;
        if (parent->size == 1 && link->len > 0) {
            add_gates(encoding, grid_index, link->parent, dimension);
            continue;
        }
        struct gate gate = { 0 };
        for (size_t d = 0; d < encoding->shape.len; d++) {
            if (encoding->legends[d].axis != parent || !encoding->shape.dimensions[d].levels)
                continue;
            gate.parent = d;
            for (size_t j = 0; j < link->len; j++)
                PUSH(gate.open_at, gate.len, level_coordinate(encoding, d, link->levels[j]));
        }
        PUSH(dimension->gates, dimension->gate_count, gate);
    }
}

struct encoding encoding_make(const struct grid_index *grid_index)
{
    struct encoding encoding = { .legends =
                                     xcalloc(grid_index->len + 1, sizeof(*encoding.legends)) };
    for (size_t i = 0; i < grid_index->len; i++) {
        if (grid_index->axes[i].size == 1)
            continue;
        struct legend *legend = &encoding.legends[encoding.shape.len];
        legend->axis = &grid_index->axes[i];
        struct dimension dimension =
            legend->axis->listed ? chart_list(legend) : chart_numbers(legend);
        add_gates(&encoding, grid_index, i, &dimension);
        PUSH(encoding.shape.dimensions, encoding.shape.len, dimension);
    }
    return encoding;
}

void encoding_free(struct encoding *encoding)
{
    for (size_t d = 0; d < encoding->shape.len; d++)
        free(encoding->legends[d].ranks);
    free(encoding->legends);
    encoded_space_free(&encoding->shape);
}

/* NaN for a value that does not fit. */
static double find_coordinate(const struct encoding *encoding, size_t d, const json_t *value)
{
    const struct legend *legend = &encoding->legends[d];
    int64_t level = axis_level(legend->axis, value);
    if (level != AXIS_NO_LEVEL && encoding->shape.dimensions[d].levels)
        return level_coordinate(encoding, d, level);
    if (legend->axis->listed || !json_is_number(value))
        return NAN;
    double place = ruler_place(&legend->ruler, json_number_value(value));
    bool fits = domain_allows(&legend->axis->parameter->domain, value) ||
                (place >= -MARGIN && place <= 1 + MARGIN);
    return fits ? clamp(place, 0, 1) : NAN;
}

bool encoding_locate(const struct encoding *encoding, const json_t *params, double *point)
{
    bool has_any = false;
    for (size_t d = 0; d < encoding->shape.len; d++) {
        const struct parameter *parameter = encoding->legends[d].axis->parameter;
        const json_t *value = parameter_get(parameter, params);
        point[d] = NAN;
        if (!value || !parameter_is_active(parameter, params))
            continue;
        point[d] = find_coordinate(encoding, d, value);
        if (isnan(point[d]))
            return false;
        has_any = true;
    }
    return has_any;
}

static json_t *read_value(const struct encoding *encoding, size_t d, double coordinate)
{
    const struct legend *legend = &encoding->legends[d];
    const struct dimension *dimension = &encoding->shape.dimensions[d];
    if (!dimension->levels)
        return ruler_value(&legend->ruler, coordinate);
    size_t rank = dimension_nearest(dimension, coordinate);
    size_t level = legend->ranks ? 0 : rank;
    while (legend->ranks && legend->ranks[level] != rank)
        level++;
    return axis_value(legend->axis, (int64_t)level);
}

json_t *encoding_read(const struct encoding *encoding, const double *point)
{
    json_t *params = json_object();
    for (size_t d = 0; d < encoding->shape.len; d++)
        if (!isnan(point[d]))
            parameter_put(encoding->legends[d].axis->parameter, params,
                          read_value(encoding, d, point[d]));
    return params;
}
