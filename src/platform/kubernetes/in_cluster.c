#include "platform/kubernetes/in_cluster.h"

#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/diagnosis.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/provision/bootstrap.h"
#include "wire/agent_token.h"
#include "wire/image_paths.h"

/* A tool may apply a run's objects in any order, and a new Role takes a moment to count. */
#define ARRIVAL_MS (30 * SECOND_MS)
#define ARRIVAL_PAUSE_MS 500

static void add_command(const struct cluster_run *run, const char *agent, const char *program_dir,
                        struct strlist *argv)
{
    strlist_add(argv, agent);
    strlist_add(argv, "boot");
    strlist_addf(argv, "127.0.0.1:%d", POD_CONTROL_PORT);
    strlist_add(argv, program_dir);
    strlist_add(argv, IN_CLUSTER_MODE);
    strlist_add(argv, run->name);
    strlist_add(argv, run->id);
}

void in_cluster_add_command(const struct cluster_run *run, struct strlist *argv)
{
    add_command(run, POD_AGENT_DIR "/" POD_AGENT_FILE, POD_STATE_DIR "/program", argv);
    strlist_add(argv, run->root_uid);
}

void in_cluster_add_rendered_command(const struct cluster_run *run, struct strlist *argv)
{
    add_command(run, IMAGE_PATHS_AGENT, IMAGE_PATHS_PROGRAM_DIR, argv);
    strlist_add(argv, IN_CLUSTER_RENDERED);
}

/* Agents are given the number, so that they depend on no image's or cluster's name service. */
int in_cluster_find_service(struct in_cluster *in_cluster, struct error *err)
{
    AUTO_FREE char *name = names_base(&in_cluster->run);
    AUTO_JSON json_t *service = NULL;
    if (kube_get(in_cluster->kube, &kube_services, name, &service, err) < 0) {
        diagnose_refusal(err);
        return error_wrap(err, "find the run's Service");
    }
    const char *ip = json_text_at(service, "spec.clusterIP");
    if (!ip)
        return error_set(err, ERR_SYSTEM, "the Service %s has no cluster IP", name);
    free(in_cluster->agent_address);
    in_cluster->agent_address = xasprintf("%s:%d", ip, POD_AGENT_PORT);
    return 0;
}

static int read_secret(struct in_cluster *in_cluster, struct error *err)
{
    const char *token = getenv(AGENT_TOKEN_VARIABLE);
    const char *variables = getenv(VARIABLES_VARIABLE);
    if (!token || !*token || !variables)
        return error_set(err, ERR_INVALID, "this pod was not given the run's Secret");
    in_cluster->token = xstrdup(token);
    json_read_texts(variables, &in_cluster->variables);
    test_override_import(&in_cluster->variables);
    return 0;
}

static int arrive(struct in_cluster *in_cluster, struct error *err)
{
    int64_t deadline_ms = clock_steady_ms() + ARRIVAL_MS;
    for (;; clock_sleep_ms(ARRIVAL_PAUSE_MS)) {
        bool has_settled = bootstrap_settle(in_cluster, err) == 0;
        bool is_late = clock_steady_ms() >= deadline_ms;
        if (has_settled && (is_late || rendered_is_for_this_pod(in_cluster->papers)))
            return 0;
        if (!has_settled && (is_late || err->kind == ERR_INVALID))
            return error_wrap(err, "take up the run's manifests");
    }
}

int in_cluster_open(const struct cluster_run *run, struct in_cluster **out, struct error *err)
{
    AUTO(in_cluster_free) struct in_cluster *in_cluster = xmalloc(sizeof(*in_cluster));
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    *in_cluster = (struct in_cluster){ .run = *run, .pod = xstrdup(host) };
    bool is_rendered = text_equal(run->root_uid, IN_CLUSTER_RENDERED);
    if ((!is_rendered && read_secret(in_cluster, err) < 0) ||
        kube_open_in_cluster(&in_cluster->kube, err) < 0 ||
        (is_rendered && arrive(in_cluster, err) < 0))
        return -1;
    *out = STEAL(in_cluster);
    return 0;
}

void in_cluster_share_variables(struct in_cluster *in_cluster, struct strlist *variables)
{
    for (size_t i = 0; i < variables->len; i++)
        strlist_putenv(&in_cluster->variables, variables->items[i]);
    strlist_free(variables);
    strlist_add_all(variables, &in_cluster->variables);
}

/* Takes `data`. */
static int patch_root(const struct in_cluster *in_cluster, json_t *data, struct error *err)
{
    AUTO_FREE char *name = names_base(&in_cluster->run);
    AUTO_JSON json_t *patch = json_pack("{so}", "data", data);
    return kube_patch(in_cluster->kube, &kube_config_maps, name, patch, NULL, err);
}

int in_cluster_publish(const struct in_cluster *in_cluster, const char *summary, struct error *err)
{
    return patch_root(in_cluster, json_pack("{ss? sn}", ROOT_SUMMARY, summary, ROOT_DAMAGE), err);
}

int in_cluster_publish_damage(const struct in_cluster *in_cluster, const char *text,
                              struct error *err)
{
    return patch_root(in_cluster, json_pack("{so}", ROOT_DAMAGE, json_text(text)), err);
}

int in_cluster_scale(struct kube *kube, const struct cluster_run *run, int replicas,
                     struct error *err)
{
    AUTO_FREE char *base = names_base(run);
    AUTO_FREE char *name = xasprintf("%s/scale", base);
    AUTO_JSON json_t *patch = json_pack("{s{si}}", "spec", "replicas", replicas);
    return kube_patch(kube, &kube_deployments, name, patch, NULL, err);
}

void in_cluster_free(struct in_cluster *in_cluster)
{
    if (!in_cluster)
        return;
    kube_close(in_cluster->kube);
    json_decref(in_cluster->root);
    json_decref(in_cluster->papers);
    free(in_cluster->token);
    free(in_cluster->pod);
    free(in_cluster->agent_address);
    strlist_free(&in_cluster->variables);
    free(in_cluster);
}
