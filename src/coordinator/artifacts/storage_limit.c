#include "coordinator/artifacts/storage_limit.h"

#include <fts.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/number.h"

#define UNMEASURED (-1)

struct storage_limit {
    const char *run_dir;
    _Atomic int64_t limit_bytes;
    pthread_mutex_t lock;
    int64_t used_bytes; /* deletions are not counted, so this is measured again before a refusal */
};

struct storage_limit *storage_limit_new(const char *run_dir)
{
    struct storage_limit *limit = xmalloc(sizeof(*limit));
    *limit = (struct storage_limit){ run_dir, 0, PTHREAD_MUTEX_INITIALIZER, UNMEASURED };
    return limit;
}

void storage_limit_set(struct storage_limit *limit, int64_t limit_bytes)
{
    limit->limit_bytes = limit_bytes;
}

/* Checkpoints share their unchanged files by hard links, and each such file counts once. */
static int64_t measure(const char *run_dir)
{
    AUTO_FREE char *root = xstrdup(run_dir);
    FTS *walk = fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int64_t total = 0;
    if (!walk)
        return 0;
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            total += entry->fts_statp->st_size / (int64_t)MAX(entry->fts_statp->st_nlink, 1);
    fts_close(walk);
    return total;
}

int storage_limit_admit(struct storage_limit *limit, int64_t bytes, struct error *err)
{
    int64_t limit_bytes = limit->limit_bytes;
    if (!limit_bytes || !bytes)
        return 0;
    pthread_mutex_lock(&limit->lock);
    if (limit->used_bytes == UNMEASURED || bytes > limit_bytes - limit->used_bytes)
        limit->used_bytes = measure(limit->run_dir);
    bool fits = bytes <= limit_bytes - limit->used_bytes;
    limit->used_bytes += fits ? bytes : 0;
    pthread_mutex_unlock(&limit->lock);
    if (fits)
        return 0;

    AUTO(buf_free) struct buf text = { 0 };
    buf_adds(&text, "the run's storage of ");
    number_add_bytes(&text, limit_bytes);
    buf_adds(&text, " has no room for a file of ");
    number_add_bytes(&text, bytes);
    return error_set(err, ERR_NO_SPACE, "%s", text.data);
}

void storage_limit_free(struct storage_limit *limit)
{
    free(limit);
}
