#include "search/model/encoded_space.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

static void *copy_array(const void *items, size_t count, size_t item_size)
{
    return count > 0 ? memcpy(xcalloc(count, item_size), items, count * item_size) : NULL;
}

struct encoded_space encoded_space_copy(const struct encoded_space *shape)
{
    struct encoded_space copy = {
        copy_array(shape->dimensions, shape->len, sizeof(struct dimension)), shape->len
    };
    for (size_t i = 0; i < copy.len; i++) {
        struct dimension *dimension = &copy.dimensions[i];
        dimension->levels = copy_array(dimension->levels, dimension->level_count, sizeof(double));
        dimension->gates = copy_array(dimension->gates, dimension->gate_count, sizeof(struct gate));
        for (size_t j = 0; j < dimension->gate_count; j++) {
            struct gate *gate = &dimension->gates[j];
            gate->open_at = copy_array(gate->open_at, gate->len, sizeof(double));
        }
    }
    return copy;
}

void encoded_space_free(struct encoded_space *shape)
{
    for (size_t i = 0; i < shape->len; i++) {
        struct dimension *dimension = &shape->dimensions[i];
        for (size_t j = 0; j < dimension->gate_count; j++)
            free(dimension->gates[j].open_at);
        free(dimension->gates);
        free(dimension->levels);
    }
    free(shape->dimensions);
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

double dimension_draw(const struct dimension *dimension, struct rng *rng)
{
    return dimension->is_category ? (double)rng_up_to(rng, dimension->level_count - 1)
                                  : rng_unit(rng);
}

static bool is_open(const struct gate *gate, const double *point)
{
    for (size_t i = 0; i < gate->len; i++)
        if (gate->open_at[i] == point[gate->parent])
            return true;
    return false;
}

static bool counts(const struct dimension *dimension, const double *point)
{
    for (size_t i = 0; i < dimension->gate_count; i++)
        if (!is_open(&dimension->gates[i], point))
            return false;
    return true;
}

void encoded_space_settle(const struct encoded_space *shape, double *point, struct rng *rng)
{
    for (size_t i = 0; i < shape->len; i++) {
        const struct dimension *dimension = &shape->dimensions[i];
        if (!counts(dimension, point)) {
            point[i] = NAN;
            continue;
        }
        double x = isnan(point[i]) ? dimension_draw(dimension, rng) : point[i];
        point[i] =
            dimension->levels ? dimension->levels[dimension_nearest(dimension, x)] : clamp(x, 0, 1);
    }
}
