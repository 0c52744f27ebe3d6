/* A queue's items, from files. Each is UTF-8 text that is not empty. A relative path starts from
 * `folder`. Both fail with ERR_INVALID, a cause and a remedy if they find no item, or a bad one. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#define ITEM_MAX_BYTES (64 * KIB)

typedef int item_list_fn(void *context, const char *item, struct error *err);

/* Where `path` leads from `folder`. The caller frees it. */
NEVER_NULL char *item_list_locate(const char *folder, const char *path);

/* The files and folders that match, spelled as the pattern spells them, in byte order. Each name
 * in the pattern is as in wildcard.h, or `**` for any depth of folders, links to them included. */
MUST_CHECK int item_list_glob(const char *folder, const char *pattern, item_list_fn *visit,
                              void *context, struct error *err);

/* A file's lines, trimmed, in bounded memory. Those before a bad one have been visited. */
MUST_CHECK int item_list_lines(const char *folder, const char *path, item_list_fn *visit,
                               void *context, struct error *err);
