#include "coordinator/feeds/redis_protocol.h"

#include "coordinator/durability.h"
#include "engine/batch/redis_items.h"

#define RETAKE_ITEMS 256

struct talk talk_new(struct coordinator *coordinator)
{
    const char *key = coordinator->revision->spec->items.redis.key;
    return (struct talk){ coordinator,
                          { key, coordinator->ledger.run.id, REDIS_NO_SERIAL },
                          .backlog = UNCOUNTED };
}

void talk_free(struct talk *talk)
{
    free(talk->settling);
}

/* The hash has items from the start only if Redis has lost an earlier one. */
static void ask_to_open(struct talk *talk, struct strlist *command)
{
    struct ledger *ledger = &talk->coordinator->ledger;
    talk->due_serial = ledger->run.last_serial;
    script_restore(&talk->target, talk->due_serial, command);
    for (size_t i = 0; i < ledger->custody.len; i++) {
        const struct item_record *row = &ledger->custody.items[i].row;
        if (!row->settled && row->fate != FATE_REFUSED && row->fate != FATE_REVIVED)
            script_add_item(row->serial, row->text, command);
    }
    ledger->run.in_redis = true;
    ledger->dirty = true;
    durable_save(talk->coordinator);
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
    if (row->serial <= retaking->last_serial && row->fate != FATE_RETURNED &&
        row->fate != FATE_REFUSED)
        script_add_item(row->serial, row->text, retaking->command);
    return row->serial < retaking->last_serial;
}

static int ask_to_retake(struct talk *talk, struct strlist *command, struct error *err)
{
    struct coordinator *coordinator = talk->coordinator;
    int64_t after = talk->target.last_serial;
    talk->due_serial = MIN(after + RETAKE_ITEMS, coordinator->ledger.run.last_serial);
    script_restore(&talk->target, talk->due_serial, command);
    durable_save(coordinator);
    return store_query(coordinator->store, QUERY_ITEMS_AFTER, (struct query_args){ { after } },
                       add_forgotten_item, &(struct retaking){ talk->due_serial, command }, err);
}

static enum script_move move_for(enum item_fate fate)
{
    switch (fate) {
    case FATE_OPEN:
    case FATE_DONE:
        break;
    case FATE_DEAD:
    case FATE_REFUSED:
        return MOVE_BURY;
    case FATE_RETURNED:
        return MOVE_RETURN;
    case FATE_REVIVED:
        return MOVE_UNBURY;
    }
    return MOVE_DROP;
}

static void ask_to_settle(struct talk *talk, struct strlist *command)
{
    const struct ledger *ledger = &talk->coordinator->ledger;
    talk->settling_count = 0;
    script_settle(&talk->target, command);
    for (size_t i = 0; i < ledger->custody.len; i++) {
        const struct item_record *row = &ledger->custody.items[i].row;
        if (!custody_is_due(ledger, &ledger->custody.items[i]))
            continue;
        script_add_move(row->serial, move_for(row->fate), row->text, command);
        PUSH(talk->settling, talk->settling_count, row->serial);
    }
}

static bool has_due_item(const struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->custody.len; i++)
        if (custody_is_due(ledger, &ledger->custody.items[i]))
            return true;
    return false;
}

static enum talk_step choose_step(const struct talk *talk, struct talk_wish wish)
{
    const struct ledger *ledger = &talk->coordinator->ledger;
    const struct custody *custody = &ledger->custody;
    if (!talk->surveyed)
        return TALK_SURVEY;
    if (talk->target.last_serial == REDIS_NO_SERIAL)
        return wish.leave && talk_has_left(talk) ? TALK_NOTHING : TALK_OPEN;
    if (has_due_item(ledger))
        return TALK_SETTLE;
    if (custody_count_returning(ledger) > 0)
        return TALK_NOTHING; /* They come before whatever is at the head now. */
    if (talk->target.last_serial < ledger->run.last_serial)
        return TALK_RETAKE;
    if (!wish.leave)
        return (wish.lack > 0 && talk->backlog > 0) || wish.recount ? TALK_TAKE : TALK_NOTHING;

    /* With the hash gone, an item that the disk still has as unsettled would be put in again. */
    bool is_empty = custody_count_unsettled(ledger) == 0;
    return is_empty && custody->changed_round <= custody->synced_round ? TALK_CLOSE : TALK_NOTHING;
}

int talk_ask(struct talk *talk, struct talk_wish wish, struct strlist *command, struct error *err)
{
    talk->step = choose_step(talk, wish);
    talk->due_serial = talk->target.last_serial;
    switch (talk->step) {
    case TALK_NOTHING:
        break;
    case TALK_SURVEY:
        script_survey(&talk->target, talk->coordinator->ledger.run.last_serial, command);
        break;
    case TALK_OPEN:
        ask_to_open(talk, command);
        break;
    case TALK_RETAKE:
        return ask_to_retake(talk, command, err);
    case TALK_SETTLE:
        ask_to_settle(talk, command);
        break;
    case TALK_TAKE:
        script_take(&talk->target, wish.lack, command);
        break;
    case TALK_CLOSE:
        talk->opened = false;
        talk->due_serial = REDIS_NO_SERIAL;
        script_close(&talk->target, command);
        break;
    }
    return 0;
}

static int unsettle(struct coordinator *coordinator, int64_t serial, struct error *err)
{
    struct ledger *ledger = &coordinator->ledger;
    struct item *item = custody_find(ledger, serial);
    struct item_record row = { 0 };
    if (!item && store_get(coordinator->store, QUERY_ITEM, serial, &row, err) < 0)
        return -1;
    item = item ? item : custody_add(ledger, &row);
    if (item->row.settled)
        custody_set_settled(ledger, item, false);
    return 0;
}

static int hear_survey(struct talk *talk, const struct redis_answer *answer, int64_t now_ms,
                       struct error *err)
{
    struct ledger *ledger = &talk->coordinator->ledger;
    for (size_t i = 0; i < answer->entry_count; i++) {
        const struct redis_entry *entry = &answer->entries[i];
        if (entry->serial > ledger->run.last_serial)
            custody_admit(ledger, entry->serial, &entry->text, now_ms);
        else if (unsettle(talk->coordinator, entry->serial, err) < 0)
            return -1;
    }
    ledger->run.last_serial = MAX(ledger->run.last_serial, answer->last_serial);
    talk->opened = talk->opened || answer->last_serial != REDIS_NO_SERIAL;
    talk->surveyed = true;
    return 0;
}

static void hear_opening(struct talk *talk, int64_t now_ms)
{
    struct ledger *ledger = &talk->coordinator->ledger;
    bool held_items = false;
    for (size_t i = 0; i < ledger->custody.len; i++) {
        const struct item_record *row = &ledger->custody.items[i].row;
        held_items = held_items || (!row->settled && row->fate != FATE_REVIVED);
    }
    if (talk->opened || held_items)
        ledger_notice(ledger, now_ms,
                      "Redis has lost what it knew of this run, and perhaps the list %s too. The "
                      "run keeps the items that it holds, and goes on with the list as it is now; "
                      "start Redis with `appendonly yes` to prevent this",
                      talk->target.key);
    talk->opened = true;
}

int talk_hear(struct talk *talk, const struct redis_answer *answer, int64_t now_ms,
              struct error *err)
{
    struct ledger *ledger = &talk->coordinator->ledger;
    enum talk_step step = talk->step;
    talk->step = TALK_NOTHING;
    talk->backlog = answer->backlog;
    talk->target.last_serial = answer->last_serial;
    if (step == TALK_SURVEY)
        return hear_survey(talk, answer, now_ms, err);

    /* After a retaking, a survey finds which of those items are to be settled again. */
    talk->surveyed = step != TALK_RETAKE &&
                     answer->last_serial == talk->due_serial + (int64_t)answer->entry_count;
    if (!talk->surveyed)
        return 0;
    for (size_t i = 0; i < answer->entry_count; i++)
        custody_admit(ledger, answer->entries[i].serial, &answer->entries[i].text, now_ms);
    for (size_t i = 0; i < talk->settling_count && step == TALK_SETTLE; i++)
        custody_set_settled(ledger, custody_find(ledger, talk->settling[i]), true);
    if (step == TALK_OPEN)
        hear_opening(talk, now_ms);
    return 0;
}

void talk_break_off(struct talk *talk)
{
    talk->step = TALK_NOTHING;
    talk->surveyed = false;
}

bool talk_knows_all(const struct talk *talk)
{
    return talk->surveyed && talk->step != TALK_TAKE;
}

bool talk_has_left(const struct talk *talk)
{
    const struct ledger *ledger = &talk->coordinator->ledger;
    int64_t last_serial = talk->kept > 0 ? ledger->run.last_serial : REDIS_NO_SERIAL;
    return talk->surveyed && talk->step == TALK_NOTHING &&
           talk->target.last_serial == last_serial && custody_count_unsettled(ledger) == talk->kept;
}
