/* Counting works on a string with one mark for each parameter. Open parameters that no dependency
 * joins are counted separately and the counts multiplied, so twenty switches with one dependent
 * parameter each cost twenty sums, not a million. */
#include "search/grid_index.h"

#include <string.h>

#include "search/constraint/allowed_space.h"
#include "search/model/rng.h"
#include "spec/sweep/condition.h"

#define OPEN GRID_INDEX_OPEN
#define CLOSED '-'

char *grid_index_new_marks(const struct grid_index *grid_index, char mark)
{
    return memset(xcalloc(grid_index->len + 1, 1), mark, grid_index->len);
}

static bool dependency_admits(const struct axis_dependency *dependency, int64_t level)
{
    for (size_t i = 0; i < dependency->len; i++)
        if (dependency->levels[i] == level)
            return true;
    return false;
}

void grid_index_assign_level(const struct grid_index *grid_index, char *marks, size_t index,
                             int64_t level)
{
    marks[index] = CLOSED;
    for (size_t i = 0; i < grid_index->dependency_count; i++) {
        const struct axis_dependency *dependency = &grid_index->dependencies[i];
        if (dependency->parent == index && marks[dependency->child] == OPEN &&
            !dependency_admits(dependency, level))
            grid_index_assign_level(grid_index, marks, dependency->child, AXIS_NO_LEVEL);
    }
}

int64_t grid_index_measure_range(const struct grid_index *grid_index, size_t index, int64_t level)
{
    int64_t end = grid_index->axes[index].size;
    for (size_t i = 0; i < grid_index->dependency_count; i++) {
        const struct axis_dependency *dependency = &grid_index->dependencies[i];
        for (size_t j = 0; dependency->parent == index && j < dependency->len; j++)
            if (dependency->levels[j] >= level)
                end = MIN(end, MAX(dependency->levels[j], level + 1));
    }
    return end - level;
}

/* Closes `first` and the open parameters connected to it in `marks`, and returns new marks in which
 * only those are open. */
static char *split_off(const struct grid_index *grid_index, char *marks, size_t first)
{
    char *part = grid_index_new_marks(grid_index, CLOSED);
    part[first] = OPEN;
    marks[first] = CLOSED;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < grid_index->dependency_count; i++) {
            const struct axis_dependency *dependency = &grid_index->dependencies[i];
            size_t other = part[dependency->parent] == OPEN  ? dependency->child
                           : part[dependency->child] == OPEN ? dependency->parent
                                                             : first;
            if (marks[other] == OPEN) {
                part[other] = OPEN;
                marks[other] = CLOSED;
                has_grown = true;
            }
        }
    }
    return part;
}

static int64_t count_after(struct grid_index *grid_index, const char *marks, size_t index,
                           int64_t level);

static int64_t count_part(struct grid_index *grid_index, const char *part, size_t first)
{
    int64_t size = grid_index->axes[first].size;
    if (size == AXIS_ENDLESS || !strchr(part + first + 1, OPEN))
        return size;
    int64_t count = json_get_int(grid_index->counts, part);
    if (count > 0)
        return count;
    for (int64_t level = 0, range; level < size; level += range) {
        range = grid_index_measure_range(grid_index, first, level);
        count = axis_sizes_add(
            count, axis_sizes_multiply(range, count_after(grid_index, part, first, level)));
    }
    json_object_set_new(grid_index->counts, part, json_integer(count));
    return count;
}

/* Counts the ways to complete a configuration. It overwrites `marks`. */
static int64_t count_open(struct grid_index *grid_index, char *marks)
{
    int64_t count = 1;
    for (size_t i = 0; i < grid_index->len; i++) {
        if (marks[i] != OPEN)
            continue;
        AUTO_FREE char *part = split_off(grid_index, marks, i);
        count = axis_sizes_multiply(count, count_part(grid_index, part, i));
    }
    return count;
}

static int64_t count_after(struct grid_index *grid_index, const char *marks, size_t index,
                           int64_t level)
{
    AUTO_FREE char *rest = xstrdup(marks);
    grid_index_assign_level(grid_index, rest, index, level);
    return count_open(grid_index, rest);
}

/* Consecutive levels that each lead to the same number of configurations, `each`. */
struct level_range {
    int64_t first, len;
    int64_t each;
    int64_t before; /* the configurations under all earlier levels */
};

/* Finds the range that contains `level`, or the one that contains the configuration at `offset`.
 * Pass INT64_MAX for the one that is not used. */
static struct level_range find_range(struct grid_index *grid_index, const char *marks, size_t index,
                                     int64_t left, int64_t level, int64_t offset)
{
    for (struct level_range range = { 0 };; range.first += range.len) {
        range.before += range.len * range.each;
        range.len = grid_index_measure_range(grid_index, index, range.first);
        range.each = range.len == grid_index->axes[index].size
                         ? left / range.len
                         : count_after(grid_index, marks, index, range.first);
        if (level < range.first + range.len || offset < range.before + range.len * range.each)
            return range;
    }
}

json_t *grid_index_point(struct grid_index *grid_index, int64_t index)
{
    if (grid_index->allowed)
        return allowed_space_point(grid_index, index);
    AUTO_FREE char *marks = grid_index_new_marks(grid_index, OPEN);
    json_t *params = json_object();
    int64_t left = grid_index->size;
    for (size_t i = 0; i < grid_index->len; i++) {
        if (marks[i] != OPEN)
            continue;
        struct level_range range = find_range(grid_index, marks, i, left, INT64_MAX, index);
        int64_t level = range.first + (index - range.before) / range.each;
        index = (index - range.before) % range.each;
        left = range.each;
        grid_index_assign_level(grid_index, marks, i, level);
        parameter_put(grid_index->axes[i].parameter, params,
                      axis_value(&grid_index->axes[i], level));
    }
    return params;
}

static int64_t find_index(struct grid_index *grid_index, const json_t *params)
{
    if (grid_index->allowed)
        return allowed_space_index(grid_index, params);
    AUTO_FREE char *marks = grid_index_new_marks(grid_index, OPEN);
    AUTO_JSON json_t *rebuilt = json_object();
    int64_t index = 0;
    int64_t left = grid_index->size;
    for (size_t i = 0; i < grid_index->len; i++) {
        const struct axis *axis = &grid_index->axes[i];
        if (marks[i] != OPEN)
            continue;
        int64_t level = axis_level(axis, parameter_get(axis->parameter, params));
        if (level == AXIS_NO_LEVEL)
            return -1;
        struct level_range range = find_range(grid_index, marks, i, left, level, INT64_MAX);
        index += range.before + (level - range.first) * range.each;
        left = range.each;
        grid_index_assign_level(grid_index, marks, i, level);
        parameter_put(axis->parameter, rebuilt, axis_value(axis, level));
    }
    return json_equal(rebuilt, params) ? index : -1;
}

int64_t grid_index_key(struct grid_index *grid_index, const json_t *params)
{
    int64_t index = grid_index->size == AXIS_ENDLESS ? -1 : find_index(grid_index, params);
    if (index >= 0)
        return index;
    AUTO_FREE char *identity = domain_value_identity(params);
    struct rng hash = rng_for(0, 0, identity);
    return -1 - (int64_t)rng_up_to(&hash, INT64_MAX);
}

static void add_condition(struct grid_index *grid_index, size_t child, const struct condition *when)
{
    struct axis_dependency dependency = { .parent = when->parameter->index, .child = child };
    const struct axis *axis = &grid_index->axes[dependency.parent];
    /* A condition may name a member of listed values, so all of those are tried. */
    const json_t *candidates = axis->listed ? axis->listed : when->values;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        int64_t level = axis_level(axis, json_array_get(candidates, i));
        if (level == AXIS_NO_LEVEL)
            continue;
        AUTO_JSON json_t *params = json_object();
        parameter_put(axis->parameter, params, axis_value(axis, level));
        if (condition_holds(when, params))
            PUSH(dependency.levels, dependency.len, level);
    }
    PUSH(grid_index->dependencies, grid_index->dependency_count, dependency);
}

struct grid_index grid_index_make(const struct space *space, bool for_grid)
{
    struct grid_index grid_index = { .counts = json_object() };
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        PUSH(grid_index.axes, grid_index.len, axis_make(parameter, for_grid));
        for (const struct condition *when = parameter->when; when; when = when->next)
            add_condition(&grid_index, i, when);
        if (parameter->group) {
            struct axis_dependency dependency = { parameter->group->index, i,
                                                  xcalloc(1, sizeof(int64_t)), 1 };
            PUSH(grid_index.dependencies, grid_index.dependency_count, dependency);
        }
    }
    AUTO_FREE char *marks = grid_index_new_marks(&grid_index, OPEN);
    grid_index.size = count_open(&grid_index, marks);
    grid_index.full_size = grid_index.size;
    if (space->constraint)
        allowed_space_attach(&grid_index, space->constraint);
    return grid_index;
}

void grid_index_free(struct grid_index *grid_index)
{
    for (size_t i = 0; i < grid_index->len; i++)
        axis_free(&grid_index->axes[i]);
    for (size_t i = 0; i < grid_index->dependency_count; i++)
        free(grid_index->dependencies[i].levels);
    free(grid_index->axes);
    free(grid_index->dependencies);
    json_decref(grid_index->counts);
    allowed_space_free(grid_index->allowed);
}
