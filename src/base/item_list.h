/* Lists a queue's items from a glob pattern or from a text file. Each item is non-empty UTF-8
 * text. A relative path starts from `folder`. Both functions fail with ERR_INVALID, a cause and
 * a remedy if they find no item or an invalid one. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#define ITEM_MAX_BYTES (64 * KIB)

typedef int item_list_fn(void *context, const char *item, struct error *err);

/* Visits the matching files and folders in byte order, spelled as the pattern spells them. Each
 * component of the pattern is a wildcard (see wildcard.h), or `**` for any depth of folders,
 * including links to folders. */
MUST_CHECK int item_list_glob(const char *folder, const char *pattern, item_list_fn *visit,
                              void *context, struct error *err);

/* Visits the file's non-blank lines, trimmed, using bounded memory. If a line is invalid, the
 * lines before it have already been visited. */
MUST_CHECK int item_list_lines(const char *folder, const char *path, item_list_fn *visit,
                               void *context, struct error *err);
