#include "image/registry_http.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/ca_bundle.h"
#include "base/fs.h"
#include "base/test_override.h"
#include "base/text.h"
#include "http/proxy.h"
#include "platform/kubernetes/api/curl_setup.h"

#define MAX_REDIRECTS 10
#define CONNECT_SECONDS 15L
#define BUFFER_BYTES (512 * KIB)
#define SILENCE_SECONDS 60

/* A registry may take minutes to check and move a large layer before it answers. */
#define UPLOAD_SILENCE_SECONDS 600

DEFINE_AUTO(CURLU, curl_url_cleanup)
DEFINE_AUTO(struct curl_slist, curl_slist_free_all)

/* The request to one URL. */
struct hop {
    const struct registry_request *exchange;
    struct registry_response *reply;
    CURL *easy;
    const char *url;
    struct url server;
    int64_t moved_bytes; /* of the file's part */
    bool failed;         /* a callback has set `err` */
    struct error *err;
};

static int status_of(CURL *easy)
{
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static void advance(struct hop *hop, const struct file_part *part, int64_t start, size_t len)
{
    hop->moved_bytes += (int64_t)len;
    if (part->progress.show)
        part->progress.show(part->progress.context, start + hop->moved_bytes, part->size);
}

static size_t on_send(char *data, size_t size, size_t count, void *context)
{
    struct hop *hop = context;
    const struct file_part *part = hop->exchange->upload;
    ssize_t got = pread(part->fd, data, size * count, part->offset + hop->moved_bytes);
    if (got < 0) {
        hop->failed = error_errno(hop->err, errno, "read a layer from the cache");
        return CURL_READFUNC_ABORT;
    }
    advance(hop, part, part->offset, (size_t)got);
    return (size_t)got;
}

/* A server that knows no ranges sends the whole file. */
static int save(struct hop *hop, const struct file_part *part, const char *data, size_t len)
{
    int64_t start = status_of(hop->easy) == 206 ? part->offset : 0;
    if (start + hop->moved_bytes + (int64_t)len > part->size)
        return error_set(hop->err, ERR_SYSTEM, "%s sent more than the size that the image lists",
                         hop->server.host);
    if (lseek(part->fd, start + hop->moved_bytes, SEEK_SET) < 0 ||
        !fd_write_all(part->fd, data, len))
        return error_errno(hop->err, errno, "write a layer to the cache");
    advance(hop, part, start, len);
    return 0;
}

static size_t on_receive(char *data, size_t size, size_t count, void *context)
{
    struct hop *hop = context;
    size_t len = size * count;
    if (hop->exchange->download && status_of(hop->easy) / 100 == 2)
        hop->failed = save(hop, hop->exchange->download, data, len) < 0;
    else if (hop->reply->body.len + len > REGISTRY_HTTP_MAX_BYTES)
        hop->failed = error_set(hop->err, ERR_SYSTEM, "%s sent more than %ld MiB in one reply",
                                hop->server.host, REGISTRY_HTTP_MAX_BYTES / MIB);
    else
        buf_add(&hop->reply->body, data, len);
    return hop->failed ? CURL_WRITEFUNC_ERROR : len;
}

static void set_connection(const struct hop *hop)
{
    CURL *easy = hop->easy;
    int64_t silence = hop->exchange->upload ? UPLOAD_SILENCE_SECONDS : SILENCE_SECONDS;
    curl_easy_setopt(easy, CURLOPT_URL, hop->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "drover/" DROVER_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME,
                     (long)test_override_int("REGISTRY_SILENCE_S", silence));
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_CAINFO, ca_bundle_file());
    if (proxy_is_bypassed(&hop->server, ""))
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
}

static void set_bodies(struct hop *hop)
{
    const struct registry_request *exchange = hop->exchange;
    CURL *easy = hop->easy;
    if (exchange->upload) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE,
                         (curl_off_t)(exchange->upload->size - exchange->upload->offset));
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_send);
        curl_easy_setopt(easy, CURLOPT_READDATA, hop);
    } else if (exchange->body.data) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, exchange->body.data);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)exchange->body.len);
    }
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)text_equal(exchange->method, "HEAD"));
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, hop);
}

static struct curl_slist *list_headers(const struct registry_request *exchange, bool is_foreign)
{
    AUTO(strlist_free) struct strlist lines = { 0 };
    strlist_add(&lines, "Expect:");
    strlist_addf(&lines, "Content-Type: %s", exchange->body_type ? exchange->body_type : "");
    if (exchange->accept)
        strlist_addf(&lines, "Accept: %s", exchange->accept);
    if (exchange->authorization && !is_foreign)
        strlist_addf(&lines, "Authorization: %s", exchange->authorization);
    if (exchange->download && exchange->download->offset > 0)
        strlist_addf(&lines, "Range: bytes=%" PRId64 "-", exchange->download->offset);
    if (exchange->upload && exchange->upload->offset > 0)
        strlist_addf(&lines, "Content-Range: %" PRId64 "-%" PRId64, exchange->upload->offset,
                     exchange->upload->size - 1);
    struct curl_slist *list = NULL;
    for (size_t i = 0; i < lines.len; i++)
        list = curl_slist_append(list, lines.items[i]);
    return list;
}

/* Repeats are joined by commas. */
static char *read_header(CURL *easy, const char *name)
{
    struct buf joined = { 0 };
    struct curl_header *header;
    for (size_t i = 0; curl_easy_header(easy, name, i, CURLH_HEADER, -1, &header) == CURLHE_OK; i++)
        buf_addf(&joined, "%s%s", i ? "," : "", header->value);
    return joined.data;
}

static char *read_location(const struct hop *hop)
{
    AUTO_FREE char *given = read_header(hop->easy, "Location");
    AUTO(curl_url_cleanup) CURLU *url = curl_url();
    char *resolved = NULL;
    if (!given || curl_url_set(url, CURLUPART_URL, hop->url, 0) != CURLUE_OK ||
        curl_url_set(url, CURLUPART_URL, given, 0) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_URL, &resolved, 0) != CURLUE_OK)
        return NULL;
    char *copy = xstrdup(resolved);
    curl_free(resolved);
    return copy;
}

static int explain(const struct hop *hop, CURLcode code, const char *detail)
{
    const struct url *server = &hop->server;
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return error_set(hop->err, ERR_SYSTEM,
                         "cannot trust %s:%s: %s; for a private authority, set SSL_CERT_FILE to "
                         "its certificate",
                         server->host, server->port, detail);
    if (code == CURLE_SSL_CONNECT_ERROR && strstr(detail, "wrong version number"))
        return error_set(hop->err, ERR_INVALID,
                         "%s:%s does not speak TLS; to use plain HTTP, put http:// before it in "
                         "the profile's `registry`",
                         server->host, server->port);
    return error_set(hop->err, ERR_TRANSIENT,
                     "cannot reach %s:%s: %s; check the address and the network", server->host,
                     server->port, detail);
}

static int perform(struct hop *hop)
{
    struct registry_response *reply = hop->reply;
    char detail[CURL_ERROR_SIZE] = "";
    AUTO(curl_slist_free_all)
    struct curl_slist *headers = list_headers(hop->exchange, reply->is_foreign);
    set_connection(hop);
    set_bodies(hop);
    curl_easy_setopt(hop->easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(hop->easy, CURLOPT_ERRORBUFFER, detail);
    CURLcode code = curl_easy_perform(hop->easy);
    reply->status = status_of(hop->easy);
    reply->location = read_location(hop);
    reply->challenge = read_header(hop->easy, "WWW-Authenticate");
    reply->digest = read_header(hop->easy, "Docker-Content-Digest");
    reply->range = read_header(hop->easy, "Range");
    reply->retry_after = read_header(hop->easy, "Retry-After");
    curl_easy_reset(hop->easy);
    if (hop->failed)
        return -1;

    /* A server that refuses an upload may hang up before it has read it. */
    if (code == CURLE_OK || reply->status >= 400)
        return 0;
    return explain(hop, code, *detail ? detail : curl_easy_strerror(code));
}

static int visit(struct hop *hop)
{
    const struct registry_request *exchange = hop->exchange;
    AUTO(arena_free) struct arena arena = { 0 };
    struct url origin;
    const struct url *server = &hop->server;
    if (!url_parse(&arena, exchange->origin, "https", &origin) ||
        !url_parse(&arena, hop->url, "https", &hop->server) ||
        !(url_is_secure(server) || text_equal(server->scheme, "http")))
        return error_set(hop->err, ERR_SYSTEM,
                         "the registry's address, or one that it names, is no HTTP URL");
    if (url_is_secure(&origin) && !url_is_secure(server))
        return error_set(hop->err, ERR_SYSTEM, "%s leads on to %s without TLS, which is not safe",
                         origin.host, server->host);
    hop->reply->is_foreign = !text_equal(origin.scheme, server->scheme) ||
                             !text_equal(origin.host, server->host) ||
                             !text_equal(origin.port, server->port);
    if (hop->reply->is_foreign && exchange->body_is_secret)
        return error_set(hop->err, ERR_SYSTEM,
                         "%s:%s redirects a login to %s:%s, where credentials are not sent",
                         origin.host, origin.port, server->host, server->port);
    return perform(hop);
}

static bool redirects(const struct registry_response *reply)
{
    return reply->status / 100 == 3 && reply->location;
}

int registry_http_send(struct session *session, const struct registry_request *exchange,
                       struct registry_response *reply, struct error *err)
{
    kube_curl_init_libraries();
    session->easy = session->easy ? session->easy : curl_easy_init();
    if (!session->easy)
        return error_set(err, ERR_SYSTEM, "libcurl cannot start");
    AUTO_FREE char *url = xstrdup(exchange->url);
    for (int count = 0; count <= MAX_REDIRECTS; count++) {
        reply_free(reply);
        if (visit(&(struct hop){ exchange, reply, session->easy, url, .err = err }) < 0)
            return -1;
        if (!redirects(reply))
            return 0;
        xstrset(&url, reply->location);
    }
    return error_set(err, ERR_SYSTEM, "the registry redirects more than %d times", MAX_REDIRECTS);
}

void reply_free(struct registry_response *reply)
{
    free(reply->location);
    free(reply->challenge);
    free(reply->digest);
    free(reply->range);
    free(reply->retry_after);
    buf_free(&reply->body);
    *reply = (struct registry_response){ 0 };
}

void session_free(struct session *session)
{
    curl_easy_cleanup(STEAL(session->easy));
}
