#include "coordinator/durability.h"

#include "base/fs.h"
#include "coordinator/dispatch.h"
#include "base/thread_pool.h"
#include "store/run_paths.h"

/* Changes that nothing waits for, such as output, are gathered this long. A flood of output is
 * gathered for longer, up to a size, since all but its end is dropped meanwhile. */
#define SAVE_EVERY_MS 100
#define FLOOD_BYTES MIB
#define SAVE_FLOOD_EVERY_MS SECOND_MS
#define SAVE_LOG_BYTES (20 * MIB)

#define CHECK_EVERY_MS SECOND_MS

struct sync {
    struct coordinator *coordinator;
    struct store *store;
    struct durable_batch batch;
    bool failed;
    struct error failure;
};

void durability_halt(struct coordinator *coordinator, const struct error *cause)
{
    bool full = cause->kind == ERR_NO_SPACE;
    const char *remedy = full ? coordinator->host->disk_remedy : NULL;
    AUTO_FREE char *reason =
        xasprintf("%s: %s%s%s", full ? "the disk is full" : "the run's state cannot be kept",
                  cause->message, remedy ? "; " : "", remedy ? remedy : "");
    engine_halt(&coordinator->engine, RUN_STOPPED, reason, STOP_GRACE_MS);
    AUTO_FREE char *reserve = run_paths_path(coordinator->run_dir, RUN_PATHS_RESERVE);
    if (full)
        fs_discard(reserve);
}

static bool needs_sync(enum action_kind kind)
{
    return kind == ACTION_ACK || kind == ACTION_RETIRE_WORKER || kind == ACTION_DISCARD;
}

/* With the state unsaved, only what winds the run down may go ahead. */
static bool is_safe_unsaved(enum action_kind kind)
{
    return kind == ACTION_CANCEL || kind == ACTION_RETIRE_WORKER || kind == ACTION_KILL_WORKER;
}

static int save(struct coordinator *coordinator, struct error *err)
{
    struct engine *engine = &coordinator->engine;
    int result = 0;
    if (engine->dirty) {
        coordinator->version++;
        coordinator->saved_ms = coordinator_now_ms(coordinator);
        result = persist_save(engine, coordinator->store, NULL, err);
        if (result < 0)
            durability_halt(coordinator, err);
    }

    struct action_list actions = engine->actions;
    struct action_list *later = &coordinator->next_sync.actions;
    engine->actions = (struct action_list){ 0 };
    for (size_t i = 0; i < actions.len; i++) {
        enum action_kind kind = actions.items[i].kind;
        if (result == 0 && needs_sync(kind))
            PUSH(later->items, later->len, actions.items[i]);
        else if (result == 0 || is_safe_unsaved(kind))
            dispatch_action(coordinator, &actions.items[i]);
    }
    free(actions.items);
    return result;
}

void durability_save(struct coordinator *coordinator)
{
    struct error handled;
    save(coordinator, &handled);
}

void durability_after(struct coordinator *coordinator, durable_fn *done, void *context)
{
    struct durable_batch *batch = &coordinator->next_sync;
    PUSH(batch->waiters, batch->waiter_count, ((struct durable_waiter){ done, context }));
}

static void sync_in_thread(void *context)
{
    struct sync *sync = context;
    sync->failed = sync->failed || store_sync(sync->store, &sync->failure) < 0;
}

static void on_synced(void *context)
{
    AUTO_FREE struct sync *sync = context;
    struct coordinator *coordinator = sync->coordinator;
    struct durable_batch *batch = &sync->batch;
    coordinator->syncing = false;
    coordinator->synced_ms = coordinator_now_ms(coordinator);
    if (sync->failed)
        durability_halt(coordinator, &sync->failure);
    for (size_t i = 0; i < batch->actions.len; i++)
        if (!sync->failed || is_safe_unsaved(batch->actions.items[i].kind))
            dispatch_action(coordinator, &batch->actions.items[i]);
    for (size_t i = 0; i < batch->waiter_count; i++)
        batch->waiters[i].done(coordinator, batch->waiters[i].context,
                               sync->failed ? &sync->failure : NULL);
    free(batch->actions.items);
    free(batch->waiters);
}

static void start_sync(struct coordinator *coordinator)
{
    struct sync *sync = xcalloc(1, sizeof(*sync));
    sync->coordinator = coordinator;
    sync->store = coordinator->store;
    sync->failed = save(coordinator, &sync->failure) < 0;
    sync->batch = coordinator->next_sync;
    coordinator->next_sync = (struct durable_batch){ 0 };
    coordinator->syncing = true;
    thread_pool_run(coordinator->offload, sync_in_thread, on_synced, sync);
}

/* Receipts can wait for company. A caller or an idle worker should not. */
static int64_t next_sync_ms(const struct coordinator *coordinator)
{
    const struct durable_batch *batch = &coordinator->next_sync;
    if (coordinator->syncing || batch->actions.len + batch->waiter_count == 0)
        return NEVER_MS;
    bool urgent = batch->waiter_count > 0;
    for (size_t i = 0; i < batch->actions.len; i++)
        urgent = urgent || batch->actions.items[i].kind == ACTION_RETIRE_WORKER;
    return urgent ? 0 : coordinator->synced_ms + SYNC_EVERY_MS;
}

static int64_t next_save_ms(const struct coordinator *coordinator)
{
    const struct engine *engine = &coordinator->engine;
    if (engine->actions.len > 0 || engine->log_bytes >= SAVE_LOG_BYTES)
        return 0;
    if (!engine->dirty || !coordinator->backend)
        return NEVER_MS;
    return coordinator->saved_ms +
           (engine->log_bytes >= FLOOD_BYTES ? SAVE_FLOOD_EVERY_MS : SAVE_EVERY_MS);
}

static void halt_if_damaged(struct coordinator *coordinator, int64_t now_ms)
{
    struct error err;
    if (!coordinator->backend || now_ms - coordinator->checked_ms < CHECK_EVERY_MS)
        return;
    coordinator->checked_ms = now_ms;
    if (store_check_file(coordinator->store, &err) < 0)
        durability_halt(coordinator, &err);
}

int64_t durability_tend(struct coordinator *coordinator, int64_t now_ms)
{
    halt_if_damaged(coordinator, now_ms);
    if (now_ms >= next_save_ms(coordinator))
        durability_save(coordinator);
    if (now_ms >= next_sync_ms(coordinator))
        start_sync(coordinator);
    return MIN(next_save_ms(coordinator), next_sync_ms(coordinator));
}

bool durability_is_idle(const struct coordinator *coordinator)
{
    return !coordinator->syncing && next_sync_ms(coordinator) == NEVER_MS;
}
