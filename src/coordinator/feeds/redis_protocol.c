#include "coordinator/feeds/redis_protocol.h"

#include "engine/batch/redis_items.h"

#define RETAKE_ITEMS 256

struct redis_protocol redis_protocol_new(struct engine *engine, struct store *store,
                                         struct durability *durability)
{
    const char *key = engine->rules.spec->items.redis.key;
    return (struct redis_protocol){
        engine, store, durability, { key, engine->run.id, REDIS_NO_SERIAL }, .backlog = UNCOUNTED
    };
}

void redis_protocol_free(struct redis_protocol *talk)
{
    free(talk->settling);
}

/* The hash has items from the start only if Redis has lost an earlier one. */
static void ask_to_open(struct redis_protocol *talk, struct strlist *command)
{
    struct engine *engine = talk->engine;
    talk->due_serial = engine->run.batch.last_serial;
    redis_script_restore(&talk->target, talk->due_serial, command);
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        if (!row->is_applied && row->disposition != DISPOSITION_REFUSED &&
            row->disposition != DISPOSITION_REVIVED)
            redis_script_add_item(row->serial, row->text, command);
    }
    engine->run.batch.in_redis = true;
    engine->dirty = true;
    durability_save(talk->durability);
}

struct retaking {
    int64_t last_serial;
    struct strlist *command;
};

/* One that went back, or was refused, is on the list again to be taken as new. */
static bool add_forgotten_item(void *context, void *record)
{
    const struct retaking *retaking = context;
    const struct item_record *row = record;
    if (row->serial <= retaking->last_serial && row->disposition != DISPOSITION_RETURNED &&
        row->disposition != DISPOSITION_REFUSED)
        redis_script_add_item(row->serial, row->text, retaking->command);
    return row->serial < retaking->last_serial;
}

static int ask_to_retake(struct redis_protocol *talk, struct strlist *command, struct error *err)
{
    int64_t after = talk->target.last_serial;
    talk->due_serial = MIN(after + RETAKE_ITEMS, talk->engine->run.batch.last_serial);
    redis_script_restore(&talk->target, talk->due_serial, command);
    durability_save(talk->durability);
    return store_query(talk->store, QUERY_ITEMS_AFTER, (struct query_args){ { after } },
                       add_forgotten_item, &(struct retaking){ talk->due_serial, command }, err);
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

static void ask_to_settle(struct redis_protocol *talk, struct strlist *command)
{
    const struct engine *engine = talk->engine;
    talk->settling_count = 0;
    redis_script_release(&talk->target, command);
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        if (!redis_items_is_due(engine, &engine->batch.redis_items.items[i]))
            continue;
        redis_script_add_move(row->serial, move_for(row->disposition), row->text, command);
        PUSH(talk->settling, talk->settling_count, row->serial);
    }
}

static bool has_due_item(const struct engine *engine)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++)
        if (redis_items_is_due(engine, &engine->batch.redis_items.items[i]))
            return true;
    return false;
}

static enum redis_protocol_step choose_step(const struct redis_protocol *talk,
                                            struct redis_protocol_wish wish)
{
    const struct engine *engine = talk->engine;
    const struct redis_items *redis_items = &engine->batch.redis_items;
    if (!talk->surveyed)
        return REDIS_PROTOCOL_SURVEY;
    if (talk->target.last_serial == REDIS_NO_SERIAL)
        return wish.leave && redis_protocol_has_left(talk) ? REDIS_PROTOCOL_NOTHING
                                                           : REDIS_PROTOCOL_OPEN;
    if (has_due_item(engine))
        return REDIS_PROTOCOL_SETTLE;
    if (redis_items_count_returning(engine) > 0)
        return REDIS_PROTOCOL_NOTHING; /* They come before whatever is at the head now. */
    if (talk->target.last_serial < engine->run.batch.last_serial)
        return REDIS_PROTOCOL_RETAKE;
    if (!wish.leave)
        return (wish.lack > 0 && talk->backlog > 0) || wish.recount ? REDIS_PROTOCOL_TAKE
                                                                    : REDIS_PROTOCOL_NOTHING;

    /* With the hash gone, an item that the disk still has as unsettled would be put in again. */
    bool is_empty = redis_items_count_unapplied(engine) == 0;
    return is_empty && redis_items->changed_round <= redis_items->synced_round
               ? REDIS_PROTOCOL_CLOSE
               : REDIS_PROTOCOL_NOTHING;
}

int redis_protocol_ask(struct redis_protocol *talk, struct redis_protocol_wish wish,
                       struct strlist *command, struct error *err)
{
    talk->step = choose_step(talk, wish);
    talk->due_serial = talk->target.last_serial;
    switch (talk->step) {
    case REDIS_PROTOCOL_NOTHING:
        break;
    case REDIS_PROTOCOL_SURVEY:
        redis_script_list_held(&talk->target, talk->engine->run.batch.last_serial, command);
        break;
    case REDIS_PROTOCOL_OPEN:
        ask_to_open(talk, command);
        break;
    case REDIS_PROTOCOL_RETAKE:
        return ask_to_retake(talk, command, err);
    case REDIS_PROTOCOL_SETTLE:
        ask_to_settle(talk, command);
        break;
    case REDIS_PROTOCOL_TAKE:
        redis_script_take(&talk->target, wish.lack, command);
        break;
    case REDIS_PROTOCOL_CLOSE:
        talk->opened = false;
        talk->due_serial = REDIS_NO_SERIAL;
        redis_script_close(&talk->target, command);
        break;
    }
    return 0;
}

static int unsettle(struct redis_protocol *talk, int64_t serial, struct error *err)
{
    struct engine *engine = talk->engine;
    struct redis_item *item = redis_items_find(engine, serial);
    struct item_record row = { 0 };
    if (!item && store_get(talk->store, QUERY_ITEM, serial, &row, err) < 0)
        return -1;
    item = item ? item : redis_items_add(engine, &row);
    if (item->row.is_applied)
        redis_items_set_applied(engine, item, false);
    return 0;
}

static int hear_survey(struct redis_protocol *talk, const struct redis_answer *answer,
                       int64_t now_ms, struct error *err)
{
    struct engine *engine = talk->engine;
    for (size_t i = 0; i < answer->entry_count; i++) {
        const struct redis_entry *entry = &answer->entries[i];
        if (entry->serial > engine->run.batch.last_serial)
            redis_items_admit(engine, entry->serial, &entry->text, now_ms);
        else if (unsettle(talk, entry->serial, err) < 0)
            return -1;
    }
    engine->run.batch.last_serial = MAX(engine->run.batch.last_serial, answer->last_serial);
    talk->opened = talk->opened || answer->last_serial != REDIS_NO_SERIAL;
    talk->surveyed = true;
    return 0;
}

static void hear_opening(struct redis_protocol *talk, int64_t now_ms)
{
    struct engine *engine = talk->engine;
    bool held_items = false;
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        held_items = held_items || (!row->is_applied && row->disposition != DISPOSITION_REVIVED);
    }
    if (talk->opened || held_items)
        engine_notice(engine, now_ms,
                      "Redis has lost what it knew of this run, and perhaps the list %s too. The "
                      "run keeps the items that it holds, and goes on with the list as it is now; "
                      "start Redis with `appendonly yes` to prevent this",
                      talk->target.key);
    talk->opened = true;
}

int redis_protocol_hear(struct redis_protocol *talk, const struct redis_answer *answer,
                        int64_t now_ms, struct error *err)
{
    struct engine *engine = talk->engine;
    enum redis_protocol_step step = talk->step;
    talk->step = REDIS_PROTOCOL_NOTHING;
    talk->backlog = answer->backlog;
    talk->target.last_serial = answer->last_serial;
    if (step == REDIS_PROTOCOL_SURVEY)
        return hear_survey(talk, answer, now_ms, err);

    /* After a retaking, a survey finds which of those items are to be settled again. */
    talk->surveyed = step != REDIS_PROTOCOL_RETAKE &&
                     answer->last_serial == talk->due_serial + (int64_t)answer->entry_count;
    if (!talk->surveyed)
        return 0;
    for (size_t i = 0; i < answer->entry_count; i++)
        redis_items_admit(engine, answer->entries[i].serial, &answer->entries[i].text, now_ms);
    for (size_t i = 0; i < talk->settling_count && step == REDIS_PROTOCOL_SETTLE; i++)
        redis_items_set_applied(engine, redis_items_find(engine, talk->settling[i]), true);
    if (step == REDIS_PROTOCOL_OPEN)
        hear_opening(talk, now_ms);
    return 0;
}

void redis_protocol_break_off(struct redis_protocol *talk)
{
    talk->step = REDIS_PROTOCOL_NOTHING;
    talk->surveyed = false;
}

bool redis_protocol_knows_all(const struct redis_protocol *talk)
{
    return talk->surveyed && talk->step != REDIS_PROTOCOL_TAKE;
}

bool redis_protocol_has_left(const struct redis_protocol *talk)
{
    const struct engine *engine = talk->engine;
    int64_t last_serial = talk->kept > 0 ? engine->run.batch.last_serial : REDIS_NO_SERIAL;
    return talk->surveyed && talk->step == REDIS_PROTOCOL_NOTHING &&
           talk->target.last_serial == last_serial &&
           redis_items_count_unapplied(engine) == talk->kept;
}
