/* Watches a set of objects in a background thread, and recovers from dropped connections, expired
 * resource versions and outages. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* The callbacks run in the watch's thread, and borrow their arguments. */
struct kube_watcher {
    /* Gets the whole set as an array: once at the start, and whenever changes may have been
     * missed. */
    void (*on_list)(void *context, json_t *objects);
    void (*on_change)(void *context, json_t *object, bool deleted);

    /* Gets each failure, after which the watch retries with backoff, and NULL when it recovers. */
    void (*on_error)(void *context, const struct error *failure);
    void *context;
};

struct kube_watch;

/* Copies the selector and the watcher. The client must outlive the watch. */
MUST_CHECK int kube_watch_start(struct kube *kube, const struct kube_kind *kind,
                                struct kube_selector selector, const struct kube_watcher *watcher,
                                struct kube_watch **out, struct error *err);

/* Stops and frees the watch promptly, whatever the server does. No callback runs after it returns.
 * Accepts NULL. */
void kube_watch_stop(struct kube_watch *watch);
