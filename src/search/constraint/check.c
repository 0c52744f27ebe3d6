#include "search/constraint/check.h"

#include "search/constraint/allowed_space.h"
#include "search/task_source_ops.h"
#include "spec/expr/term.h"

#define MAX_QUOTED 4

static void add_clauses(struct buf *out, const struct part *part)
{
    for (size_t i = 0; i < MIN(part->clause_count, MAX_QUOTED); i++)
        buf_addf(out, "%s`%.*s`", i > 0 ? " and " : "", TERM_QUOTE(part->clauses[i].term->source));
    if (part->clause_count > MAX_QUOTED)
        buf_addf(out, " and %zu more", part->clause_count - MAX_QUOTED);
}

static int check_part(const struct grid_index *grid_index, const struct part *part,
                      struct error *err)
{
    const struct node *node = part->clause_count > 0
                                  ? part->clauses[0].term->node
                                  : grid_index->allowed->constraint->expr->root->node;
    AUTO(buf_free) struct buf clauses = { 0 };
    add_clauses(&clauses, part);
    if (!part->diagram && grid_index->axes[0].is_stepped)
        return node_error(err, node,
                          "the grid is too large to count the combinations that satisfy %s; give "
                          "its parameters fewer values, or sample them with method: sobol",
                          part->clause_count > 0 ? buf_str(&clauses) : "it");
    if (!part_is_empty(part))
        return 0;
    if (part->failure)
        buf_addf(&clauses, " (%s)", part->failure);
    if (part->diagram)
        return node_error(err, node,
                          "no combination of the parameters' values satisfies %s; change the "
                          "constraint or the values",
                          buf_str(&clauses));
    return node_error(err, node,
                      "a long search found no values that satisfy %s; change the constraint, or "
                      "narrow the ranges to where it holds",
                      buf_str(&clauses));
}

int constraint_check(const struct task_source *source, struct strlist *warnings, struct error *err)
{
    const struct grid_index *grid_index = &source->grid_index;
    const struct allowed_space *allowed = grid_index->allowed;
    for (size_t i = 0; allowed && i < allowed->part_count; i++) {
        const struct part *part = &allowed->parts[i];
        if (check_part(grid_index, part, err) < 0)
            return -1;
        if (part->failure && warnings)
            node_warn(warnings, part->clauses[0].term->node,
                      "%s, so such combinations are left out; to decide for yourself, test for "
                      "those values first, with `and` or `or`",
                      part->failure);
    }
    for (size_t i = 0; warnings && i < source->ruled_out_count; i++) {
        AUTO_FREE char *entry = json_format(source->ruled_out_entries[i]);
        spec_warn(source->spec, "try_first", warnings,
                  "%.300s is skipped, since the constraint rules it out", entry);
    }
    return 0;
}

static json_t *describe_size(int64_t size)
{
    return size == AXIS_ENDLESS ? json_null() : json_integer(size);
}

json_t *constraint_describe(const struct task_source *source)
{
    const struct grid_index *grid_index = &source->grid_index;
    if (!grid_index->allowed)
        return json_null();
    return json_pack("{so so so}", "text", json_text(grid_index->allowed->constraint->expr->text),
                     "allowed", describe_size(grid_index->size), "combinations",
                     describe_size(grid_index->full_size));
}
