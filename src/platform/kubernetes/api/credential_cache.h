/* Holds the user's current credential, and renews it from a token file or an exec plugin when it
 * expires. Any number of threads may use it at once. */
#pragma once

#include "base/thread.h"
#include "platform/kubernetes/api/credential_parse.h"
#include "platform/kubernetes/api/rest_config.h"

struct credential_cache;

/* `config` must outlive the cache. */
MUST_CHECK int credential_cache_new(const struct rest_config *config, struct credential_cache **out,
                                    struct error *err);

/* Copies a valid credential to `credential`. Passing in an earlier result says that the server
 * rejected it, and renews it unless another thread already has. Only one plugin runs at a time, and
 * other threads wait for it. */
MUST_CHECK int credential_cache_get(struct credential_cache *cache, struct cancel cancel,
                                    struct kube_credential *credential, struct error *err);

/* False if renewing would only give the same credential again. */
bool credential_cache_can_renew(const struct credential_cache *cache);

/* Sets an ERR_SYSTEM that says why the server may have rejected `credential`, and what to do. */
void credential_cache_explain_rejection(const struct credential_cache *cache,
                                        const struct kube_credential *credential,
                                        struct error *err);

void credential_cache_free(struct credential_cache *cache);
