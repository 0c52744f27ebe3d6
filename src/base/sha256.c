#include "base/sha256.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"

#define BLOCK_BYTES (64 * KIB)
#define HEX_DIGITS "0123456789abcdef"

void sha256_add(struct sha256 *hash, const void *data, size_t len)
{
    if (!hash->state) {
        hash->state = EVP_MD_CTX_new();
        if (!hash->state || !EVP_DigestInit_ex(hash->state, EVP_sha256(), NULL))
            abort(); /* out of memory */
    }
    EVP_DigestUpdate(hash->state, data, len);
}

void sha256_add_text(struct sha256 *hash, const char *text)
{
    sha256_add(hash, text, strlen(text) + 1);
}

int sha256_add_file(struct sha256 *hash, const char *path, struct error *err)
{
    AUTO_FREE char *block = xmalloc(BLOCK_BYTES);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    ssize_t len = -1;
    while (fd >= 0 && (len = read(fd, block, BLOCK_BYTES)) > 0)
        sha256_add(hash, block, (size_t)len);
    return len < 0 ? error_errno(err, errno, "read %s", path) : 0;
}

struct digest sha256_finish(struct sha256 *hash)
{
    unsigned char sum[SHA256_DIGITS / 2];
    sha256_add(hash, "", 0);
    EVP_DigestFinal_ex(hash->state, sum, NULL);
    sha256_free(hash);

    struct digest digest = { SHA256_PREFIX };
    char *at = digest.text + strlen(SHA256_PREFIX);
    for (size_t i = 0; i < sizeof(sum); i++) {
        *at++ = HEX_DIGITS[sum[i] >> 4];
        *at++ = HEX_DIGITS[sum[i] & 0xf];
    }
    return digest;
}

void sha256_free(struct sha256 *hash)
{
    EVP_MD_CTX_free(STEAL(hash->state));
}

struct digest sha256_of(const void *data, size_t len)
{
    struct sha256 hash = { 0 };
    sha256_add(&hash, data, len);
    return sha256_finish(&hash);
}

bool digest_parse(const char *text, struct digest *out)
{
    const char *hex = text ? text_after(text, SHA256_PREFIX) : NULL;
    if (!hex || strspn(hex, HEX_DIGITS) != SHA256_DIGITS || hex[SHA256_DIGITS])
        return false;
    memcpy(out->text, text, sizeof(out->text));
    return true;
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
    return text_equal(a->text, b->text);
}

const char *digest_hex(const struct digest *digest)
{
    return digest->text + strlen(SHA256_PREFIX);
}
