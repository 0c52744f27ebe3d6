#include "platform/kubernetes/preflight/cluster_scan.h"

#include "platform/kubernetes/diagnose/pod_status.h"

/* The pods of more nodes than this take too long to fetch. */
#define MOST_NODES_WITH_PODS 100

static int list_if_allowed(struct kube *kube, const struct kube_kind *kind, const char *fields,
                           json_t **out, struct error *err)
{
    struct kube_filter filter = { .fields = fields };
    return kube_list(kube, kind, filter, out, err) == 0 || err->kind == ERR_DENIED ? 0 : -1;
}

int survey_list(struct kube *kube, const struct kube_kind *kind, json_t **out, struct error *err)
{
    return list_if_allowed(kube, kind, NULL, out, err);
}

int survey_take(struct kube *kube, struct survey *survey, struct error *err)
{
    if (survey_list(kube, &kube_quotas, &survey->quotas, err) < 0 ||
        survey_list(kube, &kube_limit_ranges, &survey->limit_ranges, err) < 0 ||
        survey_list(kube, &kube_nodes, &survey->nodes, err) < 0)
        return -1;
    if (!survey->nodes || json_array_size(survey->nodes) > MOST_NODES_WITH_PODS)
        return 0;
    struct kube_kind pods_everywhere = kube_pods;
    pods_everywhere.namespaced = false;
    return list_if_allowed(kube, &pods_everywhere,
                           "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
                           &survey->pods, err);
}

void survey_free(struct survey *survey)
{
    json_decref(survey->quotas);
    json_decref(survey->limit_ranges);
    json_decref(survey->nodes);
    json_decref(survey->pods);
}

const json_t *survey_find(const json_t *objects, const char *name)
{
    for (size_t i = 0; i < json_array_size(objects); i++)
        if (clue_is(json_array_get(objects, i), "metadata.name", name))
            return json_array_get(objects, i);
    return NULL;
}
