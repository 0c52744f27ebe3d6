/* The libcurl set-up that drover's HTTP clients share, and ways to read a finished transfer. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/strlist.h"
#include "http/url.h"

DEFINE_AUTO(struct curl_slist, curl_slist_free_all)

/* TLS settings for one server. A zeroed struct trusts the system's certificate authorities. */
struct http_tls {
    const char *ca_pem;          /* the authorities to trust instead of the system's, or NULL */
    bool insecure;               /* accept any server certificate */
    const char *certificate_pem; /* a client certificate, or NULL */
    const char *key_pem;         /* the key of the client certificate */
};

/* Initializes libcurl and OpenSSL, and must come before any other use of libcurl. Any thread may
 * call it, any number of times. */
void http_init_libraries(void);

/* Returns a new easy handle, which the caller frees with curl_easy_cleanup(). */
NEVER_NULL CURL *http_curl_new(void);

/* Sets the options that every request has: HTTP/1.1, no signals, TCP keep-alive and TLS. The handle
 * copies what it needs of `tls`. */
void http_curl_configure(CURL *easy, int64_t connect_timeout_ms, const struct http_tls *tls);

/* Connects through `proxy`, or directly if it is NULL, whatever the proxy variables say. */
void http_curl_set_proxy(CURL *easy, const struct url *proxy);

/* Sets the request's header lines. Returns the list that the handle refers to, which the caller
 * frees with curl_slist_free_all() after the transfer. */
struct curl_slist *http_curl_set_headers(CURL *easy, const struct strlist *lines);

/* Returns the response's status, or 0 if there is none yet. */
int http_curl_status(CURL *easy);

/* Returns the value of a response header, with repeats joined by commas, or NULL if it is missing.
 * The caller frees it. */
char *http_curl_header(CURL *easy, const char *name);

/* True if the transfer failed because the server's certificate could not be verified. */
bool http_curl_is_untrusted(CURLcode code);
