/* Follows a set of objects in a thread of its own, through dropped connections, expired versions
 * and outages. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* All are called in the watch's thread, and borrow their arguments. */
struct kube_watcher {
    /* The whole set as an array: first of all, and again whenever changes may have been missed. */
    void (*on_list)(void *context, json_t *objects);
    void (*on_change)(void *context, json_t *object, bool deleted);

    /* The watch tries again after a pause. NULL says that it works again. */
    void (*on_trouble)(void *context, const struct error *trouble);
    void *context;
};

struct kube_watch;

/* Copies the filter and the watcher. The client must outlive the watch. */
MUST_CHECK int kube_watch_start(struct kube *kube, const struct kube_kind *kind,
                                struct kube_filter filter, const struct kube_watcher *watcher,
                                struct kube_watch **out, struct error *err);

/* Returns promptly, whatever the server does, and nothing is called afterwards. Takes NULL. */
void kube_watch_stop(struct kube_watch *watch);
