#include "spec/keys/limits_and_quota.h"

#include <string.h>

#include "spec/keys/kubernetes_names.h"
#include "spec/quantity.h"
#include "yaml/expect.h"

static bool is_size(const char *name)
{
    return text_equal(name, "memory") || text_equal(name, "disk");
}

/* Names that are also keys of `resources` get its stricter rules and better messages. */
static int check_amount(const struct node *amount, struct error *err)
{
    int64_t unused;
    if (text_equal(amount->key, "gpu") && (amount->kind != NODE_INT || amount->integer < 0))
        return expected(err, amount, "a whole number of GPUs");
    if (text_equal(amount->key, "cpu") && quantity_read_cpu(amount, &unused, err) < 0)
        return -1;
    if (is_size(amount->key) && quantity_read_memory(amount, &unused, err) < 0)
        return -1;
    return quantity_check(amount, err);
}

static int read_amounts(const struct value_input *input, const char *example,
                        int (*check_name)(const struct spec *, const struct node *, struct error *),
                        struct error *err)
{
    AUTO_FREE char *map = xasprintf("a map, such as %s", example);
    if (input->node->kind != NODE_MAP)
        return expected(err, input->node, map);
    for (const struct node *amount = input->node->first; amount; amount = amount->next) {
        /* To YAML, {cpu:1} is a key without a value, and must not pass for a removed one. */
        if (amount->kind == NODE_NULL && kubernetes_names_is_qualified(amount->key))
            continue;
        if (check_name(input->spec, amount, err) < 0 || check_amount(amount, err) < 0)
            return -1;
        strlist_addf(input->field, "%s=%s", amount->key, amount->text);
    }
    return 0;
}

/* The key of `resources` that asks for this resource, or NULL. */
static const char *own_key(const struct spec *spec, const char *name)
{
    if (text_equal(name, "gpu") || text_equal(name, spec->resources.gpu_resource))
        return "gpu";
    if (text_equal(name, "ephemeral-storage"))
        return "disk";
    return text_equal(name, "cpu") || is_size(name) ? name : NULL;
}

static int check_limit_name(const struct spec *spec, const struct node *amount, struct error *err)
{
    const char *name = amount->key;
    bool is_full = strchr(name, '/') || text_after(name, "hugepages-");
    const char *key = own_key(spec, name);
    if (key)
        return node_key_error(err, amount, "has a key of its own; set resources.%s instead", key);
    if (!is_full || !kubernetes_names_is_qualified(name))
        return node_key_error(err, amount,
                              "not a resource's full name; write it as in {example.com/fpga: 1} or "
                              "{hugepages-2Mi: 1Gi}");
    return 0;
}

static int check_quota_name(const struct spec *spec, const struct node *amount, struct error *err)
{
    (void)spec;
    if (!kubernetes_names_is_qualified(amount->key))
        return node_key_error(err, amount,
                              "not a resource's name; use gpu, cpu, memory, disk, or a name such "
                              "as pods or requests.storage");
    return 0;
}

static int check_default_name(const struct spec *spec, const struct node *amount, struct error *err)
{
    (void)spec;
    if (!text_equal(amount->key, "cpu") && !is_size(amount->key))
        return node_key_error(err, amount, "unknown key; use one of cpu, memory, disk");
    return 0;
}

static int read_limits(const struct value_input *input, struct error *err)
{
    return read_amounts(input, "{example.com/fpga: 1}", check_limit_name, err);
}

static int read_quota(const struct value_input *input, struct error *err)
{
    return read_amounts(input, "{gpu: 8, memory: 256Gi}", check_quota_name, err);
}

static int read_default_limits(const struct value_input *input, struct error *err)
{
    return read_amounts(input, "{cpu: 1, memory: 4Gi}", check_default_name, err);
}

const struct value_type type_limits = { "map", MAP_SCHEMA(AMOUNT_SCHEMA), .in_second_pass = true,
                                        .read = read_limits };
const struct value_type type_quota = { "map", MAP_SCHEMA(AMOUNT_SCHEMA), .read = read_quota };
const struct value_type type_default_limits = { "map", MAP_SCHEMA(AMOUNT_SCHEMA),
                                                .read = read_default_limits };
