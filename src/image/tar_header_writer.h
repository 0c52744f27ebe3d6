/* Writes headers in the GNU tar format, which allows names of any length and keeps their bytes.
 * libarchive could write them, but its writers cannot be linked without libxml2. */
#pragma once

#include "base/buf.h"
#include "base/file_tree.h"

#define TAR_BLOCK_BYTES 512

/* Appends the header for an entry at `path`. The owner and time are fixed, and only the owner's
 * execute bit is taken from the entry's mode. */
void tar_add_header(struct buf *out, const char *path, const struct tree_entry *entry);

/* Appends the padding that follows contents of this size. */
void tar_add_padding(struct buf *out, int64_t size);

void tar_add_end(struct buf *out);
