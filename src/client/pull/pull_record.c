#include "client/pull/pull_record.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/sha256.h"
#include "base/text.h"
#include "home/home.h"
#include "wire/dir_sync.h"

/* Each record is named by a digest of its folder's path, beside a link to that folder. */
#define LINK_SUFFIX ".folder"
#define MAX_RECORD_BYTES GIB

static void code_string(struct codec *codec, char **text)
{
    const char *value = *text;
    codec_text(codec, &value);
    if (!codec->out)
        *text = xstrdup(value);
}

static void code_entry(struct codec *codec, struct tree_entry *entry)
{
    entry->kind = codec_choice(codec, entry->kind, TREE_LINK + 1);
    code_string(codec, &entry->path);
    if (entry->kind == TREE_LINK)
        code_string(codec, &entry->target);
    codec_int(codec, &entry->size);
    codec_int(codec, &entry->modified_ns);
}

static void code_download(struct codec *codec, struct download *download)
{
    struct tree *tree = &download->tree;
    int64_t count = (int64_t)tree->len;
    download->folder.kind = codec_choice(codec, download->folder.kind, FOLDER_KIND_COUNT);
    codec_int(codec, &download->folder.task);
    codec_int(codec, &download->folder.number);
    code_string(codec, &download->root);
    codec_int(codec, &count);
    for (int64_t i = 0; i < count && !codec->failed; i++) {
        if (!codec->out)
            PUSH(tree->entries, tree->len, (struct tree_entry){ 0 });
        code_entry(codec, &tree->entries[i]);
    }
}

static char *record_path(const char *records, const char *real_dir)
{
    struct digest digest = sha256_of(real_dir, strlen(real_dir));
    return xasprintf("%s/%s", records, digest_hex(&digest));
}

void pull_record_read(const char *dir, struct pull_record *record)
{
    AUTO_FREE char *real_dir = realpath(dir, NULL);
    AUTO_FREE char *records = NULL;
    AUTO(buf_free) struct buf stored = { 0 };
    struct error none;
    if (!real_dir || home_path(HOME_PULLS, &records, &none) < 0)
        return;
    AUTO_FREE char *path = record_path(records, real_dir);
    if (fs_read(path, MAX_RECORD_BYTES, &stored, &none) < 0)
        return;
    struct codec codec = { .in = { stored.data, stored.len } };
    struct downloads *downloads = &record->downloads;
    code_string(&codec, &record->run);
    code_string(&codec, &record->created);
    while (codec.in.len > 0 && !codec.failed) {
        PUSH(downloads->items, downloads->len, (struct download){ 0 });
        code_download(&codec, &downloads->items[downloads->len - 1]);
    }
    if (codec.failed)
        pull_record_free(record);
}

void pull_record_list_default(const char *root, const char *name, json_t *paths)
{
    AUTO_FREE char *dir = xasprintf("%s/%s", root, name);
    AUTO(pull_record_free) struct pull_record record = { 0 };
    pull_record_read(dir, &record);
    if (!text_equal(record.run, name))
        return;
    for (size_t i = 0; i < record.downloads.len; i++) {
        const struct download *download = &record.downloads.items[i];
        for (size_t j = 0; j < download->tree.len; j++) {
            const struct tree_entry *entry = &download->tree.entries[j];
            AUTO_FREE char *inside = download_path(download, entry->path);
            AUTO_FREE char *path = xasprintf("%s/%s", name, inside);
            AUTO(tree_free) struct tree found = { 0 };
            struct error absent;
            if (entry->kind != TREE_FOLDER && tree_scan_one(root, path, &found, &absent) == 0 &&
                dir_sync_is_copy(found.entries, entry))
                json_object_set_new_nocheck(paths, path, json_true());
        }
    }
}

static int drop_records_of_missing_folders(const char *records, struct error *err)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    if (fs_list(records, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", records, names.items[i]);
        char *suffix = strrchr(path, '.');
        if (!text_equal(suffix, LINK_SUFFIX) || access(path, F_OK) == 0 || errno != ENOENT)
            continue;
        unlink(path);
        *suffix = '\0';
        unlink(path);
    }
    return 0;
}

int pull_record_write(const char *dir, const char *run, const char *created,
                      const struct downloads lists[static 2], struct error *err)
{
    AUTO_FREE char *real_dir = realpath(dir, NULL);
    AUTO_FREE char *records = NULL;
    if (!real_dir)
        return error_errno(err, errno, "find %s", dir);
    if (home_path(HOME_PULLS, &records, err) < 0 || fs_make_dirs(records, 0700, err) < 0 ||
        drop_records_of_missing_folders(records, err) < 0)
        return -1;

    AUTO(buf_free) struct buf stored = { 0 };
    struct codec codec = { .out = &stored };
    codec_text(&codec, &run);
    codec_text(&codec, &created);
    for (size_t list = 0; list < 2; list++)
        for (size_t i = 0; i < lists[list].len; i++)
            code_download(&codec, &lists[list].items[i]);

    AUTO_FREE char *path = record_path(records, real_dir);
    AUTO_FREE char *link = xasprintf("%s" LINK_SUFFIX, path);
    if (symlink(real_dir, link) < 0 && errno != EEXIST)
        return error_errno(err, errno, "create %s", link);
    return fs_replace(path, stored.data, stored.len, err);
}

void pull_record_free(struct pull_record *record)
{
    free(record->run);
    free(record->created);
    downloads_free(&record->downloads);
    *record = (struct pull_record){ 0 };
}
