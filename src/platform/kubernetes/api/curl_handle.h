/* Sets libcurl up to reach one cluster (TLS, the proxy, timeouts), and explains its failures. */
#pragma once

#include "http/curl_setup.h"
#include "platform/kubernetes/api/credential.h"
#include "platform/kubernetes/api/rest_config.h"

struct kube_curl {
    CURL *easy;
    const struct access *access;
    struct curl_slist *route;
    char detail[CURL_ERROR_SIZE];
};

/* Makes the handle, for a path under the server. `dial` must stay where it is. */
void kube_curl_prepare(struct kube_curl *dial, const struct access *access,
                       const struct credential *credential, const char *path);

/* Appends the header lines that every request has. */
void kube_curl_add_headers(const struct access *access, const struct credential *credential,
                           struct strlist *headers);

/* Records what `code` means, and what to do about it. */
void kube_curl_explain(const struct kube_curl *dial, CURLcode code, struct error *err);

/* Hands over the connected handle, which from then on needs neither `dial` nor its `access`. */
CURL *kube_curl_steal(struct kube_curl *dial);

void kube_curl_free(struct kube_curl *dial);
