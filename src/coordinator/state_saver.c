#include "coordinator/state_saver.h"

/* Changes that nothing waits for, such as output, are gathered this long. A flood of output is
 * gathered for longer, up to a size, since all but its end is dropped meanwhile. */
#define SAVE_EVERY_MS 100
#define FLOOD_BYTES MIB
#define SAVE_FLOOD_EVERY_MS SECOND_MS
#define SAVE_LOG_BYTES (20 * MIB)

#define SYNC_EVERY_MS 50
#define CHECK_EVERY_MS SECOND_MS

struct sync_waiter {
    state_saver_synced_fn *done;
    void *context;
};

/* What waits for one sync of the store. */
struct sync_batch {
    struct action_list actions;
    struct sync_waiter *waiters;
    size_t waiter_count;
};

struct state_saver {
    struct event_loop *loop;
    struct loaded_run *run;
    struct dispatcher *dispatcher;
    int64_t saved_ms;
    int64_t synced_ms;
    int64_t checked_ms; /* when the store's file was last seen to be whole */
    bool is_syncing;
    struct sync_batch next_sync;
};

struct sync_job {
    struct state_saver *state_saver; /* not for the thread */
    struct store *store;
    struct sync_batch batch;
    bool failed;
    struct error failure;
};

struct state_saver *state_saver_new(struct event_loop *loop, struct loaded_run *run,
                                    struct dispatcher *dispatcher)
{
    struct state_saver *state_saver = xmalloc(sizeof(*state_saver));
    *state_saver = (struct state_saver){ loop, run, .dispatcher = dispatcher };
    return state_saver;
}

void state_saver_free(struct state_saver *state_saver)
{
    free(state_saver);
}

static bool needs_sync(enum action_kind kind)
{
    return kind == ACTION_ACK || kind == ACTION_RETIRE_WORKER || kind == ACTION_DISCARD;
}

/* With the state unsaved, only what stops the run may go ahead. */
static bool is_safe_unsaved(enum action_kind kind)
{
    return kind == ACTION_CANCEL || kind == ACTION_RETIRE_WORKER || kind == ACTION_KILL_WORKER;
}

static int save(struct state_saver *state_saver, struct error *err)
{
    struct loaded_run *run = state_saver->run;
    struct engine *engine = &run->engine;
    int result = 0;
    if (engine->dirty) {
        run->version++;
        state_saver->saved_ms = event_loop_now_ms(state_saver->loop);
        result = persist_save(engine, run->store, NULL, err);
        if (result < 0)
            loaded_run_halt(run, err);
    }

    struct action_list actions = engine->actions;
    struct action_list *later = &state_saver->next_sync.actions;
    engine->actions = (struct action_list){ 0 };
    for (size_t i = 0; i < actions.len; i++) {
        enum action_kind kind = actions.items[i].kind;
        if (result == 0 && needs_sync(kind))
            PUSH(later->items, later->len, actions.items[i]);
        else if (result == 0 || is_safe_unsaved(kind))
            dispatcher_act(state_saver->dispatcher, &actions.items[i]);
    }
    free(actions.items);
    return result;
}

void state_saver_save(struct state_saver *state_saver)
{
    struct error handled;
    save(state_saver, &handled);
}

void state_saver_after_sync(struct state_saver *state_saver, state_saver_synced_fn *done,
                            void *context)
{
    struct sync_batch *batch = &state_saver->next_sync;
    PUSH(batch->waiters, batch->waiter_count, ((struct sync_waiter){ done, context }));
}

static void sync_in_thread(void *context)
{
    struct sync_job *job = context;
    job->failed = job->failed || store_sync(job->store, &job->failure) < 0;
}

static void on_synced(void *context)
{
    AUTO_FREE struct sync_job *job = context;
    struct state_saver *state_saver = job->state_saver;
    struct sync_batch *batch = &job->batch;
    state_saver->is_syncing = false;
    state_saver->synced_ms = event_loop_now_ms(state_saver->loop);
    if (job->failed)
        loaded_run_halt(state_saver->run, &job->failure);
    for (size_t i = 0; i < batch->actions.len; i++)
        if (!job->failed || is_safe_unsaved(batch->actions.items[i].kind))
            dispatcher_act(state_saver->dispatcher, &batch->actions.items[i]);
    for (size_t i = 0; i < batch->waiter_count; i++)
        batch->waiters[i].done(batch->waiters[i].context, job->failed ? &job->failure : NULL);
    free(batch->actions.items);
    free(batch->waiters);
}

static void start_sync(struct state_saver *state_saver)
{
    struct sync_job *job = xcalloc(1, sizeof(*job));
    job->state_saver = state_saver;
    job->store = state_saver->run->store;
    job->failed = save(state_saver, &job->failure) < 0;
    job->batch = state_saver->next_sync;
    state_saver->next_sync = (struct sync_batch){ 0 };
    state_saver->is_syncing = true;
    thread_pool_run(state_saver->loop->threads, sync_in_thread, on_synced, job);
}

int64_t state_saver_batched_sync_ms(const struct state_saver *state_saver)
{
    return state_saver->synced_ms + SYNC_EVERY_MS;
}

/* Acknowledgements can be batched, but a caller or an idle worker should not be kept waiting. */
static int64_t next_sync_ms(const struct state_saver *state_saver)
{
    const struct sync_batch *batch = &state_saver->next_sync;
    if (state_saver->is_syncing || batch->actions.len + batch->waiter_count == 0)
        return NEVER_MS;
    bool is_urgent = batch->waiter_count > 0;
    for (size_t i = 0; i < batch->actions.len; i++)
        is_urgent = is_urgent || batch->actions.items[i].kind == ACTION_RETIRE_WORKER;
    return is_urgent ? 0 : state_saver_batched_sync_ms(state_saver);
}

static int64_t next_save_ms(const struct state_saver *state_saver)
{
    const struct engine *engine = &state_saver->run->engine;
    if (engine->actions.len > 0 || engine->log_bytes >= SAVE_LOG_BYTES)
        return 0;
    if (!engine->dirty || !state_saver->run->backend)
        return NEVER_MS;
    return state_saver->saved_ms +
           (engine->log_bytes >= FLOOD_BYTES ? SAVE_FLOOD_EVERY_MS : SAVE_EVERY_MS);
}

static void halt_if_damaged(struct state_saver *state_saver, int64_t now_ms)
{
    struct loaded_run *run = state_saver->run;
    struct error err;
    if (!run->backend || now_ms - state_saver->checked_ms < CHECK_EVERY_MS)
        return;
    state_saver->checked_ms = now_ms;
    if (store_check_file(run->store, &err) < 0)
        loaded_run_halt(run, &err);
}

int64_t state_saver_step(struct state_saver *state_saver, int64_t now_ms)
{
    halt_if_damaged(state_saver, now_ms);
    if (now_ms >= next_save_ms(state_saver))
        state_saver_save(state_saver);
    if (now_ms >= next_sync_ms(state_saver))
        start_sync(state_saver);
    return MIN(next_save_ms(state_saver), next_sync_ms(state_saver));
}

bool state_saver_is_idle(const struct state_saver *state_saver)
{
    return !state_saver->is_syncing && next_sync_ms(state_saver) == NEVER_MS;
}
