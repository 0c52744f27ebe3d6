#include "spec/sweep/standing.h"

#include <math.h>

#include "base/text.h"
#include "spec/expr/expr.h"

size_t standing_list_metrics(const struct spec *spec,
                             struct spec_objective out[static STANDING_MAX_METRICS])
{
    size_t count = spec->objectives.len;
    for (size_t i = 0; i < count; i++)
        out[i] = spec->objectives.items[i];
    for (size_t i = 0; spec->require && i < spec->require->name_count; i++) {
        size_t at = 0;
        while (at < count && !text_equal(out[at].name, spec->require->names[i]))
            at++;
        if (at == count)
            out[count++] = (struct spec_objective){ .name = spec->require->names[i] };
    }
    return count;
}

/* Unless `keeps_nan`, a value that is not finite counts as absent. */
static void fill_values(const struct expr *require, const json_t *measures, bool keeps_nan,
                        struct expr_value out[static SPEC_MAX_REQUIRED])
{
    for (size_t i = 0; i < require->name_count; i++) {
        const json_t *value = json_object_get(measures, require->names[i]);
        bool is_given = keeps_nan ? value != NULL : json_is_number(value);
        out[i] = is_given ? expr_real(json_get_real(measures, require->names[i]))
                          : (struct expr_value){ .kind = EXPR_ABSENT };
    }
}

/* A NaN makes `not x > 20` true, and an absent value makes `x is None` true. A value that is not
 * finite should pass neither way, so the condition must hold under both readings. */
static void judge(const struct expr *require, const json_t *measures, struct standing *out)
{
    struct expr_value with_nan[SPEC_MAX_REQUIRED];
    struct expr_value without[SPEC_MAX_REQUIRED];
    fill_values(require, measures, true, with_nan);
    fill_values(require, measures, false, without);
    enum expr_result result = expr_test(require, with_nan);
    if (result == EXPR_TRUE && expr_test(require, without) == EXPR_TRUE)
        out->requirement = REQUIREMENT_MET;
    else
        out->requirement = result == EXPR_UNKNOWN ? REQUIREMENT_UNKNOWN : REQUIREMENT_MISSED;
    double violation = expr_violation(require, without);
    bool agrees = out->requirement == REQUIREMENT_MET ? violation <= 0 : violation >= 0;
    out->violation = agrees && out->requirement != REQUIREMENT_UNKNOWN ? violation : NAN;
}

struct standing standing_of(const struct spec *spec, const json_t *measures)
{
    struct standing standing = { .has_values = true };
    for (size_t i = 0; i < spec->objectives.len; i++) {
        standing.values[i] = json_get_real(measures, spec->objectives.items[i].name);
        standing.has_values &= !isnan(standing.values[i]);
    }
    if (spec->require)
        judge(spec->require, measures, &standing);
    return standing;
}

struct standing standing_of_text(const struct spec *spec, const char *measures)
{
    AUTO_JSON json_t *parsed = measures ? json_loads(measures, 0, NULL) : NULL;
    return standing_of(spec, parsed);
}

char *standing_explain_miss(const struct spec *spec, const json_t *measures)
{
    if (standing_of(spec, measures).requirement == REQUIREMENT_MET)
        return NULL;
    struct buf text = { 0 };
    buf_adds(&text, "misses `require`: ");
    for (size_t i = 0; i < spec->require->name_count; i++) {
        const char *name = spec->require->names[i];
        const json_t *value = json_object_get(measures, name);
        buf_addf(&text, "%s%s", i > 0 ? ", " : "", name);
        if (json_is_number(value))
            buf_addf(&text, "=%.10g", json_number_value(value));
        else
            buf_adds(&text, value ? " is not finite" : " was not reported");
    }
    return buf_steal(&text);
}

bool standing_has_same_rules(const struct spec *a, const struct spec *b)
{
    for (size_t i = 0; i < MAX(a->objectives.len, b->objectives.len); i++) {
        const struct spec_objective *first = &a->objectives.items[i];
        const struct spec_objective *second = &b->objectives.items[i];
        if (!text_equal(first->name, second->name) || !text_equal(first->line, second->line) ||
            first->maximize != second->maximize)
            return false;
    }
    return text_equal(a->require ? a->require->text : NULL, b->require ? b->require->text : NULL);
}
