/* Headers in GNU's tar format, which takes names of any length and keeps their bytes. libarchive
 * would write these too, but its writers cannot be linked without libxml2. */
#pragma once

#include "base/buf.h"
#include "base/file_tree.h"

#define TAR_BLOCK_BYTES 512

/* Adds the header for an entry at `path`. Its owner and time are fixed, and of its mode only the
 * owner's right to execute counts. */
void tar_add_header(struct buf *out, const char *path, const struct tree_entry *entry);

/* Adds the zeros that follow contents of this size. */
void tar_add_padding(struct buf *out, int64_t size);

void tar_add_end(struct buf *out);
