#include "platform/kubernetes/api/credential_parse.h"

#include <openssl/pem.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "http/header_values.h"

DEFINE_AUTO(BIO, BIO_free)
DEFINE_AUTO(X509, X509_free)

void kube_credential_copy(struct kube_credential *to, const struct kube_credential *from)
{
    xstrset(&to->authorization, from->authorization);
    xstrset(&to->certificate, from->certificate);
    xstrset(&to->key, from->key);
    to->expires_ms = from->expires_ms;
    to->serial = from->serial;
}

/* Reads RFC 3339, to the second. */
static bool parse_time(const char *text, int64_t *out_ms)
{
    struct tm time = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
    if (rest)
        rest = strptime(rest + strspn(rest, ".0123456789"), "%z", &time);
    if (!rest || *rest)
        return false;
    int64_t offset = time.tm_gmtoff;
    *out_ms = (timegm(&time) - offset) * SECOND_MS;
    return true;
}

static const char *nonempty_text_at(const json_t *object, const char *path)
{
    const char *text = json_text_at(object, path);
    return text && *text ? text : NULL;
}

int kube_credential_parse(const char *text, const char *api_version, struct kube_credential *out,
                          struct error *err)
{
    AUTO_JSON json_t *printed = json_loads(text, 0, NULL);
    if (!text_equal(json_get_text(printed, "kind"), "ExecCredential"))
        return error_set(err, ERR_SYSTEM, "printed no ExecCredential in JSON");
    if (!text_equal(json_get_text(printed, "apiVersion"), api_version))
        return error_set(err, ERR_SYSTEM, "did not answer in %s, as the kubeconfig asks",
                         api_version);

    const char *token = nonempty_text_at(printed, "status.token");
    const char *certificate = nonempty_text_at(printed, "status.clientCertificateData");
    const char *key = nonempty_text_at(printed, "status.clientKeyData");
    const char *expiry = nonempty_text_at(printed, "status.expirationTimestamp");
    int64_t expires_ms = NEVER_MS;
    if (!certificate != !key || (!token && !certificate))
        return error_set(err, ERR_SYSTEM, "gave neither a token nor a certificate with its key");
    if (token && !http_is_valid_header_value(token))
        return error_set(err, ERR_SYSTEM, "gave a token with a control character in it");
    if (expiry && !parse_time(expiry, &expires_ms))
        return error_set(err, ERR_SYSTEM, "gave an expirationTimestamp that is not RFC 3339");

    kube_credential_free(out);
    out->authorization = token ? xasprintf("Bearer %s", token) : NULL;
    xstrset(&out->certificate, certificate);
    xstrset(&out->key, key);
    int64_t certificate_expiry_ms = kube_credential_certificate_expiry_ms(out);
    out->expires_ms = MIN(expires_ms, certificate_expiry_ms);
    return 0;
}

int64_t kube_credential_certificate_expiry_ms(const struct kube_credential *credential)
{
    if (!credential->certificate)
        return NEVER_MS;
    AUTO(BIO_free) BIO *pem = BIO_new_mem_buf(credential->certificate, -1);
    AUTO(X509_free) X509 *certificate = PEM_read_bio_X509(pem, NULL, NULL, "");
    struct tm end;
    if (!certificate || !ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end))
        return NEVER_MS;
    return timegm(&end) * SECOND_MS;
}

void kube_credential_free(struct kube_credential *credential)
{
    free(credential->authorization);
    free(credential->certificate);
    free(credential->key);
    *credential = (struct kube_credential){ 0 };
}
