#include "spec/value_type.h"

#include <inttypes.h>
#include <string.h>

#include "spec/launch/command.h"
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

static int read_text(const struct reading *reading, struct error *err)
{
    const struct node *node = reading->node;
    if (node->text && !*node->text)
        return node_error(err, node, "is empty; give it a value, or remove it");
    return expect_text(node, reading->field, err);
}

static int read_flag(const struct reading *reading, struct error *err)
{
    return expect_bool(reading->node, reading->field, err);
}

static int read_spot(const struct reading *reading, struct error *err)
{
    bool preferred = text_equal(reading->node->text, "prefer");
    bool wanted = false;
    if (!preferred && expect_bool(reading->node, &wanted, err) < 0)
        return expected(err, reading->node, "true, false or prefer");
    *(enum spec_spot *)reading->field = preferred ? SPOT_PREFERRED
                                        : wanted  ? SPOT_WANTED
                                                  : SPOT_NEVER;
    return 0;
}

static int read_whole(const struct reading *reading, struct error *err)
{
    const struct key *key = reading->key;
    int64_t *value = reading->field;
    if (expect_int(reading->node, value, err) < 0)
        return -1;
    if (*value >= key->min && *value <= key->max)
        return 0;
    AUTO_FREE char *range =
        key->max == INT64_MAX
            ? xasprintf("a whole number of at least %" PRId64, key->min)
            : xasprintf("a whole number from %" PRId64 " to %" PRId64, key->min, key->max);
    return expected(err, reading->node, range);
}

static int read_number(const struct reading *reading, struct error *err)
{
    return expect_real(reading->node, reading->field, err);
}

static int read_above(const struct reading *reading, struct error *err)
{
    const struct key *key = reading->key;
    double *value = reading->field;
    if (expect_real(reading->node, value, err) < 0)
        return -1;
    if (*value > (double)key->min && *value <= (double)key->max)
        return 0;
    AUTO_FREE char *range =
        xasprintf("a number above %" PRId64 " and at most %" PRId64, key->min, key->max);
    return expected(err, reading->node, range);
}

static int read_fraction(const struct reading *reading, struct error *err)
{
    double *value = reading->field;
    if (expect_real(reading->node, value, err) < 0 || *value < 0 || *value >= 1)
        return expected(err, reading->node, "a number from 0 to below 1, such as 0.1 for 10%");
    return 0;
}

static int find_choice(const struct reading *reading, int *out, struct error *err)
{
    const struct choice *choices = reading->key->choices;
    const char *word;
    if (expect_text(reading->node, &word, err) < 0)
        return -1;
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = word };
    for (int i = 0; choices[i].word; i++) {
        if (!choices[i].unsupported)
            alternatives_offer(&known, choices[i].word);
        if (!text_equal(choices[i].word, word))
            continue;
        if (choices[i].unsupported)
            return node_error(err, reading->node, "%s is not supported by this version; %s", word,
                              choices[i].unsupported);
        *out = i + (int)reading->key->min;
        return 0;
    }
    return node_error(err, reading->node, "unknown value \"%.64s\"; %s", word,
                      alternatives_remedy(&known));
}

static int read_choice(const struct reading *reading, struct error *err)
{
    int unused;
    return find_choice(reading, reading->field ? reading->field : &unused, err);
}

static int read_word(const struct reading *reading, struct error *err)
{
    int index;
    if (find_choice(reading, &index, err) < 0)
        return -1;
    *(const char **)reading->field = reading->key->choices[index].word;
    return 0;
}

static int read_either(const struct reading *reading, struct error *err)
{
    int index;
    if (find_choice(reading, &index, err) < 0)
        return -1;
    *(bool *)reading->field = index == 1;
    return 0;
}

static int read_duration(const struct reading *reading, struct error *err)
{
    return quantity_read_duration(reading->node, reading->field, err);
}

static int read_delay(const struct reading *reading, struct error *err)
{
    return quantity_read_delay(reading->node, reading->field, err);
}

static int read_cpu(const struct reading *reading, struct error *err)
{
    return quantity_read_cpu(reading->node, reading->field, err);
}

static int read_memory(const struct reading *reading, struct error *err)
{
    return quantity_read_memory(reading->node, reading->field, err);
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

static int read_glob(const struct reading *reading, struct error *err)
{
    return expect_glob(reading->node, reading->field, err);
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

int form_read_set(const struct reading *reading,
                  int (*expect_item)(const struct node *, const char **, struct error *),
                  struct error *err)
{
    const struct node *node = reading->node;
    bool is_list = node->kind == NODE_LIST;
    if (node->len > DOCUMENT_MAX_KEYS)
        return node_error(err, node, "over the limit of %d items; remove some", DOCUMENT_MAX_KEYS);
    for (const struct node *item = is_list ? node->first : node; item;
         item = is_list ? item->next : NULL) {
        const char *text;
        if (expect_item(item, &text, err) < 0)
            return -1;
        if (!strlist_has(reading->field, text))
            strlist_add(reading->field, text);
    }
    return 0;
}

static int read_globs(const struct reading *reading, struct error *err)
{
    return form_read_set(reading, expect_glob, err);
}

static int check_secret_length(const struct reading *reading, const char *name, struct error *err)
{
    if (!reading->spec->capabilities.stores_secrets || strlen(name) <= SPEC_MAX_SECRET_NAME)
        return 0;
    return node_error(err, reading->node,
                      "a name is too long for the key of a Secret; keep it to %d characters",
                      SPEC_MAX_SECRET_NAME);
}

static int read_secret(const struct reading *reading, struct error *err)
{
    if (expect_secret(reading->node, reading->field, err) < 0)
        return -1;
    return check_secret_length(reading, reading->node->text, err);
}

static int read_secrets(const struct reading *reading, struct error *err)
{
    if (form_read_set(reading, expect_secret, err) < 0)
        return -1;
    const struct strlist *names = reading->field;
    for (size_t i = 0; i < names->len; i++)
        if (check_secret_length(reading, names->items[i], err) < 0)
            return -1;
    return 0;
}

static int read_env(const struct reading *reading, struct error *err)
{
    if (reading->node->kind != NODE_MAP)
        return node_error(err, reading->node, "expected a map, such as {OMP_NUM_THREADS: 1}");
    struct template **end = reading->field;
    for (const struct node *entry = reading->node->first; entry; entry = entry->next) {
        /* To YAML, {A=1} is a key without a value, and must not pass for an unset variable. */
        if (entry->kind == NODE_NULL && !strchr(entry->key, '='))
            continue;
        if (strlist_has(&reading->spec->secrets, entry->key))
            return node_key_error(err, entry, "is in `secrets` too; remove it from one of them");
        const char *text;
        if (expect_variable(entry, entry->key, err) < 0 || expect_text(entry, &text, err) < 0 ||
            template_parse(reading->spec, entry, text, 0, end, err) < 0)
            return -1;
        end = &(*end)->next;
    }
    return 0;
}

static int read_path(const struct reading *reading, struct error *err)
{
    const struct node *node = reading->node;
    if (!node->text || !*node->text)
        return expected(err, node, "a path");
    return template_parse(reading->spec, node, node->text, 0, reading->field, err);
}

static int read_command(const struct reading *reading, struct error *err)
{
    return command_read(reading->spec, reading->node, TEMPLATE_FIRST, reading->field, err);
}

static int read_prepare(const struct reading *reading, struct error *err)
{
    return command_read_prepare(reading->spec, reading->node, err);
}

static int read_arguments(const struct reading *reading, struct error *err)
{
    return command_read(reading->spec, reading->node, TEMPLATE_RESUME, reading->field, err);
}

static int read_parameters(const struct reading *reading, struct error *err)
{
    struct spec *spec = reading->spec;
    return space_read(reading->field, reading->node, &spec->arena, &spec->warnings, err);
}

const struct form form_section = { "map", KEYS_SCHEMA(""), .read = NULL };
const struct form form_label = { "anything", "{}", .read = NULL };
const struct form form_text = { "text", TEXT_SCHEMA, .is_text = true, .read = read_text };
const struct form form_flag = { "true or false", FLAG_SCHEMA, .read = read_flag };
const struct form form_spot = { "true, false or prefer", SPOT_SCHEMA, .read = read_spot };
const struct form form_whole = { "whole number", WHOLE_SCHEMA, .read = read_whole };
const struct form form_number = { "number", NUMBER_SCHEMA, .read = read_number };
const struct form form_above = { "number", NUMBER_SCHEMA, .read = read_above };
const struct form form_fraction = { "number", NUMBER_SCHEMA, .read = read_fraction };
const struct form form_word = { NULL, "{}", .read = read_word };
const struct form form_choice = { NULL, "{}", .read = read_choice };
const struct form form_either = { NULL, "{}", .read = read_either };
const struct form form_duration = { "time", AMOUNT_SCHEMA, .read = read_duration };
const struct form form_delay = { "time", AMOUNT_SCHEMA, .read = read_delay };
const struct form form_cpu = { "cores", AMOUNT_SCHEMA, .read = read_cpu };
const struct form form_memory = { "size", AMOUNT_SCHEMA, .read = read_memory };
const struct form form_glob = { "glob", TEXT_SCHEMA, .is_text = true, .read = read_glob };
const struct form form_globs = { "list of globs", WORDS_SCHEMA, .read = read_globs };
const struct form form_secret = { "name", TEXT_SCHEMA, .is_text = true, .read = read_secret };
const struct form form_secrets = { "list of names", WORDS_SCHEMA, .read = read_secrets };
const struct form form_env = { "map", MAP_SCHEMA(TEXT_SCHEMA), .is_late = true, .read = read_env };
const struct form form_path = { "path or glob", TEXT_SCHEMA, .is_text = true, .is_late = true,
                                .read = read_path };
const struct form form_command = { "text or list", WORDS_SCHEMA, .is_late = true,
                                   .read = read_command };
const struct form form_prepare = { "text, list or map", PREPARE_SCHEMA, .is_late = true,
                                   .read = read_prepare };
const struct form form_arguments = { "text or list", WORDS_SCHEMA, .is_late = true,
                                     .read = read_arguments };
const struct form form_parameters = { "map", "{\"$ref\": \"#/$defs/parameters\"}",
                                      .read = read_parameters };
const struct form form_profiles = {
    "map", MAP_SCHEMA("{\"anyOf\": [{\"type\": \"null\"}, {\"$ref\": \"#\"}]}"), .read = NULL
};
