#include "platform/kubernetes/provision/bind_watcher.h"

#include <unistd.h>

#include "base/clock.h"
#include "platform/kubernetes/provision/pod_requeue.h"

#define PAUSE_MS SECOND_MS

/* A coordinator that waits for anything else may need the room that this pod takes. */
#define OTHER_WAIT_MS (20 * SECOND_MS)

int bind_watcher_stop(struct kube *kube, const struct cluster_run *run, struct error *err)
{
    AUTO_FREE char *name = names_bind_watcher(run);
    return kube_scale_deployment(kube, name, 0, err);
}

/* Returns when the coordinator has a node, or has not been waiting for a claim for a while. A list
 * that fails counts as empty, since a new Role takes a moment to take effect. */
static void watch(struct kube *kube, const struct cluster_run *run)
{
    AUTO_FREE char *labels = names_selector(run, PART_COORDINATOR);
    int64_t next_requeue_ms = 0;
    for (int64_t until_ms = clock_steady_ms() + OTHER_WAIT_MS; clock_steady_ms() < until_ms;
         clock_sleep_ms(PAUSE_MS)) {
        AUTO_JSON json_t *pods = NULL;
        struct error err;
        if (kube_list(kube, &kube_pods, (struct kube_selector){ .labels = labels }, &pods, &err) <
            0)
            continue;
        const json_t *pod = json_array_get(pods, 0);
        if (json_at(pod, "spec.nodeName"))
            return;
        if (pod_requeue_if_missed(kube, pod, &next_requeue_ms) || pod_requeue_awaits_claim(pod))
            until_ms = clock_steady_ms() + OTHER_WAIT_MS;
    }
}

int bind_watcher_run(const struct cluster_run *run, struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    if (kube_open_in_cluster(&kube, err) < 0)
        return -1;
    watch(kube, run);
    if (bind_watcher_stop(kube, run, err) < 0)
        return -1;
    for (;;)
        pause();
}
