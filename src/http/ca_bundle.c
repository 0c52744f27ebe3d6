#include "http/ca_bundle.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/macros.h"

const char *ca_bundle_file(void)
{
    static const char *const candidates[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Alpine, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Red Hat, Fedora, Amazon Linux */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem",
    };
    const char *configured = getenv("SSL_CERT_FILE");
    if (configured && *configured)
        return configured;
    for (size_t i = 0; i < ARRAY_LEN(candidates); i++)
        if (access(candidates[i], R_OK) == 0)
            return candidates[i];
    return NULL;
}
