#include "http/curl_setup.h"

#include <openssl/crypto.h>
#include <pthread.h>
#include <string.h>

#include "base/buf.h"
#include "http/ca_bundle.h"

static void init_libraries(void)
{
    /* Otherwise exit() would tear OpenSSL down under the threads that still use it. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void http_init_libraries(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_libraries);
}

CURL *http_curl_new(void)
{
    http_init_libraries();
    CURL *easy = curl_easy_init();
    if (!easy)
        abort(); /* out of memory */
    return easy;
}

static void set_pem(CURL *easy, CURLoption option, const char *pem)
{
    struct curl_blob blob = { .data = (void *)pem, .len = strlen(pem), .flags = CURL_BLOB_COPY };
    curl_easy_setopt(easy, option, &blob);
}

static void set_tls(CURL *easy, const struct http_tls *tls)
{
    if (tls->ca_pem || tls->insecure) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    } else {
        curl_easy_setopt(easy, CURLOPT_CAINFO, ca_bundle_file());
    }
    if (tls->ca_pem)
        set_pem(easy, CURLOPT_CAINFO_BLOB, tls->ca_pem);
    if (tls->insecure) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    /* libcurl reuses a connection only for the certificate that it was made with. */
    if (tls->certificate_pem) {
        set_pem(easy, CURLOPT_SSLCERT_BLOB, tls->certificate_pem);
        set_pem(easy, CURLOPT_SSLKEY_BLOB, tls->key_pem);
        curl_easy_setopt(easy, CURLOPT_KEYPASSWD, ""); /* never prompt for a passphrase */
    }
}

void http_curl_configure(CURL *easy, int64_t connect_timeout_ms, const struct http_tls *tls)
{
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)connect_timeout_ms);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    set_tls(easy, tls);
}

/* The empty strings keep libcurl from reading the proxy variables by its own rules. */
void http_curl_set_proxy(CURL *easy, const struct url *proxy)
{
    AUTO(buf_free) struct buf url = { 0 };
    if (proxy) {
        buf_addf(&url, "%s://", proxy->scheme);
        if (proxy->user)
            buf_addf(&url, "%s:%s@", proxy->user, proxy->password ? proxy->password : "");
        buf_addf(&url, "%s:%s", proxy->host, proxy->port);
    }
    curl_easy_setopt(easy, CURLOPT_PROXY, buf_str(&url));
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
}

struct curl_slist *http_curl_set_headers(CURL *easy, const struct strlist *lines)
{
    struct curl_slist *list = NULL;
    for (size_t i = 0; i < lines->len; i++)
        list = curl_slist_append(list, lines->items[i]);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, list);
    return list;
}

int http_curl_status(CURL *easy)
{
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

char *http_curl_header(CURL *easy, const char *name)
{
    struct buf joined = { 0 };
    struct curl_header *header;
    for (size_t i = 0; curl_easy_header(easy, name, i, CURLH_HEADER, -1, &header) == CURLHE_OK; i++)
        buf_addf(&joined, "%s%s", i ? "," : "", header->value);
    return joined.data;
}

bool http_curl_is_untrusted(CURLcode code)
{
    return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
}
