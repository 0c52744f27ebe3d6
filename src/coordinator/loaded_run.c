#include "coordinator/loaded_run.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fs.h"
#include "engine/metrics/rescore.h"
#include "redis/queue_scripts.h"
#include "store/corruption.h"
#include "store/run_paths.h"

#define RESERVE_BYTES (512 * KIB)

void loaded_run_init(struct loaded_run *run, struct coordinator_host *host)
{
    *run = (struct loaded_run){
        .dir = host->run_dir,
        .host = host,
        .engine.rules = { .default_workers = 1, .max_workers = SPEC_MAX_PARALLEL },
        .version = clock_wall_ms(),
    };
}

int loaded_run_load(struct loaded_run *run, struct error *err)
{
    struct engine *engine = &run->engine;
    AUTO_FREE char *path = run_paths_path(run->dir, RUN_PATHS_STORE);
    if (corruption_check(run->dir, err) < 0)
        return -1;
    if (store_open(path, false, &run->store, err) < 0 ||
        persist_load(engine, run->store, err) < 0) {
        if (err->kind != ERR_NOT_FOUND)
            return -1;
        return corruption_run_has_begun(run->dir) ? corruption_report(path, "holds no run", err)
                                                  : 0;
    }
    if (revision_load(run->store, engine->run.revision, &run->revision, err) < 0 ||
        revision_apply(run->revision, engine, run->store, err) < 0)
        return -1;
    return rescore_if_due(engine, run->store, err);
}

int loaded_run_create_store(struct loaded_run *run, struct error *err)
{
    AUTO_FREE char *path = run_paths_path(run->dir, RUN_PATHS_STORE);
    return run->store ? loaded_run_make_writable(run, err)
                      : store_open(path, true, &run->store, err);
}

int loaded_run_make_writable(struct loaded_run *run, struct error *err)
{
    if (!run->store || store_make_writable(run->store, err) == 0)
        return 0;
    run->must_close = true; /* The engine may now be ahead of the store. */
    return -1;
}

void loaded_run_close(struct loaded_run *run)
{
    store_close(run->store);
    engine_free(&run->engine);
    revision_free(run->revision);
    free(run->damage);
    free(run->manifests_refusal);
}

bool loaded_run_is_orphaned(const struct loaded_run *run)
{
    return !run->backend && engine_is_active(&run->engine);
}

/* A run that is only stopping goes without, as do file systems that cannot set space aside. */
int loaded_run_reserve_space(const struct loaded_run *run, struct error *err)
{
    if (engine_is_halting(&run->engine))
        return 0;
    AUTO_FREE char *path = run_paths_path(run->dir, RUN_PATHS_RESERVE);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if ((fd >= 0 && fallocate(fd, 0, 0, RESERVE_BYTES) == 0) ||
        (errno != ENOSPC && errno != EDQUOT))
        return 0;
    unlink(path);
    return error_set(err, ERR_NO_SPACE, "the disk that holds %s is full; make room, then try again",
                     run->dir);
}

void loaded_run_release_space(const struct loaded_run *run)
{
    AUTO_FREE char *path = run_paths_path(run->dir, RUN_PATHS_RESERVE);
    fs_discard(path);
}

void loaded_run_halt(struct loaded_run *run, const struct error *cause)
{
    bool is_full = cause->kind == ERR_NO_SPACE;
    const char *remedy = is_full ? run->host->disk_remedy : NULL;
    AUTO_FREE char *reason =
        xasprintf("%s: %s%s%s", is_full ? "the disk is full" : "the run's state cannot be kept",
                  cause->message, remedy ? "; " : "", remedy ? remedy : "");
    engine_halt(&run->engine, RUN_STOPPED, reason, STOP_GRACE_MS);
    if (is_full)
        loaded_run_release_space(run);
}

char *loaded_run_redis_key(const struct loaded_run *run)
{
    const struct spec *spec = run->revision->spec;
    const struct run_record *record = &run->engine.run;
    bool may_hold = record->batch.in_redis ||
                    (run->backend && spec->kind == SPEC_QUEUE && spec->items.from == ITEMS_REDIS);
    return may_hold ? redis_queue_hash_key(spec->items.redis.key, record->id) : NULL;
}
