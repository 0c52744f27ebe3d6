/* Two things keep the work far below the number of configurations. Interval arithmetic settles many
 * levels at once, as in `a * b < 100`. And a node is built once for all the earlier values that
 * leave the same residue, as all with one sum do in `a + b + c < 100`. */
#include "search/constraint/diagram.h"

#include "search/constraint/allowed_space.h"
#include "search/param_sample.h"
#include "spec/expr/bounds.h"

#define SHORTEST_BOUNDED 8 /* fewer levels than this are tried one by one */

/* What things other than a term take of the effort. The last two limit memory as well. */
#define VALUE_EFFORT 4
#define LOOKUP_EFFORT 8
#define BRANCH_EFFORT 40
#define NODE_EFFORT 200

static const struct diagram nothing = { .axis = SIZE_MAX };
static const struct diagram end = { .axis = SIZE_MAX, .size = 1 };

struct builder {
    const struct grid_index *grid_index;
    const struct constraint *constraint;
    const struct part *part;
    int64_t effort;
    struct arena *arena;
    bool met_continuous; /* a clause depends on a continuous parameter's value */
    struct partial_values partial;
    struct buf key;
    json_t *known_keys; /* from a key to an index into `nodes` */
    const struct diagram **nodes;
    size_t node_count;
};

/* One node, being built. */
struct layer {
    size_t position; /* in the part */
    size_t axis;
    const char *marks;
    struct branch *branches;
    size_t len;
};

static const struct diagram *build(struct builder *builder, size_t position, const char *marks);

/* Nothing that is built from then on is used. */
static bool has_given_up(const struct builder *builder)
{
    return builder->effort < 0 || builder->met_continuous;
}

/* A new reference. For a continuous parameter, every level gives one typical value. */
static json_t *value_at(const struct axis *axis, int64_t level)
{
    if (axis->listed)
        return json_incref(json_array_get(axis->listed, (size_t)level));
    return axis->size == AXIS_ENDLESS ? param_sample_quantile(&axis->parameter->domain, 0.5)
                                      : axis_value(axis, level);
}

static struct bounds bound_level(const struct builder *builder, size_t name,
                                 const struct axis *axis, int64_t level)
{
    AUTO(arena_free) struct arena scratch = { 0 };
    AUTO_JSON json_t *value = value_at(axis, level);
    return bounds_of(constraint_value(builder->constraint, name, value, &scratch));
}

static struct bounds bound_endless(const struct domain *domain)
{
    if (domain->distribution->family != FAMILY_UNIFORM || domain->distribution->quantised)
        return BOUNDS_ANY;
    struct unit_scale scale = unit_scale_make(domain);
    return bounds_join(bounds_of(expr_real(unit_scale_number(&scale, 0))),
                       bounds_of(expr_real(unit_scale_number(&scale, 1))));
}

/* Only listed values can be out of order. */
static struct bounds bound_levels(struct builder *builder, size_t name, int64_t first, int64_t len)
{
    const struct parameter *parameter = builder->constraint->parameters[name];
    const struct axis *axis = &builder->grid_index->axes[parameter->index];
    if (axis->size == AXIS_ENDLESS)
        return bound_endless(&parameter->domain);
    struct bounds bounds = bound_level(builder, name, axis, first);
    for (int64_t i = axis->listed ? 1 : len - 1; i < len; i++) {
        bounds = bounds_join(bounds, bound_level(builder, name, axis, first + i));
        builder->effort -= VALUE_EFFORT;
    }
    return bounds;
}

static bool belongs_to(const struct builder *builder, size_t name, size_t axis)
{
    return builder->constraint->parameters[name]->index == axis;
}

/* Tests the clauses with the values before `axis`, and leaves their residue in the key. Gives
 * whether one that is still open names the axis. Returns false if one fails. */
static bool may_pass(struct builder *builder, size_t axis, bool *depends_on_axis)
{
    builder->partial.known = axis;
    builder->key.len = 0;
    *depends_on_axis = false;
    for (size_t i = 0; i < builder->part->clause_count; i++) {
        const struct clause *clause = &builder->part->clauses[i];
        builder->effort -= (int64_t)clause->term->size;
        enum partial_result result = term_bound(clause->term, &builder->partial, &builder->key);
        if (result == PARTIAL_FAILS)
            return false;
        if (axis == SIZE_MAX)
            continue;
        buf_addc(&builder->key, result == PARTIAL_OPEN ? '?' : '!');
        *depends_on_axis |= result == PARTIAL_OPEN && clause->names[axis];
    }
    return true;
}

/* Builds what follows one level of the layer's parameter, or AXIS_NO_LEVEL if it is inactive. */
static const struct diagram *build_rest(struct builder *builder, const struct layer *layer,
                                        int64_t level, const char *marks)
{
    AUTO(arena_free) struct arena scratch = { 0 };
    AUTO_JSON json_t *value =
        level == AXIS_NO_LEVEL ? NULL : value_at(&builder->grid_index->axes[layer->axis], level);
    builder->effort -= VALUE_EFFORT;
    for (size_t i = 0; i < builder->constraint->expr->name_count; i++)
        if (belongs_to(builder, i, layer->axis))
            builder->partial.values[i] = constraint_value(builder->constraint, i, value, &scratch);
    return build(builder, layer->position + 1, marks);
}

static void add_branch(struct builder *builder, struct layer *layer, struct branch branch)
{
    struct branch *last = layer->len > 0 ? &layer->branches[layer->len - 1] : NULL;
    if (last && last->rest == branch.rest && last->first + last->len == branch.first) {
        last->len += branch.len;
    } else if (branch.rest->size > 0) {
        PUSH(layer->branches, layer->len, branch);
        builder->effort -= BRANCH_EFFORT;
    }
}

/* Returns true if the levels are all ruled out, or all lead to one rest, and adds them if so. */
static bool settle_together(struct builder *builder, struct layer *layer, struct branch levels,
                            const char *marks)
{
    size_t count = builder->constraint->expr->name_count;
    struct bounds *bounds = builder->partial.bounds;
    AUTO_FREE struct bounds *whole =
        memcpy(xcalloc(count, sizeof(*whole)), bounds, count * sizeof(*whole));
    for (size_t i = 0; i < count; i++)
        if (belongs_to(builder, i, layer->axis))
            bounds[i] = bound_levels(builder, i, levels.first, levels.len);
    bool depends_on_axis;
    bool passes = may_pass(builder, layer->axis, &depends_on_axis);
    memcpy(bounds, whole, count * sizeof(*whole));
    builder->effort -= LOOKUP_EFFORT;
    if (passes && depends_on_axis)
        return false;
    levels.rest = passes ? build_rest(builder, layer, levels.first, marks) : &nothing;
    add_branch(builder, layer, levels);
    return true;
}

/* Adds levels that all leave the same parameters active. It tries twice as many at once after a
 * success, and half as many after a failure. */
static void add_levels(struct builder *builder, struct layer *layer, int64_t first, int64_t stop)
{
    AUTO_FREE char *marks = xstrdup(layer->marks);
    grid_index_assign_level(builder->grid_index, marks, layer->axis, first);
    int64_t singles = SHORTEST_BOUNDED;
    for (int64_t len = stop - first; first < stop && !has_given_up(builder);) {
        len = MIN(len, stop - first);
        if (len > 1 &&
            settle_together(builder, layer, (struct branch){ first, .len = len }, marks)) {
            first += len;
            len = axis_sizes_multiply(len, 2);
            singles = SHORTEST_BOUNDED;
        } else if (builder->grid_index->axes[layer->axis].size == AXIS_ENDLESS) {
            builder->met_continuous = true;
        } else if (len > SHORTEST_BOUNDED) {
            len /= 2;
        } else {
            /* Where bounds settle nothing, as with `%`, they are tried ever more seldom. */
            for (int64_t i = 0; i < singles && first < stop && !has_given_up(builder); i++, first++)
                add_branch(
                    builder, layer,
                    (struct branch){ first, 1, 0, build_rest(builder, layer, first, marks) });
            singles *= 2;
            len = SHORTEST_BOUNDED;
        }
    }
}

static const struct diagram *build_node(struct builder *builder, struct layer *layer)
{
    int64_t levels = builder->grid_index->axes[layer->axis].size;
    for (int64_t first = 0, len; first < levels; first += len) {
        len = grid_index_measure_range(builder->grid_index, layer->axis, first);
        add_levels(builder, layer, first, first + len);
    }
    struct diagram *node =
        arena_alloc(builder->arena, sizeof(*node) + layer->len * sizeof(struct branch));
    node->axis = layer->axis;
    node->len = layer->len;
    for (size_t i = 0; i < layer->len; i++) {
        struct branch *branch = &node->branches[i];
        *branch = layer->branches[i];
        branch->before = node->size;
        node->size =
            axis_sizes_add(node->size, axis_sizes_multiply(branch->len, branch->rest->size));
    }
    free(layer->branches);
    return node;
}

/* The part's parameters before `position` have their values. */
static const struct diagram *build(struct builder *builder, size_t position, const char *marks)
{
    const struct part *part = builder->part;
    struct layer layer = { position, position < part->len ? part->axes[position] : SIZE_MAX,
                           .marks = marks };
    bool depends_on_axis;
    if (!may_pass(builder, layer.axis, &depends_on_axis))
        return &nothing;
    if (position == part->len)
        return &end;
    if (marks[layer.axis] != GRID_INDEX_OPEN)
        return build_rest(builder, &layer, AXIS_NO_LEVEL, marks);

    for (size_t i = 0; i < part->len; i++)
        buf_addc(&builder->key, marks[part->axes[i]]);
    builder->effort -= LOOKUP_EFFORT + (int64_t)builder->key.len / 4;
    const json_t *known =
        json_object_getn(builder->known_keys, builder->key.data, builder->key.len);
    if (known)
        return builder->nodes[json_integer_value(known)];
    size_t index = builder->node_count;
    json_object_setn_new_nocheck(builder->known_keys, builder->key.data, builder->key.len,
                                 json_integer((json_int_t)index));
    builder->effort -= NODE_EFFORT + (int64_t)builder->key.len;
    PUSH(builder->nodes, builder->node_count, NULL);
    const struct diagram *node = build_node(builder, &layer);
    return builder->nodes[index] = node;
}

const struct diagram *diagram_build(const struct grid_index *grid_index, const struct part *part,
                                    int64_t *effort, struct arena *arena)
{
    const struct constraint *constraint = grid_index->allowed->constraint;
    AUTO_FREE struct builder *builder = xmalloc(sizeof(*builder));
    *builder = (struct builder){ grid_index, constraint, part,
                                 *effort,    arena,      .known_keys = json_object() };
    for (size_t i = 0; part->clause_count > 0 && i < constraint->expr->name_count; i++) {
        const struct parameter *parameter = constraint->parameters[i];
        builder->partial.bounds[i] =
            parameter_is_always_active(parameter)
                ? bound_levels(builder, i, 0, grid_index->axes[parameter->index].size)
                : BOUNDS_ANY;
    }
    AUTO_FREE char *marks = grid_index_new_marks(grid_index, GRID_INDEX_OPEN);
    const struct diagram *diagram = build(builder, 0, marks);
    json_decref(builder->known_keys);
    buf_free(&builder->key);
    free(builder->nodes);
    *effort = builder->effort;
    return has_given_up(builder) ? NULL : diagram;
}

/* Returns the last branch that starts no later than the level and the offset, or the first. */
static const struct branch *find_branch(const struct diagram *diagram, int64_t level,
                                        int64_t offset)
{
    size_t low = 0;
    for (size_t high = diagram->len; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (diagram->branches[middle].first <= level && diagram->branches[middle].before <= offset)
            low = middle;
        else
            high = middle;
    }
    return &diagram->branches[low];
}

const struct branch *diagram_branch_at(const struct diagram *diagram, int64_t offset)
{
    return find_branch(diagram, INT64_MAX, offset);
}

const struct branch *diagram_branch_of(const struct diagram *diagram, int64_t level)
{
    const struct branch *branch = find_branch(diagram, level, INT64_MAX);
    return level >= branch->first && level - branch->first < branch->len ? branch : NULL;
}
