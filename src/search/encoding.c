#include "search/encoding.h"

#include "search/model/linalg.h"
#include "search/param_sample.h"

#define MAX_LEVELS 1024 /* numbers with more are searched as if continuous, and then rounded */
#define MARGIN 0.1      /* of a range: how far outside it a rounded draw may lie */
#define MAX_POSITION 1e6
#define UNLISTED_CATEGORIES 65536

struct dimension_encoding {
    const struct axis *axis;
    struct unit_scale unit_scale; /* unless the values are listed */
    size_t *ranks;                /* of each listed value among the dimension's levels */
};

/* A list such as [16, 32, 64] has an order, which a model can use. */
static bool is_ordered_list(const json_t *listed)
{
    for (size_t i = 0; i < json_array_size(listed); i++)
        if (!json_is_number(json_array_get(listed, i)))
            return false;
    return json_array_size(listed) > 2 && json_array_size(listed) <= MAX_LEVELS;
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

static struct dimension encode_list(struct dimension_encoding *encoded)
{
    const json_t *listed = encoded->axis->listed;
    size_t count = json_array_size(listed);
    struct dimension dimension = { !is_ordered_list(listed), vector_new(count),
                                   .level_count = count };
    encoded->ranks = xcalloc(count, sizeof(*encoded->ranks));
    for (size_t i = 0; i < count; i++) {
        encoded->ranks[i] = dimension.is_category ? i : rank_in(listed, i);
        dimension.levels[i] = dimension.is_category ? (double)i : ((double)i + 0.5) / (double)count;
    }
    return dimension;
}

static struct dimension encode_range(struct dimension_encoding *encoded)
{
    const struct axis *axis = encoded->axis;
    encoded->unit_scale = unit_scale_make(&axis->parameter->domain);
    struct dimension dimension = { 0 };
    for (int64_t level = 0; axis->size <= MAX_LEVELS && level < axis->size; level++) {
        AUTO_JSON json_t *value = axis_value(axis, level);
        double position =
            clamp(unit_scale_position(&encoded->unit_scale, json_number_value(value)), 0, 1);
        PUSH(dimension.levels, dimension.level_count, position);
    }
    return dimension;
}

static double level_coordinate(const struct encoding *encoding, size_t d, int64_t level)
{
    const size_t *ranks = encoding->dimensions[d].ranks;
    return encoding->space.dimensions[d].levels[ranks ? ranks[level] : (size_t)level];
}

/* A parent that cannot vary has no dimension, so its own conditions stand in for it. */
static void add_conditions(const struct encoding *encoding, const struct grid_index *grid_index,
                           size_t child, struct dimension *dimension)
{
    for (size_t i = 0; i < grid_index->dependency_count; i++) {
        const struct axis_dependency *dependency = &grid_index->dependencies[i];
        const struct axis *parent = &grid_index->axes[dependency->parent];
        if (dependency->child != child)
            continue;
        if (parent->size == 1 && dependency->len > 0) {
            add_conditions(encoding, grid_index, dependency->parent, dimension);
            continue;
        }
        struct dimension_condition condition = { 0 };
        for (size_t d = 0; d < encoding->space.len; d++) {
            if (encoding->dimensions[d].axis != parent || !encoding->space.dimensions[d].levels)
                continue;
            condition.parent = d;
            for (size_t j = 0; j < dependency->len; j++)
                PUSH(condition.active_at, condition.len,
                     level_coordinate(encoding, d, dependency->levels[j]));
        }
        PUSH(dimension->conditions, dimension->condition_count, condition);
    }
}

struct encoding encoding_make(const struct grid_index *grid_index)
{
    struct encoding encoding = { .dimensions =
                                     xcalloc(grid_index->len + 1, sizeof(*encoding.dimensions)) };
    for (size_t i = 0; i < grid_index->len; i++) {
        if (grid_index->axes[i].size == 1)
            continue;
        struct dimension_encoding *encoded = &encoding.dimensions[encoding.space.len];
        encoded->axis = &grid_index->axes[i];
        struct dimension dimension =
            encoded->axis->listed ? encode_list(encoded) : encode_range(encoded);
        add_conditions(&encoding, grid_index, i, &dimension);
        PUSH(encoding.space.dimensions, encoding.space.len, dimension);
    }
    return encoding;
}

void encoding_free(struct encoding *encoding)
{
    for (size_t d = 0; d < encoding->space.len; d++)
        free(encoding->dimensions[d].ranks);
    free(encoding->dimensions);
    encoded_space_free(&encoding->space);
}

static double number_of_rank(const struct dimension_encoding *encoded, size_t rank)
{
    size_t index = 0;
    while (encoded->ranks[index] != rank)
        index++;
    return json_number_value(json_array_get(encoded->axis->listed, index));
}

/* Places a number between its neighbours in an ordered list, or beyond the two at one end. Lists of
 * positive numbers mostly grow by factors. */
static double position_in_list(const struct dimension_encoding *encoded, double number)
{
    size_t count = json_array_size(encoded->axis->listed);
    size_t below = 0;
    for (size_t i = 0; i < count; i++)
        below += json_number_value(json_array_get(encoded->axis->listed, i)) < number;
    size_t rank = MIN(MAX(below, 1), count - 1) - 1;
    double low = number_of_rank(encoded, rank);
    double high = number_of_rank(encoded, rank + 1);
    double share =
        low > 0 && number > 0 ? log(number / low) / log(high / low) : (number - low) / (high - low);
    return ((double)rank + share + 0.5) / (double)count;
}

static double unlisted_category(const struct dimension *dimension, const json_t *value)
{
    AUTO_FREE char *identity = domain_value_identity(value);
    struct rng hash = rng_for(0, 0, identity);
    return (double)(dimension->level_count + rng_up_to(&hash, UNLISTED_CATEGORIES - 1));
}

static double position_in_range(const struct dimension_encoding *encoded, const json_t *value)
{
    double position = unit_scale_position(&encoded->unit_scale, json_number_value(value));
    bool is_within = domain_allows(&encoded->axis->parameter->domain, value) &&
                     position >= -MARGIN && position <= 1 + MARGIN;
    return is_within ? clamp(position, 0, 1) : position;
}

static bool is_at_level(const struct axis *axis, const json_t *value, int64_t level)
{
    if (level == AXIS_NO_LEVEL || axis->listed)
        return level != AXIS_NO_LEVEL;
    AUTO_JSON json_t *nearest = axis_value(axis, level);
    return domain_values_equal(nearest, value);
}

/* Returns NaN for a value that has no place on the dimension's scale. */
static double find_coordinate(const struct encoding *encoding, size_t d, const json_t *value)
{
    const struct dimension_encoding *encoded = &encoding->dimensions[d];
    const struct dimension *dimension = &encoding->space.dimensions[d];
    int64_t level = axis_level(encoded->axis, value);
    if (dimension->levels && is_at_level(encoded->axis, value, level))
        return level_coordinate(encoding, d, level);
    if (dimension->is_category)
        return unlisted_category(dimension, value);
    if (!json_is_number(value))
        return NAN;
    double position = encoded->axis->listed ? position_in_list(encoded, json_number_value(value))
                                            : position_in_range(encoded, value);
    return fabs(position) <= MAX_POSITION ? position : NAN;
}

bool encoding_encode(const struct encoding *encoding, const json_t *params, double *point)
{
    bool has_any = false;
    for (size_t d = 0; d < encoding->space.len; d++) {
        const struct parameter *parameter = encoding->dimensions[d].axis->parameter;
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

double *encoding_encode_given(const struct encoding *encoding, const json_t *given,
                              const json_t *whole)
{
    double *point = vector_new(encoding->space.len);
    AUTO_FREE bool *is_needed = xcalloc(encoding->space.len + 1, sizeof(*is_needed));
    for (size_t d = encoding->space.len; d-- > 0;) {
        const struct dimension *dimension = &encoding->space.dimensions[d];
        const struct parameter *parameter = encoding->dimensions[d].axis->parameter;
        const json_t *value = parameter_get(parameter, is_needed[d] ? whole : given);
        point[d] = value ? find_coordinate(encoding, d, value) : NAN;
        if (dimension->is_category && dimension_excludes(dimension, point[d]))
            point[d] = NAN;
        for (size_t i = 0; value && i < dimension->condition_count; i++)
            is_needed[dimension->conditions[i].parent] = true;
    }
    return point;
}

static json_t *decode_value(const struct encoding *encoding, size_t d, double coordinate)
{
    const struct dimension_encoding *encoded = &encoding->dimensions[d];
    const struct dimension *dimension = &encoding->space.dimensions[d];
    if (!dimension->levels)
        return unit_scale_value(&encoded->unit_scale, coordinate);
    size_t rank = dimension_nearest(dimension, coordinate);
    size_t level = encoded->ranks ? 0 : rank;
    while (encoded->ranks && encoded->ranks[level] != rank)
        level++;
    return axis_value(encoded->axis, (int64_t)level);
}

json_t *encoding_decode(const struct encoding *encoding, const double *point)
{
    json_t *params = json_object();
    for (size_t d = 0; d < encoding->space.len; d++)
        if (!isnan(point[d]))
            parameter_put(encoding->dimensions[d].axis->parameter, params,
                          decode_value(encoding, d, point[d]));
    return params;
}
