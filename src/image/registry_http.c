#include "image/registry_http.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/test_override.h"
#include "base/text.h"
#include "http/curl_setup.h"
#include "http/message.h"
#include "http/proxy.h"

#define MAX_REDIRECTS 10
#define CONNECT_TIMEOUT_MS (15 * SECOND_MS)
#define BUFFER_BYTES (512 * KIB)
#define SILENCE_SECONDS 60

/* A registry may take minutes to check and move a large layer before it answers. */
#define UPLOAD_SILENCE_SECONDS 600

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
    int64_t start = http_curl_status(hop->easy) == 206 ? part->offset : 0;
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
    if (hop->exchange->download && http_curl_status(hop->easy) / 100 == 2)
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
    http_curl_configure(easy, CONNECT_TIMEOUT_MS, &(struct http_tls){ 0 });
    curl_easy_setopt(easy, CURLOPT_URL, hop->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, HTTP_USER_AGENT);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME,
                     (long)test_override_int("REGISTRY_SILENCE_S", silence));
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, BUFFER_BYTES);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, BUFFER_BYTES);
    if (proxy_is_bypassed(&hop->server, ""))
        http_curl_set_proxy(easy, NULL);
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

static struct curl_slist *set_headers(const struct hop *hop)
{
    const struct registry_request *exchange = hop->exchange;
    AUTO(strlist_free) struct strlist lines = { 0 };
    strlist_add(&lines, "Expect:");
    strlist_addf(&lines, "Content-Type: %s", exchange->body_type ? exchange->body_type : "");
    if (exchange->accept)
        strlist_addf(&lines, "Accept: %s", exchange->accept);
    if (exchange->authorization && !hop->reply->is_foreign)
        strlist_addf(&lines, "Authorization: %s", exchange->authorization);
    if (exchange->download && exchange->download->offset > 0)
        strlist_addf(&lines, "Range: bytes=%" PRId64 "-", exchange->download->offset);
    if (exchange->upload && exchange->upload->offset > 0)
        strlist_addf(&lines, "Content-Range: %" PRId64 "-%" PRId64, exchange->upload->offset,
                     exchange->upload->size - 1);
    return http_curl_set_headers(hop->easy, &lines);
}

static void read_headers(const struct hop *hop)
{
    struct registry_response *reply = hop->reply;
    AUTO_FREE char *location = http_curl_header(hop->easy, "Location");
    AUTO_FREE char *retry_after = http_curl_header(hop->easy, "Retry-After");
    reply->location = location ? url_resolve(hop->url, location) : NULL;
    reply->challenge = http_curl_header(hop->easy, "WWW-Authenticate");
    reply->digest = http_curl_header(hop->easy, "Docker-Content-Digest");
    reply->range = http_curl_header(hop->easy, "Range");
    http_parse_retry_after(retry_after, &reply->retry_after_ms);
}

static int explain(const struct hop *hop, CURLcode code, const char *detail)
{
    const struct url *server = &hop->server;
    if (http_curl_is_untrusted(code))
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
    struct curl_slist *headers = set_headers(hop);
    set_connection(hop);
    set_bodies(hop);
    curl_easy_setopt(hop->easy, CURLOPT_ERRORBUFFER, detail);
    CURLcode code = curl_easy_perform(hop->easy);
    reply->status = http_curl_status(hop->easy);
    read_headers(hop);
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
        !url_parse(&arena, hop->url, "https", &hop->server) || !url_is_http(server))
        return error_set(hop->err, ERR_SYSTEM,
                         "the registry's address, or one that it names, is no HTTP URL");
    if (url_is_secure(&origin) && !url_is_secure(server))
        return error_set(hop->err, ERR_SYSTEM, "%s leads on to %s without TLS, which is not safe",
                         origin.host, server->host);
    hop->reply->is_foreign = !url_same_origin(&origin, server);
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
    if (!session->easy)
        session->easy = http_curl_new();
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
    buf_free(&reply->body);
    *reply = (struct registry_response){ 0 };
}

void session_free(struct session *session)
{
    curl_easy_cleanup(STEAL(session->easy));
}
