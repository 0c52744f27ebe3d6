#include "ui/task_files.h"

#include <string.h>

#include "base/text.h"
#include "client/client_queries.h"
#include "client/pull/folder_download.h"

/* A running task replaces its checkpoint, which may happen between naming and listing it. */
#define MAX_TRIES 3

struct listed_file {
    const struct tree_entry *entry;
    bool in_checkpoint;
    size_t depth;
};

static size_t count_slashes(const char *path)
{
    size_t count = 0;
    for (; *path; path++)
        count += *path == '/';
    return count;
}

/* By depth, so that a folder of many files does not hide the model beside it. */
static int compare_files(const void *left, const void *right)
{
    const struct listed_file *a = left;
    const struct listed_file *b = right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    if (a->in_checkpoint != b->in_checkpoint)
        return a->in_checkpoint - b->in_checkpoint;
    return strverscmp(a->entry->path, b->entry->path);
}

static json_t *describe_file(const struct listed_file *file)
{
    const struct tree_entry *entry = file->entry;
    return json_pack("{so so* so* so*}", "path", json_text(entry->path), "size",
                     entry->target ? NULL : json_integer(entry->size), "target",
                     entry->target ? json_text(entry->target) : NULL, "in_checkpoint",
                     file->in_checkpoint ? json_true() : NULL);
}

static json_t *describe_files(const struct downloads *folders, size_t limit)
{
    AUTO_FREE struct listed_file *files = NULL;
    size_t count = 0;
    double bytes = 0;
    bool has_checkpoint = false;
    for (size_t i = 0; i < folders->len; i++) {
        const struct tree *tree = &folders->items[i].tree;
        bool in_checkpoint = folders->items[i].folder.kind == FOLDER_CHECKPOINT;
        for (size_t j = 0; j < tree->len; j++) {
            const struct tree_entry *entry = &tree->entries[j];
            if (entry->kind == TREE_FOLDER)
                continue;
            struct listed_file file = { entry, in_checkpoint, count_slashes(entry->path) };
            PUSH(files, count, file);
            bytes += (double)entry->size;
            has_checkpoint |= in_checkpoint;
        }
    }
    if (count > 1)
        qsort(files, count, sizeof(*files), compare_files);
    json_t *listed = json_array();
    for (size_t i = 0; i < MIN(count, limit); i++)
        json_array_append_new(listed, describe_file(&files[i]));
    return json_pack("{so sI so sb}", "files", listed, "count", (json_int_t)count, "bytes",
                     json_whole_or_finite(bytes), "has_checkpoint", has_checkpoint);
}

static int list_files(struct client *client, int64_t id, size_t limit, json_t **out,
                      struct error *err)
{
    AUTO(task_row_free) struct task_row task = { 0 };
    AUTO(downloads_free) struct downloads folders = { 0 };
    if (client_get_task(client, id, &task, err) < 0)
        return -1;
    const struct folder_id kept[] = { { FOLDER_OUTPUT, id, task.output },
                                      { FOLDER_CHECKPOINT, id, task.checkpoint } };
    for (size_t i = 0; i < ARRAY_LEN(kept); i++)
        if (kept[i].number)
            PUSH(folders.items, folders.len, (struct download){ .folder = kept[i] });
    if (folder_download_listings(client, &folders, err) < 0)
        return -1;
    *out = describe_files(&folders, limit);
    return 0;
}

/* Without --on, a command finds only the runs that this machine keeps something of. */
static int add_way_to_run(struct client *client, struct buf *words, struct error *err)
{
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client->handle->dir)
        return 0;
    if (client_get_status(client, &status, err) < 0)
        return -1;
    buf_adds(words, " --on ");
    text_add_shell_word(words, status.profile ? status.profile : "");
    return 0;
}

int task_files_read(struct client *client, int64_t task, int64_t limit, json_t **out,
                    struct error *err)
{
    AUTO(buf_free) struct buf on = { 0 };
    if (add_way_to_run(client, &on, err) < 0)
        return -1;
    size_t most = (size_t)MIN(MAX(limit, 1), TASK_FILES_MAX_LISTED);
    for (int tries = 1; list_files(client, task, most, out, err) < 0; tries++)
        if (tries == MAX_TRIES || err->kind != ERR_SYSTEM)
            return -1;
    json_object_set_new(*out, "on", json_text(buf_str(&on)));
    return 0;
}
