#include "platform/kubernetes/provision/bootstrap.h"

#include <unistd.h>

#include "base/text.h"
#include "platform/agent_binary.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/manifest/secret_data.h"

static void list_given(struct strlist *environment)
{
    for (char **entry = environ; *entry; entry++)
        if (text_after(*entry, GIVEN_PREFIX))
            strlist_add(environment, text_after(*entry, GIVEN_PREFIX));
}

/* What it holds already stays, since pods of an earlier revision may still ask for that. */
static int keep_secret(struct residence *residence, const struct spec *spec, struct error *err)
{
    AUTO_FREE char *name = names_base(&residence->run);
    AUTO_JSON json_t *found = NULL;
    AUTO_JSON json_t *kept = NULL;
    AUTO(strlist_free) struct strlist given = { 0 };
    AUTO(strlist_free) struct strlist data = { 0 };
    if (kube_get(residence->kube, &kube_secrets, name, &found, err) < 0 &&
        (err->kind != ERR_NOT_FOUND || secret_data_add_token(&data, err) < 0))
        return -1;
    list_given(&given);
    strlist_free(&residence->variables);
    secret_data_read_variables(json_object_get(found, "data"), &residence->variables);
    secret_data_add_values(spec, &given, &residence->variables, &data);
    AUTO_JSON json_t *secret = manifest_secret(&residence->run, &data);
    if (found ? kube_patch(residence->kube, &kube_secrets, name, secret, &kept, err) < 0
              : kube_apply(residence->kube, secret, &kept, err) < 0)
        return -1;

    AUTO(buf_free) struct buf token = { 0 };
    if (!secret_data_read(json_object_get(kept, "data"), SECRET_TOKEN, &token) || token.len == 0)
        return error_set(err, ERR_INVALID, "the Secret %s has no token; delete it", name);
    xstrset(&residence->token, token.data);
    return 0;
}

/* A later image may bring another. */
static int keep_agent(const struct residence *residence, struct error *err)
{
    AUTO_JSON json_t *agent = manifest_agent(&residence->run, image_bytes());
    json_object_del(agent, "immutable");
    return kube_apply(residence->kube, agent, NULL, err);
}

static int adopt(const struct residence *residence, const struct spec *spec,
                 const struct submission *submission, struct error *err)
{
    AUTO_JSON json_t *objects = rendered_objects(&residence->run, spec, submission, "");
    AUTO_JSON json_t *patch = manifest_adoption(&residence->run);
    for (size_t i = 1; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        if (kube_patch(residence->kube, kube_kind_named(json_get_text(object, "kind")),
                       json_text_at(object, "metadata.name"), patch, NULL, err) < 0)
            return -1;
    }
    return 0;
}

int arrival_settle(struct residence *residence, struct error *err)
{
    AUTO_FREE char *name = names_base(&residence->run);
    AUTO_FREE char *papers = names_papers(&residence->run);
    AUTO(submission_free) struct submission submission = { 0 };
    AUTO(spec_free) struct spec *spec = NULL;
    json_decref(STEAL(residence->root));
    json_decref(STEAL(residence->papers));
    if (kube_get(residence->kube, &kube_config_maps, name, &residence->root, err) < 0 ||
        kube_get(residence->kube, &kube_config_maps, papers, &residence->papers, err) < 0 ||
        rendered_read_papers(residence->papers, &submission, err) < 0 ||
        spec_parse_submission(&submission, &spec, err) < 0)
        return -1;
    residence->run.root_uid = json_text_at(residence->root, "metadata.uid");
    if (keep_secret(residence, spec, err) < 0 || keep_agent(residence, err) < 0)
        return -1;
    return adopt(residence, spec, &submission, err);
}

int arrival_note_shelf(const struct residence *residence, const char *id, struct error *err)
{
    AUTO_FREE char *name = names_base(&residence->run);
    AUTO_JSON json_t *patch =
        json_pack("{s{ss ss*}}", "data", ROOT_SHELF_ID, id, ROOT_SHELF,
                  json_get_text(json_object_get(residence->papers, "data"), ROOT_SHELF));
    return kube_patch(residence->kube, &kube_config_maps, name, patch, NULL, err);
}
