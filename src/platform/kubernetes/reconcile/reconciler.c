#include "platform/kubernetes/reconcile/reconciler.h"

#include <inttypes.h>

#include "base/test_override.h"
#include "base/thread.h"
#include "platform/backend.h"
#include "platform/kubernetes/diagnose/diagnosis.h"
#include "platform/kubernetes/diagnose/events.h"
#include "platform/kubernetes/manifest/image_pinning.h"
#include "platform/kubernetes/preflight/admission.h"
#include "platform/kubernetes/reconcile/deployment_patch.h"
#include "platform/kubernetes/reconcile/informers.h"

#define FIRST_RETRY_MS 250
#define LONGEST_RETRY_MS (15 * SECOND_MS)
#define SHORTEST_INQUIRY_MS (2 * SECOND_MS)
#define LONGEST_INQUIRY_MS (30 * SECOND_MS)

/* Workers are alike, so the events of the few that have waited longest speak for all. */
#define MOST_INQUIRIES 2

struct steward {
    struct roster *roster;
    struct kube *kube;
    struct pod_plan model; /* it keeps what the namespace was found to demand */
    const char *agent_address;
    struct lookouts *lookouts;
    pthread_t thread;
    bool admitted[2]; /* by `for_prepare`: such a pod has passed its dry run */
};

/* The chores below are called with the lock held, and let go of it while they wait. */

static int delete_stray(struct steward *steward, struct error *err)
{
    struct roster *roster = steward->roster;
    struct stray stray = roster->strays[--roster->stray_count];
    roster_unlock(roster);
    int result = kube_delete(steward->kube, stray.kind, stray.name, stray.kind == &kube_pods, err);
    roster_lock(roster);
    if (result < 0 && err->kind != ERR_DENIED)
        roster_add_stray(roster, stray.kind, stray.name);
    free(stray.name);
    return result;
}

static void add_command(const struct steward *steward, int64_t worker, struct strlist *argv)
{
    strlist_add(argv, POD_AGENT_DIR "/" POD_AGENT_FILE);
    strlist_add(argv, "container");
    strlist_add(argv, steward->agent_address);
    strlist_add(argv, POD_WORK_DIR);
    strlist_addf(argv, "%" PRId64, worker);
    strlist_addf(argv, "%" PRId64, knob_int("PATIENCE_MS", BACKEND_PATIENCE_MS));
}

/* A quota that is used up is no obstacle: the Job or the Deployment waits for it. */
static int admit(struct steward *steward, struct pod_plan *plan, struct error *err)
{
    AUTO(buf_free) struct buf why = { 0 };
    enum admission admission;
    if (!steward->admitted[plan->for_prepare] &&
        admission_fit(steward->kube, plan, &admission, &why, err) < 0)
        return -1;
    steward->admitted[plan->for_prepare] = true;
    steward->model.demands = plan->demands;
    return 0;
}

static int submit_job(struct steward *steward, struct pod_plan *plan, struct error *err)
{
    if (admit(steward, plan, err) < 0)
        return -1;
    AUTO_JSON json_t *job = manifest_job(plan);
    if (kube_create(steward->kube, job, NULL, err) == 0 || err->kind == ERR_CONFLICT)
        return 0;
    diagnose_refusal(err);
    return -1;
}

static int create_job(struct steward *steward, struct member *member, struct error *err)
{
    struct roster *roster = steward->roster;
    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO(strlist_free) struct strlist avoid_nodes = { 0 };
    add_command(steward, member->worker, &argv);
    if (clock_steady_ms() <= roster->avoid_until_ms)
        strlist_add_all(&avoid_nodes, &roster->avoid_nodes);
    struct pod_plan plan = steward->model;
    plan.argv = &argv;
    plan.worker = member->worker;
    plan.for_prepare = member->for_prepare;
    plan.memory_bytes = member->memory_bytes;
    plan.insists_on_spot = member->insists_on_spot;
    plan.avoid_nodes = &avoid_nodes;
    AUTO_FREE char *image =
        pinning_name_image(plan.spec, roster->images.len ? roster->images.items[0] : NULL);
    plan.image = image;
    roster_unlock(roster);
    int result = submit_job(steward, &plan, err);
    roster_lock(roster);

    member = roster_find(roster, plan.worker);
    if (member) {
        member->wants_job = result < 0;
        xstrset(&member->obstacle, result < 0 ? err->message : NULL);
    } else {
        AUTO_FREE char *name = names_worker(plan.run, plan.worker);
        roster_add_stray(roster, &kube_jobs, name);
    }
    return result;
}

static int apply_template(struct steward *steward, const struct amendment *amendment,
                          struct error *err)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    add_command(steward, 0, &argv);
    struct pod_plan plan = steward->model;
    plan.argv = &argv;
    plan.worker = PLAN_REPLICA;
    if (admit(steward, &plan, err) < 0)
        return -1;
    AUTO_JSON json_t *deployment = manifest_replicas(&plan, amendment->replicas);
    json_object_update_recursive(deployment, amendment->patch);
    return kube_apply(steward->kube, deployment, NULL, err);
}

/* What has gone meanwhile needs no patch. */
static int write_amendment(struct steward *steward, const struct amendment *amendment,
                           struct error *err)
{
    if (amendment->kind == AMEND_TEMPLATE)
        return apply_template(steward, amendment, err);
    AUTO_FREE char *deployment = names_replicas(steward->model.run);
    if (kube_patch(steward->kube, amendment->pod ? &kube_pods : &kube_deployments,
                   amendment->pod ? amendment->pod : deployment, amendment->patch, NULL, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    return 0;
}

/* The rollout has a pause of its own, so that its failures hold up no other chore. */
static void amend(struct steward *steward, const struct amendment *amendment)
{
    struct error err;
    roster_unlock(steward->roster);
    bool failed = write_amendment(steward, amendment, &err) < 0;
    if (failed)
        diagnose_refusal(&err);
    roster_lock(steward->roster);
    rollout_note_write(steward->roster, amendment, failed ? err.message : NULL, clock_steady_ms());
}

static void fetch_events(struct steward *steward, struct member *member)
{
    struct roster *roster = steward->roster;
    int64_t worker = member->worker;
    int64_t now_ms = clock_steady_ms();
    member->next_inquiry_ms =
        now_ms +
        MIN(MAX((now_ms - member->joined_ms) / 4, SHORTEST_INQUIRY_MS), LONGEST_INQUIRY_MS);
    AUTO_JSON json_t *subject =
        json_deep_copy(member->pod.object ? member->pod.object : member->job.object);
    AUTO_JSON json_t *events = json_array();
    roster_unlock(roster);
    events_add(steward->kube, subject, events);
    roster_lock(roster);

    member = roster_find(roster, worker);
    if (member) {
        json_decref(member->events);
        member->events = STEAL(events);
    }
}

static struct member *find_jobless(const struct roster *roster)
{
    for (size_t i = 0; i < roster->member_count; i++)
        if (roster->members[i].wants_job && !roster->members[i].dismissed)
            return &roster->members[i];
    return NULL;
}

static struct member *find_next_inquiry(const struct roster *roster)
{
    struct member *next = NULL;
    for (size_t i = 0, count = 0; i < roster->member_count && count < MOST_INQUIRIES; i++) {
        struct member *member = &roster->members[i];
        if (!member->worker || member_stage(member) != MEMBER_COMING)
            continue;
        count++;
        if (!next || member->next_inquiry_ms < next->next_inquiry_ms)
            next = member;
    }
    return next;
}

static void rest(struct roster *roster, int64_t until_ms)
{
    struct timespec until = { until_ms / SECOND_MS, until_ms % SECOND_MS * 1000000 };
    pthread_cond_clockwait(&roster->changed, &roster->lock, CLOCK_MONOTONIC, &until);
}

/* Does one chore, or waits for one. Deleting comes before creating, since it frees GPUs and quota,
 * but after scaling, or the Deployment would replace what is deleted. */
static int do_chore(struct steward *steward, struct error *err)
{
    struct roster *roster = steward->roster;
    AUTO(amendment_free) struct amendment amendment = rollout_decide(roster, clock_steady_ms());
    if (amendment.kind != AMEND_NOTHING) {
        amend(steward, &amendment);
        return 0;
    }
    if (roster->stray_count > 0)
        return delete_stray(steward, err);
    struct member *member = find_jobless(roster);
    if (member)
        return create_job(steward, member, err);
    member = find_next_inquiry(roster);
    if (member && member->next_inquiry_ms <= clock_steady_ms())
        fetch_events(steward, member);
    else
        rest(roster, MIN(amendment.wake_ms,
                         member ? member->next_inquiry_ms : clock_steady_ms() + HOUR_MS));
    return 0;
}

static void *serve(void *context)
{
    struct steward *steward = context;
    struct roster *roster = steward->roster;
    struct error err;
    WITH_ROSTER(roster);
    for (int64_t pause_ms = 0; !roster->closing;) {
        bool failed = do_chore(steward, &err) < 0;
        pause_ms = failed ? MIN(MAX(2 * pause_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS) : 0;
        size_t strays = roster->stray_count; /* A new one may hold the quota that was lacking. */
        for (int64_t until_ms = clock_steady_ms() + pause_ms;
             !roster->closing && roster->stray_count == strays && clock_steady_ms() < until_ms;)
            rest(roster, until_ms);
    }
    if (rollout_owes_stop(&roster->fleet)) {
        AUTO(amendment_free) struct amendment stop = rollout_scale(&roster->fleet);
        amend(steward, &stop);
    }
    while (roster->stray_count > 0 && delete_stray(steward, &err) == 0)
        continue;
    return NULL;
}

int steward_start(struct roster *roster, struct kube *kube, const struct pod_plan *model,
                  const char *agent_address, struct steward **out, struct error *err)
{
    AUTO_FREE struct steward *steward = xmalloc(sizeof(*steward));
    *steward = (struct steward){ roster, kube, *model, .agent_address = agent_address };
    if (lookouts_post(roster, kube, model->run, &steward->lookouts, err) < 0)
        return -1;
    if (thread_start(&steward->thread, serve, steward, err) < 0) {
        lookouts_recall(steward->lookouts);
        return -1;
    }
    *out = STEAL(steward);
    return 0;
}

void steward_stop(struct steward *steward)
{
    if (!steward)
        return;
    lookouts_recall(steward->lookouts);
    roster_lock(steward->roster)->closing = true;
    pthread_cond_signal(&steward->roster->changed);
    roster_unlock(steward->roster);
    pthread_join(steward->thread, NULL);
    free(steward);
}
