#include "platform/kubernetes/api/list.h"

#include "base/test_override.h"
#include "platform/kubernetes/api/resource_path.h"

#define PAGE_OBJECTS 500
#define MAX_PAGES 2000
#define MAX_BYTES (256 * MIB)
#define MAX_RESTARTS 3

struct listing {
    struct kube *kube;
    const struct kube_kind *kind;
    struct cancel cancel;
    struct buf first_path;
    json_t *objects;
    json_t *page; /* the latest page */
    size_t bytes;
    bool expired; /* the continue token has expired, so the list must start again */
};

static void listing_free(struct listing *listing)
{
    buf_free(&listing->first_path);
    json_decref(listing->objects);
    json_decref(listing->page);
}
DEFINE_AUTO_STRUCT(struct listing, listing_free)

static int fetch_page(struct listing *listing, const char *token, struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    buf_adds(&path, buf_str(&listing->first_path));
    url_add_query(&path, "continue", token);
    const struct kube_request request = {
        .method = "GET",
        .path = buf_str(&path),
        .cancel = listing->cancel,
    };
    AUTO(kube_response_free) struct kube_response response = { 0 };
    int result = kube_request_send(listing->kube, kube_transport_send, &request, &response, err);
    listing->expired = response.status == HTTP_GONE;
    listing->bytes += response.body.len;
    json_decref(STEAL(listing->page));
    if (result < 0 || kube_parse_object(&listing->kube->config, buf_str(&response.body),
                                        response.body.len, &listing->page, err) < 0)
        return -1;

    const json_t *items = json_object_get(listing->page, "items");
    if (!items) {
        kube_bad_response_error(&listing->kube->config, err);
        return -1;
    }

    /* The items of a list have no kind or apiVersion, unlike objects that are fetched singly. */
    size_t i;
    json_t *object;
    json_array_foreach (items, i, object) {
        json_object_set(object, "apiVersion", json_object_get(listing->page, "apiVersion"));
        json_object_set_new(object, "kind", json_string(listing->kind->name));
        kube_strip_managed_fields(object);
        json_array_append(listing->objects, object);
    }
    return 0;
}

static int fetch_pages(struct listing *listing, struct error *err)
{
    json_array_clear(listing->objects);
    listing->bytes = 0;
    const char *token = NULL;
    for (int pages = 0; pages < MAX_PAGES && listing->bytes <= MAX_BYTES; pages++) {
        if (fetch_page(listing, token, err) < 0)
            return -1;
        token = json_text_at(listing->page, "metadata.continue");
        if (!token || !*token)
            return 0;
    }
    return error_set(err, ERR_SYSTEM, "%s lists more %s than the limit of %d pages or %ld MiB",
                     listing->kube->config.label, listing->kind->plural, MAX_PAGES,
                     MAX_BYTES / MIB);
}

int kube_list_pages(struct kube *kube, const struct kube_kind *kind, struct kube_selector selector,
                    struct cancel cancel, json_t **out, struct buf *version, struct error *err)
{
    AUTO(listing_free)
    struct listing listing = {
        .kube = kube,
        .kind = kind,
        .cancel = cancel,
        .objects = json_array(),
    };
    if (kube_path_add_collection(&listing.first_path, kind, kube->config.target.namespace, err) < 0)
        return -1;
    kube_path_add_selector(&listing.first_path, selector);
    AUTO_FREE char *limit =
        xasprintf("%d", (int)test_override_int("KUBE_PAGE_OBJECTS", PAGE_OBJECTS));
    url_add_query(&listing.first_path, "limit", limit);

    for (int restarts = 0; fetch_pages(&listing, err) < 0; restarts++)
        if (!listing.expired || restarts == MAX_RESTARTS)
            return -1;
    const char *latest = json_text_at(listing.page, "metadata.resourceVersion");
    if (version && latest)
        buf_adds(version, latest);
    if (out)
        *out = STEAL(listing.objects);
    return 0;
}
