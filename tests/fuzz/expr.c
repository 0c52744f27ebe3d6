/* The input is a condition. Whatever interval arithmetic settles must hold at every point. */
#include <assert.h>

#include "spec/expr/bounds.h"

#define NUMBERS (EXPR_KIND(EXPR_INT) | EXPR_KIND(EXPR_REAL))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct expr_name names[] = {
    { "any", EXPR_ANY_KIND, .order = 0 },
    { "x", NUMBERS, .order = 1 },
    { "val/y", NUMBERS, .order = 2 },
};

static const struct expr_value pair[] = { { EXPR_INT, .integer = 2 }, { EXPR_TEXT, .text = "a" } };

static const struct expr_value any_values[] = {
    { .kind = EXPR_ABSENT },         { .kind = EXPR_NONE },
    { EXPR_BOOL, .integer = 1 },     { EXPR_INT, .integer = INT64_MIN },
    { EXPR_REAL, .real = NAN },      { EXPR_TEXT, .text = "ab" },
    { EXPR_LIST, 2, .items = pair }, { EXPR_MAP, .len = 1 },
};

/* In ascending order. */
static const struct expr_value numbers[] = {
    { EXPR_INT, .integer = -3 }, { EXPR_REAL, .real = -0.1 }, { EXPR_INT, .integer = 0 },
    { EXPR_REAL, .real = 0.1 },  { EXPR_INT, .integer = 7 },  { EXPR_INT, .integer = INT64_MAX },
};

static void assign(const struct expr *expr, const char *name, struct expr_value value,
                   struct bounds bounds, struct partial_values *partial)
{
    for (size_t i = 0; i < expr->name_count; i++) {
        if (strcmp(expr->names[i], name) == 0) {
            partial->values[i] = value;
            partial->bounds[i] = bounds;
        }
    }
}

/* Both numbers range from one of `numbers` to the next. */
static void check_box(const struct expr *expr, const struct expr_value *ends,
                      struct partial_values *partial)
{
    struct bounds bounds = bounds_join(bounds_of(ends[0]), bounds_of(ends[1]));
    for (int corner = 0; corner < 4; corner++) {
        AUTO(buf_free) struct buf residue = { 0 };
        assign(expr, "x", ends[corner % 2], bounds, partial);
        assign(expr, "val/y", ends[corner / 2], bounds, partial);
        enum partial_result settled = term_bound(expr->root, partial, &residue);
        enum expr_result result = expr_test(expr, partial->values);
        bool passes = result == EXPR_TRUE || result == EXPR_UNKNOWN;
        assert(settled == PARTIAL_OPEN || (settled == PARTIAL_PASSES) == passes);
        assert((term_distance(expr->root, partial->values) == 0) == passes);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(arena_free) struct arena arena = { 0 };
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_FREE struct partial_values *partial = xcalloc(1, sizeof(*partial));
    struct node *node = node_new(&arena, NODE_TEXT, (struct location){ "file", 1, 1 });
    node->text = text;
    const struct expr *expr;
    struct error err;
    if (expr_read(node, &(struct expr_scope){ .noun = "metric" }, &arena, &expr, &err) == 0)
        expr_test(expr, partial->values);
    if (expr_read(node, &(struct expr_scope){ "parameter", names, ARRAY_LEN(names) }, &arena, &expr,
                  &err) < 0) {
        assert(err.kind == ERR_INVALID);
        return 0;
    }
    partial->known = 1;
    for (size_t i = 0; i < ARRAY_LEN(any_values); i++) {
        assign(expr, "any", any_values[i], BOUNDS_ANY, partial);
        for (size_t first = 0; first + 1 < ARRAY_LEN(numbers); first++)
            check_box(expr, numbers + first, partial);
    }
    return 0;
}
