#include "platform/kubernetes/preflight/capacity.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status.h"
#include "platform/kubernetes/preflight/node_fit.h"
#include "platform/kubernetes/quantity.h"

#define PLENTY 1e9
#define ROUNDING 1e-6 /* 0.3 / 0.1 falls just short of 3 */

double room_amount(const json_t *amounts, const char *resource)
{
    const json_t *amount = json_object_get(amounts, resource);
    double value =
        json_is_string(amount) ? amount_read(json_string_value(amount)) : json_number_value(amount);
    return isfinite(value) ? value : 0;
}

/* The object of quantities in which a LimitRange has a default for the resource, or NULL. */
static const json_t *defaults_with(const json_t *limit_ranges, const char *field,
                                   const char *resource)
{
    for (size_t i = 0; i < json_array_size(limit_ranges); i++) {
        const json_t *limits = json_at(json_array_get(limit_ranges, i), "spec.limits");
        for (size_t j = 0; j < json_array_size(limits); j++) {
            const json_t *defaults = json_object_get(json_array_get(limits, j), field);
            if (json_object_get(defaults, resource))
                return defaults;
        }
    }
    return NULL;
}

/* A missing request is the container's own limit, and only failing that the namespace's default. */
static double container_need(const json_t *container, const json_t *limit_ranges,
                             const char *resource, bool limit)
{
    const json_t *const sources[] = {
        limit ? NULL : json_at(container, "resources.requests"),
        json_at(container, "resources.limits"),
        defaults_with(limit_ranges, limit ? "default" : "defaultRequest", resource),
    };
    for (size_t i = 0; i < ARRAY_LEN(sources); i++)
        if (json_object_get(sources[i], resource))
            return room_amount(sources[i], resource);
    return 0;
}

/* `name` is spelled as in a quota or on a node: "limits.cpu", "requests.cpu", "cpu" or "pods". */
static double pod_need(const json_t *pod, const json_t *limit_ranges, const char *name)
{
    if (text_equal(name, "pods") || text_equal(name, "count/pods"))
        return pod ? 1 : 0;
    bool limit = text_after(name, "limits.");
    const char *resource = limit || text_after(name, "requests.") ? strchr(name, '.') + 1 : name;
    double lasting = 0;
    double starting = 0;
    size_t i;
    const json_t *container;
    json_array_foreach (json_at(pod, "spec.initContainers"), i, container) {
        double need = container_need(container, limit_ranges, resource, limit);
        starting = MAX(starting, lasting + need);
        lasting += clue_is(container, "restartPolicy", "Always") ? need : 0;
    }
    json_array_foreach (json_at(pod, "spec.containers"), i, container) {
        lasting += container_need(container, limit_ranges, resource, limit);
    }
    return MAX(lasting, starting) + room_amount(json_at(pod, "spec.overhead"), resource);
}

static int64_t times(double need, double left)
{
    return (int64_t)fmax(0, fmin(left / need + ROUNDING, PLENTY));
}

static void lower(struct room *room, struct room other)
{
    if (room->workers == ROOM_UNKNOWN || other.workers < room->workers)
        *room = other;
}

static void lower_to_quota(struct room *room, const json_t *quota, const json_t *used,
                           const json_t *limit_ranges, const json_t *coordinator,
                           const json_t *worker)
{
    json_t *hard = json_at(quota, "spec.hard");
    const char *name;
    json_t *amount;
    json_object_foreach (hard, name, amount) {
        bool has_job = !clue_is(worker, "spec.restartPolicy", "Always");
        double need =
            text_equal(name, "count/jobs.batch") ? has_job : pod_need(worker, limit_ranges, name);
        double left = room_amount(hard, name) - room_amount(used, name) -
                      pod_need(coordinator, limit_ranges, name);
        if (need > 0)
            lower(room,
                  (struct room){ times(need, left), clue_text(quota, "metadata.name"), name });
    }
}

double room_left_on_node(const struct survey *survey, const json_t *node, const char *resource)
{
    double left = room_amount(json_at(node, "status.allocatable"), resource);
    for (size_t i = 0; i < json_array_size(survey->pods); i++) {
        const json_t *pod = json_array_get(survey->pods, i);
        if (clue_is(pod, "spec.nodeName", clue_text(node, "metadata.name")))
            left -= pod_need(pod, NULL, resource);
    }
    return left;
}

/* The resources that a pod could need, as the keys of a new object. */
static json_t *resources_named_by(const json_t *pod)
{
    json_t *names = json_pack("{s:n, s:n, s:n, s:n}", "pods", "cpu", "memory", "ephemeral-storage");
    const json_t *containers = json_at(pod, "spec.containers");
    for (size_t i = 0; i < json_array_size(containers); i++)
        json_object_update(names, json_at(json_array_get(containers, i), "resources.limits"));
    return names;
}

/* `neighbour` is a pod that gets there first, or NULL. */
static int64_t count_on_node(const struct survey *survey, const json_t *node,
                             const json_t *neighbour, const json_t *pod)
{
    if (!node_suits(node, json_object_get(pod, "spec")))
        return 0;
    AUTO_JSON json_t *resources = resources_named_by(pod);
    int64_t count = (int64_t)PLENTY;
    const char *name;
    json_t *unused;
    json_object_foreach (resources, name, unused) {
        double need = pod_need(pod, survey->limit_ranges, name);
        if (need <= 0)
            continue;
        double left =
            room_left_on_node(survey, node, name) - pod_need(neighbour, survey->limit_ranges, name);
        count = MIN(count, times(need, left));
    }
    return count;
}

static int64_t count_on_nodes(const struct survey *survey, const json_t *coordinator,
                              const json_t *worker)
{
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(survey->nodes); i++) {
        const json_t *node = json_array_get(survey->nodes, i);
        if (!node_is_open(node))
            continue;
        bool takes_coordinator = coordinator && count_on_node(survey, node, NULL, coordinator) > 0;
        count += count_on_node(survey, node, takes_coordinator ? STEAL(coordinator) : NULL, worker);
    }
    return count;
}

static struct room room_in_quotas(const struct survey *survey, bool as_used,
                                  const json_t *coordinator, const json_t *worker)
{
    struct room room = { .workers = ROOM_UNKNOWN };
    for (size_t i = 0; i < json_array_size(survey->quotas); i++) {
        const json_t *quota = json_array_get(survey->quotas, i);
        const json_t *used = as_used ? json_at(quota, "status.used") : NULL;
        if (!json_at(quota, "spec.scopes") && !json_at(quota, "spec.scopeSelector"))
            lower_to_quota(&room, quota, used, survey->limit_ranges, coordinator, worker);
    }
    return room;
}

struct room room_ever_in_quotas(const struct survey *survey, const json_t *coordinator,
                                const json_t *worker)
{
    return room_in_quotas(survey, false, coordinator, worker);
}

struct room room_for_workers(const struct survey *survey, const json_t *coordinator,
                             const json_t *worker)
{
    struct room room = room_in_quotas(survey, true, coordinator, worker);
    if (survey->nodes)
        lower(&room, (struct room){ .workers = count_on_nodes(survey, coordinator, worker) });
    return room;
}

bool room_ever_on_nodes(const struct survey *survey, const json_t *pod)
{
    const struct survey emptied = { .limit_ranges = survey->limit_ranges };
    for (size_t i = 0; i < json_array_size(survey->nodes); i++)
        if (count_on_node(&emptied, json_array_get(survey->nodes, i), NULL, pod) > 0)
            return true;
    return false;
}
