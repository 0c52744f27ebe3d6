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
    strlist_add(argv, RESIDENCE_MODE);
    strlist_add(argv, run->name);
    strlist_add(argv, run->id);
}

void residence_add_command(const struct cluster_run *run, struct strlist *argv)
{
    add_command(run, POD_AGENT_DIR "/" POD_AGENT_FILE, POD_STATE_DIR "/program", argv);
    strlist_add(argv, run->root_uid);
}

void residence_add_rendered_command(const struct cluster_run *run, struct strlist *argv)
{
    add_command(run, BAKED_AGENT, BAKED_PROGRAM_DIR, argv);
    strlist_add(argv, RESIDENCE_RENDERED);
}

/* Agents are given the number, so that they depend on no image's or cluster's name service. */
int residence_find_service(struct residence *residence, struct error *err)
{
    AUTO_FREE char *name = names_base(&residence->run);
    AUTO_JSON json_t *service = NULL;
    if (kube_get(residence->kube, &kube_services, name, &service, err) < 0) {
        diagnose_refusal(err);
        return error_wrap(err, "find the run's Service");
    }
    const char *ip = json_text_at(service, "spec.clusterIP");
    if (!ip)
        return error_set(err, ERR_SYSTEM, "the Service %s has no cluster IP", name);
    free(residence->agent_address);
    residence->agent_address = xasprintf("%s:%d", ip, POD_AGENT_PORT);
    return 0;
}

static int read_secret(struct residence *residence, struct error *err)
{
    const char *token = getenv(AGENT_TOKEN_VARIABLE);
    const char *variables = getenv(VARIABLES_VARIABLE);
    if (!token || !*token || !variables)
        return error_set(err, ERR_INVALID, "this pod was not given the run's Secret");
    residence->token = xstrdup(token);
    json_read_texts(variables, &residence->variables);
    knob_import(&residence->variables);
    return 0;
}

static int arrive(struct residence *residence, struct error *err)
{
    int64_t deadline_ms = clock_steady_ms() + ARRIVAL_MS;
    for (;; clock_sleep_ms(ARRIVAL_PAUSE_MS)) {
        bool has_settled = arrival_settle(residence, err) == 0;
        bool is_late = clock_steady_ms() >= deadline_ms;
        if (has_settled && (is_late || rendered_is_for_this_pod(residence->papers)))
            return 0;
        if (!has_settled && (is_late || err->kind == ERR_INVALID))
            return error_wrap(err, "take up the run's manifests");
    }
}

int residence_open(const struct cluster_run *run, struct residence **out, struct error *err)
{
    AUTO(residence_free) struct residence *residence = xmalloc(sizeof(*residence));
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    *residence = (struct residence){ .run = *run, .pod = xstrdup(host) };
    bool is_rendered = text_equal(run->root_uid, RESIDENCE_RENDERED);
    if ((!is_rendered && read_secret(residence, err) < 0) ||
        kube_open_in_cluster(&residence->kube, err) < 0 ||
        (is_rendered && arrive(residence, err) < 0))
        return -1;
    *out = STEAL(residence);
    return 0;
}

void residence_share_variables(struct residence *residence, struct strlist *variables)
{
    for (size_t i = 0; i < variables->len; i++)
        strlist_putenv(&residence->variables, variables->items[i]);
    strlist_free(variables);
    strlist_add_all(variables, &residence->variables);
}

/* Takes `data`. */
static int patch_root(const struct residence *residence, json_t *data, struct error *err)
{
    AUTO_FREE char *name = names_base(&residence->run);
    AUTO_JSON json_t *patch = json_pack("{so}", "data", data);
    return kube_patch(residence->kube, &kube_config_maps, name, patch, NULL, err);
}

int residence_publish(const struct residence *residence, const char *summary, struct error *err)
{
    return patch_root(residence, json_pack("{ss? sn}", ROOT_SUMMARY, summary, ROOT_DAMAGE), err);
}

int residence_publish_damage(const struct residence *residence, const char *text, struct error *err)
{
    return patch_root(residence, json_pack("{so}", ROOT_DAMAGE, json_text(text)), err);
}

int residence_scale(struct kube *kube, const struct cluster_run *run, int replicas,
                    struct error *err)
{
    AUTO_FREE char *base = names_base(run);
    AUTO_FREE char *name = xasprintf("%s/scale", base);
    AUTO_JSON json_t *patch = json_pack("{s{si}}", "spec", "replicas", replicas);
    return kube_patch(kube, &kube_deployments, name, patch, NULL, err);
}

void residence_free(struct residence *residence)
{
    if (!residence)
        return;
    kube_close(residence->kube);
    json_decref(residence->root);
    json_decref(residence->papers);
    free(residence->token);
    free(residence->pod);
    free(residence->agent_address);
    strlist_free(&residence->variables);
    free(residence);
}
