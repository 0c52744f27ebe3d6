/* What an image's layers hold of Python and of the C library. Nothing is unpacked or run. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Adds what a layer says to `contents`, a JSON object that starts empty and can be stored. Layers
 * come from the bottom up, as tar archives that are plain, or under gzip or zstd. */
MUST_CHECK int layer_scan_read_layer(json_t *contents, int fd, struct error *err);

struct libc {
    bool is_musl;
    int minor; /* of glibc 2, or of musl 1; 0 if no library was seen */
};

struct libc layer_scan_libc(const json_t *contents);

/* Finds the `python3` that a shell would, and sets `*minor` to the N of its version 3.N. Returns
 * its path, which the caller frees, or NULL. `path` is the image's PATH. */
char *layer_scan_find_python(const json_t *contents, const char *path, int *minor);

/* Appends the names of the packages' .dist-info folders, such as torch-2.3.0.dist-info. */
void layer_scan_list_packages(const json_t *contents, struct strlist *out);
