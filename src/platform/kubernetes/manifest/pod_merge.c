#include "platform/kubernetes/manifest/pod_merge.h"

#include "base/text.h"
#include "platform/kubernetes/names.h"

/* The lists that are merged. Any other list is replaced. */
static const struct list_rule {
    const char *list;
    const char *key;      /* items with the same value here are merged; NULL appends all */
    const char *fallback; /* for an item that lacks the key */
} rules[] = {
    { "containers", "name", POD_CONTAINER },
    { "env", "name", NULL },
    { "imagePullSecrets", "name", NULL },
    { "tolerations", NULL, NULL },
    { "volumeMounts", "mountPath", NULL },
    { "volumes", "name", NULL },
    { "ports", "name", NULL },
};

static const struct list_rule *rule_for(const char *list)
{
    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        if (text_equal(rules[i].list, list))
            return &rules[i];
    return NULL;
}

json_t *pod_merge_find(const json_t *list, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_get_text(json_array_get(list, i), key);
        if (text && text_equal(text, value))
            return json_array_get(list, i);
    }
    return NULL;
}

static void merge_item(json_t *list, const json_t *item, const struct list_rule *rule)
{
    const char *name = rule->key ? json_get_text(item, rule->key) : NULL;
    if (!name && json_is_object(item))
        name = rule->fallback;
    json_t *existing = name ? pod_merge_find(list, rule->key, name) : NULL;
    if (existing)
        pod_merge(existing, item);
    else
        json_array_append_new(list, json_deep_copy(item));
}

void pod_merge(json_t *pod, const json_t *patch)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)patch, key, value) {
        json_t *old = json_object_get(pod, key);
        const struct list_rule *rule = rule_for(key);
        if (json_is_null(value)) {
            json_object_del(pod, key);
        } else if (json_is_object(value)) {
            if (!json_is_object(old))
                json_object_set_new(pod, key, json_object());
            pod_merge(json_object_get(pod, key), value);
        } else if (rule && json_is_array(value) && json_is_array(old)) {
            for (size_t i = 0; i < json_array_size(value); i++)
                merge_item(old, json_array_get(value, i), rule);
        } else {
            json_object_set_new(pod, key, json_deep_copy(value));
        }
    }
}
