#include "client/results/flat_params.h"

static void flatten_into(json_t *flat, const char *prefix, const json_t *params)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        AUTO_FREE char *dotted = *prefix ? xasprintf("%s.%s", prefix, key) : NULL;
        const char *name = dotted ? dotted : key;
        if (json_object_size(value) > 0)
            flatten_into(flat, name, value);
        else
            json_object_set(flat, name, value);
    }
}

json_t *flat_params_new(const json_t *params)
{
    json_t *flat = json_object();
    flatten_into(flat, "", params);
    return flat;
}
