#include "spec/sweep/constraint.h"

#include <assert.h>

#include "base/text.h"
#include "spec/expr/term.h"

#define MAX_SCOPE 8192

struct reader {
    const struct space *space;
    struct arena *arena;
    struct strlist *warnings;
    struct expr_name *names; /* each owns its `values` */
    size_t name_count;
    struct constraint *constraint;
};

static void reader_free(struct reader *reader)
{
    for (size_t i = 0; i < reader->name_count; i++)
        json_decref((json_t *)reader->names[i].values);
    free(reader->names);
}
DEFINE_AUTO_STRUCT(struct reader, reader_free)

/* Offers a name with these values, and the name of each member that all of them have. */
static void offer_listed(struct reader *reader, const char *name, size_t order, json_t *values)
{
    unsigned kinds = 0;
    AUTO(arena_free) struct arena scratch = { 0 };
    for (size_t i = 0; i < json_array_size(values); i++)
        kinds |= EXPR_KIND(expr_value_of(json_array_get(values, i), &scratch).kind);
    /* The file's constraint may speak of values that --set has taken away. */
    if (parameter_is_overridden(reader->space->parameters[order]))
        kinds = EXPR_ANY_KIND;
    struct expr_name offered = { arena_strdup(reader->arena, name), kinds, json_incref(values),
                                 order };
    PUSH(reader->names, reader->name_count, offered);

    const char *key;
    json_t *first;
    json_object_foreach (json_array_get(values, 0), key, first) {
        AUTO_JSON json_t *members = json_array();
        while (json_array_append(
                   members,
                   json_object_get(json_array_get(values, json_array_size(members)), key)) == 0) {
        }
        AUTO_FREE char *member = xasprintf("%s.%s", name, key);
        if (json_array_size(members) == json_array_size(values) && reader->name_count < MAX_SCOPE)
            offer_listed(reader, member, order, members);
    }
}

static void offer_parameter(struct reader *reader, const struct parameter *parameter)
{
    struct expr_name number = { parameter->name, EXPR_KIND(EXPR_INT) | EXPR_KIND(EXPR_REAL),
                                .order = parameter->index };
    if (parameter_is_overridden(parameter))
        number.kinds = EXPR_ANY_KIND;
    if (parameter->domain.values)
        offer_listed(reader, parameter->name, parameter->index, parameter->domain.values);
    else if (!parameter->is_group)
        PUSH(reader->names, reader->name_count, number);
}

static const struct expr_name *find_name(const struct reader *reader, const char *name)
{
    assert(reader->names);
    /* Where two have one name, expr_read() takes the last. */
    const struct expr_name *found = reader->names + reader->name_count - 1;
    while (!text_equal(found->name, name))
        found--;
    return found;
}

/* Warns of a string that a parameter is compared with and never equals. */
static void check_spelling(const struct reader *reader, const struct expr_term *subject,
                           const struct expr_term *other)
{
    if (subject->op != TERM_NAME || other->op != TERM_CONSTANT || other->constant.kind != EXPR_TEXT)
        return;
    const struct expr_name *name =
        find_name(reader, reader->constraint->expr->names[subject->index]);
    struct suggestion similar = { .typed = other->constant.text };
    for (size_t i = 0; i < json_array_size(name->values); i++) {
        const char *text = json_string_value(json_array_get(name->values, i));
        if (text_equal(text, similar.typed))
            return;
        if (text)
            suggestion_offer(&similar, text);
    }
    if (name->kinds == EXPR_ANY_KIND)
        return;
    if (similar.best)
        node_warn(reader->warnings, other->node, "%s is never %.*s; did you mean '%s'?", name->name,
                  TERM_QUOTE(other->source), similar.best);
    else
        node_warn(reader->warnings, other->node, "%s is never %.*s; write one of its values",
                  name->name, TERM_QUOTE(other->source));
}

static void visit(const struct reader *reader, const struct expr_term *term, bool *names)
{
    if (term->op == TERM_NAME)
        names[term->needs - 1] = true;
    if (term->op == TERM_EQUAL) {
        check_spelling(reader, term->args[0], term->args[1]);
        check_spelling(reader, term->args[1], term->args[0]);
    }
    for (size_t i = 0;
         term->op == TERM_IN && term->args[1]->op == TERM_LIST && i < term->args[1]->count; i++)
        check_spelling(reader, term->args[0], term->args[1]->args[i]);
    for (size_t i = 0; i < term->count; i++)
        visit(reader, term->args[i], names);
}

static size_t count_clauses(const struct expr_term *term)
{
    return term->op == TERM_AND ? count_clauses(term->args[0]) + count_clauses(term->args[1]) : 1;
}

static void add_clauses(const struct reader *reader, const struct expr_term *term)
{
    if (term->op == TERM_AND) {
        add_clauses(reader, term->args[0]);
        add_clauses(reader, term->args[1]);
        return;
    }
    struct clause *clause = &reader->constraint->clauses[reader->constraint->clause_count++];
    *clause = (struct clause){ term, arena_alloc(reader->arena, reader->space->len) };
    visit(reader, term, clause->names);
}

/* Returns a continuous parameter whose least change would change the term's value, or NULL. */
static const struct parameter *find_continuous(const struct constraint *constraint,
                                               const struct expr_term *term)
{
    const struct parameter *found = NULL;
    if (term->op == TERM_NAME)
        found = constraint->parameters[term->index];
    bool is_smooth = term->op >= TERM_ADD && term->op <= TERM_ABS && term->op != TERM_FLOOR_DIVIDE;
    for (size_t i = 0; is_smooth && !found && i < term->count; i++)
        found = find_continuous(constraint, term->args[i]);
    return found && !domain_is_discrete(&found->domain) && !found->when ? found : NULL;
}

/* Rounding lets a few numbers pass such a test, but no search could go from one to another. */
static int refuse_equation(const struct constraint *constraint, const struct expr_term *term,
                           struct error *err)
{
    for (size_t i = 0; term->op == TERM_EQUAL && i < term->count; i++) {
        const struct parameter *continuous = find_continuous(constraint, term->args[i]);
        if (continuous)
            return node_error(err, term->node,
                              "%s is continuous, so a sample never satisfies `%.*s` exactly; "
                              "compare with < or >, give it `values`, or compute it in the script",
                              continuous->name, TERM_QUOTE(term->source));
    }
    return 0;
}

static int read_constraint(const struct value_input *input, struct error *err)
{
    struct spec *spec = input->spec;
    const struct space *space = &spec->searched;
    const struct node *node = input->node;
    struct arena *arena = &spec->arena;
    if (space->len == 0)
        return node_key_error(err, node, "there are no parameters; add `parameters`");
    struct constraint *constraint = arena_alloc(arena, sizeof(*constraint));
    AUTO(reader_free)
    struct reader reader = { space, arena, &spec->warnings, .constraint = constraint };
    for (size_t i = 0; i < space->len; i++)
        offer_parameter(&reader, space->parameters[i]);
    struct expr_scope scope = { "parameter", reader.names, reader.name_count };
    if (expr_read(node, &scope, arena, &constraint->expr, err) < 0)
        return -1;

    const struct expr *expr = constraint->expr;
    constraint->parameters = arena_alloc(arena, expr->name_count * sizeof(struct parameter *));
    for (size_t i = 0; i < expr->name_count; i++)
        constraint->parameters[i] = space->parameters[find_name(&reader, expr->names[i])->order];
    constraint->clauses = arena_alloc(arena, count_clauses(expr->root) * sizeof(struct clause));
    add_clauses(&reader, expr->root);
    for (size_t i = 0; i < constraint->clause_count; i++)
        if (refuse_equation(constraint, constraint->clauses[i].term, err) < 0)
            return -1;
    spec->space.constraint = spec->searched.constraint = constraint;
    return 0;
}

const struct value_type type_constraint = { "condition, or list of them", WORDS_SCHEMA,
                                            .in_second_pass = true, .read = read_constraint };

struct expr_value constraint_value(const struct constraint *constraint, size_t name,
                                   const json_t *value, struct arena *arena)
{
    const char *member = constraint->expr->names[name] + strlen(constraint->parameters[name]->name);
    return expr_value_of(*member ? params_lookup(value, member + 1) : value, arena);
}

void constraint_values(const struct constraint *constraint, const json_t *params,
                       struct arena *arena, struct expr_value *values)
{
    for (size_t i = 0; i < constraint->expr->name_count; i++)
        values[i] = constraint_value(constraint, i,
                                     parameter_get(constraint->parameters[i], params), arena);
}

bool constraint_allows(const struct constraint *constraint, const json_t *params)
{
    if (!constraint)
        return true;
    AUTO(arena_free) struct arena arena = { 0 };
    struct expr_value values[EXPR_MAX_NAMES];
    constraint_values(constraint, params, &arena, values);
    enum expr_result result = expr_test(constraint->expr, values);
    return result == EXPR_TRUE || result == EXPR_UNKNOWN;
}
