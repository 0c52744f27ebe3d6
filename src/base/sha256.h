/* SHA-256, with digests in the form that registries use: "sha256:" and 64 hexadecimal digits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define SHA256_PREFIX "sha256:"
#define SHA256_DIGITS 64

struct digest {
    char text[sizeof(SHA256_PREFIX) + SHA256_DIGITS];
};

/* An incremental hash. A zeroed struct is the hash of no data. */
struct sha256 {
    struct evp_md_ctx_st *state;
};

void sha256_add(struct sha256 *hash, const void *data, size_t len);

/* Adds the text with its NUL, so that different lists of strings give different bytes. */
void sha256_add_text(struct sha256 *hash, const char *text);

MUST_CHECK int sha256_add_file(struct sha256 *hash, const char *path, struct error *err);

/* Returns the digest and resets the hash. */
struct digest sha256_finish(struct sha256 *hash);

void sha256_free(struct sha256 *hash);
DEFINE_AUTO_STRUCT(struct sha256, sha256_free)

struct digest sha256_of(const void *data, size_t len);

/* Returns false if `text` is NULL or not a digest. A parsed digest is safe in a URL and as a
 * file name. */
MUST_CHECK bool digest_parse(const char *text, struct digest *out);

bool digest_equal(const struct digest *a, const struct digest *b);

/* Returns the digits without the prefix. The result points into `digest`. */
const char *digest_hex(const struct digest *digest);
