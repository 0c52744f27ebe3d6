#include "platform/kubernetes/provision/connect.h"

#include "base/clock.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/api/port_forward.h"
#include "platform/kubernetes/api/proxy_check.h"
#include "platform/kubernetes/diagnose/fetch_events.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/provision/pod_requeue.h"
#include "platform/kubernetes/provision/rendered_run_project.h"

#define FIRST_PAUSE_MS 100
#define MAX_PAUSE_MS (3 * SECOND_MS)

/* A shorter wait is normal, so it is neither diagnosed nor reported. */
#define REPORT_AFTER_MS (3 * SECOND_MS)
#define LIMITED_WAIT_MS (2 * MINUTE_MS)

struct connect_state {
    struct cluster_handle *cluster;
    const struct spec *spec;
    struct wait_notice notice;
    json_t *pod; /* the first that is not terminating, or NULL */
    json_t *deployment;
    struct buf why;
    bool was_unreachable; /* the cluster or the coordinator's node did not answer */
    char *first_failure;  /* of those since the last success; later ones differ only in detail */
    int64_t first_failure_ms;
    bool checked_proxy;
    bool checked_manifests;
    int64_t next_requeue_ms;
};

static void connect_state_free(struct connect_state *state)
{
    json_decref(state->pod);
    json_decref(state->deployment);
    buf_free(&state->why);
    free(state->first_failure);
    wait_notice_end(&state->notice);
    kube_set_reporter(state->cluster->kube, REPORTER_STDERR);
}
DEFINE_AUTO_STRUCT(struct connect_state, connect_state_free)

static int64_t limited_wait_ms(void)
{
    return test_override_int("REACH_MS", LIMITED_WAIT_MS);
}

static bool is_terminating(const json_t *pod)
{
    const char *phase = json_text_at(pod, "status.phase");
    return json_at(pod, "metadata.deletionTimestamp") || text_equal(phase, "Failed") ||
           text_equal(phase, "Succeeded");
}

/* No probe asks the coordinator, so the pod is ready while its container runs on a live node. */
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
    return kube_scale_deployment(cluster->kube, name, 1, err);
}

static enum start_state diagnose(struct connect_state *state)
{
    struct kube *kube = state->cluster->kube;
    if (pod_requeue_if_missed(kube, state->pod, &state->next_requeue_ms)) {
        buf_adds(&state->why, "the coordinator is starting: " POD_REQUEUE_CAUSE);
        return POD_STARTING;
    }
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
                                     .waited_ms = wait_notice_waited_ms(&state->notice) };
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

static const char *note_failure(struct connect_state *state, const struct error *err)
{
    state->was_unreachable = true;
    if (!state->first_failure) {
        state->first_failure = xstrdup(err->message);
        state->first_failure_ms = clock_steady_ms();
    }
    return state->first_failure;
}

/* The pod of a lost node stops being ready within a minute. If this one stays ready, then the API
 * server has no way to the node, and a new run has no reason to wait for that. */
static int explain_failed_forward(struct connect_state *state, struct error *err)
{
    const char *failure = note_failure(state, err);
    if (state->cluster->is_new && clock_steady_ms() - state->first_failure_ms > limited_wait_ms())
        return error_set(err, ERR_SYSTEM,
                         "the coordinator runs on the node %s, but cannot be reached (%s); ask an "
                         "administrator why `kubectl port-forward` fails there",
                         pod_status_text(state->pod, "spec.nodeName"), failure);
    explain_lost_node(state);
    buf_addf(&state->why, " (%s)", failure);
    return 0;
}

/* Nobody should wait for a pod that a proxy would keep them from reaching. A new run's preflight
 * has checked that. */
static int check_proxy_once(struct connect_state *state, struct error *err)
{
    if (state->checked_proxy || state->cluster->is_new)
        return 0;
    state->checked_proxy = true;
    return proxy_check_and_warn(state->cluster->kube, err);
}

static void check_manifests_once(struct connect_state *state)
{
    if (!state->checked_manifests && !state->cluster->is_new)
        rendered_run_project_try_restore(state->cluster->kube, &state->cluster->run);
    state->checked_manifests = true;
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
        /* These include the errors for a pod that has just gone, which the next try shows. */
        bool may_pass =
            err->kind == ERR_TRANSIENT || err->kind == ERR_NOT_FOUND || err->kind == ERR_INVALID;
        return may_pass ? explain_failed_forward(state, err) : -1;
    }
    xstrset(&state->first_failure, NULL);
    if (pod_status_node_lost(state->pod))
        return explain_lost_node(state);
    bool never_waits = cluster->handle.connect_wait == CONNECT_WAIT_NONE;
    if (!state->pod && never_waits)
        return 0;
    if (!never_waits)
        check_manifests_once(state);
    if ((!never_waits && check_proxy_once(state, err) < 0) ||
        (!state->pod && scale_up(state, err) < 0))
        return -1;
    if ((never_waits || wait_notice_waited_ms(&state->notice) >= REPORT_AFTER_MS) &&
        diagnose(state) == POD_BLOCKED)
        return error_set(err, ERR_INVALID, "%s", state->why.data);
    return 0;
}

/* A slow request is no news to a user who has been told of an outage. */
static void report_slow_request(void *context, const char *line)
{
    const struct connect_state *state = context;
    if (!state->was_unreachable)
        reporter_print(state->notice.reporter, line);
}

static void end_wait(const struct connect_state *state)
{
    struct cluster_handle *cluster = state->cluster;
    if (state->notice.reason && state->was_unreachable)
        reporter_print(state->notice.reporter, "the coordinator answers again");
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
           (connect_wait == CONNECT_WAIT_LIMITED && waited_ms > limited_wait_ms());
}

/* Errors here are final, so none is ERR_TRANSIENT. */
int cluster_connect_coordinator(struct cluster_handle *cluster, const struct spec *spec,
                                struct connection *connection, struct error *err)
{
    struct run_handle *handle = &cluster->handle;
    AUTO(connect_state_free)
    struct connect_state state = { cluster, spec, .notice = wait_notice_begin(handle->reporter) };
    kube_set_reporter(cluster->kube, (struct reporter){ report_slow_request, &state });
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
        if (result < 0 &&
            (err->kind != ERR_TRANSIENT || handle->connect_wait != CONNECT_WAIT_FOREVER)) {
            diagnose_denied(err);
            err->kind = err->kind == ERR_TRANSIENT ? ERR_SYSTEM : err->kind;
            return -1;
        }
        if (result < 0)
            buf_addf(&state.why,
                     "the cluster is out of reach from here, which does not stop the run; trying "
                     "again (%s)",
                     note_failure(&state, err));

        int64_t waited_ms = wait_notice_waited_ms(&state.notice);
        if (has_timed_out(handle->connect_wait, waited_ms))
            return fail_with_reason(&state, err);
        if (state.why.len > 0 && waited_ms >= REPORT_AFTER_MS)
            wait_notice_tell(&state.notice, "%s%s", state.why.data,
                             cluster->is_new ? " (the run is not submitted yet, so stay connected)"
                                             : "");
        if (run_handle_pause(handle, MIN(FIRST_PAUSE_MS + waited_ms / 16, MAX_PAUSE_MS), err) < 0)
            return -1;
    }
}
