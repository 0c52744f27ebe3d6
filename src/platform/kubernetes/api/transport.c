#include "platform/kubernetes/api/transport.h"

#include "base/clock.h"
#include "base/test_override.h"
#include "platform/kubernetes/api/curl_handle.h"

#define PATIENCE_MS (15 * SECOND_MS)
#define WHOLE_REPLY_LIMIT_MS (5 * MINUTE_MS)

struct exchange {
    const struct http_request *request;
    struct http_reply *reply;
    struct kube_curl dial;
    struct curl_slist *headers;
    CURLM *multi;
    int64_t active_ms; /* when bytes last moved */
    curl_off_t sent_bytes;
    bool too_long;
};

void http_init(struct http *http, const struct access *access)
{
    *http = (struct http){ .access = access, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void http_free(struct http *http)
{
    for (size_t i = 0; i < http->idle_len; i++)
        curl_multi_cleanup(http->idle[i]);
    free(http->idle);
}

static CURLM *borrow_multi(struct http *http)
{
    pthread_mutex_lock(&http->lock);
    CURLM *multi = http->idle_len > 0 ? http->idle[--http->idle_len] : curl_multi_init();
    pthread_mutex_unlock(&http->lock);
    return multi;
}

static void return_multi(struct http *http, CURLM *multi)
{
    pthread_mutex_lock(&http->lock);
    PUSH(http->idle, http->idle_len, multi);
    pthread_mutex_unlock(&http->lock);
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct exchange *exchange = context;
    exchange->active_ms = clock_steady_ms();
    exchange->too_long = exchange->reply->body.len + size * count > HTTP_MAX_BODY_BYTES;
    if (exchange->too_long)
        return 0;
    buf_add(&exchange->reply->body, data, size * count);
    return size * count;
}

static void set_request(struct exchange *exchange, const struct credential *credential)
{
    const struct http_request *request = exchange->request;
    CURL *easy = exchange->dial.easy;
    AUTO(strlist_free) struct strlist headers = { 0 };
    kube_curl_add_headers(exchange->dial.access, credential, &headers);
    if (request->body) {
        strlist_addf(&headers, "Content-Type: %s", request->body_type);
        strlist_add(&headers, "Expect:"); /* which spares a large body a round trip */
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
    }
    exchange->headers = http_curl_set_headers(easy, &headers);

    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    if (!request->stream) {
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
        curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)WHOLE_REPLY_LIMIT_MS);
    }
}

static void note_progress(struct exchange *exchange)
{
    int status = http_curl_status(exchange->dial.easy);
    curl_off_t sent_bytes = 0;
    curl_easy_getinfo(exchange->dial.easy, CURLINFO_SIZE_UPLOAD_T, &sent_bytes);
    if (status != exchange->reply->status || sent_bytes != exchange->sent_bytes)
        exchange->active_ms = clock_steady_ms();
    exchange->reply->status = status;
    exchange->sent_bytes = sent_bytes;
}

static int conclude(struct exchange *exchange, CURLcode code, struct error *err)
{
    if (exchange->too_long)
        return error_set(err, ERR_SYSTEM, "%s sent more than the limit of %ld MiB in one reply",
                         exchange->dial.access->label, HTTP_MAX_BODY_BYTES / MIB);
    if (code != CURLE_OK) {
        kube_curl_explain(&exchange->dial, code, err);
        return -1;
    }
    AUTO_FREE char *retry_after = http_curl_header(exchange->dial.easy, "Retry-After");
    exchange->reply->has_retry_after =
        http_parse_retry_after(retry_after, &exchange->reply->retry_after_ms);
    return 0;
}

static int drive(struct exchange *exchange, struct error *err)
{
    const struct http_request *request = exchange->request;
    for (;;) {
        int count;
        CURLMcode code = curl_multi_perform(exchange->multi, &count);
        if (code != CURLM_OK)
            return error_set(err, ERR_SYSTEM, "libcurl: %s", curl_multi_strerror(code));
        note_progress(exchange);
        const struct http_stream *stream = exchange->reply->status == 200 ? request->stream : NULL;
        if (stream && stream->consume(stream->context, &exchange->reply->body, err) < 0)
            return -1;
        const CURLMsg *done = curl_multi_info_read(exchange->multi, &count);
        if (done)
            return conclude(exchange, done->data.result, err);

        int left_ms = clock_timeout_ms(exchange->active_ms +
                                       (stream ? stream->quiet_ms : http_patience_ms()));
        if (left_ms == 0) {
            http_explain_silence(exchange->dial.access, err);
            return -1;
        }
        struct curl_waitfd cancel = { .fd = request->cancel.fd, .events = CURL_WAIT_POLLIN };
        curl_multi_poll(exchange->multi, &cancel, 1, left_ms, NULL);
        if (cancel.revents)
            return error_set(err, ERR_TRANSIENT, "the call was cancelled");
    }
}

int http_send(struct http *http, const struct http_request *request,
              const struct credential *credential, struct http_reply *reply, struct error *err)
{
    struct exchange exchange = {
        .request = request,
        .reply = reply,
        .multi = borrow_multi(http),
        .active_ms = clock_steady_ms(),
    };
    if (!exchange.multi)
        return error_set(err, ERR_SYSTEM, "libcurl cannot start");
    kube_curl_prepare(&exchange.dial, http->access, credential, request->path);
    set_request(&exchange, credential);

    curl_multi_add_handle(exchange.multi, exchange.dial.easy);
    int result = drive(&exchange, err);
    curl_multi_remove_handle(exchange.multi, exchange.dial.easy);

    kube_curl_free(&exchange.dial);
    curl_slist_free_all(exchange.headers);
    return_multi(http, exchange.multi);
    return result;
}

int64_t http_patience_ms(void)
{
    return test_override_int("KUBE_PATIENCE_MS", PATIENCE_MS);
}

void http_explain_silence(const struct access *access, struct error *err)
{
    error_record(err, ERR_TRANSIENT,
                 "%s does not answer; check the network, and that the cluster is healthy",
                 access->label);
}

void http_reply_free(struct http_reply *reply)
{
    buf_free(&reply->body);
    *reply = (struct http_reply){ 0 };
}
