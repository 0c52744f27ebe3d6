#include "coordinator/feeds/redis_sync.h"

#include "engine/batch/redis_items.h"

#define RETAKE_ITEMS 256

struct redis_sync redis_sync_new(struct engine *engine, struct store *store,
                                 struct state_saver *state_saver)
{
    const char *key = engine->rules.spec->items.redis.key;
    return (struct redis_sync){
        engine, store, state_saver, { key, engine->run.id, REDIS_NO_SERIAL }, .backlog = UNCOUNTED
    };
}

void redis_sync_free(struct redis_sync *item_sync)
{
    free(item_sync->releasing);
}

/* A new hash starts with items only if Redis has lost an earlier one. */
static void build_open(struct redis_sync *item_sync, struct strlist *command)
{
    struct engine *engine = item_sync->engine;
    item_sync->expected_serial = engine->run.batch.last_serial;
    redis_script_restore(&item_sync->queue, item_sync->expected_serial, command);
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        if (!row->is_applied && row->disposition != DISPOSITION_REFUSED &&
            row->disposition != DISPOSITION_REVIVED)
            redis_script_add_item(row->serial, row->text, command);
    }
    engine->run.batch.in_redis = true;
    engine->dirty = true;
    state_saver_save(item_sync->state_saver);
}

struct retake {
    int64_t last_serial;
    struct strlist *command;
};

/* An item that was returned or refused is on the list again, and will be taken as a new one. */
static bool add_forgotten_item(void *context, void *record)
{
    const struct retake *retake = context;
    const struct item_record *row = record;
    if (row->serial <= retake->last_serial && row->disposition != DISPOSITION_RETURNED &&
        row->disposition != DISPOSITION_REFUSED)
        redis_script_add_item(row->serial, row->text, retake->command);
    return row->serial < retake->last_serial;
}

static int build_retake(struct redis_sync *item_sync, struct strlist *command, struct error *err)
{
    int64_t after = item_sync->queue.last_serial;
    item_sync->expected_serial =
        MIN(after + RETAKE_ITEMS, item_sync->engine->run.batch.last_serial);
    redis_script_restore(&item_sync->queue, item_sync->expected_serial, command);
    state_saver_save(item_sync->state_saver);
    return store_query(item_sync->store, QUERY_ITEMS_AFTER, (struct query_args){ { after } },
                       add_forgotten_item, &(struct retake){ item_sync->expected_serial, command },
                       err);
}

static enum redis_move move_for(enum item_disposition disposition)
{
    switch (disposition) {
    case DISPOSITION_OPEN:
    case DISPOSITION_DONE:
        break;
    case DISPOSITION_DEAD:
    case DISPOSITION_REFUSED:
        return REDIS_MOVE_DEAD_LETTER;
    case DISPOSITION_RETURNED:
        return REDIS_MOVE_REQUEUE;
    case DISPOSITION_REVIVED:
        return REDIS_MOVE_REMOVE_DEAD_LETTER;
    }
    return REDIS_MOVE_DROP;
}

static void build_release(struct redis_sync *item_sync, struct strlist *command)
{
    const struct engine *engine = item_sync->engine;
    item_sync->releasing_count = 0;
    redis_script_release(&item_sync->queue, command);
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        if (!redis_items_is_due(engine, &engine->batch.redis_items.items[i]))
            continue;
        redis_script_add_move(row->serial, move_for(row->disposition), row->text, command);
        PUSH(item_sync->releasing, item_sync->releasing_count, row->serial);
    }
}

static bool has_due_item(const struct engine *engine)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++)
        if (redis_items_is_due(engine, &engine->batch.redis_items.items[i]))
            return true;
    return false;
}

static enum redis_sync_step choose_step(const struct redis_sync *item_sync,
                                        struct redis_sync_goal goal)
{
    const struct engine *engine = item_sync->engine;
    const struct redis_items *redis_items = &engine->batch.redis_items;
    if (!item_sync->is_in_sync)
        return REDIS_SYNC_LIST_HELD;
    if (item_sync->queue.last_serial == REDIS_NO_SERIAL)
        return goal.close && redis_sync_is_closed(item_sync) ? REDIS_SYNC_NOTHING : REDIS_SYNC_OPEN;
    if (has_due_item(engine))
        return REDIS_SYNC_RELEASE;
    if (redis_items_count_returning(engine) > 0)
        return REDIS_SYNC_NOTHING; /* They must go back before the list's head is taken. */
    if (item_sync->queue.last_serial < engine->run.batch.last_serial)
        return REDIS_SYNC_RETAKE;
    if (!goal.close)
        return (goal.items_needed > 0 && item_sync->backlog > 0) || goal.recount
                   ? REDIS_SYNC_TAKE
                   : REDIS_SYNC_NOTHING;

    /* Once the hash is gone, an item that the disk still records as held would be put in again. */
    bool is_empty = redis_items_count_unapplied(engine) == 0;
    return is_empty && redis_items->changed_round <= redis_items->synced_round ? REDIS_SYNC_CLOSE
                                                                               : REDIS_SYNC_NOTHING;
}

int redis_sync_next_command(struct redis_sync *item_sync, struct redis_sync_goal goal,
                            struct strlist *command, struct error *err)
{
    item_sync->step = choose_step(item_sync, goal);
    item_sync->expected_serial = item_sync->queue.last_serial;
    switch (item_sync->step) {
    case REDIS_SYNC_NOTHING:
        break;
    case REDIS_SYNC_LIST_HELD:
        redis_script_list_held(&item_sync->queue, item_sync->engine->run.batch.last_serial,
                               command);
        break;
    case REDIS_SYNC_OPEN:
        build_open(item_sync, command);
        break;
    case REDIS_SYNC_RETAKE:
        return build_retake(item_sync, command, err);
    case REDIS_SYNC_RELEASE:
        build_release(item_sync, command);
        break;
    case REDIS_SYNC_TAKE:
        redis_script_take(&item_sync->queue, goal.items_needed, command);
        break;
    case REDIS_SYNC_CLOSE:
        item_sync->opened = false;
        item_sync->expected_serial = REDIS_NO_SERIAL;
        redis_script_close(&item_sync->queue, command);
        break;
    }
    return 0;
}

static int mark_unapplied(struct redis_sync *item_sync, int64_t serial, struct error *err)
{
    struct engine *engine = item_sync->engine;
    struct redis_item *item = redis_items_find(engine, serial);
    struct item_record row = { 0 };
    if (!item && store_get(item_sync->store, QUERY_ITEM, serial, &row, err) < 0)
        return -1;
    item = item ? item : redis_items_add(engine, &row);
    if (item->row.is_applied)
        redis_items_set_applied(engine, item, false);
    return 0;
}

static int apply_held_list(struct redis_sync *item_sync, const struct redis_answer *answer,
                           int64_t now_ms, struct error *err)
{
    struct engine *engine = item_sync->engine;
    for (size_t i = 0; i < answer->entry_count; i++) {
        const struct redis_entry *entry = &answer->entries[i];
        if (entry->serial > engine->run.batch.last_serial)
            redis_items_admit(engine, entry->serial, &entry->text, now_ms);
        else if (mark_unapplied(item_sync, entry->serial, err) < 0)
            return -1;
    }
    engine->run.batch.last_serial = MAX(engine->run.batch.last_serial, answer->last_serial);
    item_sync->opened = item_sync->opened || answer->last_serial != REDIS_NO_SERIAL;
    item_sync->is_in_sync = true;
    return 0;
}

static void apply_open(struct redis_sync *item_sync, int64_t now_ms)
{
    struct engine *engine = item_sync->engine;
    bool held_items = false;
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        held_items = held_items || (!row->is_applied && row->disposition != DISPOSITION_REVIVED);
    }
    if (item_sync->opened || held_items)
        engine_notice(engine, now_ms,
                      "Redis has lost what it knew of this run, and perhaps the list %s too. The "
                      "run keeps the items that it holds, and goes on with the list as it is now; "
                      "start Redis with `appendonly yes` to prevent this",
                      item_sync->queue.key);
    item_sync->opened = true;
}

int redis_sync_apply_answer(struct redis_sync *item_sync, const struct redis_answer *answer,
                            int64_t now_ms, struct error *err)
{
    struct engine *engine = item_sync->engine;
    enum redis_sync_step step = item_sync->step;
    item_sync->step = REDIS_SYNC_NOTHING;
    item_sync->backlog = answer->backlog;
    item_sync->queue.last_serial = answer->last_serial;
    if (step == REDIS_SYNC_LIST_HELD)
        return apply_held_list(item_sync, answer, now_ms, err);

    /* After a RETAKE, listing the held items shows which of them must be released again. */
    item_sync->is_in_sync =
        step != REDIS_SYNC_RETAKE &&
        answer->last_serial == item_sync->expected_serial + (int64_t)answer->entry_count;
    if (!item_sync->is_in_sync)
        return 0;
    for (size_t i = 0; i < answer->entry_count; i++)
        redis_items_admit(engine, answer->entries[i].serial, &answer->entries[i].text, now_ms);
    for (size_t i = 0; i < item_sync->releasing_count && step == REDIS_SYNC_RELEASE; i++)
        redis_items_set_applied(engine, redis_items_find(engine, item_sync->releasing[i]), true);
    if (step == REDIS_SYNC_OPEN)
        apply_open(item_sync, now_ms);
    return 0;
}

void redis_sync_reset(struct redis_sync *item_sync)
{
    item_sync->step = REDIS_SYNC_NOTHING;
    item_sync->is_in_sync = false;
}

bool redis_sync_knows_all(const struct redis_sync *item_sync)
{
    return item_sync->is_in_sync && item_sync->step != REDIS_SYNC_TAKE;
}

bool redis_sync_is_closed(const struct redis_sync *item_sync)
{
    const struct engine *engine = item_sync->engine;
    int64_t last_serial = item_sync->kept > 0 ? engine->run.batch.last_serial : REDIS_NO_SERIAL;
    return item_sync->is_in_sync && item_sync->step == REDIS_SYNC_NOTHING &&
           item_sync->queue.last_serial == last_serial &&
           redis_items_count_unapplied(engine) == item_sync->kept;
}
