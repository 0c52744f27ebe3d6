/* tests/e2e/test_constraint.py compares random conditions with Python itself. */
#include "fixture.h"

#include <math.h>

#include "base/text.h"
#include "spec/expr/expr.h"

#define VALUES                                                                                     \
    "{\"width\": 12, \"heads\": 4, \"zero\": 0, \"lr\": 0.5, \"opt\": \"sgd\", \"bn\": true,"      \
    " \"depth\": null, \"layers\": [64, 32], \"batch-size\": 8, \"a/b\": 3, \"m.k\": 2,"           \
    " \"two words\": 1, \"pair\": {\"x\": 1}}"

struct bench {
    struct arena arena;
    json_t *values;
    const struct expr *expr;
    struct error err;
};

static void bench_free(struct bench *bench)
{
    json_decref(bench->values);
    arena_free(&bench->arena);
}
DEFINE_AUTO_STRUCT(struct bench, bench_free)

static struct node *text_node(struct bench *bench, const char *text)
{
    struct node *node = node_new(&bench->arena, NODE_TEXT, (struct location){ "f.yaml", 1, 1 });
    node->text = text;
    return node;
}

/* The names are those of VALUES, and `absent`, which is a number. */
static int read_node(struct bench *bench, const struct node *node)
{
    bench->values = json_loads(VALUES, 0, NULL);
    AUTO_JSON json_t *optimizers = json_pack("[ss]", "sgd", "adam");
    struct expr_name names[32] = { { "absent", .kinds = EXPR_KIND(EXPR_INT) } };
    struct expr_scope scope = { "parameter", names, 1 };
    const char *key;
    json_t *value;
    json_object_foreach (bench->values, key, value)
        names[scope.count++] =
            (struct expr_name){ key, EXPR_KIND(expr_value_of(value, &bench->arena).kind),
                                .values = text_equal(key, "opt") ? optimizers : NULL };
    return expr_read(node, &scope, &bench->arena, &bench->expr, &bench->err);
}

static enum expr_result test(struct bench *bench)
{
    struct expr_value values[EXPR_MAX_NAMES];
    for (size_t i = 0; i < bench->expr->name_count; i++)
        values[i] =
            expr_value_of(json_object_get(bench->values, bench->expr->names[i]), &bench->arena);
    return expr_test(bench->expr, values);
}

static void assert_all_give(enum expr_result result, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(bench_free) struct bench bench = { 0 };
        if (read_node(&bench, text_node(&bench, texts[i])) < 0)
            fail_msg("%s: %s", texts[i], bench.err.message);
        if (test(&bench) != result)
            fail_msg("%s gives %d, not %d", texts[i], test(&bench), result);
    }
}

static void assert_mistake(const char *text, const char *message)
{
    AUTO(bench_free) struct bench bench = { 0 };
    if (read_node(&bench, text_node(&bench, text)) == 0)
        fail_msg("accepted %.200s", text);
    assert_int_equal(bench.err.kind, ERR_INVALID);
    assert_contains(bench.err.message, message);
}

TEST(conditions_mean_what_they_mean_in_python)
{
    const char *const texts[] = {
        "width % heads == 0",
        "-width % 5 == 3 and width % -5 == -3 and -width // 5 == -3 and width / 8 == 1.5",
        "-lr % 2 == 1.5 and -lr // 2 == -1 and 1 // 0.1 == 9",
        "-heads ** 2 == -16 and 2 ** heads ** lr == 4 and heads ** -1 == .25",
        "width - heads - 1 == 7 and width / heads * 2 == 6 and 1 + heads * 2 == 9",
        "1 < heads <= 4 < width != 13 and not 3 > heads > 2",
        "not heads == 5 or zero",
        "heads in [2, 4.0,] and heads not in (3,) and opt in {'sgd', 1} and 'g' in opt",
        "(width, opt) in [(1, 'a'), (12, \"sgd\")] and heads not in []",
        "bn == True and bn + 1 == 2 and bn == true and depth is None and depth == null",
        "width is not None and width != None and opt < 'z'",
        "(zero or heads) == 4 and (heads and zero) == 0",
        "width == (12 if bn else 1 // zero)",
        "layers[0] == 64 and layers[-1] == 32 and len(layers) == 2 and layers == [64, 32]",
        "min(layers) == 32 and max(heads, width, 1) == 12 and abs(heads - width) == 8",
        "zero == 0 or width % zero == 0",
        "9007199254740993 + zero > 9007199254740992.0 and 2 ** 64 + zero == 18446744073709551616",
        "1_000 + zero == 1e3 and len('é') == 1 and 'it\\'s' == \"it's\"",
        "batch-size == 8 and a/b == 3 and width/heads == 3 and width-heads == 8 and m.k == 2",
        "`two words` == 1 # a comment\n and\tbn\xc2\xa0",
    };
    assert_all_give(EXPR_TRUE, texts, ARRAY_LEN(texts));
}

TEST(what_python_raises_for_is_an_error)
{
    const char *const texts[] = {
        "width % zero == 0",       "lr / zero > 1",
        "width // zero > 1 or bn", "zero ** -1 > 0",
        "(-heads) ** lr > 0",      "10.0 ** (width * 100) > 0",
        "layers[2] == 1",          "(depth or None if bn else 1) < 3",
    };
    assert_all_give(EXPR_ERROR, texts, ARRAY_LEN(texts));
}

TEST(an_absent_value_matters_only_where_it_would_decide)
{
    const char *const unknown[] = { "absent < 1", "not absent * 2 == 1", "absent < 1 and bn",
                                    "zero or absent in [1]", "(absent, 1) == (1, 1)" };
    const char *const hold[] = { "absent < 1 or bn", "absent is None", "absent == None" };
    const char *const fail[] = { "absent < 1 and zero", "zero and absent < 1", "absent != None" };
    assert_all_give(EXPR_UNKNOWN, unknown, ARRAY_LEN(unknown));
    assert_all_give(EXPR_TRUE, hold, ARRAY_LEN(hold));
    assert_all_give(EXPR_FALSE, fail, ARRAY_LEN(fail));
}

TEST(a_mistake_has_a_place_and_a_remedy)
{
    const struct example mistakes[] = {
        { "width % heads = 0", "at character 15, = is not valid here; write == to compare" },
        { "bn && bn", "at character 4, && is not valid here; write `and`" },
        { "bn || bn", "write `or`" },
        { "width≤3", "at character 6, ≤ is not valid here; write <=" },
        { "opt == “sgd”", "write straight quotes" },
        { "!bn", "write `not`" },
        { "width ^ 2 < 9", "write ** for a power" },
        { "${width} < 9", "write the name alone" },
        { "'é' < opt and widht > 1",
          "character 15, widht is not a parameter; did you mean \"width" },
        { "opt == adam", "character 8, adam is a value of opt; write it in quotes, as 'adam'" },
        { "opt > 3", "3 is a number and opt is a string; write a string in quotes" },
        { "width == '12'", "width is a number and '12' is a string; write a number" },
        { "width in ['a', 'b']", "width is a number and 'a' is a string" },
        { "width in 12", "12 is a number; use a list" },
        { "opt * 2 == 4", "opt is a string; use a number here" },
        { "pair == 1", "pair is a map; use one of its members" },
        { "width % heads", "width % heads is not true or false; compare it" },
        { "width < 20ms", "20ms is not a number" },
        { "width <", "the condition ends too early; add a name or a value" },
        { "(width < 3", "the condition ends too early; add )" },
        { "width < 3 heads", "at character 11, expected an operator" },
        { "opt == 'sgd", "at character 8, this ' is never closed" },
        { "width is 3", "`is` compares only with None" },
        { "width not 3", "expected `in`, got 3" },
        { "__import__('os') == 1", "__import__ cannot be called; use abs, len, min or max" },
        { "width < 3; bn", "; has no meaning here" },
        { "1 < 2", "names no parameter" },
        { "", "the condition ends too early" },
    };
    for (size_t i = 0; i < ARRAY_LEN(mistakes); i++)
        assert_mistake(mistakes[i].input, mistakes[i].output);
}

TEST(size_and_depth_are_limited)
{
    const struct example repeats[] = {
        { "(", "nested more than 32 deep" },    { "-", "nested more than 32 deep" },
        { "not ", "nested more than 32 deep" }, { "2 ** ", "nested more than 32 deep" },
        { "layers[", "nested more than 32" },   { "1 if bn else ", "nested more than 32 deep" },
        { "1 + ", "over the limit of 2048" },   { "1 < ", "over the limit of 2048" },
    };
    for (size_t i = 0; i < ARRAY_LEN(repeats); i++) {
        AUTO(buf_free) struct buf text = { 0 };
        for (int n = 0; n < 100000; n++)
            buf_adds(&text, repeats[i].input);
        assert_mistake(buf_str(&text), repeats[i].output);
    }
    /* Each level evaluates the one within it twice. */
    AUTO(buf_free) struct buf text = { 0 };
    for (int n = 0; n < 61; n++)
        buf_adds(&text, n < 30 ? "0 < (" : n == 30 ? "lr" : ") < 2");
    assert_mistake(buf_str(&text), "over the limit of 2048");
}

TEST(all_of_a_list_must_hold)
{
    AUTO(bench_free) struct bench bench = { 0 };
    struct node *list = node_new(&bench.arena, NODE_LIST, (struct location){ "f.yaml", 1, 1 });
    node_append(list, text_node(&bench, "bn or zero"));
    node_append(list, text_node(&bench, "heads > 4"));
    assert_int_equal(read_node(&bench, list), 0);
    assert_string_equal(bench.expr->text, "(bn or zero) and (heads > 4)");
    assert_int_equal(test(&bench), EXPR_FALSE);
}

TEST(names_that_are_not_known_beforehand_may_hold_slashes)
{
    AUTO(bench_free) struct bench bench = { 0 };
    struct node *node = text_node(&bench, "val/loss/2 < eval.f1 / acc@5-`top-1` + val/loss");
    assert_ok(
        expr_read(node, &(struct expr_scope){ .noun = "metric" }, &bench.arena, &bench.expr, &err));
    const char *const names[] = { "val/loss", "eval.f1", "acc@5", "top-1" };
    assert_int_equal(bench.expr->name_count, ARRAY_LEN(names));
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        assert_string_equal(bench.expr->names[i], names[i]);
    struct expr_value values[] = { expr_real(2), expr_real(6), expr_real(3), expr_real(1) };
    assert_int_equal(expr_test(bench.expr, values), EXPR_TRUE);
    values[1] = expr_real(NAN);
    assert_int_equal(expr_test(bench.expr, values), EXPR_FALSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conditions_mean_what_they_mean_in_python),
        cmocka_unit_test(what_python_raises_for_is_an_error),
        cmocka_unit_test(an_absent_value_matters_only_where_it_would_decide),
        cmocka_unit_test(a_mistake_has_a_place_and_a_remedy),
        cmocka_unit_test(size_and_depth_are_limited),
        cmocka_unit_test(all_of_a_list_must_hold),
        cmocka_unit_test(names_that_are_not_known_beforehand_may_hold_slashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
