#include "yaml/expect.h"

#include <math.h>
#include <string.h>

#include "yaml/scalar.h"

#define MAX_QUOTE_LEN 64

void expect_record_error(struct error *err, const struct node *node, const char *what)
{
    AUTO(buf_free) struct buf got = { 0 };
    if (node->kind == NODE_NULL)
        buf_adds(&got, "nothing");
    else if (!node->text)
        buf_addf(&got, "%s %s", node->len > 0 ? "a" : "an empty",
                 node->kind == NODE_LIST ? "list" : "map");
    else if (node->kind == NODE_TEXT)
        buf_addf(&got, "\"%.*s%s\"", MAX_QUOTE_LEN, node->text,
                 strlen(node->text) > MAX_QUOTE_LEN ? "..." : "");
    else
        buf_addf(&got, "%.*s", MAX_QUOTE_LEN, node->text);
    if (node->kind == NODE_HUGE)
        buf_adds(&got, ", which is not a finite number that fits in 64 bits");
    char *end = NULL;
    if (node->text && node->kind == NODE_TEXT && strstr(what, "number") &&
        isfinite(strtod(node->text, &end)) && end != node->text && *end == '\0')
        buf_adds(&got, "; write it in decimal, without quotes");
    node_record_error(err, node, node->location, "expected %s, got %s", what, buf_str(&got));
}

int expect_text(const struct node *node, const char **out, struct error *err)
{
    if (!node->text)
        return expected(err, node, "text (in quotes, if it has \": \" or brackets)");
    *out = node->text;
    return 0;
}

int expect_bool(const struct node *node, bool *out, struct error *err)
{
    bool value = node->integer != 0;
    if (node->kind != NODE_BOOL && !scalar_is_old_bool(node, &value))
        return expected(err, node, "true or false");
    *out = value;
    return 0;
}

int expect_real(const struct node *node, double *out, struct error *err)
{
    if (node->kind != NODE_INT && node->kind != NODE_REAL)
        return expected(err, node, "a number");
    *out = node->real;
    return 0;
}

int expect_int(const struct node *node, int64_t *out, struct error *err)
{
    if (node->kind == NODE_INT)
        *out = node->integer;
    else if (node->kind == NODE_REAL && node->real == trunc(node->real) &&
             fabs(node->real) < 0x1p63)
        *out = (int64_t)node->real;
    else
        return expected(err, node, "a whole number");
    return 0;
}

static int collection_to_json(const struct node *node, struct strlist *warnings, json_t **out,
                              struct error *err)
{
    AUTO_JSON json_t *collection = node->kind == NODE_MAP ? json_object() : json_array();
    for (const struct node *child = node->first; child; child = child->next) {
        json_t *value = NULL;
        if (expect_json(child, warnings, &value, err) < 0)
            return -1;
        if (child->key)
            json_object_set_new(collection, child->key, value);
        else
            json_array_append_new(collection, value);
    }
    *out = STEAL(collection);
    return 0;
}

int expect_json(const struct node *node, struct strlist *warnings, json_t **out, struct error *err)
{
    bool meaning;
    switch (node->kind) {
    case NODE_NULL:
        *out = json_null();
        break;
    case NODE_BOOL:
        *out = json_boolean(node->integer);
        break;
    case NODE_INT:
        *out = json_integer(node->integer);
        break;
    case NODE_REAL:
        *out = json_real(node->real);
        break;
    case NODE_HUGE:
        return node_error(err, node,
                          "%.*s is not a finite number that fits in 64 bits; put it in quotes to "
                          "pass it as text",
                          MAX_QUOTE_LEN, node->text);
    case NODE_TEXT:
        if (node->location.line > 0 && scalar_is_old_bool(node, &meaning))
            node_warn(warnings, node,
                      "%s is passed as text, though W&B reads a boolean; write %s, or quote it",
                      node->text, meaning ? "true" : "false");
        *out = json_text(node->text);
        break;
    case NODE_LIST:
    case NODE_MAP:
        return collection_to_json(node, warnings, out, err);
    }
    return 0;
}

void alternatives_offer(struct alternatives *alternatives, const char *word)
{
    suggestion_offer(&alternatives->suggestion, word);
    buf_addf(&alternatives->text, "%s%s", alternatives->text.len > 0 ? ", " : "use one of ", word);
}

const char *alternatives_remedy(struct alternatives *alternatives)
{
    if (alternatives->suggestion.best) {
        buf_free(&alternatives->text);
        buf_addf(&alternatives->text, "did you mean \"%s\"?", alternatives->suggestion.best);
    }
    return buf_str(&alternatives->text);
}

void alternatives_free(struct alternatives *alternatives)
{
    buf_free(&alternatives->text);
}
