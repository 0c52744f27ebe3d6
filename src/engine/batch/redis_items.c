#include "engine/batch/redis_items.h"

#include <string.h>

#include "base/item_list.h"
#include "base/text.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/item_batching.h"
#include "engine/worker_health.h"

#define QUOTED_BYTES 60

static size_t lower_bound(const struct redis_items *redis_items, int64_t serial)
{
    size_t low = 0;
    for (size_t high = redis_items->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (redis_items->items[middle].row.serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct redis_item *redis_items_find(const struct engine *engine, int64_t serial)
{
    const struct redis_items *redis_items = &engine->batch.redis_items;
    size_t index = lower_bound(redis_items, serial);
    bool found = index < redis_items->len && redis_items->items[index].row.serial == serial;
    return found ? &redis_items->items[index] : NULL;
}

static void mark_dirty(struct engine *engine, struct redis_item *item)
{
    item->dirty = true;
    engine->dirty = true;
}

static void await_sync(struct engine *engine, struct redis_item *item)
{
    item->round = engine->batch.redis_items.ended_round + 1;
    engine->batch.redis_items.changed_round = item->round;
}

struct redis_item *redis_items_add(struct engine *engine, struct item_record *row)
{
    struct redis_items *redis_items = &engine->batch.redis_items;
    struct redis_item *item = redis_items_find(engine, row->serial);
    if (item)
        return item;
    size_t index = lower_bound(redis_items, row->serial);
    redis_items->items = xgrow(redis_items->items, redis_items->len, sizeof(*item));
    item = &redis_items->items[index];
    memmove(item + 1, item, (redis_items->len++ - index) * sizeof(*item));
    *item = (struct redis_item){ .row = *row };
    *row = (struct item_record){ 0 };
    await_sync(engine, item);
    return item;
}

void redis_items_take_over(struct engine *engine)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        if (row->disposition == DISPOSITION_OPEN && row->number > engine->run.batch.items_used)
            strlist_add(&engine->batch.item_buffer.ready, row->text);
    }
}

static const char *explain_invalid(const struct buf *text)
{
    if (text->len == 0)
        return "is empty";
    if (text->len > ITEM_MAX_BYTES)
        return "is too long";
    if (memchr(text->data, '\0', text->len))
        return "holds a NUL";
    return text_is_utf8(text->data, text->len) ? NULL : "is not UTF-8";
}

void redis_items_admit(struct engine *engine, int64_t serial, const struct buf *text,
                       int64_t now_ms)
{
    struct strlist *ready = &engine->batch.item_buffer.ready;
    struct item_record row = { .serial = serial, .disposition = DISPOSITION_REFUSED };
    const char *problem = explain_invalid(text);
    if (problem) {
        AUTO(buf_free) struct buf quoted = { 0 };
        text_add_printable(&quoted, buf_str(text), MIN(text->len, QUOTED_BYTES));
        engine_notice(engine, now_ms, "the entry \"%s%s\" %s, so it goes to the dead-letter list",
                      buf_str(&quoted), text->len > QUOTED_BYTES ? "..." : "", problem);
    } else {
        strlist_add(ready, text->data);
        row.disposition = DISPOSITION_OPEN;
        row.number = engine->run.batch.items_used + (int64_t)ready->len;
        row.text = xstrdup(text->data);
        row.open = item_batching_count_grid_points(engine);
    }
    engine->run.batch.last_serial = serial;
    mark_dirty(engine, redis_items_add(engine, &row));
}

static bool belongs_to(const struct redis_item *item, const struct task_record *task)
{
    return item->row.number >= task->first_item &&
           item->row.number < task->first_item + task->item_count;
}

/* A task that drover cancels leaves its items open: they pass to its halves, or back to the list.
 * The items of one that is cancelled by hand go to the dead-letter list, where none is lost and
 * none comes straight back. */
void redis_items_count(struct engine *engine, const struct task_record *task, int sign)
{
    bool is_cancelled = task_is_cancelled_by_hand(task);
    if (task->state == TASK_PENDING || task->state == TASK_RUNNING ||
        (task->state == TASK_CANCELLED && !is_cancelled))
        return;
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        struct redis_item *item = &engine->batch.redis_items.items[i];
        if (!belongs_to(item, task))
            continue;
        item->row.open -= sign;
        item->row.failed += task->state == TASK_FAILED || is_cancelled ? sign : 0;
        item->row.cancelled += is_cancelled ? sign : 0;
        mark_dirty(engine, item);
    }
}

void redis_items_retry(struct engine *engine)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        struct item_record *row = &engine->batch.redis_items.items[i].row;
        row->open += row->failed - row->cancelled;
        row->failed = row->cancelled;
    }
}

static bool may_be_refunded(const struct engine *engine, const struct redis_item *item)
{
    for (size_t i = 0; i < engine->task_count && item->row.failed > 0; i++) {
        const struct task_record *task = &engine->tasks[i]->row;
        if (task->state == TASK_FAILED && belongs_to(item, task) &&
            worker_health_may_refund(engine, task->id))
            return true;
    }
    return false;
}

static void set_disposition(struct engine *engine, struct redis_item *item,
                            enum item_disposition disposition)
{
    item->row.disposition = disposition;
    redis_items_set_applied(engine, item, false);
}

void redis_items_decide(struct engine *engine)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        struct redis_item *item = &engine->batch.redis_items.items[i];
        const struct item_record *row = &item->row;
        if (row->open > 0)
            continue;
        if (row->disposition == DISPOSITION_OPEN && !may_be_refunded(engine, item))
            set_disposition(engine, item, row->failed > 0 ? DISPOSITION_DEAD : DISPOSITION_DONE);
        else if (row->disposition == DISPOSITION_DEAD && row->is_applied && row->failed == 0)
            set_disposition(engine, item, DISPOSITION_REVIVED);
    }
}

bool redis_items_is_open(const struct engine *engine, const struct task_record *task)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct redis_item *item = &engine->batch.redis_items.items[i];
        if (item->row.disposition == DISPOSITION_OPEN && belongs_to(item, task))
            return true;
    }
    return false;
}

static bool is_unfinished(const struct redis_item *item)
{
    return item->row.disposition == DISPOSITION_OPEN && item->row.open > 0;
}

static bool has_a_result(const struct engine *engine, const struct redis_item *item)
{
    return item->row.open < item_batching_count_grid_points(engine);
}

static bool is_kept(const struct engine *engine, const struct redis_item *item)
{
    (void)engine;
    return item->kept;
}

typedef bool item_test_fn(const struct engine *engine, const struct redis_item *item);

static bool has_open_item_that(const struct engine *engine, const struct task_record *task,
                               item_test_fn *test)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct redis_item *item = &engine->batch.redis_items.items[i];
        if (is_unfinished(item) && belongs_to(item, task) && test(engine, item))
            return true;
    }
    return false;
}

static void keep_if_begun(struct engine *engine, const struct task_record *task)
{
    if (!has_open_item_that(engine, task, has_a_result))
        return;
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        struct redis_item *item = &engine->batch.redis_items.items[i];
        item->kept = item->kept || (is_unfinished(item) && belongs_to(item, task));
    }
}

/* Returns a stand-in for the tasks of the current batch that have yet to be created. */
static struct task_record uncreated_tasks(const struct run_record *run)
{
    return (struct task_record){ .first_item = run->batch.items_used + 1,
                                 .item_count = run->batch.batch_len };
}

/* Batches are only ever halved, so of two tasks that share an item, one has all of the other's
 * items. One pass therefore keeps each task's items either all or not at all. */
static void choose_kept_items(struct engine *engine, bool keep_begun)
{
    for (size_t i = 0; i < engine->batch.redis_items.len; i++)
        engine->batch.redis_items.items[i].kept = false;
    if (!keep_begun)
        return;
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->row.state == TASK_PENDING)
            keep_if_begun(engine, &engine->tasks[i]->row);
    struct task_record uncreated = uncreated_tasks(&engine->run);
    keep_if_begun(engine, &uncreated);
}

static void cancel_tasks_of_returning_items(struct engine *engine)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        if (task->row.state != TASK_PENDING || !redis_items_is_open(engine, &task->row) ||
            has_open_item_that(engine, &task->row, is_kept))
            continue;
        AUTO_FREE char *reason = xasprintf("its item%s went back to the list in Redis",
                                           text_plural(task->row.item_count));
        xstrset(&task->row.reason, reason);
        engine_set_task_state(engine, task, TASK_CANCELLED);
        fail_fast_restart(engine, engine->run.last_task + 1);
    }
}

int64_t redis_items_return(struct engine *engine, bool keep_begun)
{
    struct run_record *run = &engine->run;
    struct strlist *ready = &engine->batch.item_buffer.ready;
    choose_kept_items(engine, keep_begun);
    cancel_tasks_of_returning_items(engine);
    struct task_record uncreated = uncreated_tasks(run);
    if (!has_open_item_that(engine, &uncreated, is_kept)) {
        run->batch.items_used += (int64_t)ready->len;
        run->batch.batch_len = 0;
        run->batch.cursor = 0;
    }
    strlist_free(ready);

    int64_t kept = 0;
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        struct redis_item *item = &engine->batch.redis_items.items[i];
        kept += item->kept;
        if (!is_unfinished(item) || item->kept)
            continue;
        if (item->row.number > run->batch.items_used)
            item->row.number = 0; /* It waited behind a kept batch, and its number is used again. */
        else
            run->batch.items_returned += item->row.open;
        set_disposition(engine, item, DISPOSITION_RETURNED);
    }
    redis_items_take_over(engine);
    return kept;
}

bool redis_items_is_due(const struct engine *engine, const struct redis_item *item)
{
    return item->row.disposition != DISPOSITION_OPEN && !item->row.is_applied &&
           item->round <= engine->batch.redis_items.synced_round;
}

void redis_items_set_applied(struct engine *engine, struct redis_item *item, bool is_applied)
{
    item->row.is_applied = is_applied;
    mark_dirty(engine, item);
    await_sync(engine, item);
}

int64_t redis_items_count_unapplied(const struct engine *engine)
{
    int64_t count = 0;
    for (size_t i = 0; i < engine->batch.redis_items.len; i++)
        count += !engine->batch.redis_items.items[i].row.is_applied;
    return count;
}

int64_t redis_items_count_returning(const struct engine *engine)
{
    int64_t count = 0;
    for (size_t i = 0; i < engine->batch.redis_items.len; i++) {
        const struct item_record *row = &engine->batch.redis_items.items[i].row;
        count += row->disposition == DISPOSITION_RETURNED && !row->is_applied;
    }
    return count;
}

int64_t redis_items_end_round(struct engine *engine)
{
    return ++engine->batch.redis_items.ended_round;
}

/* This must agree with QUERY_ACTIVE_ITEMS. */
static bool is_active(const struct item_record *row)
{
    return !row->is_applied ||
           (row->disposition == DISPOSITION_DEAD && (row->open > 0 || row->failed == 0));
}

void redis_items_mark_saved(struct engine *engine)
{
    struct redis_items *redis_items = &engine->batch.redis_items;
    size_t kept = 0;
    for (size_t i = 0; i < redis_items->len; i++) {
        struct redis_item *item = &redis_items->items[i];
        item->dirty = false;
        if (is_active(&item->row) || may_be_refunded(engine, item))
            redis_items->items[kept++] = *item;
        else
            item_record_free(&item->row);
    }
    redis_items->len = kept;
}
