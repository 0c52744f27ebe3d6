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

static int call_on_blob(struct registry *registry, const char *method, struct blob blob,
                        struct registry_response *reply, struct error *err)
{
    AUTO_FREE char *path = xasprintf("blobs/%s", blob.digest.text);
    return registry_call(registry, (struct registry_request){ .method = method, .url = path },
                         reply, err);
}

int blobs_has(struct registry *registry, struct blob blob, bool *out, struct error *err)
{
    AUTO(reply_free) struct registry_response reply = { 0 };
    *out = call_on_blob(registry, "HEAD", blob, &reply, err) == 0;

    /* A reply to HEAD cannot say why it refuses. The reply to the upload that follows will. */
    return *out || (reply.status / 100 == 4 && err->kind != ERR_TRANSIENT) ? 0 : -1;
}

/* The registry would clear it away in time. */
static void cancel_upload(struct registry *registry, const char *place)
{
    AUTO(reply_free) struct registry_response reply = { 0 };
    struct error harmless;
    if (registry_call_once(registry, (struct registry_request){ .method = "DELETE", .url = place },
                           &reply, &harmless) < 0)
        return;
}

int blobs_mount(struct registry *registry, struct blob blob, const char *from, bool *mounted,
                struct error *err)
{
    AUTO(reply_free) struct registry_response reply = { 0 };
    AUTO_FREE char *path = xasprintf(UPLOADS "?mount=%s&from=%s", blob.digest.text, from);
    registry_set_source(registry, from);
    int result = registry_call(
        registry, (struct registry_request){ .method = "POST", .url = path, .body = NO_BODY },
        &reply, err);
    *mounted = result == 0 && reply.status == 201;
    if (!*mounted)
        registry_set_source(registry, NULL);
    if (result == 0 && !*mounted && reply.location)
        cancel_upload(registry, reply.location);
    return result < 0 && err->kind == ERR_TRANSIENT ? -1 : 0;
}

struct upload {
    struct registry *registry;
    struct blob blob;
    struct file_part rest; /* what the registry does not have */
    char *place;           /* the URL for the next request; NULL before the first */
    struct registry_response reply;
};

static void upload_free(struct upload *upload)
{
    free(upload->place);
    reply_free(&upload->reply);
}
DEFINE_AUTO_STRUCT(struct upload, upload_free)

static int step(struct upload *upload, struct registry_request exchange, struct error *err)
{
    if (registry_call_once(upload->registry, exchange, &upload->reply, err) < 0)
        return -1;
    if (upload->reply.location)
        xstrset(&upload->place, upload->reply.location);
    return upload->place ? 0 : error_set(err, ERR_SYSTEM, "the registry names no place to upload");
}

static int begin(struct upload *upload, struct error *err)
{
    xstrset(&upload->place, NULL);
    upload->rest.offset = 0;
    if (step(upload, (struct registry_request){ .method = "POST", .url = UPLOADS, .body = NO_BODY },
             err) == 0)
        return 0;
    if (err->kind != ERR_NOT_FOUND)
        return -1;
    return error_set(err, ERR_NOT_FOUND,
                     "%s; check the profile's `registry`, and create the repository %s if this "
                     "registry makes none by itself",
                     err->message, upload->registry->name.repository);
}

/* Not every registry can say how much it has, and "0-0" stands for nothing as well as one byte. */
static bool find_offset(struct upload *upload)
{
    struct error unknown;
    if (step(upload, (struct registry_request){ .method = "GET", .url = upload->place }, &unknown) <
        0)
        return false;
    const char *last = upload->reply.range ? text_after(upload->reply.range, "0-") : NULL;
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
        .method = "PATCH", .url = upload->place, .body_type = RAW_BYTES, .upload = &upload->rest
    };
    if (upload->rest.offset < upload->rest.size && step(upload, patch, err) < 0)
        return -1;
    AUTO(buf_free) struct buf url = { 0 };
    buf_adds(&url, upload->place);
    url_add_query(&url, "digest", upload->blob.digest.text);
    const struct file_part nothing = { upload->rest.fd, .size = 0 };
    const struct registry_request put = {
        .method = "PUT", .url = url.data, .body_type = RAW_BYTES, .upload = &nothing
    };
    return step(upload, put, err);
}

static int try_upload(struct upload *upload, struct error *err)
{
    bool is_there = false;
    if (upload->place && blobs_has(upload->registry, upload->blob, &is_there, err) < 0)
        return -1;
    if (is_there)
        return 0;
    if (upload->place && find_offset(upload)) {
        int result = send_rest(upload, err);
        if (result == 0 || err->kind == ERR_TRANSIENT)
            return result;
    }
    if (begin(upload, err) < 0)
        return -1;
    int result = send_rest(upload, err);

    /* The registry has restarted, or libcurl has repeated a request whose reply was lost. */
    if (result < 0 && (upload->reply.status == 404 || upload->reply.status == 416))
        err->kind = ERR_TRANSIENT;
    return result;
}

int blobs_upload(struct registry *registry, struct blob blob, int fd, struct progress progress,
                 struct error *err)
{
    AUTO(upload_free)
    struct upload upload = { registry, blob, .rest = { fd, 0, blob.size, progress } };
    int64_t furthest = 0;
    for (int failures = 0; try_upload(&upload, err) < 0;) {
        failures = upload.rest.offset > furthest ? 0 : failures;
        furthest = MAX(furthest, upload.rest.offset);
        if (!registry_should_retry(&failures, &upload.reply, err))
            return -1;
    }
    return 0;
}

static int check_digest(const struct registry *registry, struct blob blob, struct digest found,
                        struct error *err)
{
    if (digest_equal(&found, &blob.digest))
        return 0;
    return error_set(err, ERR_SYSTEM,
                     "what %s sent for %s does not match that digest; try again, and if it "
                     "persists, push the image anew",
                     registry->name.host, blob.digest.text);
}

static int fetch_rest(struct registry *registry, struct blob blob, struct file_part rest,
                      struct error *err)
{
    AUTO_FREE char *path = xasprintf("blobs/%s", blob.digest.text);
    AUTO(reply_free) struct registry_response reply = { 0 };
    const struct registry_request get = { .method = "GET", .url = path, .download = &rest };
    rest.offset = lseek(rest.fd, 0, SEEK_END);
    for (int failures = 0;
         rest.offset < blob.size && registry_call_once(registry, get, &reply, err) < 0;) {
        int64_t have = lseek(rest.fd, 0, SEEK_END);
        failures = have > rest.offset ? 0 : failures;
        rest.offset = have;
        if (!registry_should_retry(&failures, &reply, err))
            return -1;
    }
    return 0;
}

int blobs_download(struct registry *registry, struct blob blob, const char *path,
                   struct progress progress, struct error *err)
{
    AUTO_FREE char *draft = xasprintf("%s.part", path);
    AUTO_FD int fd = open(draft, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return error_errno(err, errno, "create %s", draft);
    if (access(path, F_OK) == 0)
        return 0; /* Another build had the lock. */

    AUTO(sha256_free) struct sha256 hash = { 0 };
    if (fetch_rest(registry, blob, (struct file_part){ fd, 0, blob.size, progress }, err) < 0 ||
        sha256_add_file(&hash, draft, err) < 0)
        return -1;
    if (check_digest(registry, blob, sha256_finish(&hash), err) < 0) {
        unlink(draft);
        return -1;
    }
    return rename(draft, path) < 0 ? error_errno(err, errno, "create %s", path) : 0;
}

int blobs_read(struct registry *registry, struct blob blob, struct buf *out, struct error *err)
{
    AUTO(reply_free) struct registry_response reply = { 0 };
    if (call_on_blob(registry, "GET", blob, &reply, err) < 0 ||
        check_digest(registry, blob, sha256_of(buf_str(&reply.body), reply.body.len), err) < 0)
        return -1;
    buf_add(out, reply.body.data, reply.body.len);
    return 0;
}

int blobs_write(struct registry *registry, const char *text, struct blob *out, struct error *err)
{
    size_t len = strlen(text);
    *out = (struct blob){ sha256_of(text, len), (int64_t)len };
    AUTO_FD int fd = fd_holding("blob", text, len);
    if (fd < 0)
        return error_errno(err, errno, "hold the image's config");
    bool is_there;
    if (blobs_has(registry, *out, &is_there, err) < 0)
        return -1;
    return is_there ? 0 : blobs_upload(registry, *out, fd, (struct progress){ 0 }, err);
}
