#include "platform/kubernetes/sharing/quota_sharer.h"

#include <stdio.h>

#include "base/test_override.h"
#include "base/text.h"
#include "base/thread.h"
#include "platform/kubernetes/api/watch.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/preflight/admission.h"
#include "platform/kubernetes/sharing/quota_view.h"

#define FIRST_PROBE_PAUSE_MS 500
#define MAX_PROBE_PAUSE_MS (15 * SECOND_MS)
#define WRITE_PAUSE_MS 250
#define FAILURE_PAUSE_MS (5 * SECOND_MS)
#define RENEWALS_PER_LEASE 3

/* Leases end without any event, so the quota is described anew at least this often. */
#define MAX_DESCRIPTION_AGE_MS SECOND_MS

struct informer {
    struct quota_sharer *sharer;
    const struct kube_kind *kind;
    struct kube_watch *watch;
    bool is_failing;
};

/* The lock guards all that changes, except that the sharer's thread reads `plan` and sets its pod
 * policy without it. */
struct quota_sharer {
    struct kube *kube;
    struct pod_plan plan;
    struct strlist argv;
    bool is_admitted; /* `plan` has the namespace's pod policy */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed; /* wakes the thread */
    bool is_closing;
    const struct spec *wanted; /* the spec that `plan` is to have */
    struct informer claims;
    struct informer pods;
    struct quota_cache cache;
    int64_t describe_ms; /* when the engine's copy of the quota is out of date */
    struct gpu_request request;

    int64_t probe_ms; /* when the next probe is due, if the run lacks workers */
    int64_t probe_pause_ms;
    char *probe_error;

    json_t *published; /* the terms of the run's claim, or NULL */
    int64_t serial;    /* of the last claim that was created */
    int64_t renew_ms;
    int64_t write_ms; /* before which no claim is created */
    char *write_error;
};

static struct quota_sharer *lock(struct quota_sharer *sharer)
{
    pthread_mutex_lock(&sharer->lock);
    return sharer;
}

static void unlock(struct quota_sharer *sharer)
{
    pthread_mutex_unlock(&sharer->lock);
}
DEFINE_AUTO(struct quota_sharer, unlock)
#define WITH_LOCK(sharer) AUTO(unlock) struct quota_sharer *locked_ = lock(sharer)

static void probe_by(struct quota_sharer *sharer, int64_t due_ms)
{
    sharer->probe_ms = MIN(sharer->probe_ms, due_ms);
    sharer->probe_pause_ms = FIRST_PROBE_PAUSE_MS;
}

static void note_change(struct quota_sharer *sharer, int64_t now_ms)
{
    if (sharer->cache.usage_changed_ms == now_ms)
        probe_by(sharer, now_ms + QUOTA_SETTLE_MS);
    sharer->describe_ms = 0;
    pthread_cond_signal(&sharer->changed);
}

static void on_list(void *context, json_t *objects)
{
    struct informer *informer = context;
    WITH_LOCK(informer->sharer);
    int64_t now_ms = clock_steady_ms();
    quota_cache_replace(&informer->sharer->cache, informer->kind, objects, now_ms);
    note_change(informer->sharer, now_ms);
}

static void on_change(void *context, json_t *object, bool deleted)
{
    struct informer *informer = context;
    WITH_LOCK(informer->sharer);
    int64_t now_ms = clock_steady_ms();
    quota_cache_update(&informer->sharer->cache, informer->kind, object, deleted, now_ms);
    note_change(informer->sharer, now_ms);
}

/* The reconciler's watches fail in the same way, and report it. */
static void on_error(void *context, const struct error *failure)
{
    struct informer *informer = context;
    WITH_LOCK(informer->sharer);
    informer->is_failing = failure != NULL;
    informer->sharer->describe_ms = 0;
}

static int start_informer(struct informer *informer, struct kube_selector selector,
                          struct error *err)
{
    const struct kube_watcher watcher = { on_list, on_change, on_error, informer };
    return kube_watch_start(informer->sharer->kube, informer->kind, selector, &watcher,
                            &informer->watch, err);
}

/* A quota that is used up does not keep the policy from being learnt. */
static int admit(struct quota_sharer *sharer, struct error *err)
{
    AUTO(buf_free) struct buf why = { 0 };
    enum admission admission;
    if (!sharer->is_admitted &&
        admission_check(sharer->kube, &sharer->plan, &admission, &why, err) < 0)
        return -1;
    sharer->is_admitted = true;
    return 0;
}

static int send_probe(struct quota_sharer *sharer, int64_t gpus, struct quota_finding *out,
                      struct error *err)
{
    if (admit(sharer, err) < 0)
        return -1;
    AUTO_JSON json_t *pod = manifest_dry_run_pod(&sharer->plan);
    return quota_probe(sharer->kube, pod, sharer->cache.resource, gpus, out, err);
}

static int send_claim(struct quota_sharer *sharer, const json_t *terms, int64_t serial,
                      struct error *err)
{
    if (admit(sharer, err) < 0)
        return -1;
    AUTO_JSON json_t *job = claim_job_build(&sharer->plan, terms, serial, sharer->cache.lease_ms);
    if (kube_create(sharer->kube, job, NULL, err) == 0)
        return 0;
    diagnose_denied(err);
    return error_wrap(err, "it cannot ask the other runs for its share");
}

/* The steps below are called with the lock held, and release it during requests. */

static void probe(struct quota_sharer *sharer)
{
    AUTO(quota_finding_free) struct quota_finding finding = { 0 };
    struct error err;
    int64_t gpus = sharer->request.claim.unit;
    int64_t began_ms = clock_steady_ms();
    sharer->probe_ms = began_ms + sharer->probe_pause_ms;
    sharer->probe_pause_ms = MIN(2 * sharer->probe_pause_ms, MAX_PROBE_PAUSE_MS);
    unlock(sharer);
    bool failed = send_probe(sharer, gpus, &finding, &err) < 0;
    lock(sharer);

    xstrset(&sharer->probe_error, failed && err.kind != ERR_TRANSIENT ? err.message : NULL);
    if (!failed && !quota_view_add_finding(&sharer->cache, &finding, began_ms, clock_steady_ms()))
        probe_by(sharer, clock_steady_ms() + QUOTA_SETTLE_MS);
    if (!sharer->request.is_short)
        quota_view_forget_limit(&sharer->cache);
    sharer->describe_ms = 0;
}

static void publish(struct quota_sharer *sharer, json_t *terms)
{
    struct error err;
    int64_t serial = sharer->serial + 1;
    for (size_t i = 0; i < sharer->cache.claim_count; i++)
        if (quota_cache_is_own(&sharer->cache, &sharer->cache.claims[i]))
            serial = MAX(serial, claim_job_serial(sharer->cache.claims[i].job) + 1);
    unlock(sharer);
    bool failed = send_claim(sharer, terms, serial, &err) < 0;
    lock(sharer);

    /* A request that failed may still have created its Job, so no serial is used twice. */
    int64_t now_ms = clock_steady_ms();
    sharer->serial = serial;
    sharer->write_ms = now_ms + (failed ? FAILURE_PAUSE_MS : WRITE_PAUSE_MS);
    sharer->renew_ms = now_ms + sharer->cache.lease_ms / RENEWALS_PER_LEASE;
    json_decref(sharer->published);
    sharer->published = failed ? NULL : json_incref(terms);
    xstrset(&sharer->write_error, failed ? err.message : NULL);
    sharer->describe_ms = 0;
}

/* A claim that cannot be deleted ends with its lease. */
static void withdraw(struct quota_sharer *sharer, const json_t *job)
{
    struct error err;
    AUTO_FREE char *name = xstrdup(pod_status_text(job, "metadata.name"));
    AUTO_JSON json_t *copy = json_deep_copy(job);
    quota_cache_update(&sharer->cache, &kube_jobs, copy, true, clock_steady_ms());
    unlock(sharer);
    if (kube_delete(sharer->kube, &kube_jobs, name, false, &err) < 0)
        fprintf(stderr, "drover: withdraw a claim on GPUs: %s\n", err.message);
    lock(sharer);
}

/* What the dry runs have shown is about another pod, and the pods' GPUs may be of another kind. */
static void change_workers(struct quota_sharer *sharer)
{
    const struct spec *spec = sharer->wanted;
    struct quota_cache *cache = &sharer->cache;
    if (!text_equal(spec->resources.gpu_resource, cache->resource)) {
        struct kube_watch *watch = STEAL(sharer->pods.watch);
        unlock(sharer);
        kube_watch_stop(watch);
        lock(sharer);
        quota_cache_replace(cache, &kube_pods, NULL, clock_steady_ms());
        quota_view_forget_limit(cache);
        cache->pods_listed = false;
    }
    quota_finding_free(&cache->finding);
    cache->finding = (struct quota_finding){ 0 };
    cache->has_finding = false;
    cache->resource = spec->resources.gpu_resource;
    cache->worker_gpus = spec->resources.gpus;
    xstrset(&sharer->probe_error, NULL);
    sharer->plan.spec = spec;
    sharer->is_admitted = false;
    sharer->describe_ms = 0;
    probe_by(sharer, 0);
}

/* An earlier claim stays until the next has been created, so the others see no gap. */
static const json_t *find_outdated_claim(const struct quota_sharer *sharer)
{
    for (size_t i = 0; i < sharer->cache.claim_count; i++) {
        const struct cached_claim *claim = &sharer->cache.claims[i];
        if (quota_cache_is_own(&sharer->cache, claim) &&
            (!sharer->request.is_public ||
             (sharer->published && claim_job_serial(claim->job) != sharer->serial)))
            return claim->job;
    }
    return NULL;
}

/* Makes one request and returns 0, or returns when the next is due. */
static int64_t step(struct quota_sharer *sharer, int64_t now_ms)
{
    struct error err;
    if (sharer->wanted != sharer->plan.spec) {
        change_workers(sharer);
        return 0;
    }
    if (!sharer->pods.watch && quota_view_needs_pods(&sharer->cache, now_ms))
        sharer->pods.is_failing =
            start_informer(
                &sharer->pods,
                (struct kube_selector){ .fields = "status.phase!=Succeeded,status.phase!=Failed" },
                &err) < 0;
    if (!sharer->request.is_public) {
        json_decref(STEAL(sharer->published));
        xstrset(&sharer->write_error, NULL);
    }
    const json_t *outdated = find_outdated_claim(sharer);
    if (outdated) {
        withdraw(sharer, outdated);
        return 0;
    }

    int64_t publish_ms = NEVER_MS;
    struct claim_terms terms = quota_view_own_terms(&sharer->cache, sharer->request.claim);
    AUTO_JSON json_t *encoded = sharer->request.is_public ? claim_terms_encode(&terms) : NULL;
    if (encoded)
        publish_ms =
            MAX(sharer->write_ms, json_equal(encoded, sharer->published) ? sharer->renew_ms : 0);
    int64_t probe_ms = sharer->request.is_short ? sharer->probe_ms : NEVER_MS;
    if (now_ms >= publish_ms)
        publish(sharer, encoded);
    else if (now_ms >= probe_ms)
        probe(sharer);
    else
        return MIN(MIN(publish_ms, probe_ms), now_ms + HOUR_MS);
    return 0;
}

static void *share_thread(void *context)
{
    struct quota_sharer *sharer = context;
    WITH_LOCK(sharer);
    while (!sharer->is_closing) {
        int64_t due_ms = step(sharer, clock_steady_ms());
        struct timespec until = { due_ms / SECOND_MS, due_ms % SECOND_MS * 1000000 };
        pthread_cond_clockwait(&sharer->changed, &sharer->lock, CLOCK_MONOTONIC, &until);
    }

    /* The watch may not have shown the last claim yet. */
    AUTO_FREE char *name = names_claim(sharer->plan.run, sharer->serial);
    AUTO_JSON json_t *last = json_pack("{s:{s:s}}", "metadata", "name", name);
    sharer->request.is_public = false;
    if (sharer->serial)
        withdraw(sharer, last);
    for (const json_t *job; (job = find_outdated_claim(sharer));)
        withdraw(sharer, job);
    return NULL;
}

static void sharer_free(struct quota_sharer *sharer)
{
    kube_watch_stop(sharer->claims.watch);
    kube_watch_stop(sharer->pods.watch);
    quota_cache_free(&sharer->cache);
    strlist_free(&sharer->argv);
    json_decref(sharer->published);
    free(sharer->probe_error);
    free(sharer->write_error);
    free(sharer);
}
DEFINE_AUTO(struct quota_sharer, sharer_free)

int quota_sharer_start(struct kube *kube, const struct pod_plan *model, struct quota_sharer **out,
                       struct error *err)
{
    const struct spec *spec = model->spec;
    *out = NULL;
    if (spec->resources.gpus <= 0)
        return 0;
    AUTO(sharer_free) struct quota_sharer *sharer = xmalloc(sizeof(*sharer));
    *sharer = (struct quota_sharer){
        .kube = kube,
        .plan = *model,
        .wanted = spec,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .claims = { sharer, .kind = &kube_jobs },
        .pods = { sharer, .kind = &kube_pods },
        .cache = { model->run, spec->resources.gpu_resource,
                   pod_status_text(spec->cluster.pod, "spec.priorityClassName"),
                   spec->resources.gpus,
                   .lease_ms = test_override_int("LEASE_MS", CLAIM_LEASE_MS) },
    };
    strlist_add(&sharer->argv, POD_AGENT_DIR "/" POD_AGENT_FILE);
    sharer->plan.argv = &sharer->argv;
    sharer->plan.worker = 1;
    if (start_informer(&sharer->claims,
                       (struct kube_selector){ .labels = LABEL_PART "=" PART_CLAIM }, err) < 0 ||
        thread_start(&sharer->thread, share_thread, sharer, err) < 0)
        return -1;
    *out = STEAL(sharer);
    return 0;
}

void quota_sharer_stop(struct quota_sharer *sharer)
{
    if (!sharer)
        return;
    lock(sharer)->is_closing = true;
    pthread_cond_signal(&sharer->changed);
    unlock(sharer);
    pthread_join(sharer->thread, NULL);
    sharer_free(sharer);
}

void quota_sharer_observe(struct quota_sharer *sharer, const struct spec *spec,
                          struct gpu_quota *quota)
{
    if (!sharer || spec->resources.gpus <= 0) {
        gpu_quota_free(quota);
        return;
    }
    WITH_LOCK(sharer);
    sharer->wanted = spec;
    if (spec != sharer->plan.spec) {
        gpu_quota_free(quota);
        *quota = (struct gpu_quota){ .worker_gpus = spec->resources.gpus, .is_loading = true };
        pthread_cond_signal(&sharer->changed);
        return;
    }
    int64_t now_ms = clock_steady_ms();
    if (now_ms < sharer->describe_ms)
        return;
    sharer->describe_ms = now_ms + MAX_DESCRIPTION_AGE_MS;
    gpu_quota_free(quota);
    quota_view_describe(&sharer->cache, now_ms, quota);

    /* A run that cannot see the others goes on as if it were alone. */
    quota->is_loading &= !sharer->claims.is_failing && !sharer->pods.is_failing;
    quota->is_sufficient &= !sharer->probe_error;
    if (sharer->probe_error || sharer->write_error)
        xstrset(&quota->problem, sharer->probe_error ? sharer->probe_error : sharer->write_error);
}

static bool is_same_request(const struct gpu_request *a, const struct gpu_request *b)
{
    return a->is_public == b->is_public && a->is_short == b->is_short &&
           a->claim.unit == b->claim.unit && a->claim.wanted == b->claim.wanted &&
           a->claim.kept == b->claim.kept;
}

void quota_sharer_request(struct quota_sharer *sharer, const struct gpu_request *request)
{
    if (!sharer)
        return;
    WITH_LOCK(sharer);
    if (is_same_request(request, &sharer->request))
        return;
    if (request->is_short && !sharer->request.is_short)
        probe_by(sharer, 0);
    if (!request->is_short) {
        quota_view_forget_limit(&sharer->cache);
        sharer->describe_ms = 0;
    }
    sharer->request = *request;
    pthread_cond_signal(&sharer->changed);
}
