#include "image/registry_blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/text.h"
#include "http/url.h"

#define UPLOADS "blobs/uploads/"
#define RAW_BYTES "application/octet-stream"
#define NO_BODY ((struct bytes){ "", 0 })

static int call_on_blob(struct registry *registry, const char *method, struct oci_blob blob,
                        struct registry_response *response, struct error *err)
{
    AUTO_FREE char *path = xasprintf("blobs/%s", blob.digest.text);
    return registry_call(registry, (struct registry_request){ .method = method, .url = path },
                         response, err);
}

int registry_has_blob(struct registry *registry, struct oci_blob blob, bool *out, struct error *err)
{
    AUTO(registry_response_free) struct registry_response response = { 0 };
    *out = call_on_blob(registry, "HEAD", blob, &response, err) == 0;

    /* A response to HEAD has no body to explain a refusal. The upload that follows will get one. */
    return *out || (response.status / 100 == 4 && err->kind != ERR_TRANSIENT) ? 0 : -1;
}

/* A failure does not matter, since the registry removes abandoned uploads in time. */
static void cancel_upload(struct registry *registry, const char *location)
{
    AUTO(registry_response_free) struct registry_response response = { 0 };
    struct error ignored;
    if (registry_call_once(registry,
                           (struct registry_request){ .method = "DELETE", .url = location },
                           &response, &ignored) < 0)
        return;
}

int registry_mount_blob(struct registry *registry, struct oci_blob blob, const char *from,
                        bool *mounted, struct error *err)
{
    AUTO(registry_response_free) struct registry_response response = { 0 };
    AUTO_FREE char *path = xasprintf(UPLOADS "?mount=%s&from=%s", blob.digest.text, from);
    registry_set_mount_source(registry, from);
    int result = registry_call(
        registry, (struct registry_request){ .method = "POST", .url = path, .body = NO_BODY },
        &response, err);
    *mounted = result == 0 && response.status == 201;
    if (!*mounted)
        registry_set_mount_source(registry, NULL);
    if (result == 0 && !*mounted && response.location)
        cancel_upload(registry, response.location);
    return result < 0 && err->kind == ERR_TRANSIENT ? -1 : 0;
}

struct upload {
    struct registry *registry;
    struct oci_blob blob;
    struct file_part rest; /* what the registry does not have */
    char *location;        /* the URL for the next request; NULL before the first */
    struct registry_response response;
};

static void upload_free(struct upload *upload)
{
    free(upload->location);
    registry_response_free(&upload->response);
}
DEFINE_AUTO_STRUCT(struct upload, upload_free)

static int send_upload_request(struct upload *upload, struct registry_request request,
                               struct error *err)
{
    if (registry_call_once(upload->registry, request, &upload->response, err) < 0)
        return -1;
    if (upload->response.location)
        xstrset(&upload->location, upload->response.location);
    return upload->location ? 0
                            : error_set(err, ERR_SYSTEM, "the registry names no place to upload");
}

static int begin(struct upload *upload, struct error *err)
{
    xstrset(&upload->location, NULL);
    upload->rest.offset = 0;
    if (send_upload_request(
            upload, (struct registry_request){ .method = "POST", .url = UPLOADS, .body = NO_BODY },
            err) == 0)
        return 0;
    if (err->kind != ERR_NOT_FOUND)
        return -1;
    return error_set(err, ERR_NOT_FOUND,
                     "%s; check the profile's `registry`, and create the repository %s if this "
                     "registry makes none by itself",
                     err->message, upload->registry->name.repository);
}

/* Not every registry reports how much it has received, and "0-0" means either nothing or one
 * byte. */
static bool find_offset(struct upload *upload)
{
    struct error unknown;
    if (send_upload_request(upload,
                            (struct registry_request){ .method = "GET", .url = upload->location },
                            &unknown) < 0)
        return false;
    const char *last = upload->response.range ? text_after(upload->response.range, "0-") : NULL;
    int64_t offset;
    if (!last || !number_parse_int(last, &offset) || offset <= 0 || offset >= upload->rest.size)
        return false;
    upload->rest.offset = offset + 1;
    return true;
}

/* All that is left goes in one PATCH, as Docker sends it, since some registries take no chunks. */
static int send_rest(struct upload *upload, struct error *err)
{
    const struct registry_request patch = {
        .method = "PATCH", .url = upload->location, .body_type = RAW_BYTES, .upload = &upload->rest
    };
    if (upload->rest.offset < upload->rest.size && send_upload_request(upload, patch, err) < 0)
        return -1;
    AUTO(buf_free) struct buf url = { 0 };
    buf_adds(&url, upload->location);
    url_add_query(&url, "digest", upload->blob.digest.text);
    const struct file_part nothing = { upload->rest.fd, .size = 0 };
    const struct registry_request put = {
        .method = "PUT", .url = url.data, .body_type = RAW_BYTES, .upload = &nothing
    };
    return send_upload_request(upload, put, err);
}

static int try_upload(struct upload *upload, struct error *err)
{
    bool exists = false;
    if (upload->location && registry_has_blob(upload->registry, upload->blob, &exists, err) < 0)
        return -1;
    if (exists)
        return 0;
    if (upload->location && find_offset(upload)) {
        int result = send_rest(upload, err);
        if (result == 0 || err->kind == ERR_TRANSIENT)
            return result;
    }
    if (begin(upload, err) < 0)
        return -1;
    int result = send_rest(upload, err);

    /* The registry has restarted, or libcurl has repeated a request whose response was lost. */
    if (result < 0 && (upload->response.status == 404 || upload->response.status == 416))
        err->kind = ERR_TRANSIENT;
    return result;
}

int registry_upload_blob(struct registry *registry, struct oci_blob blob, int fd,
                         struct layer_progress progress, struct error *err)
{
    AUTO(upload_free)
    struct upload upload = { registry, blob, .rest = { fd, 0, blob.size, progress } };
    int64_t furthest = 0;
    for (int failures = 0; try_upload(&upload, err) < 0;) {
        failures = upload.rest.offset > furthest ? 0 : failures;
        furthest = MAX(furthest, upload.rest.offset);
        if (!registry_should_retry(&failures, &upload.response, err))
            return -1;
    }
    return 0;
}

static int check_digest(const struct registry *registry, struct oci_blob blob, struct digest found,
                        struct error *err)
{
    if (digest_equal(&found, &blob.digest))
        return 0;
    return error_set(err, ERR_SYSTEM,
                     "what %s sent for %s does not match that digest; try again, and if it "
                     "persists, push the image anew",
                     registry->name.host, blob.digest.text);
}

static int fetch_rest(struct registry *registry, struct oci_blob blob, struct file_part rest,
                      struct error *err)
{
    AUTO_FREE char *path = xasprintf("blobs/%s", blob.digest.text);
    AUTO(registry_response_free) struct registry_response response = { 0 };
    const struct registry_request get = { .method = "GET", .url = path, .download = &rest };
    rest.offset = lseek(rest.fd, 0, SEEK_END);
    for (int failures = 0;
         rest.offset < blob.size && registry_call_once(registry, get, &response, err) < 0;) {
        int64_t have = lseek(rest.fd, 0, SEEK_END);
        failures = have > rest.offset ? 0 : failures;
        rest.offset = have;
        if (!registry_should_retry(&failures, &response, err))
            return -1;
    }
    return 0;
}

int registry_download_blob(struct registry *registry, struct oci_blob blob, const char *path,
                           struct layer_progress progress, struct error *err)
{
    AUTO_FREE char *partial = xasprintf("%s.part", path);
    AUTO_FD int fd = open(partial, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return error_errno(err, errno, "create %s", partial);
    if (access(path, F_OK) == 0)
        return 0; /* Another build downloaded it while we waited for the lock. */

    AUTO(sha256_free) struct sha256 hash = { 0 };
    if (fetch_rest(registry, blob, (struct file_part){ fd, 0, blob.size, progress }, err) < 0 ||
        sha256_add_file(&hash, partial, err) < 0)
        return -1;
    if (check_digest(registry, blob, sha256_finish(&hash), err) < 0) {
        unlink(partial);
        return -1;
    }
    return rename(partial, path) < 0 ? error_errno(err, errno, "create %s", path) : 0;
}

int registry_read_blob(struct registry *registry, struct oci_blob blob, struct buf *out,
                       struct error *err)
{
    AUTO(registry_response_free) struct registry_response response = { 0 };
    if (call_on_blob(registry, "GET", blob, &response, err) < 0 ||
        check_digest(registry, blob, sha256_of(buf_str(&response.body), response.body.len), err) <
            0)
        return -1;
    buf_add(out, response.body.data, response.body.len);
    return 0;
}

int registry_write_blob(struct registry *registry, const char *text, struct oci_blob *out,
                        struct error *err)
{
    size_t len = strlen(text);
    *out = (struct oci_blob){ sha256_of(text, len), (int64_t)len };
    AUTO_FD int fd = fd_from_memory("blob", text, len);
    if (fd < 0)
        return error_errno(err, errno, "hold the image's config");
    bool exists;
    if (registry_has_blob(registry, *out, &exists, err) < 0)
        return -1;
    return exists ? 0 : registry_upload_blob(registry, *out, fd, (struct layer_progress){ 0 }, err);
}
