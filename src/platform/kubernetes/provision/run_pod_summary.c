#include "platform/kubernetes/provision/run_pod_summary.h"

#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/manifest/resources.h"

static bool has_ended(const json_t *pod)
{
    return pod_status_is(pod, "status.phase", "Failed") ||
           pod_status_is(pod, "status.phase", "Succeeded");
}

static bool is_part(const json_t *pod, const char *part)
{
    return text_equal(pod_status_label(pod, LABEL_PART), part);
}

static bool has_restarted(const json_t *pod)
{
    return json_get_int(pod_status_container(pod), "restartCount") > 0;
}

int run_pod_summary_read(const struct cluster_handle *cluster, struct run_observation *out,
                         struct error *err)
{
    AUTO_FREE char *selector = names_selector(&cluster->run, NULL);
    AUTO_JSON json_t *root = NULL;
    AUTO_JSON json_t *pods = NULL;
    if (cluster_get_root(cluster, &root, err) < 0 ||
        kube_list(cluster->kube, &kube_pods, (struct kube_selector){ .labels = selector }, &pods,
                  err) < 0)
        return -1;
    bool has_workers = false;
    bool is_coming = false;
    for (size_t i = 0; i < json_array_size(pods); i++) {
        const json_t *pod = json_array_get(pods, i);
        if (has_ended(pod) || is_part(pod, PART_BIND_WATCHER))
            continue;
        if (!is_part(pod, PART_COORDINATOR)) {
            has_workers = true;
            if (json_at(pod, "spec.nodeName"))
                out->gpus += resources_count_gpus(json_at(pod, "spec"), NULL);
        } else if (!json_at(pod, "metadata.deletionTimestamp")) {
            out->has_coordinator |= pod_status_condition(pod, "Ready", "True") != NULL;
            is_coming = !has_restarted(pod);
        }
    }
    out->is_starting = is_coming && !has_workers;
    xstrset(&out->created, json_text_at(root, "metadata.creationTimestamp"));
    return 0;
}
