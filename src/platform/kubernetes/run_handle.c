#include "platform/kubernetes/run_handle.h"

#include <string.h>

#include "base/fs.h"
#include "base/text.h"
#include "home/home.h"
#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/owner.h"
#include "platform/kubernetes/provision/connect.h"
#include "platform/kubernetes/provision/provision.h"
#include "platform/kubernetes/provision/removal.h"
#include "platform/kubernetes/provision/rendered_run_project.h"
#include "platform/kubernetes/provision/run_location_file.h"
#include "platform/kubernetes/provision/run_pod_summary.h"
#include "platform/kubernetes/provision/service_forward.h"
#include "platform/kubernetes/provision/service_object.h"
#include "platform/kubernetes/provision/volume_dir.h"
#include "platform/kubernetes/run_roots.h"
#include "term/terminal.h"

/* A dead node's pod looks alive for most of a minute. */
#define RETRY_MS (2 * MINUTE_MS)

static int check_format(const json_t *root, struct error *err)
{
    if (text_equal(json_text_at(root, "data." ROOT_FORMAT), CLUSTER_FORMAT))
        return 0;
    return error_set(err, ERR_CONFLICT, "%s was started by a newer drover; use that one",
                     json_text_at(root, "data." ROOT_NAME));
}

int cluster_get_root(const struct cluster_handle *cluster, json_t **out, struct error *err)
{
    AUTO_FREE char *name = names_base(&cluster->run);
    AUTO_JSON json_t *root = NULL;
    if (kube_get(cluster->kube, &kube_config_maps, name, &root, err) < 0) {
        diagnose_denied(err);
        if (err->kind == ERR_NOT_FOUND)
            error_record(
                err, ERR_NOT_FOUND,
                "the run has been removed from its cluster; `drover rm %s` forgets it here",
                cluster->handle.name);
        return -1;
    }
    if (check_format(root, err) < 0)
        return -1;
    *out = STEAL(root);
    return 0;
}

static int cluster_provision(struct run_handle *handle, const struct spec *spec, struct error *err)
{
    return provision_run((struct cluster_handle *)handle, spec, err);
}

static int cluster_refresh(struct run_handle *handle, const struct spec *spec, struct error *err)
{
    return provision_update((struct cluster_handle *)handle, spec, err);
}

static void cluster_add_environment(const struct run_handle *handle, struct strlist *environment)
{
    strlist_add_all(environment, &((const struct cluster_handle *)handle)->variables);
}

static int cluster_connect(struct run_handle *handle, struct connection *connection,
                           struct error *err)
{
    return cluster_connect_coordinator((struct cluster_handle *)handle, NULL, connection, err);
}

static pid_t cluster_find_coordinator(struct run_handle *handle)
{
    (void)handle;
    return 0;
}

/* The pod's node has just accepted a connection, so it is alive and will kill the process. The next
 * coordinator waits for the run's lock until then. */
static int cluster_kill_coordinator(struct run_handle *handle, struct error *err)
{
    const struct cluster_handle *cluster = (struct cluster_handle *)handle;
    return kube_delete(cluster->kube, &kube_pods, cluster->pod, true, err);
}

static void cluster_add_replacement_advice(const struct run_handle *handle, pid_t pid,
                                           struct buf *out)
{
    (void)pid;
    const struct cluster_handle *cluster = (const struct cluster_handle *)handle;
    buf_addf(out, "`kubectl delete pod %s --now -n %s` puts a new one in its place", cluster->pod,
             kube_target(cluster->kube)->namespace);
}

static int cluster_read_stored_status(struct run_handle *handle, json_t **out, struct error *err)
{
    AUTO_JSON json_t *root = NULL;
    if (cluster_get_root((struct cluster_handle *)handle, &root, err) < 0)
        return -1;
    const char *text = json_get_text(json_object_get(root, "data"), ROOT_STATUS);
    const char *damage = json_get_text(json_object_get(root, "data"), ROOT_DAMAGE);
    *out = text ? json_loads(text, 0, NULL) : NULL;
    rendered_run_project_add_refusal(((struct cluster_handle *)handle)->kube, root, *out);
    if (damage) {
        *out = *out ? *out : json_object();
        json_object_set_new(*out, "damage", json_text(damage));
    }
    return 0;
}

static int cluster_open_tunnel(struct run_handle *handle, struct service_tunnel **out,
                               struct error *err)
{
    const struct cluster_handle *cluster = (struct cluster_handle *)handle;
    AUTO_JSON json_t *root = NULL;
    if (cluster_get_root(cluster, &root, err) < 0)
        return -1;
    return service_forward_open(cluster->kube, &cluster->run, out, err);
}

static int cluster_observe_pods(struct run_handle *handle, struct run_observation *out,
                                struct error *err)
{
    return run_pod_summary_read((struct cluster_handle *)handle, out, err);
}

static int cluster_check_owner(struct run_handle *handle, struct error *err)
{
    const struct cluster_handle *cluster = (struct cluster_handle *)handle;
    AUTO_JSON json_t *root = NULL;
    AUTO_FREE char *user = NULL;
    handle->is_foreign = false;
    if (owner_find(cluster->kube, &user, err) < 0)
        return -1;
    xstrset(&handle->user, user);
    if (text_equal(user, handle->owner))
        return 0;
    handle->is_foreign = cluster_get_root(cluster, &root, err) == 0;
    return handle->is_foreign || err->kind == ERR_NOT_FOUND ? 0 : -1;
}

static int cluster_remove(struct run_handle *handle, struct error *err)
{
    const struct cluster_handle *cluster = (struct cluster_handle *)handle;
    AUTO_JSON json_t *root = NULL;
    if (cluster_get_root(cluster, &root, err) < 0 && err->kind != ERR_NOT_FOUND)
        return -1;
    if (removal_delete_run(cluster->kube, &cluster->run, err) < 0)
        return -1;
    volume_dir_remove(cluster, root);
    return handle->dir ? home_remove(handle->dir, err) : 0;
}

static void cluster_free(struct run_handle *handle)
{
    struct cluster_handle *cluster = (struct cluster_handle *)handle;
    kube_close(cluster->kube);
    strlist_free(&cluster->variables);
    free(cluster->pod);
    arena_free(&cluster->arena);
    free(cluster);
}

static const struct run_handle_ops cluster_ops = {
    .provision = cluster_provision,
    .refresh = cluster_refresh,
    .add_environment = cluster_add_environment,
    .connect = cluster_connect,
    .find_coordinator = cluster_find_coordinator,
    .kill_coordinator = cluster_kill_coordinator,
    .add_replacement_advice = cluster_add_replacement_advice,
    .read_stored_status = cluster_read_stored_status,
    .open_tunnel = cluster_open_tunnel,
    .observe = cluster_observe_pods,
    .check_owner = cluster_check_owner,
    .remove = cluster_remove,
    .free = cluster_free,
};

/* Takes ownership of the client. */
static struct cluster_handle *cluster_new(struct kube *kube, const char *name, const char *id,
                                          const char *dir)
{
    struct cluster_handle *cluster = xmalloc(sizeof(*cluster));
    *cluster = (struct cluster_handle){ run_handle_new(&cluster_ops, name, dir), .kube = kube };
    cluster->run = (struct cluster_run){ .name = cluster->handle.stored_name,
                                         .id = arena_strdup(&cluster->arena, id) };
    AUTO_FREE char *base = names_base(&cluster->run);
    const struct kube_target *target = kube_target(kube);
    cluster->handle.log =
        xasprintf("the log of deployment/%s in the namespace %s", base, target->namespace);
    cluster->handle.login_key =
        xasprintf("%s %s %s", target->server, target->files, target->context);
    cluster->handle.retry_ms = RETRY_MS;
    return cluster;
}

/* The folder under DROVER_HOME that refers to the run, or NULL. */
static char *find_local_dir(const struct cluster_run *run)
{
    AUTO(run_location_file_free) struct run_location_file known = { 0 };
    AUTO_FREE char *dir = NULL;
    struct error err;
    if (!home_is_name(run->name) || home_run_dir(run->name, &dir, &err) < 0 ||
        run_location_file_read(dir, &known, &err) < 0 || !text_equal(known.id, run->id))
        return NULL;
    return STEAL(dir);
}

/* Only the machine that started a run knows its folder. A rendered run's root has no title, since
 * it must never change. */
static struct run_origin origin_of(struct arena *arena, const json_t *root, const char *user)
{
    struct cluster_run run = run_roots_run(root);
    AUTO_FREE char *dir = find_local_dir(&run);
    AUTO_FREE char *short_id = xstrndup(run.id, RUN_SHORT_ID_DIGITS);
    struct run_origin origin = dir ? run_origin_read(arena, dir) : (struct run_origin){ 0 };
    const char *title = json_text_at(root, "data." ROOT_TITLE);
    origin.title = title && *title ? title : NULL;
    origin.is_legacy = !title && !run_roots_is_rendered(root);
    origin.owner = run.owner;
    origin.short_id = arena_strdup(arena, short_id);
    origin.is_foreign = run.owner && !text_equal(run.owner, user);
    if (!origin.started_in)
        origin.created = pod_status_text(root, "metadata.creationTimestamp");
    return origin;
}

/* The runs of a namespace as one user sees them. A zeroed struct is empty. */
struct listing {
    char *user;
    json_t *roots;
    struct run_names names; /* in the order of `roots`, from which it borrows */
};

static void listing_free(struct listing *listing)
{
    run_names_free(&listing->names);
    json_decref(listing->roots);
    free(listing->user);
}
DEFINE_AUTO_STRUCT(struct listing, listing_free)

static int listing_read(struct kube *kube, struct listing *listing, struct error *err)
{
    struct run_names *names = &listing->names;
    if (owner_find(kube, &listing->user, err) < 0 ||
        run_roots_list(kube, NULL, &listing->roots, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(listing->roots); i++) {
        json_t *root = json_array_get(listing->roots, i);
        run_roots_add_pending_owner(kube, root);
        struct named_run run = { run_roots_run(root).name,
                                 .origin = origin_of(&names->arena, root, listing->user) };
        run.is_duplicate = run_roots_is_rendered(root) &&
                           run_roots_find_holder(listing->roots, run.stored_name) != root;
        /* Its owner means this run by the name, and must learn that it was refused. */
        if (run.is_duplicate)
            run.origin.title = run.stored_name;
        PUSH(names->runs, names->len, run);
    }
    run_names_assign(names);
    return 0;
}

static int reserve_run(const struct spec *spec, const struct new_run *run, struct run_handle **out,
                       struct error *err)
{
    AUTO(strlist_free) struct strlist environment = { 0 };
    AUTO(strlist_free) struct strlist warnings = { 0 };
    AUTO(listing_free) struct listing listing = { 0 };
    AUTO(kube_close) struct kube *kube = NULL;
    AUTO(reserved_run_free) struct reserved_run reserved = { 0 };
    struct preflight preflight = { 0 };
    AUTO_FREE char *id = NULL;
    if (names_random_id(&id, err) < 0)
        return -1;
    strlist_add_environ(&environment);
    if (kubernetes_check_environment(spec, &environment, err) < 0 ||
        kubernetes_connect(spec, &kube, err) < 0 ||
        preflight_check(kube, spec, &preflight, &warnings, err) < 0 ||
        listing_read(kube, &listing, err) < 0)
        return -1;
    struct new_run owned = *run;
    owned.owner = listing.user;
    if (run_names_reserve(&owned, &listing.names, &reserved, err) < 0)
        return -1;

    if (cluster_service_check_name(kube, spec, reserved.name, err) < 0 ||
        run_location_file_write(reserved.dir, kube_target(kube), id, err) < 0) {
        fs_discard(reserved.dir);
        return -1;
    }
    terminal_warn_all(&warnings);
    struct cluster_handle *cluster = cluster_new(STEAL(kube), reserved.name, id, reserved.dir);
    xstrset(&cluster->handle.owner, listing.user);
    cluster->run.owner = cluster->handle.owner;
    cluster->preflight = preflight;
    cluster->handle.printed_additions = preflight_worker_notice(spec, &preflight);
    cluster->title = run_origin_read(&cluster->arena, reserved.dir).title;
    cluster->is_new = true;
    *out = &cluster->handle;
    return 0;
}

static int open_run(const char *name, const char *dir, struct run_handle **out, struct error *err)
{
    AUTO(run_location_file_free) struct run_location_file ref = { 0 };
    struct kube *kube;
    if (run_location_file_read(dir, &ref, err) < 0 ||
        run_location_file_connect(&ref, &kube, err) < 0)
        return -1;
    *out = &cluster_new(kube, name, ref.id, dir)->handle;
    return 0;
}

/* Returns the folder that refers to the run from now on, or NULL if its name means another run on
 * this machine or in its namespace. */
static char *save_remote_ref(const struct kube *kube, const json_t *root,
                             const struct named_run *named)
{
    struct cluster_run run = run_roots_run(root);
    AUTO(reserved_run_free) struct reserved_run reserved = { .dir = find_local_dir(&run) };
    struct error err;
    bool is_new = !reserved.dir;
    if (is_new && (named->name == named->qualified ||
                   run_names_reserve_exactly(run.name, &reserved, &err) < 0))
        return NULL;
    bool is_written = run_origin_write(reserved.dir, &named->origin, &err) == 0 &&
                      run_location_file_write(reserved.dir, kube_target(kube), run.id, &err) == 0;
    if (is_written || !is_new)
        return STEAL(reserved.dir);
    fs_discard(reserved.dir);
    return NULL;
}

/* Takes ownership of the client. */
static struct run_handle *open_listed(struct kube *kube, const json_t *root,
                                      const struct named_run *run, const char *dir)
{
    struct run_handle *handle =
        &cluster_new(kube, run->stored_name, run_roots_run(root).id, dir)->handle;
    run_handle_set_listing(handle, run);
    return handle;
}

static int refuse_unknown(const struct spec *profile, const char *namespace,
                          const struct run_names *names, const char *name, struct error *err)
{
    if (run_names_refuse_foreign(names, name, err) < 0)
        return -1;
    const char *guess = name ? run_names_suggest(names, name) : NULL;
    AUTO_FREE char *remedy = guess ? xasprintf("did you mean %s?", guess)
                                   : xasprintf("`drover ls --on %s` lists them", profile->profile);
    if (!name)
        return error_set(err, ERR_NOT_FOUND,
                         "no run in the namespace %s was started from this folder; %s", namespace,
                         remedy);
    return error_set(err, ERR_NOT_FOUND, "there is no run \"%s\" in the namespace %s; %s", name,
                     namespace, remedy);
}

static int find_run(const struct spec *profile, const struct run_query *query,
                    struct run_handle **out, struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    AUTO(listing_free) struct listing listing = { 0 };
    const struct named_run *run;
    if (kubernetes_connect(profile, &kube, err) < 0 || listing_read(kube, &listing, err) < 0 ||
        run_names_choose(&listing.names, query, &run, err) < 0)
        return -1;
    if (!run)
        return refuse_unknown(profile, kube_target(kube)->namespace, &listing.names, query->name,
                              err);
    const json_t *root = json_array_get(listing.roots, (size_t)(run - listing.names.runs));
    if (check_format(root, err) < 0)
        return -1;
    /* An exact query only checks a name, which is no reason to remember another owner's run. */
    bool is_wanted = query->match != RUN_MATCH_EXACT || !run->origin.is_foreign;
    AUTO_FREE char *dir = is_wanted ? save_remote_ref(kube, root, run) : NULL;
    *out = open_listed(STEAL(kube), root, run, dir);
    return 0;
}

static int visit_runs(const struct spec *profile, run_handle_visit_fn *visit, void *context,
                      struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    AUTO(listing_free) struct listing listing = { 0 };
    if (kubernetes_connect(profile, &kube, err) < 0 || listing_read(kube, &listing, err) < 0)
        return -1;
    for (size_t i = 0; i < listing.names.len; i++)
        visit(context, open_listed(kube_share(kube), json_array_get(listing.roots, i),
                                   &listing.names.runs[i], NULL));
    return 0;
}

const struct run_locator cluster_runs = {
    .reserve = reserve_run,
    .open = open_run,
    .owns = run_location_file_exists,
    .find = find_run,
    .each = visit_runs,
};
