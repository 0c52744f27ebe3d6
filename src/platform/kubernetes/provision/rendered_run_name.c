#include "platform/kubernetes/provision/rendered_run_name.h"

#include <stdio.h>

#include "base/text.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/manifest/service_route.h"
#include "platform/kubernetes/run_roots.h"
#include "platform/platform.h"
#include "spec/workload_traits.h"

/* The stored status lets `drover ls` show the refusal, also after this coordinator has gone. */
static int publish_refusal(struct coordinator_in_pod *in_pod, const char *state, const char *text,
                           struct error *err)
{
    xstrset(&in_pod->refusal, text);
    fprintf(stderr, "drover: %s\n", text);
    AUTO_JSON json_t *status = json_pack("{ss ss so ss?}", "name", in_pod->run.name, "state", state,
                                         "reason", json_text(text), "created",
                                         json_text_at(in_pod->root, "metadata.creationTimestamp"));
    AUTO_FREE char *encoded = json_format(status);
    return in_pod->host.ops->publish_status(&in_pod->host, encoded, err);
}

static int refuse(struct coordinator_in_pod *in_pod, const char *cause, struct error *err)
{
    const struct cluster_run *run = &in_pod->run;
    AUTO_FREE char *text =
        xasprintf("this run was not started, since %s. Remove it with `drover rm "
                  "%s@%.*s --on PROFILE`, and render it with another --name",
                  cause, run->name, RUN_SHORT_ID_DIGITS, run->id);
    return publish_refusal(in_pod, "failed", text, err);
}

static int refuse_if_taken(struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO_JSON json_t *roots = NULL;
    if (run_roots_list(in_pod->kube, in_pod->run.name, &roots, err) < 0)
        return -1;
    const json_t *holder = run_roots_find_holder(roots, in_pod->run.name);
    if (!holder || text_equal(run_roots_run(holder).id, in_pod->run.id))
        return 0;
    AUTO(buf_free) struct buf cause = { 0 };
    run_roots_add_name_taken(&cause, holder);
    return refuse(in_pod, cause.data, err);
}

/* ERR_CONFLICT if the Service of this name is not the run's. */
static int apply_service(const struct coordinator_in_pod *in_pod, const struct spec *spec,
                         struct error *err)
{
    const struct cluster_run *run = &in_pod->run;
    AUTO_JSON json_t *service = manifest_replica_service(run, spec);
    AUTO_JSON json_t *found = NULL;
    if (kube_get(in_pod->kube, &kube_services, run->name, &found, err) < 0)
        return err->kind == ERR_NOT_FOUND ? kube_apply(in_pod->kube, service, NULL, err) : -1;
    if (!text_equal(json_get_text(json_at(found, "metadata.labels"), LABEL_ID), run->id))
        return error_set(err, ERR_CONFLICT, "the namespace has another Service named %s",
                         run->name);
    service_route_keep(service);
    return kube_patch(in_pod->kube, &kube_services, run->name, service, NULL, err);
}

int rendered_run_take_name(struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO(submission_free) struct submission submission = { 0 };
    AUTO(spec_free) struct spec *spec = NULL;
    bool has_started = coordinator_in_pod_has_started();
    xstrset(&in_pod->refusal, NULL);
    if (in_pod->manifests_refusal)
        return has_started ? 0
                           : publish_refusal(in_pod, "starting", in_pod->manifests_refusal, err);
    if (rendered_read_submission(in_pod->submission_map, &submission, err) < 0 ||
        platform_parse_submission(&submission, &spec, err) < 0 ||
        (!has_started && refuse_if_taken(in_pod, err) < 0))
        return -1;
    if (in_pod->refusal || !workload_of(spec->kind)->serves_traffic ||
        apply_service(in_pod, spec, err) == 0)
        return 0;
    if (err->kind == ERR_TRANSIENT)
        return -1;
    if (!has_started) {
        const struct error cause = *err;
        return cause.kind == ERR_CONFLICT ? refuse(in_pod, cause.message, err) : -1;
    }
    /* A service that is serving needs its coordinator more than a change to its Service. */
    fprintf(stderr, "drover: %s\n", err->message);
    return 0;
}
