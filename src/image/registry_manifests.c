#include "image/registry_manifests.h"

#include <string.h>

#include "base/text.h"
#include "image/registry_blobs.h"

#define MAX_NESTED_INDEXES 3

static int call_on_manifest(struct registry *registry, const char *version,
                            struct registry_request request, struct registry_response *response,
                            struct error *err)
{
    AUTO_FREE char *path = xasprintf("manifests/%s", version);
    request.url = path;
    request.accept = oci_manifest_types;
    return registry_call(registry, request, response, err);
}

/* False if `claimed` is NULL or is not a SHA-256 digest. */
static bool contradicts(const char *claimed, const struct digest *actual)
{
    struct digest digest;
    return digest_parse(claimed, &digest) && !digest_equal(&digest, actual);
}

static int get_document(struct registry *registry, const char *version, json_t **out,
                        struct digest *out_digest, struct error *err)
{
    AUTO(registry_response_free) struct registry_response response = { 0 };
    if (call_on_manifest(registry, version, (struct registry_request){ .method = "GET" }, &response,
                         err) < 0)
        return err->kind != ERR_NOT_FOUND
                   ? -1
                   : error_set(err, ERR_NOT_FOUND, "%s; check the name and the tag", err->message);
    AUTO_JSON json_t *document = json_loadb(buf_str(&response.body), response.body.len, 0, NULL);
    struct digest digest = sha256_of(buf_str(&response.body), response.body.len);

    /* The digest of a schema 1 manifest leaves out its signature. That schema is refused later. */
    if (json_get_int(document, "schemaVersion") != 1 &&
        (contradicts(version, &digest) || contradicts(response.digest, &digest)))
        return error_set(err, ERR_SYSTEM, "the manifest that %s sent does not match its digest",
                         registry->name.host);
    *out = STEAL(document);
    *out_digest = digest;
    return 0;
}

static int get_manifest(struct registry *registry, const char *version, const char *architecture,
                        int depth, struct oci_image *image, struct error *err)
{
    AUTO_JSON json_t *document = NULL;
    struct digest own;
    struct digest chosen;
    if (get_document(registry, version, &document, &own, err) < 0)
        return -1;
    if (!oci_is_index(document) || depth == MAX_NESTED_INDEXES)
        return oci_read_manifest(document, image, err);
    if (oci_select_manifest(document, architecture, &chosen, err) < 0)
        return -1;
    return get_manifest(registry, chosen.text, architecture, depth + 1, image, err);
}

int registry_pull_image(struct registry *registry, const char *version, const char *architecture,
                        struct oci_image *image, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    if (get_manifest(registry, version, architecture, 0, image, err) < 0 ||
        registry_read_blob(registry, image->config_blob, &text, err) < 0)
        return -1;
    AUTO_JSON json_t *config = json_loadb(buf_str(&text), text.len, 0, NULL);
    return oci_read_config(config, architecture, image, err);
}

int registry_resolve_tag(struct registry *registry, const char *tag, struct digest *out,
                         struct error *err)
{
    AUTO_JSON json_t *document = NULL;
    return get_document(registry, tag, &document, out, err);
}

int registry_has_tag(struct registry *registry, const char *tag, bool *out, struct error *err)
{
    AUTO(registry_response_free) struct registry_response response = { 0 };
    *out = call_on_manifest(registry, tag, (struct registry_request){ .method = "HEAD" }, &response,
                            err) == 0;
    return *out || err->kind == ERR_NOT_FOUND ? 0 : -1;
}

int registry_push_image(struct registry *registry, const struct oci_image *image,
                        struct digest *out, struct error *err)
{
    AUTO_FREE char *config = oci_write_config(image);
    struct oci_blob config_blob;
    if (registry_write_blob(registry, config, &config_blob, err) < 0)
        return -1;
    AUTO_FREE char *manifest = oci_write_manifest(image, config_blob);
    *out = sha256_of(manifest, strlen(manifest));
    AUTO_FREE char *tag = xstrndup(digest_hex(out), IMAGE_TAG_DIGITS);

    /* A registry with immutable tags would refuse even the same manifest again. */
    AUTO(registry_response_free) struct registry_response response = { 0 };
    if (call_on_manifest(registry, tag, (struct registry_request){ .method = "HEAD" }, &response,
                         err) == 0 &&
        text_equal(response.digest, out->text))
        return 0;
    const struct registry_request put = { .method = "PUT",
                                          .body_type = oci_manifest_type(image),
                                          .body = { manifest, strlen(manifest) } };
    if (call_on_manifest(registry, tag, put, &response, err) < 0)
        return -1;
    if (contradicts(response.digest, out))
        return error_set(err, ERR_SYSTEM, "%s stored another manifest than the one it was sent",
                         registry->name.host);
    return 0;
}
