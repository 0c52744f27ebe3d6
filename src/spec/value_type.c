#include "spec/value_type.h"

#include <inttypes.h>
#include <string.h>

#include "spec/launch/command_parse.h"
#include "spec/launch/shell_words.h"
#include "spec/quantity.h"
#include "wire/agent_token.h"
#include "yaml/document.h"
#include "yaml/expect.h"

#define FLAG_SCHEMA                                                                                \
    "{\"type\": [\"boolean\", \"string\", \"null\"], "                                             \
    "\"pattern\": \"^([Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$\"}"
#define SPOT_SCHEMA "{\"anyOf\": [" FLAG_SCHEMA ", {\"const\": \"prefer\"}]}"
#define PREPARE_SCHEMA                                                                             \
    "{\"anyOf\": [" WORDS_SCHEMA ", " KEYS_SCHEMA("\"script\": " TEXT_SCHEMA) "]}"
#define WHOLE_SCHEMA "{\"type\": [\"integer\", \"null\"]}"
#define NUMBER_SCHEMA "{\"$ref\": \"#/$defs/number\"}"

static int read_text(const struct value_input *input, struct error *err)
{
    const struct node *node = input->node;
    if (node->text && !*node->text)
        return node_error(err, node, "is empty; give it a value, or remove it");
    return expect_text(node, input->field, err);
}

static int read_bool(const struct value_input *input, struct error *err)
{
    return expect_bool(input->node, input->field, err);
}

static int read_spot(const struct value_input *input, struct error *err)
{
    bool preferred = text_equal(input->node->text, "prefer");
    bool wanted = false;
    if (!preferred && expect_bool(input->node, &wanted, err) < 0)
        return expected(err, input->node, "true, false or prefer");
    *(enum spec_spot *)input->field = preferred ? SPOT_PREFERRED
                                      : wanted  ? SPOT_WANTED
                                                : SPOT_NEVER;
    return 0;
}

static int read_int(const struct value_input *input, struct error *err)
{
    const struct key *key = input->key;
    int64_t *value = input->field;
    if (expect_int(input->node, value, err) < 0)
        return -1;
    if (*value >= key->min && *value <= key->max)
        return 0;
    AUTO_FREE char *range =
        key->max == INT64_MAX
            ? xasprintf("a whole number of at least %" PRId64, key->min)
            : xasprintf("a whole number from %" PRId64 " to %" PRId64, key->min, key->max);
    return expected(err, input->node, range);
}

static int read_real(const struct value_input *input, struct error *err)
{
    return expect_real(input->node, input->field, err);
}

static int read_real_above_min(const struct value_input *input, struct error *err)
{
    const struct key *key = input->key;
    double *value = input->field;
    if (expect_real(input->node, value, err) < 0)
        return -1;
    if (*value > (double)key->min && *value <= (double)key->max)
        return 0;
    AUTO_FREE char *range =
        xasprintf("a number above %" PRId64 " and at most %" PRId64, key->min, key->max);
    return expected(err, input->node, range);
}

static int read_fraction(const struct value_input *input, struct error *err)
{
    double *value = input->field;
    if (expect_real(input->node, value, err) < 0 || *value < 0 || *value >= 1)
        return expected(err, input->node, "a number from 0 to below 1, such as 0.1 for 10%");
    return 0;
}

static int find_choice(const struct value_input *input, int *out, struct error *err)
{
    const struct key_choice *choices = input->key->choices;
    const char *word;
    if (expect_text(input->node, &word, err) < 0)
        return -1;
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = word };
    for (int i = 0; choices[i].word; i++) {
        if (!choices[i].unsupported)
            alternatives_offer(&known, choices[i].word);
        if (!text_equal(choices[i].word, word))
            continue;
        if (choices[i].unsupported)
            return node_error(err, input->node, "%s is not supported by this version; %s", word,
                              choices[i].unsupported);
        *out = i + (int)input->key->min;
        return 0;
    }
    return node_error(err, input->node, "unknown value \"%.64s\"; %s", word,
                      alternatives_remedy(&known));
}

static int read_choice_enum(const struct value_input *input, struct error *err)
{
    int unused;
    return find_choice(input, input->field ? input->field : &unused, err);
}

static int read_choice_text(const struct value_input *input, struct error *err)
{
    int index;
    if (find_choice(input, &index, err) < 0)
        return -1;
    *(const char **)input->field = input->key->choices[index].word;
    return 0;
}

static int read_choice_bool(const struct value_input *input, struct error *err)
{
    int index;
    if (find_choice(input, &index, err) < 0)
        return -1;
    *(bool *)input->field = index == 1;
    return 0;
}

static int read_duration(const struct value_input *input, struct error *err)
{
    return quantity_read_duration(input->node, input->field, err);
}

static int read_delay(const struct value_input *input, struct error *err)
{
    return quantity_read_delay(input->node, input->field, err);
}

static int read_cpu(const struct value_input *input, struct error *err)
{
    return quantity_read_cpu(input->node, input->field, err);
}

static int read_memory(const struct value_input *input, struct error *err)
{
    return quantity_read_memory(input->node, input->field, err);
}

static int expect_glob(const struct node *node, const char **out, struct error *err)
{
    const char *glob;
    if (expect_text(node, &glob, err) < 0)
        return -1;
    AUTO_FREE char *framed = xasprintf("/%s/", glob);
    if (text_after(framed, "//") || strstr(framed, "/../"))
        return expected(err, node, "a relative pattern with no \"..\", such as \"logs/**\"");
    if (strstr(glob, "${"))
        return node_error(err, node, "placeholders are not filled in here; use * instead");
    *out = glob;
    return 0;
}

static int read_glob(const struct value_input *input, struct error *err)
{
    return expect_glob(input->node, input->field, err);
}

static int expect_variable(const struct node *node, const char *name, struct error *err)
{
    /* The text is not quoted back, since it may be a secret that was pasted in by mistake. */
    if (!*name || shell_words_name_len(name) != strlen(name))
        return node_error(err, node,
                          "not a variable's name; give the name alone, in letters, digits and _");
    if (placeholder_find(placeholder_variables, name) || text_equal(name, AGENT_TOKEN_VARIABLE) ||
        text_after(name, SPACE_VARIABLE_PREFIX "_"))
        return node_error(err, node, "drover sets %.200s itself; choose another name", name);
    return 0;
}

static int expect_secret(const struct node *node, const char **out, struct error *err)
{
    if (expect_variable(node, node->text ? node->text : "", err) < 0)
        return -1;
    *out = node->text;
    return 0;
}

int value_type_read_set(const struct value_input *input,
                        int (*expect_item)(const struct node *, const char **, struct error *),
                        struct error *err)
{
    const struct node *node = input->node;
    bool is_list = node->kind == NODE_LIST;
    if (node->len > DOCUMENT_MAX_KEYS)
        return node_error(err, node, "over the limit of %d items; remove some", DOCUMENT_MAX_KEYS);
    for (const struct node *item = is_list ? node->first : node; item;
         item = is_list ? item->next : NULL) {
        const char *text;
        if (expect_item(item, &text, err) < 0)
            return -1;
        if (!strlist_has(input->field, text))
            strlist_add(input->field, text);
    }
    return 0;
}

static int read_globs(const struct value_input *input, struct error *err)
{
    return value_type_read_set(input, expect_glob, err);
}

static int check_secret_length(const struct value_input *input, const char *name, struct error *err)
{
    if (!input->spec->capabilities.stores_secrets || strlen(name) <= SPEC_MAX_SECRET_NAME)
        return 0;
    return node_error(err, input->node,
                      "a name is too long for the key of a Secret; keep it to %d characters",
                      SPEC_MAX_SECRET_NAME);
}

static int read_secret(const struct value_input *input, struct error *err)
{
    if (expect_secret(input->node, input->field, err) < 0)
        return -1;
    return check_secret_length(input, input->node->text, err);
}

static int read_secrets(const struct value_input *input, struct error *err)
{
    if (value_type_read_set(input, expect_secret, err) < 0)
        return -1;
    const struct strlist *names = input->field;
    for (size_t i = 0; i < names->len; i++)
        if (check_secret_length(input, names->items[i], err) < 0)
            return -1;
    return 0;
}

static int read_env(const struct value_input *input, struct error *err)
{
    if (input->node->kind != NODE_MAP)
        return node_error(err, input->node, "expected a map, such as {OMP_NUM_THREADS: 1}");
    struct template **end = input->field;
    for (const struct node *entry = input->node->first; entry; entry = entry->next) {
        /* To YAML, {A=1} is a key without a value, and must not pass for an unset variable. */
        if (entry->kind == NODE_NULL && !strchr(entry->key, '='))
            continue;
        if (strlist_has(&input->spec->secrets, entry->key))
            return node_key_error(err, entry, "is in `secrets` too; remove it from one of them");
        const char *text;
        if (expect_variable(entry, entry->key, err) < 0 || expect_text(entry, &text, err) < 0 ||
            template_parse(input->spec, entry, text, 0, end, err) < 0)
            return -1;
        end = &(*end)->next;
    }
    return 0;
}

static int read_path(const struct value_input *input, struct error *err)
{
    const struct node *node = input->node;
    if (!node->text || !*node->text)
        return expected(err, node, "a path");
    return template_parse(input->spec, node, node->text, 0, input->field, err);
}

static int read_command(const struct value_input *input, struct error *err)
{
    return command_read(input->spec, input->node, TEMPLATE_FIRST, input->field, err);
}

static int read_prepare(const struct value_input *input, struct error *err)
{
    return command_read_prepare(input->spec, input->node, err);
}

static int read_arguments(const struct value_input *input, struct error *err)
{
    return command_read(input->spec, input->node, TEMPLATE_RESUME, input->field, err);
}

static int read_parameters(const struct value_input *input, struct error *err)
{
    struct spec *spec = input->spec;
    return space_read(input->field, input->node, &spec->arena, &spec->warnings, err);
}

const struct value_type type_section = { "map", KEYS_SCHEMA(""), .read = NULL };
const struct value_type type_ignored = { "anything", "{}", .read = NULL };
const struct value_type type_text = { "text", TEXT_SCHEMA, .is_text = true, .read = read_text };
const struct value_type type_bool = { "true or false", FLAG_SCHEMA, .read = read_bool };
const struct value_type type_spot = { "true, false or prefer", SPOT_SCHEMA, .read = read_spot };
const struct value_type type_int = { "whole number", WHOLE_SCHEMA, .read = read_int };
const struct value_type type_real = { "number", NUMBER_SCHEMA, .read = read_real };
const struct value_type type_real_above_min = { "number", NUMBER_SCHEMA,
                                                .read = read_real_above_min };
const struct value_type type_fraction = { "number", NUMBER_SCHEMA, .read = read_fraction };
const struct value_type type_choice_text = { NULL, "{}", .read = read_choice_text };
const struct value_type type_choice_enum = { NULL, "{}", .read = read_choice_enum };
const struct value_type type_choice_bool = { NULL, "{}", .read = read_choice_bool };
const struct value_type type_duration = { "time", AMOUNT_SCHEMA, .read = read_duration };
const struct value_type type_delay = { "time", AMOUNT_SCHEMA, .read = read_delay };
const struct value_type type_cpu = { "cores", AMOUNT_SCHEMA, .read = read_cpu };
const struct value_type type_memory = { "size", AMOUNT_SCHEMA, .read = read_memory };
const struct value_type type_glob = { "glob", TEXT_SCHEMA, .is_text = true, .read = read_glob };
const struct value_type type_globs = { "list of globs", WORDS_SCHEMA, .read = read_globs };
const struct value_type type_secret = { "name", TEXT_SCHEMA, .is_text = true, .read = read_secret };
const struct value_type type_secrets = { "list of names", WORDS_SCHEMA, .read = read_secrets };
const struct value_type type_env = { "map", MAP_SCHEMA(TEXT_SCHEMA), .in_second_pass = true,
                                     .read = read_env };
const struct value_type type_path = { "path or glob", TEXT_SCHEMA, .is_text = true,
                                      .in_second_pass = true, .read = read_path };
const struct value_type type_command = { "text or list", WORDS_SCHEMA, .in_second_pass = true,
                                         .read = read_command };
const struct value_type type_prepare = { "text, list or map", PREPARE_SCHEMA,
                                         .in_second_pass = true, .read = read_prepare };
const struct value_type type_arguments = { "text or list", WORDS_SCHEMA, .in_second_pass = true,
                                           .read = read_arguments };
const struct value_type type_parameters = { "map", "{\"$ref\": \"#/$defs/parameters\"}",
                                            .read = read_parameters };
const struct value_type type_profiles = {
    "map", MAP_SCHEMA("{\"anyOf\": [{\"type\": \"null\"}, {\"$ref\": \"#\"}]}"), .read = NULL
};
