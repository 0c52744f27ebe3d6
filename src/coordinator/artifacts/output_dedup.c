#include "coordinator/artifacts/output_dedup.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file_tree.h"
#include "base/fs.h"
#include "base/number.h"

#define LARGE_BYTES (10 * MIB)
#define OUTPUTS_TO_TRY 3
#define BLOCK_BYTES (64 * KIB)

static bool have_same_bytes(int first, int second)
{
    AUTO_FREE char *blocks = xmalloc(2 * BLOCK_BYTES);
    for (;;) {
        ssize_t got = read(first, blocks, BLOCK_BYTES);
        if (got < 0 || read(second, blocks + BLOCK_BYTES, BLOCK_BYTES) != got ||
            memcmp(blocks, blocks + BLOCK_BYTES, (size_t)got) != 0)
            return false;
        if (got == 0)
            return true;
    }
}

/* True if the file is the same in both, whether or not the volume allows hard links. */
static bool share_file(const char *partial, const char *other, const struct tree_entry *entry)
{
    AUTO_FREE char *ours = xasprintf("%s/%s", partial, entry->path);
    AUTO_FREE char *theirs = xasprintf("%s/%s", other, entry->path);
    AUTO_FD int first = open(ours, O_RDONLY | O_CLOEXEC);
    AUTO_FD int second = open(theirs, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (!have_same_bytes(first, second))
        return false;
    AUTO_FREE char *link_path = xasprintf("%s.link", partial);
    if (link(theirs, link_path) == 0 && rename(link_path, ours) < 0)
        unlink(link_path);
    return true;
}

static char *share_with(const char *partial, const struct tree *ours, const char *other)
{
    AUTO(tree_free) struct tree theirs = { 0 };
    struct error gone;
    const struct tree_entry *largest = NULL;
    int64_t bytes = 0;
    if (tree_scan(other, (struct tree_filter){ 0 }, &theirs, &gone) < 0)
        return NULL;
    for (size_t i = 0; i < ours->len; i++) {
        const struct tree_entry *entry = &ours->entries[i];
        const struct tree_entry *match = tree_find(&theirs, entry->path);
        if (entry->size == 0 || !match || match->size != entry->size ||
            match->mode != entry->mode || !share_file(partial, other, entry))
            continue;
        bytes += entry->size;
        largest = largest && largest->size >= entry->size ? largest : entry;
    }
    if (!largest || bytes < LARGE_BYTES)
        return NULL;
    struct buf text = { 0 };
    buf_adds(&text, "each trial writes the same ");
    number_add_bytes(&text, bytes);
    buf_addf(&text,
             ", such as %s; fetch or make that once in `prepare`, and every trial finds it in its "
             "folder",
             largest->path);
    return buf_steal(&text);
}

char *output_dedup_share(const char *partial, const char *outputs, int64_t task)
{
    AUTO(tree_free) struct tree ours = { 0 };
    struct error unreadable;
    int64_t bytes = 0;
    if (tree_scan(partial, (struct tree_filter){ 0 }, &ours, &unreadable) < 0)
        return NULL;
    for (size_t i = 0; i < ours.len; i++)
        bytes += ours.entries[i].size;
    AUTO(closedir) DIR *dir = bytes >= LARGE_BYTES ? opendir(outputs) : NULL;
    char *text = NULL;
    const struct dirent *entry;
    for (int tried = 0; dir && !text && tried < OUTPUTS_TO_TRY && (entry = readdir(dir));) {
        int64_t other_task = strtoll(entry->d_name, NULL, 10);
        if (other_task == 0 || other_task == task)
            continue;
        AUTO_FREE char *other = xasprintf("%s/%s", outputs, entry->d_name);
        text = share_with(partial, &ours, other);
        tried++;
    }
    return text;
}
