#include "search/model/encoded_space.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

static void *copy_array(const void *items, size_t count, size_t item_size)
{
    return count > 0 ? memcpy(xcalloc(count, item_size), items, count * item_size) : NULL;
}

struct encoded_space encoded_space_copy(const struct encoded_space *space)
{
    struct encoded_space copy = {
        copy_array(space->dimensions, space->len, sizeof(struct dimension)), .len = space->len
    };
    for (size_t i = 0; i < copy.len; i++) {
        struct dimension *dimension = &copy.dimensions[i];
        dimension->levels = copy_array(dimension->levels, dimension->level_count, sizeof(double));
        dimension->conditions = copy_array(dimension->conditions, dimension->condition_count,
                                           sizeof(struct dimension_condition));
        for (size_t j = 0; j < dimension->condition_count; j++) {
            struct dimension_condition *condition = &dimension->conditions[j];
            condition->active_at = copy_array(condition->active_at, condition->len, sizeof(double));
        }
    }
    return copy;
}

void encoded_space_free(struct encoded_space *space)
{
    for (size_t i = 0; i < space->len; i++) {
        struct dimension *dimension = &space->dimensions[i];
        for (size_t j = 0; j < dimension->condition_count; j++)
            free(dimension->conditions[j].active_at);
        free(dimension->conditions);
        free(dimension->levels);
    }
    free(space->dimensions);
    free(space->pins);
    if (space->repairer)
        space->repairer->destroy(space->repairer);
}

size_t dimension_nearest(const struct dimension *dimension, double coordinate)
{
    size_t low = 0;
    size_t high = dimension->level_count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (2 * coordinate > dimension->levels[middle] + dimension->levels[middle + 1])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool encoded_space_contains(const struct encoded_space *space, const double *point)
{
    for (size_t i = 0; i < space->len; i++)
        if (dimension_excludes(&space->dimensions[i], point[i]))
            return false;
    return true;
}

double dimension_draw(const struct dimension *dimension, struct rng *rng)
{
    return dimension->is_category ? (double)rng_up_to(rng, dimension->level_count - 1)
                                  : rng_unit(rng);
}

static bool is_met(const struct dimension_condition *condition, const double *point)
{
    for (size_t i = 0; i < condition->len; i++)
        if (condition->active_at[i] == point[condition->parent])
            return true;
    return false;
}

static bool is_active(const struct dimension *dimension, const double *point)
{
    for (size_t i = 0; i < dimension->condition_count; i++)
        if (!is_met(&dimension->conditions[i], point))
            return false;
    return true;
}

void encoded_space_snap(const struct encoded_space *space, double *point, struct rng *rng)
{
    for (size_t i = 0; i < space->len; i++) {
        const struct dimension *dimension = &space->dimensions[i];
        if (!is_active(dimension, point)) {
            point[i] = NAN;
            continue;
        }
        if (space->pins && !isnan(space->pins[i]))
            point[i] = space->pins[i];
        double x = isnan(point[i]) ? dimension_draw(dimension, rng) : point[i];
        point[i] =
            dimension->levels ? dimension->levels[dimension_nearest(dimension, x)] : clamp(x, 0, 1);
    }
    if (space->repairer)
        space->repairer->repair(space->repairer, point, rng);
}
