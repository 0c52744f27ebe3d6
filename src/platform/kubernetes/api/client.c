#include "platform/kubernetes/api/client.h"

#include "http/curl_setup.h"
#include "platform/kubernetes/api/list.h"
#include "platform/kubernetes/api/request.h"
#include "platform/kubernetes/api/resource_path.h"

#define JSON_TYPE "application/json"
#define APPLY_TYPE "application/apply-patch+yaml"
#define MERGE_TYPE "application/merge-patch+json"

static struct kube *kube_new(void)
{
    http_init_libraries();
    struct kube *kube = xcalloc(1, sizeof(*kube));
    http_init(&kube->http, &kube->access);
    return kube;
}

int kube_open(const struct kube_place *wanted, struct kube **out, struct error *err)
{
    AUTO(kube_close) struct kube *kube = kube_new();
    if (access_load(wanted, &kube->access, err) < 0 ||
        login_new(&kube->access, &kube->login, err) < 0)
        return -1;
    *out = STEAL(kube);
    return 0;
}

int kube_open_in_cluster(struct kube **out, struct error *err)
{
    AUTO(kube_close) struct kube *kube = kube_new();
    if (access_load_account(ACCESS_ACCOUNT_FOLDER, &kube->access, err) < 0 ||
        login_new(&kube->access, &kube->login, err) < 0)
        return -1;
    *out = STEAL(kube);
    return 0;
}

const struct kube_place *kube_place(const struct kube *kube)
{
    return &kube->access.place;
}

struct kube *kube_share(struct kube *kube)
{
    kube->sharers++;
    return kube;
}

void kube_close(struct kube *kube)
{
    if (!kube || kube->sharers-- > 0)
        return;
    http_free(&kube->http);
    login_free(kube->login);
    access_free(&kube->access);
    free(kube);
}

/* `body` and `body_type` may be NULL. */
static int call(struct kube *kube, const char *method, const char *path, const char *body_type,
                const json_t *body, json_t **out, struct error *err)
{
    AUTO_FREE char *text = body ? json_format(body) : NULL;
    const struct http_request request = {
        .method = method,
        .path = path,
        .body = text,
        .body_type = body_type,
        .cancel = CANCEL_NEVER,
    };
    AUTO(http_reply_free) struct http_reply reply = { 0 };
    AUTO_JSON json_t *object = NULL;
    if (api_send(kube, http_send, &request, &reply, err) < 0 ||
        api_parse(&kube->access, buf_str(&reply.body), reply.body.len, &object, err) < 0)
        return -1;
    api_trim(object);
    if (out)
        *out = STEAL(object);
    return 0;
}

/* Adds to `path` what every write has in its query. */
static int write_object(struct kube *kube, const char *method, struct buf *path,
                        const char *body_type, const json_t *body, json_t **out, struct error *err)
{
    url_add_query(path, "fieldManager", "drover");
    url_add_query(path, "fieldValidation", "Strict");
    return call(kube, method, buf_str(path), body_type, body, out, err);
}

static int kind_of(const json_t *object, const struct kube_kind **out, struct error *err)
{
    const char *name = json_get_text(object, "kind");
    *out = kube_kind_named(name);
    if (!*out)
        return error_set(err, ERR_INVALID, "there is no known kind \"%s\"", name ? name : "");
    return 0;
}

int kube_version(struct kube *kube, json_t **out, struct error *err)
{
    return call(kube, "GET", "/version", NULL, NULL, out, err);
}

int kube_get(struct kube *kube, const struct kube_kind *kind, const char *name, json_t **out,
             struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    if (path_add_object(&path, kind, kube->access.place.namespace, name, err) < 0)
        return -1;
    return call(kube, "GET", buf_str(&path), NULL, NULL, out, err);
}

int kube_list(struct kube *kube, const struct kube_kind *kind, struct kube_filter filter,
              json_t **out, struct error *err)
{
    return list_fetch(kube, kind, filter, CANCEL_NEVER, out, NULL, err);
}

static int create(struct kube *kube, const json_t *object, const char *dry_run, json_t **out,
                  struct error *err)
{
    const struct kube_kind *kind;
    AUTO(buf_free) struct buf path = { 0 };
    if (kind_of(object, &kind, err) < 0 ||
        path_add_collection(&path, kind, kube->access.place.namespace, err) < 0)
        return -1;
    url_add_query(&path, "dryRun", dry_run);
    return write_object(kube, "POST", &path, JSON_TYPE, object, out, err);
}

int kube_create(struct kube *kube, const json_t *object, json_t **out, struct error *err)
{
    return create(kube, object, NULL, out, err);
}

int kube_rehearse(struct kube *kube, const json_t *object, json_t **out, struct error *err)
{
    return create(kube, object, "All", out, err);
}

int kube_apply(struct kube *kube, const json_t *object, json_t **out, struct error *err)
{
    const struct kube_kind *kind;
    const char *name = json_text_at(object, "metadata.name");
    AUTO(buf_free) struct buf path = { 0 };
    if (kind_of(object, &kind, err) < 0 ||
        path_add_object(&path, kind, kube->access.place.namespace, name ? name : "", err) < 0)
        return -1;
    url_add_query(&path, "force", "true");
    return write_object(kube, "PATCH", &path, APPLY_TYPE, object, out, err);
}

int kube_patch(struct kube *kube, const struct kube_kind *kind, const char *name,
               const json_t *patch, json_t **out, struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    if (path_add_object(&path, kind, kube->access.place.namespace, name, err) < 0)
        return -1;
    return write_object(kube, "PATCH", &path, MERGE_TYPE, patch, out, err);
}

int kube_delete(struct kube *kube, const struct kube_kind *kind, const char *name, bool force,
                struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    if (path_add_object(&path, kind, kube->access.place.namespace, name, err) < 0)
        return -1;
    url_add_query(&path, "propagationPolicy", "Background");
    url_add_query(&path, "gracePeriodSeconds", force ? "0" : NULL);
    if (call(kube, "DELETE", buf_str(&path), NULL, NULL, NULL, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    return 0;
}
