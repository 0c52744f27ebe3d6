#include "platform/kubernetes/preflight/cluster_scan.h"

#include "platform/kubernetes/diagnose/pod_status_fields.h"

/* The pods of more nodes than this take too long to fetch. */
#define MAX_NODES_TO_LIST_PODS 100

static int list_if_allowed(struct kube *kube, const struct kube_kind *kind, const char *fields,
                           json_t **out, struct error *err)
{
    struct kube_selector filter = { .fields = fields };
    return kube_list(kube, kind, filter, out, err) == 0 || err->kind == ERR_DENIED ? 0 : -1;
}

int cluster_scan_list(struct kube *kube, const struct kube_kind *kind, json_t **out,
                      struct error *err)
{
    return list_if_allowed(kube, kind, NULL, out, err);
}

int cluster_scan_take(struct kube *kube, struct cluster_scan *scan, struct error *err)
{
    if (cluster_scan_list(kube, &kube_quotas, &scan->quotas, err) < 0 ||
        cluster_scan_list(kube, &kube_limit_ranges, &scan->limit_ranges, err) < 0 ||
        cluster_scan_list(kube, &kube_nodes, &scan->nodes, err) < 0)
        return -1;
    if (!scan->nodes || json_array_size(scan->nodes) > MAX_NODES_TO_LIST_PODS)
        return 0;
    struct kube_kind pods_everywhere = kube_pods;
    pods_everywhere.namespaced = false;
    return list_if_allowed(kube, &pods_everywhere,
                           "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed",
                           &scan->pods, err);
}

void cluster_scan_free(struct cluster_scan *scan)
{
    json_decref(scan->quotas);
    json_decref(scan->limit_ranges);
    json_decref(scan->nodes);
    json_decref(scan->pods);
}

const json_t *cluster_scan_find(const json_t *objects, const char *name)
{
    for (size_t i = 0; i < json_array_size(objects); i++)
        if (pod_status_is(json_array_get(objects, i), "metadata.name", name))
            return json_array_get(objects, i);
    return NULL;
}
