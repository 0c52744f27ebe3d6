/* What builds remember on this machine. Notes are small and stay. Files, such as layers, stay only
 * until a build succeeds, since the registry has them then. Any of it may be deleted. */
#pragma once

#include "base/json.h"
#include "base/sha256.h"

struct build_cache {
    char *folder; /* NULL until it is open */
    int lock;
};

/* Where it is or would be, or NULL without a home. The caller frees it. */
char *build_cache_locate(void);

MUST_CHECK int build_cache_open(struct build_cache *cache, struct error *err);

/* A new reference, or NULL if there is no such note. */
json_t *build_cache_recall(const struct build_cache *cache, struct digest key);

/* Takes the reference. A note that cannot be written costs only time. */
void build_cache_remember(const struct build_cache *cache, struct digest key, json_t *note);

/* The place for the file of that digest. The caller frees it. */
NEVER_NULL char *build_cache_file(const struct build_cache *cache, struct digest digest);

/* Makes a new folder among the files. */
MUST_CHECK int build_cache_make_scratch(const struct build_cache *cache, char **out,
                                        struct error *err);

/* Removes such a folder, and frees its path. */
void build_cache_drop_scratch(char *folder);
DEFINE_AUTO(char, build_cache_drop_scratch)

/* Removes all files, unless another build is going on. Only build_cache_close() may follow. */
void build_cache_sweep(struct build_cache *cache);

void build_cache_close(struct build_cache *cache);
