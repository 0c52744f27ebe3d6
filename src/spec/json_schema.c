/* The JSON Schema, with which an editor catches unknown keys and wrong types. The rules between
 * keys are left to the parser. */
#include "spec/reference_docs.h"

#include <assert.h>
#include <string.h>

#include "spec/keys.h"

static json_t *describe_choices(const struct key_choice *choices)
{
    json_t *words = json_array();
    for (const struct key_choice *choice = choices; choice->word; choice++)
        if (!choice->unsupported)
            json_array_append_new(words, json_string(choice->word));
    json_array_append_new(words, json_null());
    return words;
}

static json_t *describe_key(const struct key *key)
{
    if (!key->type)
        return json_pack("{ss ss+}", "type", "null", "description",
                         "not supported by this version; ", key->help);
    json_t *schema = json_loads(key->type->schema, 0, NULL);
    assert(schema);
    json_object_set_new(schema, "description", json_string(key->help));
    if (key->choices && key->type == &type_section) {
        json_array_append_new(json_object_get(schema, "type"), json_string("string"));
        json_object_set_new(
            schema, "anyOf",
            json_pack("[{ss} {so}]", "type", "object", "enum", describe_choices(key->choices)));
    } else if (key->choices) {
        json_object_set_new(schema, "enum", describe_choices(key->choices));
    }
    if (key->min < key->max && key->min > INT64_MIN)
        json_object_set_new(schema, "minimum", json_integer(key->min));
    if (key->min < key->max && key->max < INT64_MAX)
        json_object_set_new(schema, "maximum", json_integer(key->max));
    return schema;
}

static json_t *describe_keys(void)
{
    json_t *top = json_object();
    for (const struct key *key = keys; key->name; key++) {
        if (keys_needs_profile(key))
            continue;
        const char *dot = strchr(key->name, '.');
        json_t *properties = top;
        if (dot) {
            const json_t *section = json_object_getn(top, key->name, (size_t)(dot - key->name));
            properties = json_object_get(section, "properties");
        }
        json_object_set_new(properties, dot ? dot + 1 : key->name, describe_key(key));
    }
    return top;
}

static json_t *describe_option(enum distribution_option_type type)
{
    switch (type) {
    case DISTRIBUTION_OPTION_LIST:
        return json_pack("{s[ss] si}", "type", "array", "null", "minItems", 1);
    case DISTRIBUTION_OPTION_NUMBER:
        return json_pack("{ss}", "$ref", "#/$defs/number");
    case DISTRIBUTION_OPTION_ANY:
        break;
    }
    return json_object();
}

static json_t *describe_parameter(void)
{
    json_t *names = json_array();
    for (const struct distribution *row = distributions; row->name; row++)
        json_array_append_new(names, json_string(row->name));
    json_array_append_new(names, json_null());

    json_t *properties =
        json_pack("{s{so} s{ss} s{s[ss]}}", "distribution", "enum", names, "parameters", "$ref",
                  "#/$defs/parameters", "when", "type", "object", "null");
    for (const struct distribution_option *option = distribution_options; option->name; option++)
        json_object_set_new(properties, option->name, describe_option(option->type));
    return json_pack("{ss si sb so}", "type", "object", "minProperties", 1, "additionalProperties",
                     false, "properties", properties);
}

static json_t *describe_definitions(void)
{
    /* A checker that reads YAML 1.1 takes 1e-4 for a string. */
    json_t *number = json_pack("{s[sss] ss}", "type", "number", "string", "null", "pattern",
                               "^[-+]?[0-9.]+([eE][-+]?[0-9]+)?$");
    json_t *parameters = json_pack("{s[ss] si so}", "type", "object", "null", "minProperties", 1,
                                   "additionalProperties", describe_parameter());
    return json_pack("{so so}", "number", number, "parameters", parameters);
}

void reference_add_json_schema(struct buf *out)
{
    AUTO_JSON json_t *schema =
        json_pack("{ss ss ss sb}", "$schema", "https://json-schema.org/draft/2020-12/schema",
                  "title", "drover run file", "type", "object", "additionalProperties", false);
    json_object_set_new(schema, "patternProperties", json_pack("{s{}}", "^" KEYS_IGNORED_PREFIX));
    json_object_set_new(schema, "properties", describe_keys());
    json_object_set_new(schema, "$defs", describe_definitions());

    size_t len = json_dumpb(schema, NULL, 0, JSON_INDENT(2));
    json_dumpb(schema, buf_reserve(out, len), len, JSON_INDENT(2));
    buf_set_len(out, out->len + len);
    buf_addc(out, '\n');
}
