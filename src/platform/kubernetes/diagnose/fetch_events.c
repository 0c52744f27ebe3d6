#include "platform/kubernetes/diagnose/fetch_events.h"

void events_fetch(struct kube *kube, const json_t *object, json_t *events)
{
    const char *uid = json_text_at(object, "metadata.uid");
    if (!uid)
        return;
    AUTO_FREE char *selector = xasprintf("involvedObject.uid=%s", uid);
    AUTO_JSON json_t *found = NULL;
    struct error err;
    if (kube_list(kube, &kube_events, (struct kube_selector){ .fields = selector }, &found, &err) ==
        0)
        json_array_extend(events, found);
}
