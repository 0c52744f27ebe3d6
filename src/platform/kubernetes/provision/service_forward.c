#include "platform/kubernetes/provision/service_forward.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/api/port_forward.h"
#include "platform/kubernetes/api/proxy_check.h"
#include "platform/kubernetes/api/watch.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/manifest/service_route.h"
#include "platform/kubernetes/provision/service_object.h"
#include "term/wait_notice.h"

#define CONNECT_TIMEOUT_MS (30 * SECOND_MS)
#define FIRST_PAUSE_MS 10
#define MAX_PAUSE_MS 250

struct service_forward {
    struct service_tunnel tunnel;
    struct kube *kube;
    const struct cluster_run *run;
    struct kube_watch *watch;

    pthread_mutex_t lock; /* guards the fields below */
    json_t *ready;        /* each replica's port, by its pod's name */
    json_t *balancers;    /* the same for the coordinator's pod */
    size_t next_index;
    char *watch_error;         /* why the pods cannot be watched, or NULL */
    struct wait_notice notice; /* for all connections; zeroed while none is held up */
};

/* Returns 0 unless the Service would send the pod connections. A terminating pod keeps listening
 * for some seconds, which covers the delay of the watch. */
static int ready_port_of(const json_t *pod)
{
    if (json_at(pod, "metadata.deletionTimestamp") || !pod_status_condition(pod, "Ready", "True"))
        return 0;
    const json_t *containers = json_at(pod, "spec.containers");
    const json_t *ports = json_at(pod_merge_find(containers, "name", POD_CONTAINER), "ports");
    return (int)json_get_int(pod_merge_find(ports, "name", POD_SERVING_PORT), "containerPort");
}

static void update_pod(struct service_forward *self, const json_t *pod, bool deleted)
{
    const char *name = pod_status_text(pod, "metadata.name");
    int port = deleted ? 0 : ready_port_of(pod);
    json_t *ports =
        text_equal(pod_status_label(pod, LABEL_PART), PART_REPLICA) ? self->ready : self->balancers;
    if (port)
        json_object_set_new(ports, name, json_integer(port));
    else
        json_object_del(ports, name);
}

static void on_list(void *context, json_t *pods)
{
    struct service_forward *self = context;
    pthread_mutex_lock(&self->lock);
    json_object_clear(self->ready);
    json_object_clear(self->balancers);
    for (size_t i = 0; i < json_array_size(pods); i++)
        update_pod(self, json_array_get(pods, i), false);
    pthread_mutex_unlock(&self->lock);
}

static void on_change(void *context, json_t *pod, bool deleted)
{
    struct service_forward *self = context;
    pthread_mutex_lock(&self->lock);
    update_pod(self, pod, deleted);
    pthread_mutex_unlock(&self->lock);
}

static void on_error(void *context, const struct error *watch_error)
{
    struct service_forward *self = context;
    struct error explained = watch_error ? *watch_error : (struct error){ 0 };
    diagnose_denied(&explained);
    pthread_mutex_lock(&self->lock);
    xstrset(&self->watch_error, watch_error ? explained.message : NULL);
    pthread_mutex_unlock(&self->lock);
}

static int next_replica(struct service_forward *self, char **pod, int *port, struct error *err)
{
    pthread_mutex_lock(&self->lock);
    size_t count = json_object_size(self->ready);
    void *entry = json_object_iter(self->ready);
    for (size_t skip = count ? self->next_index++ % count : 0; skip > 0; skip--)
        entry = json_object_iter_next(self->ready, entry);
    xstrset(pod, json_object_iter_key(entry));
    *port = (int)json_integer_value(json_object_iter_value(entry));
    if (!entry)
        error_record(err, ERR_TRANSIENT, "%s",
                     self->watch_error ? self->watch_error
                                       : "no replica is ready; `drover status` says why");
    pthread_mutex_unlock(&self->lock);
    return entry ? 0 : -1;
}

/* The coordinator's balancer holds a connection, and wakes the service, but only while the Service
 * would send it there too. */
static int find_balancer(struct service_forward *self, char **pod, int *port)
{
    AUTO_JSON json_t *service = NULL;
    struct error ignored;
    if (cluster_service_find(self->kube, self->run, &service, &ignored) < 0 ||
        service_route_of(service) == ROUTE_REPLICAS)
        return -1;
    pthread_mutex_lock(&self->lock);
    void *entry = json_object_iter(self->balancers);
    xstrset(pod, json_object_iter_key(entry));
    *port = (int)json_integer_value(json_object_iter_value(entry));
    pthread_mutex_unlock(&self->lock);
    return entry ? 0 : -1;
}

/* A NULL `reason` ends the wait. */
static void report_wait(struct service_forward *self, const char *reason)
{
    pthread_mutex_lock(&self->lock);
    if (!reason) {
        wait_notice_end(&self->notice);
    } else if (!self->notice.began_ms) {
        self->notice = wait_notice_begin(REPORTER_STDERR);
    } else {
        wait_notice_update(&self->notice, "%s", self->notice.reason ? self->notice.reason : reason);
    }
    pthread_mutex_unlock(&self->lock);
}

static int forward_connect(struct service_tunnel *tunnel, int *out, struct error *err)
{
    struct service_forward *self = (struct service_forward *)tunnel;
    int64_t deadline_ms = clock_steady_ms() + test_override_int("GATEWAY_MS", CONNECT_TIMEOUT_MS);
    for (int64_t pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(2 * pause_ms, MAX_PAUSE_MS)) {
        AUTO_FREE char *pod = NULL;
        int port;
        if ((next_replica(self, &pod, &port, err) == 0 || find_balancer(self, &pod, &port) == 0) &&
            kube_port_forward(self->kube, pod, port, out, err) == 0) {
            report_wait(self, NULL);
            return 0;
        }
        if (err->kind == ERR_DENIED || err->kind == ERR_SYSTEM || clock_steady_ms() > deadline_ms) {
            diagnose_denied(err);
            return -1;
        }
        report_wait(self, err->message);
        clock_sleep_ms(pause_ms);
    }
}

static void forward_close(struct service_tunnel *tunnel)
{
    struct service_forward *self = (struct service_forward *)tunnel;
    kube_watch_stop(self->watch);
    json_decref(self->ready);
    json_decref(self->balancers);
    free(self->watch_error);
    wait_notice_end(&self->notice);
    free(self);
}

int service_forward_open(struct kube *kube, const struct cluster_run *run,
                         struct service_tunnel **out, struct error *err)
{
    AUTO_JSON json_t *service = NULL;
    if (cluster_service_find(kube, run, &service, err) < 0) {
        diagnose_denied(err);
        return -1;
    }
    if (!service)
        return error_set(err, ERR_INVALID,
                         "%s has no Service: its file has no `serve`, or the Service was deleted, "
                         "which `drover resume %s` recreates",
                         run->name, run->name);
    if (proxy_check_and_warn(kube, err) < 0)
        return -1;
    struct service_forward *self = xmalloc(sizeof(*self));
    *self = (struct service_forward){
        .kube = kube,
        .run = run,
        .tunnel = { (int)json_get_int(json_array_get(json_at(service, "spec.ports"), 0), "port"),
                    forward_connect, forward_close },
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ready = json_object(),
        .balancers = json_object(),
    };
    AUTO(service_tunnel_close) struct service_tunnel *tunnel = &self->tunnel;
    AUTO_FREE char *selector = names_selector(run, NULL);
    struct kube_watcher watcher = { on_list, on_change, on_error, self };
    if (kube_watch_start(kube, &kube_pods, (struct kube_selector){ .labels = selector }, &watcher,
                         &self->watch, err) < 0)
        return -1;
    *out = STEAL(tunnel);
    return 0;
}
