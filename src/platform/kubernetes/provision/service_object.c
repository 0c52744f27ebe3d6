#include "platform/kubernetes/provision/service_object.h"

#include <ctype.h>
#include <string.h>

#include "platform/kubernetes/diagnose/api_errors.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/service_route.h"
#include "platform/kubernetes/preflight/sleep_network_check.h"
#include "spec/workload_traits.h"

#define MAX_NAME_LEN 63

bool cluster_service_is_dns_label(const char *name)
{
    size_t len = strlen(name);
    return islower((unsigned char)name[0]) && len <= MAX_NAME_LEN && name[len - 1] != '-' &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == len;
}

static int refuse_taken(const struct kube *kube, const char *name, struct error *err)
{
    return error_set(err, ERR_CONFLICT,
                     "a service gets a Service of its own name, and the namespace \"%s\" has "
                     "another named %s; delete that one, or choose a different --name",
                     kube_target(kube)->namespace, name);
}

static int find_one(struct kube *kube, struct kube_selector filter, json_t **out, struct error *err)
{
    AUTO_JSON json_t *found = NULL;
    if (kube_list(kube, &kube_services, filter, &found, err) < 0)
        return -1;
    *out = json_incref(json_array_get(found, 0));
    return 0;
}

int cluster_service_check_name(struct kube *kube, const struct spec *spec, const char *name,
                               struct error *err)
{
    if (!workload_of(spec->kind)->serves_traffic)
        return 0;
    if (!cluster_service_is_dns_label(name))
        return error_set(err, ERR_INVALID,
                         "\"%s\" cannot be a service's name on a cluster, where that is its DNS "
                         "name too; give --name one of lower-case letters, digits and hyphens, "
                         "which starts with a letter and does not end in a hyphen",
                         name);
    AUTO_FREE char *by_name = xasprintf("metadata.name=%s", name);
    AUTO_JSON json_t *other = NULL;
    if (find_one(kube, (struct kube_selector){ .fields = by_name }, &other, err) < 0)
        return -1;
    /* A run that has this Service has only just started. Creating the root then finds the clash,
     * and another name is tried. */
    bool is_of_run = json_object_get(json_at(other, "metadata.labels"), LABEL_ID);
    return other && !is_of_run ? refuse_taken(kube, name, err) : 0;
}

int cluster_service_find(struct kube *kube, const struct cluster_run *run, json_t **out,
                         struct error *err)
{
    AUTO_FREE char *selector = names_selector(run, PART_REPLICA);
    return find_one(kube, (struct kube_selector){ .labels = selector }, out, err);
}

int cluster_service_apply(struct kube *kube, const struct cluster_run *run, const struct spec *spec,
                          struct error *err)
{
    AUTO_JSON json_t *found = NULL;
    if (!workload_of(spec->kind)->serves_traffic)
        return 0;
    if (sleep_network_check(kube, run, spec, err) < 0 ||
        cluster_service_find(kube, run, &found, err) < 0)
        return -1;
    AUTO_JSON json_t *service = manifest_replica_service(run, spec);
    if (found)
        service_route_keep(service);
    AUTO_JSON json_t *patch = json_pack("{sO}", "spec", json_object_get(service, "spec"));
    if (found ? kube_patch(kube, &kube_services, run->name, patch, NULL, err) == 0
              : kube_create(kube, service, NULL, err) == 0)
        return 0;
    if (err->kind == ERR_CONFLICT && !found)
        return refuse_taken(kube, run->name, err);
    if (err->kind != ERR_DENIED && err->kind != ERR_INVALID)
        return -1;
    diagnose_denied(err);
    const struct error refusal = *err;
    return spec_refuse(spec, "serve", err, "the cluster refuses its Service: %s",
                       api_error_reason(refusal.message));
}
