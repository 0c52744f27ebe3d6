/* Reads the header of a SQLite file without SQLite, which creates files beside whatever it opens.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct sqlite_header {
    int64_t file_bytes;
    bool is_sqlite; /* if not, the fields below are 0 */
    /* more than `file_bytes` if the file is truncated, or its log has the rest */
    int64_t stated_bytes;
    int64_t format;
};

/* A process that has the store open must not call this, since closing the file drops its locks. */
MUST_CHECK int sqlite_header_read(const char *path, struct sqlite_header *out, struct error *err);
