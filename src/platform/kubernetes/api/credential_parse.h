/* The credential that a request to the API server presents: a header, a client certificate, or
 * both. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Owns its strings, any of which may be NULL. A zeroed struct is empty. */
struct kube_credential {
    char *authorization; /* the value of the Authorization header */
    char *certificate;   /* PEM, as is the key */
    char *key;
    int64_t expires_ms; /* on the wall clock */
    int64_t serial;     /* distinguishes it from earlier credentials in the same cache */
};

void kube_credential_copy(struct kube_credential *to, const struct kube_credential *from);

/* Parses the ExecCredential that an exec plugin printed. A failure leaves `out` unchanged, and its
 * message never quotes `text`. */
MUST_CHECK int kube_credential_parse(const char *text, const char *api_version,
                                     struct kube_credential *out, struct error *err);

/* Returns when the certificate expires on the wall clock, or NEVER_MS without a readable one. */
int64_t kube_credential_certificate_expiry_ms(const struct kube_credential *credential);

/* Leaves the credential empty, so that it can be used again. */
void kube_credential_free(struct kube_credential *credential);
DEFINE_AUTO_STRUCT(struct kube_credential, kube_credential_free)
