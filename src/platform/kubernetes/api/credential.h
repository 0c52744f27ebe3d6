/* What one request shows to prove who sends it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* It owns its strings, and any may be NULL. A zeroed one is empty and ready. */
struct credential {
    char *authorization; /* the value of that header */
    char *certificate;   /* this and the key are PEM */
    char *key;
    int64_t expires_ms; /* on the wall clock */
    int64_t serial;     /* tells it from those that the same login had before */
};

void credential_copy(struct credential *to, const struct credential *from);

/* Takes an ExecCredential, which a plugin printed. The message never quotes `text`. */
MUST_CHECK int credential_parse(const char *text, const char *api_version, struct credential *out,
                                struct error *err);

/* When the certificate ends, on the wall clock; NEVER_MS if there is none that can be read. */
int64_t credential_certificate_end_ms(const struct credential *credential);

/* Leaves it empty and ready. */
void credential_free(struct credential *credential);
DEFINE_AUTO_STRUCT(struct credential, credential_free)
