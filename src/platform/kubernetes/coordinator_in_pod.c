#include "platform/kubernetes/coordinator_in_pod.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/procfs.h"
#include "base/test_override.h"
#include "base/text.h"
#include "base/thread.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/provision/bind_watcher.h"
#include "platform/kubernetes/provision/rendered_run_name.h"
#include "platform/kubernetes/provision/rendered_run_project.h"
#include "platform/kubernetes/provision/rendered_run_setup.h"
#include "platform/kubernetes/provision/user_secret.h"
#include "store/run_paths.h"
#include "wire/agent_token.h"
#include "wire/image_paths.h"

#define IN_CLUSTER_RENDERED "rendered"
#define RUN_DIR POD_STATE_DIR "/run"

/* A tool may apply a run's objects in any order, and a new Role takes a moment to take effect. */
#define BOOTSTRAP_TIMEOUT_MS (30 * SECOND_MS)
#define BOOTSTRAP_RETRY_MS 500

/* If the pod has not been deleted by then, a client has scaled it up again, and it restarts. */
#define DELETION_WAIT_MS (3 * SECOND_MS)

static void add_command(const struct cluster_run *run, const char *agent, const char *program_dir,
                        const char *root_uid, struct strlist *argv)
{
    strlist_add(argv, agent);
    strlist_add(argv, "boot");
    strlist_addf(argv, "127.0.0.1:%d", POD_CONTROL_PORT);
    strlist_add(argv, program_dir);
    strlist_add(argv, coordinator_in_pod_mode.name);
    strlist_add(argv, run->name);
    strlist_add(argv, run->id);
    strlist_add(argv, root_uid);
    if (run->owner)
        strlist_add(argv, run->owner);
}

void coordinator_in_pod_add_command(const struct cluster_run *run, struct strlist *argv)
{
    add_command(run, POD_AGENT_DIR "/" POD_AGENT_FILE, POD_STATE_DIR "/program", run->root_uid,
                argv);
}

void coordinator_in_pod_add_rendered_command(const struct cluster_run *run, bool for_bind_watcher,
                                             struct strlist *argv)
{
    add_command(run, IMAGE_PATHS_AGENT, IMAGE_PATHS_PROGRAM_DIR,
                for_bind_watcher ? PART_BIND_WATCHER : IN_CLUSTER_RENDERED, argv);
}

void coordinator_in_pod_set_root(struct coordinator_in_pod *in_pod, json_t *root)
{
    json_decref(in_pod->root);
    in_pod->root = root;
    in_pod->run.root_uid = json_text_at(root, "metadata.uid");
    in_pod->run.owner = names_owner_of(root);
}

/* The pod of another project's manifests may run as a user who cannot read the run's folder. */
bool coordinator_in_pod_has_started(void)
{
    AUTO_FREE char *applied = run_paths_path(RUN_DIR, RUN_PATHS_APPLIED);
    return access(applied, F_OK) == 0 || errno != ENOENT;
}

/* Agents get the IP address, so that they do not depend on DNS in the image or the cluster. */
int coordinator_in_pod_find_service(struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO_FREE char *name = names_base(&in_pod->run);
    AUTO_JSON json_t *service = NULL;
    if (kube_get(in_pod->kube, &kube_services, name, &service, err) < 0) {
        diagnose_denied(err);
        return error_wrap(err, "find the run's Service");
    }
    const char *ip = json_text_at(service, "spec.clusterIP");
    if (!ip)
        return error_set(err, ERR_SYSTEM, "the Service %s has no cluster IP", name);
    free(in_pod->agent_address);
    in_pod->agent_address = xasprintf("%s:%d", ip, POD_AGENT_PORT);
    return 0;
}

static int read_secret(struct coordinator_in_pod *in_pod, struct error *err)
{
    const char *token = getenv(AGENT_TOKEN_VARIABLE);
    const char *tls_key = getenv(TLS_KEY_VARIABLE);
    const char *variables = getenv(VARIABLES_VARIABLE);
    if (!token || !*token || !tls_key || !variables)
        return error_set(err, ERR_INVALID, "this pod was not given the run's Secret");
    in_pod->token = xstrdup(token);
    in_pod->tls_key = xstrdup(tls_key);
    json_read_texts(variables, &in_pod->variables);
    test_override_import(&in_pod->variables);
    return 0;
}

static int bootstrap_with_retries(struct coordinator_in_pod *in_pod, struct error *err)
{
    int64_t deadline_ms = clock_steady_ms() + BOOTSTRAP_TIMEOUT_MS;
    for (;; clock_sleep_ms(BOOTSTRAP_RETRY_MS)) {
        bool succeeded =
            rendered_run_setup(in_pod, err) == 0 && rendered_run_take_name(in_pod, err) == 0;
        bool is_late = clock_steady_ms() >= deadline_ms;
        if (succeeded && (is_late || in_pod->manifests_refusal ||
                          rendered_is_for_this_pod(in_pod->submission_map)))
            return user_secret_await(in_pod, err);
        if (!succeeded && (is_late || err->kind == ERR_INVALID))
            return error_wrap(err, "load the run's manifests");
    }
}

static void host_merge_variables(struct coordinator_host *host, struct strlist *variables)
{
    struct coordinator_in_pod *in_pod = (struct coordinator_in_pod *)host;
    for (size_t i = 0; i < variables->len; i++)
        strlist_putenv(&in_pod->variables, variables->items[i]);
    strlist_free(variables);
    strlist_add_all(variables, &in_pod->variables);
}

/* Takes the reference to `data`. */
static int patch_root(const struct coordinator_host *host, json_t *data, struct error *err)
{
    const struct coordinator_in_pod *in_pod = (const struct coordinator_in_pod *)host;
    AUTO_FREE char *name = names_base(&in_pod->run);
    AUTO_JSON json_t *patch = json_pack("{so}", "data", data);
    return kube_patch(in_pod->kube, &kube_config_maps, name, patch, NULL, err);
}

static int host_publish_status(const struct coordinator_host *host, const char *status,
                               struct error *err)
{
    return patch_root(host, json_pack("{ss? sn}", ROOT_STATUS, status, ROOT_DAMAGE), err);
}

static int host_publish_damage(const struct coordinator_host *host, const char *text,
                               struct error *err)
{
    return patch_root(host, json_pack("{so}", ROOT_DAMAGE, json_text(text)), err);
}

static int host_read_manifests(const struct coordinator_host *host, struct submission *out,
                               struct error *err)
{
    const struct coordinator_in_pod *in_pod = (const struct coordinator_in_pod *)host;
    const json_t *submission_map = in_pod->submission_map;
    if (in_pod->manifests_refusal)
        return error_set(err, ERR_CONFLICT, "%s", in_pod->manifests_refusal);
    if (!rendered_is_for_this_pod(submission_map))
        return error_set(err, ERR_INVALID,
                         "the run's ConfigMap and its Deployment are from different renderings; "
                         "apply all of the manifests again");
    return rendered_read_submission(submission_map, out, err);
}

static int host_record_volume_dir(const struct coordinator_host *host, const char *run_id,
                                  struct error *err)
{
    const struct coordinator_in_pod *in_pod = (const struct coordinator_in_pod *)host;
    const json_t *taken = in_pod->manifests_refusal ? NULL : in_pod->submission_map;
    const char *profile = json_get_text(json_object_get(taken, "data"), ROOT_VOLUME_PROFILE);
    return patch_root(
        host, json_pack("{ss ss*}", ROOT_VOLUME_DIR_ID, run_id, ROOT_VOLUME_PROFILE, profile), err);
}

static int host_scale_to_zero(const struct coordinator_host *host, struct error *err)
{
    const struct coordinator_in_pod *in_pod = (const struct coordinator_in_pod *)host;
    AUTO_FREE char *name = names_base(&in_pod->run);
    if (kube_scale_deployment(in_pod->kube, name, 0, err) < 0)
        return error_wrap(err, "scale the idle coordinator to zero");
    clock_sleep_ms(DELETION_WAIT_MS);
    return 0;
}

static void host_free(struct coordinator_host *host)
{
    struct coordinator_in_pod *in_pod = (struct coordinator_in_pod *)host;
    kube_watch_stop(in_pod->secret_watch);
    kube_close(in_pod->kube);
    strlist_free(&in_pod->missing_keys);
    free(in_pod->manifests_refusal);
    json_decref(in_pod->root);
    json_decref(in_pod->submission_map);
    free(in_pod->token);
    free(in_pod->refusal);
    free(in_pod->tls_key);
    free(in_pod->pod);
    free(in_pod->location);
    free(in_pod->control_address);
    free(in_pod->agent_address);
    strlist_free(&in_pod->variables);
    free(in_pod);
}

static const struct coordinator_host_ops host_ops = {
    .merge_variables = host_merge_variables,
    .publish_status = host_publish_status,
    .publish_damage = host_publish_damage,
    .read_manifests = host_read_manifests,
    .record_volume_dir = host_record_volume_dir,
    .scale_to_zero = host_scale_to_zero,
    .free = host_free,
};

static struct coordinator_in_pod *in_cluster_new(struct cluster_run run)
{
    char hostname[HOST_NAME_MAX + 1] = "";
    gethostname(hostname, sizeof(hostname) - 1);
    AUTO_FREE char *deployment = names_base(&run);
    bool is_rendered = text_equal(run.root_uid, IN_CLUSTER_RENDERED);
    struct coordinator_in_pod *in_pod = xmalloc(sizeof(*in_pod));
    *in_pod = (struct coordinator_in_pod){
        .run = run,
        .pod = xstrdup(hostname),
        .location = xasprintf("the pod of deployment/%s", deployment),
        .control_address = xasprintf("127.0.0.1:%d", POD_CONTROL_PORT),
    };
    in_pod->host = (struct coordinator_host){
        .ops = &host_ops,
        .mode = &coordinator_in_pod_mode,
        .run_dir = RUN_DIR,
        .control_address = in_pod->control_address,
        .client_fd = -1,
        .is_supervised = true,
        .is_remote = true,
        .has_manifests = is_rendered,
        .run_name = run.name,
        /* Rendered runs of one name have the same id, but must not share a folder on a volume. */
        .run_id = is_rendered ? NULL : run.id,
        .location = in_pod->location,
        .pod = in_pod->pod,
        .volume_dir = POD_VOLUME_DIR,
        .disk_remedy = "resume with a larger --set storage.size=SIZE",
    };
    return in_pod;
}

static sigset_t only_sigterm(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    return set;
}

/* This thread outlives the host, so it uses only the program's arguments. */
static void *restore_and_exit(void *context)
{
    char **args = context;
    sigset_t set = only_sigterm();
    int number;
    sigwait(&set, &number);
    struct kube *kube;
    struct error err;
    if (coordinator_in_pod_has_started() && kube_open_in_cluster(&kube, &err) == 0)
        rendered_run_project_try_restore(kube, &(struct cluster_run){ args[0], .id = args[1] });
    _exit(0);
}

/* The pod may be terminated to make way for that of another project's manifests. */
static int restore_on_sigterm(char **args, struct error *err)
{
    sigset_t set = only_sigterm();
    pthread_t thread;
    if (thread_start(&thread, restore_and_exit, args, err) < 0)
        return -1;
    pthread_detach(thread);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return 0;
}

static int open_host(char **args, struct coordinator_host **out, struct error *err)
{
    /* Everything is committed before it is acted on, so exiting at any moment is safe. */
    proc_exit_on_sigterm();
    struct cluster_run run = { args[0], args[1], args[2], args[3] };
    if (text_equal(run.root_uid, PART_BIND_WATCHER))
        return bind_watcher_run(&run, err);
    struct coordinator_in_pod *in_pod = in_cluster_new(run);
    AUTO(coordinator_host_free) struct coordinator_host *host = &in_pod->host;
    if ((host->has_manifests ? restore_on_sigterm(args, err) : read_secret(in_pod, err)) < 0 ||
        kube_open_in_cluster(&in_pod->kube, err) < 0 ||
        (host->has_manifests && bootstrap_with_retries(in_pod, err) < 0) ||
        fs_make_dirs(RUN_DIR, 0770, err) < 0)
        return -1;
    host->refusal = in_pod->refusal;
    host->stays_when_idle = in_pod->secret_watch != NULL;
    *out = STEAL(host);
    return 0;
}

const struct coordinator_mode coordinator_in_pod_mode = {
    .name = "resident",
    .arg_count = 3,
    .open_host = open_host,
};
