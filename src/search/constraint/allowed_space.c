#include "search/constraint/allowed_space.h"

#include <string.h>

#include "search/constraint/part_sampler.h"

/* In the units of diagram_build(). Sampling needs an exact count only to know when a small space
 * has run out, so it is worth much work only if few values are allowed. */
#define FULL_EFFORT 60000000
#define LOW_EFFORT 2000000

#define MAX_SCANNED_VALUES 32768

static size_t find_root(size_t *parents, size_t axis)
{
    while (parents[axis] != axis)
        axis = parents[axis] = parents[parents[axis]];
    return axis;
}

/* The root of a set is its first axis. */
static void join(size_t *parents, size_t a, size_t b)
{
    a = find_root(parents, a);
    b = find_root(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
}

/* A clause that names no parameter goes with the first. */
static size_t first_named(const struct clause *clause, size_t len)
{
    const bool *named = memchr(clause->names, true, len);
    return named ? (size_t)(named - clause->names) : 0;
}

static void split_into_parts(const struct grid_index *grid_index, struct allowed_space *allowed)
{
    const struct constraint *constraint = allowed->constraint;
    size_t len = grid_index->len;
    AUTO_FREE size_t *parents = xcalloc(len, sizeof(*parents));
    for (size_t i = 0; i < len; i++)
        parents[i] = i;
    for (size_t i = 0; i < grid_index->dependency_count; i++) {
        const struct axis_dependency *dependency = &grid_index->dependencies[i];
        const struct parameter *parent = grid_index->axes[dependency->parent].parameter;
        if (!parent->is_group || !parameter_is_always_active(parent))
            join(parents, dependency->parent, dependency->child);
    }
    for (size_t c = 0; c < constraint->clause_count; c++)
        for (size_t i = 0, first = first_named(&constraint->clauses[c], len); i < len; i++)
            if (constraint->clauses[c].names[i])
                join(parents, first, i);

    allowed->parts = xcalloc(len, sizeof(*allowed->parts));
    allowed->part_of = xcalloc(len, sizeof(*allowed->part_of));
    for (size_t i = 0; i < len; i++) {
        size_t root = find_root(parents, i);
        allowed->part_of[i] = root == i ? allowed->part_count++ : allowed->part_of[root];
        struct part *part = &allowed->parts[allowed->part_of[i]];
        PUSH(part->axes, part->len, i);
    }
    for (size_t c = 0; c < constraint->clause_count; c++) {
        struct clause clause = constraint->clauses[c];
        struct part *part = &allowed->parts[allowed->part_of[first_named(&clause, len)]];
        PUSH(part->clauses, part->clause_count, clause);
    }
}

void allowed_space_attach(struct grid_index *grid_index, const struct constraint *constraint)
{
    struct allowed_space *allowed = grid_index->allowed = xcalloc(1, sizeof(*allowed));
    allowed->constraint = constraint;
    split_into_parts(grid_index, allowed);
    bool is_grid = grid_index->axes[0].is_stepped;
    int64_t full_effort = FULL_EFFORT;
    int64_t low_effort = LOW_EFFORT;
    int64_t size = 1;
    for (struct part *part = allowed->parts; part < allowed->parts + allowed->part_count; part++) {
        if (part->clause_count > 0)
            part_sampler_probe(grid_index, part);
        bool matters = is_grid || part->is_rare || part->clause_count == 0;
        part->diagram =
            diagram_build(grid_index, part, matters ? &full_effort : &low_effort, &part->arena);
        if (!part->diagram)
            arena_free(&part->arena);
        if (part->is_rare && !part->diagram && !is_grid)
            part_sampler_find_witnesses(grid_index, part);
        size = axis_sizes_multiply(size, part->diagram ? part->diagram->size : AXIS_ENDLESS);
    }
    grid_index->size = size;
}

void allowed_space_free(struct allowed_space *allowed)
{
    if (!allowed)
        return;
    for (size_t i = 0; i < allowed->part_count; i++) {
        free(allowed->parts[i].axes);
        free(allowed->parts[i].clauses);
        free(allowed->parts[i].witnesses);
        free(allowed->parts[i].failure);
        arena_free(&allowed->parts[i].arena);
    }
    free(allowed->parts);
    free(allowed->part_of);
    free(allowed);
}

bool part_is_empty(const struct part *part)
{
    return part->diagram ? part->diagram->size == 0 : part->is_rare && part->witness_count == 0;
}

/* Returns a new array with the top of each part's diagram. */
static const struct diagram **start_walk(const struct allowed_space *allowed)
{
    const struct diagram **at = xcalloc(allowed->part_count, sizeof(struct diagram *));
    for (size_t i = 0; i < allowed->part_count; i++)
        at[i] = allowed->parts[i].diagram;
    return at;
}

/* In both walks, each configuration of one part's rest stands for `others` of the whole rest. */
json_t *allowed_space_point(const struct grid_index *grid_index, int64_t index)
{
    AUTO_FREE const struct diagram **all = start_walk(grid_index->allowed);
    json_t *params = json_object();
    int64_t left = grid_index->size;
    for (size_t i = 0; i < grid_index->len; i++) {
        const struct diagram **at = &all[grid_index->allowed->part_of[i]];
        if ((*at)->axis != i)
            continue;
        int64_t others = left / (*at)->size;
        const struct branch *branch = diagram_branch_at(*at, index / others);
        index -= branch->before * others;
        left = branch->rest->size * others;
        const struct axis *axis = &grid_index->axes[i];
        parameter_put(axis->parameter, params, axis_value(axis, branch->first + index / left));
        index %= left;
        *at = branch->rest;
    }
    return params;
}

int64_t allowed_space_index(const struct grid_index *grid_index, const json_t *params)
{
    AUTO_FREE const struct diagram **all = start_walk(grid_index->allowed);
    int64_t index = 0;
    int64_t left = grid_index->size;
    for (size_t i = 0; i < grid_index->len && left > 0; i++) {
        const struct diagram **at = &all[grid_index->allowed->part_of[i]];
        if ((*at)->axis != i)
            continue;
        const struct axis *axis = &grid_index->axes[i];
        int64_t level = axis_level(axis, parameter_get(axis->parameter, params));
        const struct branch *branch = diagram_branch_of(*at, level);
        if (!branch)
            return -1;
        int64_t others = left / (*at)->size;
        left = branch->rest->size * others;
        index += branch->before * others + (level - branch->first) * left;
        *at = branch->rest;
    }
    AUTO_JSON json_t *point = left > 0 ? allowed_space_point(grid_index, index) : NULL;
    return json_equal(point, params) ? index : -1;
}

json_t *allowed_space_draw(const struct grid_index *grid_index, struct draw draw,
                           const json_t *given)
{
    const struct allowed_space *allowed = grid_index->allowed;
    AUTO_JSON json_t *params = draw_params(grid_index, draw, given);
    if (!allowed || constraint_allows(allowed->constraint, params))
        return STEAL(params);
    struct rng rng = rng_for(draw.seed, draw.position, "the constraint");
    for (size_t p = 0; p < allowed->part_count; p++) {
        const struct part *part = &allowed->parts[p];
        if (part_distance(grid_index, part, params) == 0)
            continue;
        AUTO_JSON json_t *values = part_sampler_draw(grid_index, part, given, &rng);
        if (!values)
            return NULL;
        for (size_t i = 0; i < part->len; i++) {
            const struct parameter *parameter = grid_index->axes[part->axes[i]].parameter;
            json_t *value = parameter_get(parameter, values);
            if (value && !parameter->is_group)
                parameter_put(parameter, params, json_incref(value));
        }
    }
    /* This drops the values that are no longer active, and restores the order of the others. */
    return draw_params(grid_index, draw, params);
}

int64_t allowed_space_skip(const struct grid_index *grid_index, struct draw draw,
                           struct allowed_positions *positions)
{
    int64_t wanted = draw.position;
    if (!grid_index->allowed || draw.kind != DRAW_SOBOL)
        return wanted;
    int64_t limit = MAX_SCANNED_VALUES / (int64_t)grid_index->len;
    while ((int64_t)positions->len <= wanted && positions->scanned < limit) {
        draw.position = positions->scanned++;
        AUTO_JSON json_t *params = draw_params(grid_index, draw, NULL);
        if (constraint_allows(grid_index->allowed->constraint, params))
            PUSH(positions->items, positions->len, draw.position);
    }
    int64_t found = (int64_t)positions->len;
    return wanted < found ? positions->items[wanted] : limit + wanted - found;
}
