#include "platform/kubernetes/provision/connect.h"

#include "base/clock.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/api/port_forward.h"
#include "platform/kubernetes/coordinator_in_pod.h"
#include "platform/kubernetes/diagnose/fetch_events.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"

#define FIRST_PAUSE_MS 100
#define MAX_PAUSE_MS (3 * SECOND_MS)

/* A shorter wait is normal, so it is neither diagnosed nor reported. */
#define REPORT_AFTER_MS (3 * SECOND_MS)
#define LIMITED_WAIT_MS (2 * MINUTE_MS)

struct connect_state {
    struct cluster_handle *cluster;
    const struct spec *spec;
    int64_t began_ms;
    json_t *pod; /* the first that is not terminating, or NULL */
    json_t *deployment;
    struct buf why;
    bool was_unreachable; /* the cluster or the coordinator's node did not answer */
};

static void connect_state_free(struct connect_state *state)
{
    json_decref(state->pod);
    json_decref(state->deployment);
    buf_free(&state->why);
}
DEFINE_AUTO_STRUCT(struct connect_state, connect_state_free)

static bool is_terminating(const json_t *pod)
{
    const char *phase = json_text_at(pod, "status.phase");
    return json_at(pod, "metadata.deletionTimestamp") || text_equal(phase, "Failed") ||
           text_equal(phase, "Succeeded");
}

/* The pod has no probe, so it is ready exactly while its container runs on a node that answers. */
static bool is_ready(const json_t *pod)
{
    return pod_status_condition(pod, "Ready", "True");
}

/* Such a pod must be deleted by force, since its volume stays attached while the pod exists. */
static bool is_on_lost_node(const json_t *pod)
{
    return json_integer_value(json_at(pod, "metadata.deletionGracePeriodSeconds")) > 0 &&
           pod_status_node_lost(pod) && pod_status_condition(pod, "DisruptionTarget", "True");
}

static int find_pod(struct connect_state *state, struct error *err)
{
    AUTO_FREE char *selector = names_selector(&state->cluster->run, PART_COORDINATOR);
    AUTO_JSON json_t *pods = NULL;
    if (kube_list(state->cluster->kube, &kube_pods, (struct kube_selector){ .labels = selector },
                  &pods, err) < 0)
        return -1;
    json_decref(STEAL(state->pod));
    for (size_t i = 0; i < json_array_size(pods); i++) {
        json_t *pod = json_array_get(pods, i);
        if (!is_terminating(pod) && !state->pod)
            state->pod = json_incref(pod);
        if (is_on_lost_node(pod) && kube_delete(state->cluster->kube, &kube_pods,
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

static int scale_up(struct connect_state *state, struct error *err)
{
    const struct cluster_handle *cluster = state->cluster;
    AUTO_FREE char *name = names_base(&cluster->run);
    json_decref(STEAL(state->deployment));
    if (kube_get(cluster->kube, &kube_deployments, name, &state->deployment, err) < 0)
        return err->kind == ERR_NOT_FOUND ? recreate_deployment(cluster, err) : -1;
    if (json_integer_value(json_at(state->deployment, "spec.replicas")) > 0)
        return 0;
    return coordinator_in_pod_scale(cluster->kube, &cluster->run, 1, err);
}

static enum start_state diagnose(struct connect_state *state)
{
    struct kube *kube = state->cluster->kube;
    AUTO_FREE char *name = names_base(&state->cluster->run);
    AUTO_JSON json_t *claim = NULL;
    AUTO_JSON json_t *events = json_array();
    struct error absent; /* The pod's status reports a missing claim. */
    if (kube_get(kube, &kube_claims, name, &claim, &absent) == 0 &&
        !text_equal(json_text_at(claim, "status.phase"), "Bound"))
        events_fetch(kube, claim, events);
    events_fetch(kube, state->pod, events);
    struct pod_evidence evidence = { state->spec,
                                     true,
                                     state->deployment,
                                     state->pod,
                                     claim,
                                     events,
                                     .waited_ms = clock_steady_ms() - state->began_ms };
    AUTO(buf_free) struct buf cause = { 0 };
    enum start_state start_state = diagnose_pending(&evidence, &cause);
    buf_addf(&state->why, "the coordinator %s: %s",
             start_state == POD_STARTING ? "is starting" : "cannot start", buf_str(&cause));
    return start_state;
}

static int explain_lost_node(struct connect_state *state)
{
    buf_addf(&state->why,
             "the coordinator's node %s does not answer; if it is lost, another takes over in a "
             "minute or two, and tasks on other nodes go on meanwhile",
             json_text_at(state->pod, "spec.nodeName"));
    state->was_unreachable = true;
    return 0;
}

/* Returns 1 with the connection, or 0 to go on waiting, perhaps with `why`. */
static int try_connect(struct connect_state *state, int *fd, struct error *err)
{
    struct cluster_handle *cluster = state->cluster;
    if (find_pod(state, err) < 0)
        return -1;
    if (is_ready(state->pod)) {
        if (kube_port_forward(cluster->kube, json_text_at(state->pod, "metadata.name"),
                              POD_CONTROL_PORT, fd, err) == 0)
            return 1;
        if (err->kind == ERR_NOT_FOUND || err->kind == ERR_INVALID)
            return 0; /* The pod has just gone. */
        return err->kind == ERR_TRANSIENT ? explain_lost_node(state) : -1;
    }
    if (pod_status_node_lost(state->pod))
        return explain_lost_node(state);
    bool never_waits = cluster->handle.connect_wait == CONNECT_WAIT_NONE;
    if (!state->pod && never_waits)
        return 0;
    if (!state->pod && scale_up(state, err) < 0)
        return -1;
    if ((never_waits || clock_steady_ms() - state->began_ms >= REPORT_AFTER_MS) &&
        diagnose(state) == POD_BLOCKED)
        return error_set(err, ERR_INVALID, "%s", state->why.data);
    return 0;
}

static void report_reason(struct cluster_handle *cluster, const char *why)
{
    if (text_equal(cluster->last_reason, why))
        return;
    xstrset(&cluster->last_reason, why);
    AUTO_FREE char *line =
        xasprintf("waiting: %s%s", why,
                  cluster->is_new ? " (the run is not submitted yet, so stay connected)" : "");
    cluster->handle.report(cluster->handle.report_context, line);
}

static void end_wait(const struct connect_state *state)
{
    struct cluster_handle *cluster = state->cluster;
    if (cluster->last_reason && state->was_unreachable)
        cluster->handle.report(cluster->handle.report_context, "the coordinator answers again");
    xstrset(&cluster->last_reason, NULL);
    cluster->is_new = false;
}

static int fail_with_reason(const struct connect_state *state, struct error *err)
{
    if (state->why.len > 0)
        return error_set(err, ERR_SYSTEM, "%s", state->why.data);
    return error_set(err, ERR_SYSTEM,
                     "its coordinator is not running yet; `drover status %s` waits for one",
                     state->cluster->run.name);
}

static bool has_timed_out(enum connect_wait connect_wait, int64_t waited_ms)
{
    return connect_wait == CONNECT_WAIT_NONE ||
           (connect_wait == CONNECT_WAIT_LIMITED &&
            waited_ms > test_override_int("REACH_MS", LIMITED_WAIT_MS));
}

/* Errors here are final, so none is ERR_TRANSIENT. */
int cluster_connect_coordinator(struct cluster_handle *cluster, const struct spec *spec,
                                struct connection *connection, struct error *err)
{
    struct run_handle *handle = &cluster->handle;
    AUTO(connect_state_free)
    struct connect_state state = { cluster, spec, .began_ms = clock_steady_ms() };
    for (;;) {
        buf_set_len(&state.why, 0);
        int fd = -1;
        int result = try_connect(&state, &fd, err);
        if (result > 0) {
            connection_adopt(connection, fd);
            xstrset(&cluster->pod, json_text_at(state.pod, "metadata.name"));
            end_wait(&state);
            return 0;
        }
        state.was_unreachable = state.was_unreachable || result < 0;
        if (result < 0 &&
            (err->kind != ERR_TRANSIENT || handle->connect_wait != CONNECT_WAIT_FOREVER)) {
            diagnose_denied(err);
            err->kind = err->kind == ERR_TRANSIENT ? ERR_SYSTEM : err->kind;
            return -1;
        }
        if (result < 0)
            buf_adds(
                &state.why,
                "the cluster is out of reach from here, which does not stop the run; trying again");

        int64_t waited_ms = clock_steady_ms() - state.began_ms;
        if (has_timed_out(handle->connect_wait, waited_ms))
            return fail_with_reason(&state, err);
        if (state.why.len > 0 && waited_ms >= REPORT_AFTER_MS)
            report_reason(cluster, state.why.data);
        if (run_handle_pause(handle, MIN(FIRST_PAUSE_MS + waited_ms / 16, MAX_PAUSE_MS), err) < 0)
            return -1;
    }
}
