#include "spec/keys/preload.h"

#include <ctype.h>

#include "yaml/expect.h"

#define EXPECTED "auto, false, or Python modules such as [torch, torch._dynamo]"

static bool is_module_name(const char *text)
{
    bool starts_part = true;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool fits = isalpha(*c) || *c == '_' || (!starts_part && (isdigit(*c) || *c == '.'));
        if (!fits)
            return false;
        starts_part = *c == '.';
    }
    return !starts_part;
}

static int expect_module(const struct node *node, const char **out, struct error *err)
{
    if (expect_text(node, out, err) < 0 || !is_module_name(*out))
        return expected(err, node, EXPECTED);
    return 0;
}

static int read_preload(const struct value_input *input, struct error *err)
{
    bool is_on;
    struct error is_no_bool;
    if (expect_bool(input->node, &is_on, &is_no_bool) == 0)
        return is_on ? expected(err, input->node, EXPECTED) : 0;
    if (value_type_read_set(input, expect_module, err) < 0)
        return -1;
    const struct strlist *modules = input->field;
    if (modules->len > 1 && strlist_has(modules, "auto"))
        return node_error(err, input->node, "has both auto and modules; keep one or the other");
    return 0;
}

const struct value_type type_preload = { "`auto` or list of modules", WORDS_SCHEMA,
                                         .read = read_preload };
