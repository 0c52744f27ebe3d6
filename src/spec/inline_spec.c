#include "spec/inline_spec.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "spec/launch/builtin_placeholders.h"
#include "yaml/scalar.h"

const struct inline_param_syntax inline_param_syntaxes[] = {
    { "opt=adam,sgd", "each of these values" },
    { "n=1..5", "the whole numbers from 1 to 5" },
    { "x=0.0..1.0", "uniform between the two" },
    { "lr=log:1e-5..1e-1", "log-uniform between the two" },
    { "k=3", "a constant" },
    { 0 },
};

static int bad_param(const char *param, const char *problem, struct error *err)
{
    AUTO(buf_free) struct buf forms = { 0 };
    for (const struct inline_param_syntax *form = inline_param_syntaxes; form->example; form++)
        buf_addf(&forms, "%s%s",
                 forms.len == 0    ? ""
                 : form[1].example ? ", "
                                   : " or ",
                 form->example);
    return error_set(err, ERR_INVALID, "--param %.200s: %s; write it like %s", param, problem,
                     buf_str(&forms));
}

static struct node resolve(const char *text)
{
    struct node scalar = { .text = text };
    scalar_resolve(&scalar);
    return scalar;
}

static bool is_number(const struct node *scalar)
{
    return scalar->kind == NODE_INT || scalar->kind == NODE_REAL;
}

static json_t *to_number(const struct node *scalar)
{
    return scalar->kind == NODE_INT ? json_integer(scalar->integer) : json_real(scalar->real);
}

/* Each read_*() function fills in `parameter` and returns NULL, or returns what is wrong. Listed
 * values stay text until add_parameter() writes them. */

static const char *read_range(const char *text, bool logarithmic, json_t *parameter)
{
    const char *dots = strstr(text, "..");
    if (!dots)
        return "a log scale needs a range";
    AUTO_FREE char *low = xstrndup(text, (size_t)(dots - text));
    struct node min = resolve(low);
    struct node max = resolve(dots + 2);
    if (!is_number(&min) || !is_number(&max) || dots[2] == '.')
        return "a range needs a number on each side of the two dots";
    bool whole = min.kind == NODE_INT && max.kind == NODE_INT;
    if (whole ? min.integer >= max.integer : min.real >= max.real)
        return "a range goes from the lower number to the higher";
    if (logarithmic && min.real <= 0)
        return "a log scale must start above 0";
    if (logarithmic)
        json_object_set_new(parameter, "distribution", json_string("log_uniform_values"));
    json_object_set_new(parameter, "min", to_number(&min));
    json_object_set_new(parameter, "max", to_number(&max));
    return NULL;
}

static const char *read_list(const char *text, json_t *parameter)
{
    json_t *values = json_array();
    json_object_set_new(parameter, "values", values);
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    for (const char *item; (item = strsep(&rest, ","));) {
        struct node scalar = resolve(item + strspn(item, " "));
        if (!*scalar.text)
            return "a value is missing";
        json_array_append_new(values, json_string(scalar.text));
    }
    return NULL;
}

/* A path such as ../data has two dots too, but no number before or after them. */
static bool looks_like_range(const char *text)
{
    const char *dots = strstr(text, "..");
    if (!dots || strchr(text, '/'))
        return false;
    AUTO_FREE char *low = xstrndup(text, (size_t)(dots - text));
    struct node min = resolve(low);
    struct node max = resolve(dots + 2);
    return is_number(&min) || is_number(&max);
}

static const char *read_param(const char *param, json_t *parameters)
{
    size_t name_len = strcspn(param, "=");
    AUTO_FREE char *name = xstrndup(param, name_len);
    if (!text_is_utf8(param, strlen(param)))
        return "it is not valid UTF-8";
    if (!param[name_len] || !parameter_name_is_valid(name))
        return "expected a name, =, and its values";
    if (json_object_get(parameters, name))
        return "that name was already given";
    json_t *parameter = json_object();
    json_object_set_new(parameters, name, parameter);

    const char *values = param + name_len + 1;
    const char *log_range = text_after(values, "log:");
    if (log_range)
        return read_range(log_range, true, parameter);
    return looks_like_range(values) ? read_range(values, false, parameter)
                                    : read_list(values, parameter);
}

static bool word_passes_parameters(const char *word, const json_t *parameters)
{
    for (const char *open = strstr(word, "${"); open; open = strstr(open + 1, "${")) {
        if (open > word && open[-1] == '$')
            continue;
        AUTO_FREE char *name = xstrndup(open + 2, strcspn(open + 2, "}"));
        const struct placeholder *macro = placeholder_find(placeholders, name);
        if (json_object_get(parameters, name) || (macro && (macro->uses & USE_ALL_PARAMS)))
            return true;
    }
    return strstr(word, SPACE_VARIABLE_PREFIX) != NULL;
}

static void add_quoted(struct buf *out, const char *text)
{
    AUTO_JSON json_t *string = json_string(text);
    json_add(out, string);
}

/* A listed value that is not text is written as it was typed, which YAML allows. */
static void add_parameter(struct buf *out, const char *name, const json_t *parameter)
{
    AUTO(strlist_free) struct strlist values = { 0 };
    json_get_texts(parameter, "values", &values);
    add_quoted(out, name);
    buf_adds(out, ": ");
    if (values.len == 0) {
        json_add(out, parameter);
        return;
    }
    for (size_t i = 0; i < values.len; i++) {
        enum node_kind kind = resolve(values.items[i]).kind;
        buf_adds(out, i > 0 ? ", " : "{\"values\": [");
        (kind == NODE_TEXT || kind == NODE_HUGE ? add_quoted : buf_adds)(out, values.items[i]);
    }
    buf_adds(out, "]}");
}

int inline_spec_write(const struct strlist *command, const struct strlist *params, struct buf *out,
                      struct error *err)
{
    AUTO_JSON json_t *parameters = json_object();
    for (size_t i = 0; i < params->len; i++) {
        const char *problem = read_param(params->items[i], parameters);
        if (problem)
            return bad_param(params->items[i], problem, err);
    }
    bool passed = false;
    for (size_t i = 0; i < command->len; i++) {
        const char *word = command->items[i];
        if (!text_is_utf8(word, strlen(word)))
            return error_set(err, ERR_INVALID,
                             INLINE_LABEL ": word %zu of the command is not valid UTF-8; put the "
                                          "command in a script",
                             i + 1);
        passed = passed || word_passes_parameters(word, parameters);
    }

    AUTO_JSON json_t *words = json_texts(command);
    if (params->len > 0 && !passed)
        json_array_append_new(words, json_string("${args}"));
    buf_adds(out, "{\"command\": ");
    json_add(out, words);
    const char *separator = ", \"parameters\": {";
    const char *name;
    json_t *parameter;
    json_object_foreach (parameters, name, parameter) {
        buf_adds(out, separator);
        add_parameter(out, name, parameter);
        separator = ", ";
    }
    buf_adds(out, params->len > 0 ? "}}\n" : "}\n");
    return 0;
}
