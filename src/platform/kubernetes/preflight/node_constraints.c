#include "platform/kubernetes/preflight/node_constraints.h"

#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/quantity.h"

const char *node_label(const json_t *node, const char *key)
{
    return json_get_text(json_at(node, "metadata.labels"), key);
}

bool node_is_schedulable(const json_t *node)
{
    return pod_status_condition(node, "Ready", "True") &&
           !json_is_true(json_at(node, "spec.unschedulable"));
}

/* `value` is NULL if the node lacks the label or field. */
static bool meets(const json_t *requirement, const char *value)
{
    const char *relation = pod_status_text(requirement, "operator");
    AUTO(strlist_free) struct strlist values = { 0 };
    json_get_texts(requirement, "values", &values);
    if (text_equal(relation, "DoesNotExist"))
        return !value;
    if (text_equal(relation, "NotIn"))
        return !value || !strlist_has(&values, value);
    if (!value)
        return false;
    if (text_equal(relation, "Gt"))
        return values.len > 0 && quantity_parse(value) > quantity_parse(values.items[0]);
    if (text_equal(relation, "Lt"))
        return values.len > 0 && quantity_parse(value) < quantity_parse(values.items[0]);
    return text_equal(relation, "Exists") || strlist_has(&values, value);
}

bool labels_meet_selector(const json_t *labels, const json_t *selector)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(selector, "matchLabels"), key, value) {
        if (!json_equal(json_object_get(labels, key), value))
            return false;
    }
    size_t i;
    const json_t *requirement;
    json_array_foreach (json_object_get(selector, "matchExpressions"), i, requirement) {
        if (!meets(requirement, json_get_text(labels, pod_status_text(requirement, "key"))))
            return false;
    }
    return true;
}

static bool meets_term(const json_t *node, const json_t *term)
{
    size_t i;
    const json_t *requirement;
    if (!labels_meet_selector(json_at(node, "metadata.labels"), term))
        return false;
    json_array_foreach (json_object_get(term, "matchFields"), i, requirement) {
        if (!meets(requirement, json_text_at(node, pod_status_text(requirement, "key"))))
            return false;
    }
    return true;
}

bool node_meets_affinity(const json_t *node, const json_t *pod_spec)
{
    const json_t *terms = json_at(
        pod_spec,
        "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    for (size_t i = 0; i < json_array_size(terms); i++)
        if (meets_term(node, json_array_get(terms, i)))
            return true;
    return !terms;
}

static bool is_empty_or_same(const json_t *toleration, const json_t *taint, const char *field)
{
    return pod_status_is(toleration, field, "") ||
           pod_status_is(toleration, field, pod_status_text(taint, field));
}

static bool is_untolerated(const json_t *taint, const json_t *tolerations)
{
    if (pod_status_is(taint, "effect", "PreferNoSchedule") ||
        text_after(pod_status_text(taint, "key"), "node.kubernetes.io/"))
        return false;
    for (size_t i = 0; i < json_array_size(tolerations); i++) {
        const json_t *toleration = json_array_get(tolerations, i);
        if (is_empty_or_same(toleration, taint, "key") &&
            is_empty_or_same(toleration, taint, "effect") &&
            (pod_status_is(toleration, "operator", "Exists") ||
             pod_status_is(toleration, "value", pod_status_text(taint, "value"))))
            return false;
    }
    return true;
}

bool node_matches_pod(const json_t *node, const json_t *pod_spec)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(pod_spec, "nodeSelector"), key, value) {
        if (!text_equal(node_label(node, key), json_string_value(value)))
            return false;
    }
    const json_t *taints = json_at(node, "spec.taints");
    for (size_t i = 0; i < json_array_size(taints); i++)
        if (is_untolerated(json_array_get(taints, i), json_object_get(pod_spec, "tolerations")))
            return false;
    return node_meets_affinity(node, pod_spec);
}
