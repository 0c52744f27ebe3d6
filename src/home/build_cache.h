/* The cache of image builds on this machine. JSON entries are small, and are kept. Files, such as
 * layers, are kept only until a build succeeds, since the registry then has them. The user may
 * delete any of it. */
#pragma once

#include "base/json.h"
#include "base/sha256.h"

struct build_cache {
    char *folder; /* NULL until it is open */
    int lock;
};

/* Returns the cache's path, which may not exist yet, or NULL without a home. The caller frees it.
 */
char *build_cache_locate(void);

MUST_CHECK int build_cache_open(struct build_cache *cache, struct error *err);

/* Returns a new reference, or NULL if there is no such entry. */
json_t *build_cache_get(const struct build_cache *cache, struct digest key);

/* Takes the reference. A failure to write is ignored, since it only slows the next build. */
void build_cache_put(const struct build_cache *cache, struct digest key, json_t *entry);

/* Returns the path for the file with that digest. The caller frees it. */
NEVER_NULL char *build_cache_file(const struct build_cache *cache, struct digest digest);

/* Makes a temporary folder among the cache's files. */
MUST_CHECK int build_cache_make_temp_dir(const struct build_cache *cache, char **out,
                                         struct error *err);

/* Removes a temporary folder, and frees its path. */
void build_cache_remove_temp_dir(char *folder);
DEFINE_AUTO(char, build_cache_remove_temp_dir)

/* Removes all files, unless another build is using the cache. Only build_cache_close() may follow.
 */
void build_cache_prune(struct build_cache *cache);

void build_cache_close(struct build_cache *cache);
