#include "cli/digest.h"

#include <inttypes.h>

#include "base/text.h"
#include "image/sha256.h"

int digest_add_tree(struct buf *out, const char *root, const struct tree *tree, const char *but,
                    struct error *err)
{
    AUTO(sha256_free) struct sha256 hash = { 0 };
    for (size_t i = 0; i < tree->len; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        if (text_equal(entry->path, but))
            continue;
        AUTO_FREE char *header = xasprintf("%d %" PRIo32 " %" PRId64 " %s", entry->kind,
                                           entry->mode, entry->size, entry->path);
        AUTO_FREE char *path = xasprintf("%s/%s", root, entry->path);
        sha256_add_text(&hash, header);
        sha256_add_text(&hash, entry->target ? entry->target : "");
        if (entry->kind == TREE_FILE && sha256_add_file(&hash, path, err) < 0)
            return -1;
    }
    struct digest digest = sha256_finish(&hash);
    buf_adds(out, digest_hex(&digest));
    return 0;
}
