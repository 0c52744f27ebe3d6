/* A libcurl handle that is set up for one request to the API server, and the errors for its
 * failures. */
#pragma once

#include "http/curl_setup.h"
#include "platform/kubernetes/api/credential_parse.h"
#include "platform/kubernetes/api/rest_config.h"

struct kube_curl {
    CURL *easy;
    const struct rest_config *config;
    struct curl_slist *connect_to;
    char detail[CURL_ERROR_SIZE];
};

/* Creates the handle for `path`, which is relative to the server's URL. The handle points into
 * `curl`, so that struct must not move. */
void kube_curl_prepare(struct kube_curl *curl, const struct rest_config *config,
                       const struct kube_credential *credential, const char *path);

/* Appends the header lines that every request has. */
void kube_curl_add_headers(const struct rest_config *config,
                           const struct kube_credential *credential, struct strlist *headers);

/* Sets the error for a failed transfer, with a remedy. */
void kube_curl_explain(const struct kube_curl *curl, CURLcode code, struct error *err);

/* Passes ownership of the connected handle to the caller. The handle no longer refers to `curl` or
 * its config. */
CURL *kube_curl_steal(struct kube_curl *curl);

void kube_curl_free(struct kube_curl *curl);
