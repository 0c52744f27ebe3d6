#include "spec/config/config.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "spec/config/merge.h"
#include "spec/launch/template.h"

struct config_base {
    const struct config_format *format;
    struct config_document document;
};

static const char *extension_of(const struct spec *spec)
{
    const char *dot = strrchr(spec->config.path, '.');
    return dot ? dot : "";
}

static const struct config_format *find_format(const char *extension)
{
    if (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0)
        return &config_yaml;
    if (strcasecmp(extension, ".json") == 0)
        return &config_json;
    return strcasecmp(extension, ".toml") == 0 ? &config_toml : NULL;
}

static int read_base(struct spec *spec, const char *text, struct error *err)
{
    struct config_base *base = spec->config.base;
    const char *unmarked = text_after(text, TEXT_BYTE_ORDER_MARK);
    const struct config_source source = { &spec->arena, spec->config.path,
                                          unmarked ? unmarked : text };
    if (base->format->read(&source, &base->document, err) < 0)
        return -1;
    if (base->document.root->kind != CONFIG_MAP)
        return spec_refuse(spec, "config", err,
                           "%s has no keys to set; make it a map, such as {\"lr\": 0.1}",
                           spec->config.path);
    return 0;
}

/* `value` is NULL for a parameter that is drawn from a range. */
static int check_value(struct spec *spec, const struct parameter *parameter, const json_t *value,
                       struct error *err)
{
    const struct config_base *base = spec->config.base;
    AUTO(arena_free) struct arena arena = { 0 };
    struct config_merge merge = { &arena, base->format, .root = base->document.root };
    const struct node *node = parameter->node;
    if (config_merge_put(&merge, parameter->name, value ? value : json_true(), err) < 0)
        return node_key_error(err, node, "in %s, %s", spec->config.path, err->message);
    if (merge.added && merge.similar)
        node_warn(&spec->warnings, node, "%s has no %s, so it is added; did you mean %s?",
                  spec->config.path, merge.added, merge.similar);
    else if (merge.added)
        node_warn(&spec->warnings, node,
                  "%s has no %s, so it is added; check the name, or give it a default there",
                  spec->config.path, merge.added);
    return 0;
}

/* If one scalar can be merged then all can, so only the first is tried. */
static int check_parameter(struct spec *spec, const struct parameter *parameter, struct error *err)
{
    const json_t *values = parameter->domain.values;
    for (size_t i = 0; i < MAX(json_array_size(values), 1); i++) {
        const json_t *value = json_array_get(values, i);
        if ((i == 0 || json_is_object(value) || json_is_array(value)) &&
            check_value(spec, parameter, value, err) < 0)
            return -1;
    }
    return 0;
}

static void warn_unless_passed(struct spec *spec)
{
    unsigned uses =
        template_uses(spec->command) | template_uses(spec->env) | template_uses(spec->resume_args);
    if (!(uses & USE_CONFIG_FILE) && !template_mentions(spec->command, CONFIG_FILE_VARIABLE))
        spec_warn(spec, "config", &spec->warnings,
                  "never reaches the command, so the program must read " CONFIG_FILE_VARIABLE
                  "; if it does not, pass it %s",
                  spec->script ? "\"$" CONFIG_FILE_VARIABLE "\"" : "${config_file}");
}

int config_resolve(struct spec *spec, const char *text, struct error *err)
{
    if (!spec->config.path)
        return 0;
    struct config_base *base = arena_alloc(&spec->arena, sizeof(*base));
    base->format = find_format(extension_of(spec));
    if (!base->format)
        return spec_refuse(spec, "config", err,
                           "expected the path of a .yaml, .yml, .json or .toml file");
    if (strstr(spec->config.path, "${"))
        return spec_refuse(spec, "config", err,
                           "placeholders are not filled in here; write the path out");
    base->document.root = config_value_new(&spec->arena, CONFIG_MAP);
    base->document.root->is_shared = true;
    spec->config.base = base;
    warn_unless_passed(spec);
    return text ? config_load(spec, text, err) : 0;
}

int config_load(struct spec *spec, const char *text, struct error *err)
{
    spec->config.text = arena_strdup(&spec->arena, text);
    if (read_base(spec, text, err) < 0)
        return -1;
    for (size_t i = 0; i < spec->space.len; i++)
        if (!spec->space.parameters[i]->is_group &&
            check_parameter(spec, spec->space.parameters[i], err) < 0)
            return -1;
    AUTO_FREE char *unchanged = NULL;
    return config_render(spec, NULL, &unchanged, err);
}

int config_render(const struct spec *spec, const json_t *params, char **out, struct error *err)
{
    const struct config_base *base = spec->config.base;
    AUTO(arena_free) struct arena arena = { 0 };
    struct config_merge merge = { &arena, base->format, .root = base->document.root };
    AUTO_JSON json_t *flat = space_flatten(&spec->space, params);
    const char *name;
    json_t *value;
    json_object_foreach (flat, name, value)
        if (config_merge_put(&merge, name, value, err) < 0)
            return spec_refuse(spec, "config", err, "cannot set %s: %s", name, err->message);

    AUTO(buf_free) struct buf text = { 0 };
    const struct config_document merged = { merge.root, base->document.preamble };
    if (!base->format->write(&merged, &text))
        return spec_refuse(spec, "config", err,
                           "written out, %s is over the limit of %ld MiB; keep data in files of "
                           "its own",
                           spec->config.path, CONFIG_MAX_WRITTEN_BYTES / MIB);
    *out = buf_steal(&text);
    return 0;
}

char *config_name_copy(const struct spec *spec, const char *label)
{
    const char *extension = extension_of(spec);
    return xasprintf("%.*s.%s%s", (int)(extension - spec->config.path), spec->config.path, label,
                     extension);
}
