#include "home/build_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/fs.h"

#define ENTRIES "notes"
#define FILES "files"
#define MAX_ENTRY_BYTES (16 * MIB)

char *build_cache_locate(void)
{
    const char *given = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (given && given[0] == '/')
        return xasprintf("%s/drover", given);
    return home && home[0] == '/' ? xasprintf("%s/.cache/drover", home) : NULL;
}

static int make_subfolder(const struct build_cache *cache, const char *name, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", cache->folder, name);
    return fs_make_dirs(path, 0700, err);
}

int build_cache_open(struct build_cache *cache, struct error *err)
{
    *cache = (struct build_cache){ build_cache_locate(), -1 };
    if (!cache->folder)
        return error_set(err, ERR_INVALID,
                         "HOME is not set; set XDG_CACHE_HOME to a folder for layers");
    if (make_subfolder(cache, ENTRIES, err) < 0)
        return error_set(err, err->kind, "%s; set XDG_CACHE_HOME to a folder for layers",
                         err->message);
    AUTO_FREE char *path = xasprintf("%s/lock", cache->folder);
    cache->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (cache->lock < 0 || flock(cache->lock, LOCK_SH) < 0)
        return error_errno(err, errno, "lock %s", path);
    return make_subfolder(cache, FILES, err);
}

static char *entry_path(const struct build_cache *cache, const struct digest *key)
{
    return xasprintf("%s/" ENTRIES "/%s", cache->folder, digest_hex(key));
}

json_t *build_cache_get(const struct build_cache *cache, struct digest key)
{
    AUTO_FREE char *path = entry_path(cache, &key);
    AUTO(buf_free) struct buf text = { 0 };
    struct error absent;
    return fs_read(path, MAX_ENTRY_BYTES, &text, &absent) < 0 ? NULL
                                                              : json_loads(buf_str(&text), 0, NULL);
}

void build_cache_put(const struct build_cache *cache, struct digest key, json_t *entry)
{
    AUTO_FREE char *path = entry_path(cache, &key);
    AUTO_FREE char *text = json_format(entry);
    struct error ignored;
    json_decref(entry);
    if (fs_replace(path, text, strlen(text), &ignored) < 0)
        fs_discard(path);
}

char *build_cache_file(const struct build_cache *cache, struct digest digest)
{
    return xasprintf("%s/" FILES "/%s", cache->folder, digest_hex(&digest));
}

int build_cache_make_temp_dir(const struct build_cache *cache, char **out, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/" FILES "/work-XXXXXX", cache->folder);
    if (!mkdtemp(path))
        return error_errno(err, errno, "create a folder in %s", cache->folder);
    *out = STEAL(path);
    return 0;
}

void build_cache_remove_temp_dir(char *folder)
{
    fs_discard(folder);
    free(folder);
}

void build_cache_prune(struct build_cache *cache)
{
    AUTO_FREE char *path = xasprintf("%s/" FILES, cache->folder);
    if (flock(cache->lock, LOCK_EX | LOCK_NB) == 0)
        fs_discard(path);
}

void build_cache_close(struct build_cache *cache)
{
    if (cache->folder)
        fd_close(&cache->lock);
    free(STEAL(cache->folder));
}
