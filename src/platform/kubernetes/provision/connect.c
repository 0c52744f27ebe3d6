#include "platform/kubernetes/provision/connect.h"

#include "base/clock.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/api/port_forward.h"
#include "platform/kubernetes/diagnose/diagnosis.h"
#include "platform/kubernetes/diagnose/events.h"
#include "platform/kubernetes/diagnose/pod_status.h"
#include "platform/kubernetes/in_cluster.h"

#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS (3 * SECOND_MS)

/* A wait this short is usual, and costs no diagnosis. */
#define QUIET_MS (3 * SECOND_MS)
#define SOME_PATIENCE_MS (2 * MINUTE_MS)

struct search {
    struct cluster_handle *cluster;
    const struct spec *spec;
    int64_t began_ms;
    json_t *pod; /* the likeliest, or NULL */
    json_t *deployment;
    struct buf why;
    bool cut_off; /* from the cluster, or from the coordinator's node */
};

static void search_free(struct search *search)
{
    json_decref(search->pod);
    json_decref(search->deployment);
    buf_free(&search->why);
}
DEFINE_AUTO_STRUCT(struct search, search_free)

static bool is_leaving(const json_t *pod)
{
    const char *phase = json_text_at(pod, "status.phase");
    return json_at(pod, "metadata.deletionTimestamp") || text_equal(phase, "Failed") ||
           text_equal(phase, "Succeeded");
}

/* It has no probe, so it is ready just while its container runs on a node that answers. */
static bool is_ready(const json_t *pod)
{
    return pod_status_condition(pod, "Ready", "True");
}

/* Its volume stays on the lost node for as long as its object exists. */
static bool is_stranded(const json_t *pod)
{
    return json_integer_value(json_at(pod, "metadata.deletionGracePeriodSeconds")) > 0 &&
           pod_status_node_lost(pod) && pod_status_condition(pod, "DisruptionTarget", "True");
}

static int find_pod(struct search *search, struct error *err)
{
    AUTO_FREE char *selector = names_selector(&search->cluster->run, PART_COORDINATOR);
    AUTO_JSON json_t *pods = NULL;
    if (kube_list(search->cluster->kube, &kube_pods, (struct kube_selector){ .labels = selector },
                  &pods, err) < 0)
        return -1;
    json_decref(STEAL(search->pod));
    for (size_t i = 0; i < json_array_size(pods); i++) {
        json_t *pod = json_array_get(pods, i);
        if (!is_leaving(pod) && !search->pod)
            search->pod = json_incref(pod);
        if (is_stranded(pod) && kube_delete(search->cluster->kube, &kube_pods,
                                            json_text_at(pod, "metadata.name"), true, err) < 0)
            return -1;
    }
    return 0;
}

static int recreate_deployment(const struct cluster_handle *cluster, struct error *err)
{
    AUTO_JSON json_t *root = NULL;
    if (cluster_get_root(cluster, &root, err) < 0)
        return -1;
    const char *text = json_get_text(json_object_get(root, "data"), ROOT_DEPLOYMENT);
    AUTO_JSON json_t *deployment = text ? json_loads(text, 0, NULL) : NULL;
    AUTO_FREE char *name = names_base(&cluster->run);
    if (!text_equal(json_get_text(deployment, "kind"), kube_deployments.name) ||
        !text_equal(json_text_at(deployment, "metadata.name"), name))
        return error_set(err, ERR_NOT_FOUND,
                         "%s has no coordinator: its start was cut short, it is being removed, or "
                         "its manifests need applying again; "
                         "`drover rm %s` clears it away",
                         cluster->run.name, cluster->run.name);
    return kube_create(cluster->kube, deployment, NULL, err) == 0 || err->kind == ERR_CONFLICT ? 0
                                                                                               : -1;
}

static int wake(struct search *search, struct error *err)
{
    const struct cluster_handle *cluster = search->cluster;
    AUTO_FREE char *name = names_base(&cluster->run);
    json_decref(STEAL(search->deployment));
    if (kube_get(cluster->kube, &kube_deployments, name, &search->deployment, err) < 0)
        return err->kind == ERR_NOT_FOUND ? recreate_deployment(cluster, err) : -1;
    if (json_integer_value(json_at(search->deployment, "spec.replicas")) > 0)
        return 0;
    return in_cluster_scale(cluster->kube, &cluster->run, 1, err);
}

static enum start_state diagnose(struct search *search)
{
    struct kube *kube = search->cluster->kube;
    AUTO_FREE char *name = names_base(&search->cluster->run);
    AUTO_JSON json_t *claim = NULL;
    AUTO_JSON json_t *events = json_array();
    struct error absent; /* The pod's own status tells of that. */
    if (kube_get(kube, &kube_claims, name, &claim, &absent) == 0 &&
        !text_equal(json_text_at(claim, "status.phase"), "Bound"))
        events_fetch(kube, claim, events);
    events_fetch(kube, search->pod, events);
    struct pod_evidence evidence = { search->spec,
                                     true,
                                     search->deployment,
                                     search->pod,
                                     claim,
                                     events,
                                     .waited_ms = clock_steady_ms() - search->began_ms };
    AUTO(buf_free) struct buf cause = { 0 };
    enum start_state start_state = diagnose_pending(&evidence, &cause);
    buf_addf(&search->why, "the coordinator %s: %s",
             start_state == POD_STARTING ? "is starting" : "cannot start", buf_str(&cause));
    return start_state;
}

static int blame_node(struct search *search)
{
    buf_addf(&search->why,
             "the coordinator's node %s does not answer; if it is lost, another takes over in a "
             "minute or two, and tasks on other nodes go on meanwhile",
             json_text_at(search->pod, "spec.nodeName"));
    search->cut_off = true;
    return 0;
}

/* Returns 1 with the connection, or 0 to go on waiting, perhaps with `why`. */
static int look(struct search *search, int *fd, struct error *err)
{
    struct cluster_handle *cluster = search->cluster;
    if (find_pod(search, err) < 0)
        return -1;
    if (is_ready(search->pod)) {
        if (kube_port_forward(cluster->kube, json_text_at(search->pod, "metadata.name"),
                              POD_CONTROL_PORT, fd, err) == 0)
            return 1;
        if (err->kind == ERR_NOT_FOUND || err->kind == ERR_INVALID)
            return 0; /* The pod has just gone. */
        return err->kind == ERR_TRANSIENT ? blame_node(search) : -1;
    }
    if (pod_status_node_lost(search->pod))
        return blame_node(search);
    bool impatient = cluster->handle.patience == PATIENCE_NONE;
    if (!search->pod && impatient)
        return 0;
    if (!search->pod && wake(search, err) < 0)
        return -1;
    if ((impatient || clock_steady_ms() - search->began_ms >= QUIET_MS) &&
        diagnose(search) == POD_BLOCKED)
        return error_set(err, ERR_INVALID, "%s", search->why.data);
    return 0;
}

static void tell(struct cluster_handle *cluster, const char *why)
{
    if (text_equal(cluster->last_reason, why))
        return;
    xstrset(&cluster->last_reason, why);
    AUTO_FREE char *line =
        xasprintf("waiting: %s%s", why,
                  cluster->is_new ? " (the run is not handed in yet, so stay connected)" : "");
    cluster->handle.say(cluster->handle.context, line);
}

static void end_wait(const struct search *search)
{
    struct cluster_handle *cluster = search->cluster;
    if (cluster->last_reason && search->cut_off)
        cluster->handle.say(cluster->handle.context, "the coordinator answers again");
    xstrset(&cluster->last_reason, NULL);
    cluster->is_new = false;
}

static int give_up(const struct search *search, struct error *err)
{
    if (search->why.len > 0)
        return error_set(err, ERR_SYSTEM, "%s", search->why.data);
    return error_set(err, ERR_SYSTEM,
                     "its coordinator is not running yet; `drover status %s` waits for one",
                     search->cluster->run.name);
}

static bool has_run_out(enum patience patience, int64_t waited_ms)
{
    return patience == PATIENCE_NONE ||
           (patience == PATIENCE_SOME &&
            waited_ms > test_override_int("REACH_MS", SOME_PATIENCE_MS));
}

/* Errors here are final, so none is ERR_TRANSIENT. */
int cluster_connect_coordinator(struct cluster_handle *cluster, const struct spec *spec,
                                struct connection *connection, struct error *err)
{
    struct run_handle *handle = &cluster->handle;
    AUTO(search_free) struct search search = { cluster, spec, .began_ms = clock_steady_ms() };
    for (;;) {
        buf_set_len(&search.why, 0);
        int fd = -1;
        int result = look(&search, &fd, err);
        if (result > 0) {
            connection_adopt(connection, fd);
            xstrset(&cluster->pod, json_text_at(search.pod, "metadata.name"));
            end_wait(&search);
            return 0;
        }
        search.cut_off = search.cut_off || result < 0;
        if (result < 0 && (err->kind != ERR_TRANSIENT || handle->patience != PATIENCE_ENDLESS)) {
            diagnose_denied(err);
            err->kind = err->kind == ERR_TRANSIENT ? ERR_SYSTEM : err->kind;
            return -1;
        }
        if (result < 0)
            buf_adds(
                &search.why,
                "the cluster is out of reach from here, which does not stop the run; trying again");

        int64_t waited_ms = clock_steady_ms() - search.began_ms;
        if (has_run_out(handle->patience, waited_ms))
            return give_up(&search, err);
        if (search.why.len > 0 && waited_ms >= QUIET_MS)
            tell(cluster, search.why.data);
        if (run_handle_pause(handle, MIN(FIRST_PAUSE_MS + waited_ms / 16, LONGEST_PAUSE_MS), err) <
            0)
            return -1;
    }
}
