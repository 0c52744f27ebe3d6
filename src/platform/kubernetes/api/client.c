#include "platform/kubernetes/api/client.h"

#include "http/curl_setup.h"
#include "platform/kubernetes/api/list.h"
#include "platform/kubernetes/api/request.h"
#include "platform/kubernetes/api/resource_path.h"

#define JSON_TYPE "application/json"
#define APPLY_TYPE "application/apply-patch+yaml"
#define STRATEGIC_MERGE_TYPE "application/strategic-merge-patch+json"
#define MERGE_TYPE "application/merge-patch+json"

static struct kube *kube_new(void)
{
    http_init_libraries();
    struct kube *kube = xcalloc(1, sizeof(*kube));
    kube_transport_init(&kube->transport, &kube->config);
    return kube;
}

int kube_open(const struct kube_target *wanted, struct kube **out, struct error *err)
{
    AUTO(kube_close) struct kube *kube = kube_new();
    if (rest_config_load(wanted, &kube->config, err) < 0 ||
        credential_cache_new(&kube->config, &kube->credentials, err) < 0)
        return -1;
    *out = STEAL(kube);
    return 0;
}

int kube_open_in_cluster(struct kube **out, struct error *err)
{
    AUTO(kube_close) struct kube *kube = kube_new();
    if (rest_config_load_in_cluster(SERVICE_ACCOUNT_DIR, &kube->config, err) < 0 ||
        credential_cache_new(&kube->config, &kube->credentials, err) < 0)
        return -1;
    *out = STEAL(kube);
    return 0;
}

const struct kube_target *kube_target(const struct kube *kube)
{
    return &kube->config.target;
}

struct kube *kube_share(struct kube *kube)
{
    kube->extra_owners++;
    return kube;
}

void kube_set_reporter(struct kube *kube, struct reporter reporter)
{
    kube->reporter = reporter;
}

void kube_close(struct kube *kube)
{
    if (!kube || kube->extra_owners-- > 0)
        return;
    kube_transport_free(&kube->transport);
    credential_cache_free(kube->credentials);
    rest_config_free(&kube->config);
    free(kube);
}

/* `body` and `body_type` may be NULL. */
static int call_for_whole_object(struct kube *kube, const char *method, const char *path,
                                 const char *body_type, const json_t *body, json_t **out,
                                 struct error *err)
{
    AUTO_FREE char *text = body ? json_format(body) : NULL;
    const struct kube_request request = {
        .method = method,
        .path = path,
        .body = text,
        .body_type = body_type,
        .cancel = CANCEL_NEVER,
    };
    AUTO(kube_response_free) struct kube_response response = { 0 };
    if (kube_request_send(kube, kube_transport_send, &request, &response, err) < 0)
        return -1;
    return kube_parse_object(&kube->config, buf_str(&response.body), response.body.len, out, err);
}

static int call(struct kube *kube, const char *method, const char *path, const char *body_type,
                const json_t *body, json_t **out, struct error *err)
{
    AUTO_JSON json_t *object = NULL;
    if (call_for_whole_object(kube, method, path, body_type, body, &object, err) < 0)
        return -1;
    kube_strip_managed_fields(object);
    if (out)
        *out = STEAL(object);
    return 0;
}

/* Adds the field manager and strict validation to the query in `path`, and sends the request. */
static int write_object(struct kube *kube, const char *method, struct buf *path,
                        const char *body_type, const json_t *body, json_t **out, struct error *err)
{
    url_add_query(path, "fieldManager", KUBE_FIELD_MANAGER);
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

static int review_self(struct kube *kube, const char *version, json_t **out, struct error *err)
{
    const struct kube_kind *kind = &kube_self_reviews;
    AUTO_FREE char *path = xasprintf("/apis/%s/%s/%s", kind->group, version, kind->plural);
    AUTO_JSON json_t *review =
        json_pack("{ss++ ss}", "apiVersion", kind->group, "/", version, "kind", kind->name);
    return call(kube, "POST", path, JSON_TYPE, review, out, err);
}

/* Kubernetes 1.27 has only the beta version. */
int kube_who_am_i(struct kube *kube, json_t **out, struct error *err)
{
    AUTO_JSON json_t *answer = NULL;
    if (review_self(kube, kube_self_reviews.version, &answer, err) < 0 &&
        (err->kind != ERR_NOT_FOUND || review_self(kube, "v1beta1", &answer, err) < 0))
        return -1;
    *out = json_incref(json_at(answer, "status.userInfo"));
    return 0;
}

int kube_api_groups(struct kube *kube, json_t **out, struct error *err)
{
    return call(kube, "GET", "/apis", NULL, NULL, out, err);
}

int kube_get(struct kube *kube, const struct kube_kind *kind, const char *name, json_t **out,
             struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    if (kube_path_add_object(&path, kind, kube->config.target.namespace, name, err) < 0)
        return -1;
    return call(kube, "GET", buf_str(&path), NULL, NULL, out, err);
}

int kube_get_with_managers(struct kube *kube, const struct kube_kind *kind, const char *name,
                           json_t **out, struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    if (kube_path_add_object(&path, kind, kube->config.target.namespace, name, err) < 0)
        return -1;
    return call_for_whole_object(kube, "GET", buf_str(&path), NULL, NULL, out, err);
}

int kube_list(struct kube *kube, const struct kube_kind *kind, struct kube_selector selector,
              json_t **out, struct error *err)
{
    return kube_list_pages(kube, kind, selector, CANCEL_NEVER, out, NULL, err);
}

static int create(struct kube *kube, const json_t *object, const char *dry_run, json_t **out,
                  struct error *err)
{
    const struct kube_kind *kind;
    AUTO(buf_free) struct buf path = { 0 };
    if (kind_of(object, &kind, err) < 0 ||
        kube_path_add_collection(&path, kind, kube->config.target.namespace, err) < 0)
        return -1;
    url_add_query(&path, "dryRun", dry_run);
    return write_object(kube, "POST", &path, JSON_TYPE, object, out, err);
}

int kube_create(struct kube *kube, const json_t *object, json_t **out, struct error *err)
{
    return create(kube, object, NULL, out, err);
}

int kube_create_dry_run(struct kube *kube, const json_t *object, json_t **out, struct error *err)
{
    return create(kube, object, "All", out, err);
}

static int apply(struct kube *kube, const json_t *object, const char *dry_run, json_t **out,
                 struct error *err)
{
    const struct kube_kind *kind;
    const char *name = json_text_at(object, "metadata.name");
    AUTO(buf_free) struct buf path = { 0 };
    if (kind_of(object, &kind, err) < 0 ||
        kube_path_add_object(&path, kind, kube->config.target.namespace, name ? name : "", err) < 0)
        return -1;
    url_add_query(&path, "force", "true");
    url_add_query(&path, "dryRun", dry_run);
    return write_object(kube, "PATCH", &path, APPLY_TYPE, object, out, err);
}

int kube_apply(struct kube *kube, const json_t *object, json_t **out, struct error *err)
{
    return apply(kube, object, NULL, out, err);
}

int kube_apply_dry_run(struct kube *kube, const json_t *object, struct error *err)
{
    return apply(kube, object, "All", NULL, err);
}

static int send_patch(struct kube *kube, const struct kube_kind *kind, const char *name,
                      const char *type, const json_t *patch, json_t **out, struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    if (kube_path_add_object(&path, kind, kube->config.target.namespace, name, err) < 0)
        return -1;
    return write_object(kube, "PATCH", &path, type, patch, out, err);
}

int kube_patch(struct kube *kube, const struct kube_kind *kind, const char *name,
               const json_t *patch, json_t **out, struct error *err)
{
    return send_patch(kube, kind, name, MERGE_TYPE, patch, out, err);
}

int kube_patch_strategic(struct kube *kube, const struct kube_kind *kind, const char *name,
                         const json_t *patch, json_t **out, struct error *err)
{
    return send_patch(kube, kind, name, STRATEGIC_MERGE_TYPE, patch, out, err);
}

int kube_scale_deployment(struct kube *kube, const char *name, int replicas, struct error *err)
{
    AUTO_FREE char *scale = xasprintf("%s/scale", name);
    AUTO_JSON json_t *patch = json_pack("{s{si}}", "spec", "replicas", replicas);
    return kube_patch(kube, &kube_deployments, scale, patch, NULL, err);
}

int kube_delete(struct kube *kube, const struct kube_kind *kind, const char *name, bool force,
                struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    if (kube_path_add_object(&path, kind, kube->config.target.namespace, name, err) < 0)
        return -1;
    url_add_query(&path, "propagationPolicy", "Background");
    url_add_query(&path, "gracePeriodSeconds", force ? "0" : NULL);
    if (call(kube, "DELETE", buf_str(&path), NULL, NULL, NULL, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    return 0;
}
