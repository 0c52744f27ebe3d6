#include "platform/kubernetes/provision/rendered_run_setup.h"

#include "platform/embedded_agent.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/manifest/secret_data.h"
#include "platform/kubernetes/provision/bind_watcher.h"
#include "platform/kubernetes/provision/rendered_run_project.h"
#include "platform/kubernetes/provision/user_secret.h"

static int read_credential(const json_t *secret, const char *key, char **out, struct error *err)
{
    AUTO(buf_free) struct buf value = { 0 };
    if (!secret_data_read(json_object_get(secret, "data"), key, &value) || value.len == 0)
        return error_set(err, ERR_INVALID, "the Secret %s has no %s; delete it",
                         json_text_at(secret, "metadata.name"), key);
    xstrset(out, value.data);
    return 0;
}

/* Existing keys stay, since pods of an earlier revision may still refer to them. With a NULL
 * `spec`, all values stay as they are. */
static int apply_secret(struct coordinator_in_pod *in_pod, const struct spec *spec,
                        struct error *err)
{
    AUTO_FREE char *name = names_base(&in_pod->run);
    AUTO_JSON json_t *found = NULL;
    AUTO_JSON json_t *applied = NULL;
    AUTO(strlist_free) struct strlist user_secrets = { 0 };
    AUTO(strlist_free) struct strlist data = { 0 };
    if (kube_get(in_pod->kube, &kube_secrets, name, &found, err) < 0 && err->kind != ERR_NOT_FOUND)
        return -1;
    if (secret_data_add_credentials(json_object_get(found, "data"), &data, err) < 0)
        return -1;
    if (spec && user_secret_read(in_pod, spec, &user_secrets, err) < 0)
        return -1;
    strlist_free(&in_pod->variables);
    secret_data_read_variables(json_object_get(found, "data"), &in_pod->variables);
    if (spec && in_pod->missing_keys.len == 0)
        secret_data_add_values(spec, &user_secrets, &in_pod->variables, &data);
    AUTO_JSON json_t *secret = manifest_secret(&in_pod->run, &data);
    if (found ? kube_patch(in_pod->kube, &kube_secrets, name, secret, &applied, err) < 0
              : kube_apply(in_pod->kube, secret, &applied, err) < 0)
        return -1;
    if (read_credential(applied, SECRET_TOKEN, &in_pod->token, err) < 0)
        return -1;
    return read_credential(applied, SECRET_TLS_KEY, &in_pod->tls_key, err);
}

/* The ConfigMap is mutable, since a later image may bring another agent. */
static int apply_agent(const struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO_JSON json_t *agent = manifest_agent(&in_pod->run, agent_binary_bytes());
    json_object_del(agent, "immutable");
    return kube_apply(in_pod->kube, agent, NULL, err);
}

static int set_owners(const struct coordinator_in_pod *in_pod, const struct spec *spec,
                      const struct submission *submission, struct error *err)
{
    struct pod_policy any = { 0 }; /* It changes no name. */
    struct render_request request = { .name = in_pod->run.name,
                                      .submission = submission,
                                      .spec = spec };
    AUTO_JSON json_t *objects = rendered_objects(&request, NULL, &any, "");
    AUTO_JSON json_t *patch = manifest_owner_patch(&in_pod->run);
    for (size_t i = 1; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        if (kube_patch(in_pod->kube, kube_kind_named(json_get_text(object, "kind")),
                       json_text_at(object, "metadata.name"), patch, NULL, err) < 0)
            return -1;
    }
    return 0;
}

static int read_config_maps(struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO_FREE char *name = names_base(&in_pod->run);
    AUTO_FREE char *submission_name = names_submission(&in_pod->run);
    json_t *root;
    if (kube_get(in_pod->kube, &kube_config_maps, name, &root, err) < 0)
        return -1;
    coordinator_in_pod_set_root(in_pod, root);
    json_decref(STEAL(in_pod->submission_map));
    return kube_get(in_pod->kube, &kube_config_maps, submission_name, &in_pod->submission_map, err);
}

static int set_up_from_manifests(struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO(submission_free) struct submission submission = { 0 };
    AUTO(spec_free) struct spec *spec = NULL;
    if (rendered_read_submission(in_pod->submission_map, &submission, err) < 0 ||
        platform_parse_submission(&submission, &spec, err) < 0 ||
        rendered_run_project_record(in_pod, err) < 0 || apply_secret(in_pod, spec, err) < 0 ||
        apply_agent(in_pod, err) < 0 || set_owners(in_pod, spec, &submission, err) < 0)
        return -1;
    in_pod->manifests_refusal = user_secret_describe_missing(in_pod);
    return bind_watcher_stop(in_pod->kube, &in_pod->run, err);
}

int rendered_run_setup(struct coordinator_in_pod *in_pod, struct error *err)
{
    if (read_config_maps(in_pod, err) < 0)
        return -1;
    strlist_free(&in_pod->missing_keys);
    xstrset(&in_pod->manifests_refusal, NULL);
    if (coordinator_in_pod_has_started())
        in_pod->manifests_refusal =
            rendered_run_project_refusal(in_pod->root, in_pod->submission_map);
    if (!in_pod->manifests_refusal)
        return set_up_from_manifests(in_pod, err);
    return rendered_run_project_restore(in_pod, err) < 0 ? -1 : apply_secret(in_pod, NULL, err);
}
