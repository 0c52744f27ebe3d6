/* Finds Python, its packages and the C library in an image's layers, without unpacking or running
 * anything. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Adds a layer's relevant files to `contents`, a JSON object that starts empty and may be cached.
 * Pass the layers from the bottom up, as tar archives that are uncompressed, gzip or zstd. Fails
 * with ERR_INVALID for anything else. */
MUST_CHECK int layer_scan_read_layer(json_t *contents, int fd, struct error *err);

struct image_libc {
    bool is_musl;
    int minor; /* of glibc 2, or of musl 1; 0 if no library was seen */
};

struct image_libc layer_scan_libc(const json_t *contents);

/* Finds the `python3` that a shell would run, given the image's PATH in `path`. Returns its path,
 * which the caller frees, and sets `minor` to the N of version 3.N. Returns NULL if there is
 * none. */
char *layer_scan_find_python(const json_t *contents, const char *path, int *minor);

/* Appends the names of the packages' .dist-info folders, such as torch-2.3.0.dist-info. */
void layer_scan_list_packages(const json_t *contents, struct strlist *out);
