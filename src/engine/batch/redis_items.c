#include "engine/batch/redis_items.h"

#include <string.h>

#include "base/item_list.h"
#include "base/text.h"
#include "engine/batch/batching.h"
#include "engine/batch/fail_fast.h"
#include "engine/worker_health.h"

#define QUOTED_BYTES 60

static size_t find_place(const struct custody *custody, int64_t serial)
{
    size_t low = 0;
    for (size_t high = custody->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (custody->items[middle].row.serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct item *custody_find(const struct ledger *ledger, int64_t serial)
{
    const struct custody *custody = &ledger->custody;
    size_t place = find_place(custody, serial);
    bool found = place < custody->len && custody->items[place].row.serial == serial;
    return found ? &custody->items[place] : NULL;
}

static void touch(struct ledger *ledger, struct item *item)
{
    item->dirty = true;
    ledger->dirty = true;
}

static void await_sync(struct ledger *ledger, struct item *item)
{
    item->round = ledger->custody.ended_round + 1;
    ledger->custody.changed_round = item->round;
}

struct item *custody_add(struct ledger *ledger, struct item_record *row)
{
    struct custody *custody = &ledger->custody;
    struct item *item = custody_find(ledger, row->serial);
    if (item)
        return item;
    size_t place = find_place(custody, row->serial);
    custody->items = xgrow(custody->items, custody->len, sizeof(*item));
    item = &custody->items[place];
    memmove(item + 1, item, (custody->len++ - place) * sizeof(*item));
    *item = (struct item){ .row = *row };
    *row = (struct item_record){ 0 };
    await_sync(ledger, item);
    return item;
}

void custody_take_over(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->custody.len; i++) {
        const struct item_record *row = &ledger->custody.items[i].row;
        if (row->fate == FATE_OPEN && row->number > ledger->run.items_used)
            strlist_add(&ledger->intake.ready, row->text);
    }
}

static const char *find_flaw(const struct buf *text)
{
    if (text->len == 0)
        return "is empty";
    if (text->len > ITEM_MAX_BYTES)
        return "is too long";
    if (memchr(text->data, '\0', text->len))
        return "holds a NUL";
    return text_is_utf8(text->data, text->len) ? NULL : "is not UTF-8";
}

void custody_admit(struct ledger *ledger, int64_t serial, const struct buf *text, int64_t now_ms)
{
    struct strlist *ready = &ledger->intake.ready;
    struct item_record row = { .serial = serial, .fate = FATE_REFUSED };
    const char *flaw = find_flaw(text);
    if (flaw) {
        AUTO(buf_free) struct buf quoted = { 0 };
        text_add_printable(&quoted, buf_str(text), MIN(text->len, QUOTED_BYTES));
        ledger_notice(ledger, now_ms, "the entry \"%s%s\" %s, so it goes to the dead-letter list",
                      buf_str(&quoted), text->len > QUOTED_BYTES ? "..." : "", flaw);
    } else {
        strlist_add(ready, text->data);
        row.fate = FATE_OPEN;
        row.number = ledger->run.items_used + (int64_t)ready->len;
        row.text = xstrdup(text->data);
        row.open = intake_points(ledger);
    }
    ledger->run.last_serial = serial;
    touch(ledger, custody_add(ledger, &row));
}

static bool belongs_to(const struct item *item, const struct task_record *task)
{
    return item->row.number >= task->first_item &&
           item->row.number < task->first_item + task->item_count;
}

/* A cancelled task leaves its items open: they pass to its halves, or back to the list. */
void custody_count(struct ledger *ledger, const struct task_record *task, int sign)
{
    if (task->state == TASK_PENDING || task->state == TASK_RUNNING || task->state == TASK_CANCELLED)
        return;
    for (size_t i = 0; i < ledger->custody.len; i++) {
        struct item *item = &ledger->custody.items[i];
        if (!belongs_to(item, task))
            continue;
        item->row.open -= sign;
        item->row.failed += task->state == TASK_FAILED ? sign : 0;
        touch(ledger, item);
    }
}

void custody_retry(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->custody.len; i++) {
        struct item_record *row = &ledger->custody.items[i].row;
        row->open += row->failed;
        row->failed = 0;
    }
}

static bool may_be_refunded(const struct ledger *ledger, const struct item *item)
{
    for (size_t i = 0; i < ledger->task_count && item->row.failed > 0; i++) {
        const struct task_record *task = &ledger->tasks[i]->row;
        if (task->state == TASK_FAILED && belongs_to(item, task) && blame_needs(ledger, task->id))
            return true;
    }
    return false;
}

static void set_fate(struct ledger *ledger, struct item *item, enum item_fate fate)
{
    item->row.fate = fate;
    custody_set_settled(ledger, item, false);
}

void custody_decide(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->custody.len; i++) {
        struct item *item = &ledger->custody.items[i];
        const struct item_record *row = &item->row;
        if (row->open > 0)
            continue;
        if (row->fate == FATE_OPEN && !may_be_refunded(ledger, item))
            set_fate(ledger, item, row->failed > 0 ? FATE_DEAD : FATE_DONE);
        else if (row->fate == FATE_DEAD && row->settled && row->failed == 0)
            set_fate(ledger, item, FATE_REVIVED);
    }
}

bool custody_is_open(const struct ledger *ledger, const struct task_record *task)
{
    for (size_t i = 0; i < ledger->custody.len; i++) {
        const struct item *item = &ledger->custody.items[i];
        if (item->row.fate == FATE_OPEN && belongs_to(item, task))
            return true;
    }
    return false;
}

static bool is_unfinished(const struct item *item)
{
    return item->row.fate == FATE_OPEN && item->row.open > 0;
}

static bool has_a_result(const struct ledger *ledger, const struct item *item)
{
    return item->row.open < intake_points(ledger);
}

static bool is_kept(const struct ledger *ledger, const struct item *item)
{
    (void)ledger;
    return item->kept;
}

typedef bool item_test_fn(const struct ledger *ledger, const struct item *item);

static bool has_open_item_that(const struct ledger *ledger, const struct task_record *task,
                               item_test_fn *test)
{
    for (size_t i = 0; i < ledger->custody.len; i++) {
        const struct item *item = &ledger->custody.items[i];
        if (is_unfinished(item) && belongs_to(item, task) && test(ledger, item))
            return true;
    }
    return false;
}

static void keep_if_begun(struct ledger *ledger, const struct task_record *task)
{
    if (!has_open_item_that(ledger, task, has_a_result))
        return;
    for (size_t i = 0; i < ledger->custody.len; i++) {
        struct item *item = &ledger->custody.items[i];
        item->kept = item->kept || (is_unfinished(item) && belongs_to(item, task));
    }
}

/* Stands for the tasks that the current batch has yet to get. */
static struct task_record unmade_tasks(const struct run_record *run)
{
    return (struct task_record){ .first_item = run->items_used + 1, .item_count = run->batch_len };
}

/* Batches are only ever halved, so of two tasks that share an item, one has all of the other's
 * items. One pass therefore keeps each task's items either all or not at all. */
static void choose_kept_items(struct ledger *ledger, bool keep_begun)
{
    for (size_t i = 0; i < ledger->custody.len; i++)
        ledger->custody.items[i].kept = false;
    if (!keep_begun)
        return;
    for (size_t i = 0; i < ledger->task_count; i++)
        if (ledger->tasks[i]->row.state == TASK_PENDING)
            keep_if_begun(ledger, &ledger->tasks[i]->row);
    struct task_record unmade = unmade_tasks(&ledger->run);
    keep_if_begun(ledger, &unmade);
}

static void cancel_tasks_of_returning_items(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->task_count; i++) {
        struct task *task = ledger->tasks[i];
        if (task->row.state != TASK_PENDING || !custody_is_open(ledger, &task->row) ||
            has_open_item_that(ledger, &task->row, is_kept))
            continue;
        AUTO_FREE char *reason = xasprintf("its item%s went back to the list in Redis",
                                           text_plural(task->row.item_count));
        xstrset(&task->row.reason, reason);
        ledger_set_task_state(ledger, task, TASK_CANCELLED);
        probation_restart(ledger, ledger->run.last_task + 1);
    }
}

int64_t custody_give_back(struct ledger *ledger, bool keep_begun)
{
    struct run_record *run = &ledger->run;
    struct strlist *ready = &ledger->intake.ready;
    choose_kept_items(ledger, keep_begun);
    cancel_tasks_of_returning_items(ledger);
    struct task_record unmade = unmade_tasks(run);
    if (!has_open_item_that(ledger, &unmade, is_kept)) {
        run->items_used += (int64_t)ready->len;
        run->batch_len = 0;
        run->cursor = 0;
    }
    strlist_free(ready);

    int64_t kept = 0;
    for (size_t i = 0; i < ledger->custody.len; i++) {
        struct item *item = &ledger->custody.items[i];
        kept += item->kept;
        if (!is_unfinished(item) || item->kept)
            continue;
        if (item->row.number > run->items_used)
            item->row.number = 0; /* It waited behind a kept batch, and its number is used again. */
        else
            run->items_returned += item->row.open;
        set_fate(ledger, item, FATE_RETURNED);
    }
    custody_take_over(ledger);
    return kept;
}

bool custody_is_due(const struct ledger *ledger, const struct item *item)
{
    return item->row.fate != FATE_OPEN && !item->row.settled &&
           item->round <= ledger->custody.synced_round;
}

void custody_set_settled(struct ledger *ledger, struct item *item, bool settled)
{
    item->row.settled = settled;
    touch(ledger, item);
    await_sync(ledger, item);
}

int64_t custody_count_unsettled(const struct ledger *ledger)
{
    int64_t count = 0;
    for (size_t i = 0; i < ledger->custody.len; i++)
        count += !ledger->custody.items[i].row.settled;
    return count;
}

int64_t custody_count_returning(const struct ledger *ledger)
{
    int64_t count = 0;
    for (size_t i = 0; i < ledger->custody.len; i++) {
        const struct item_record *row = &ledger->custody.items[i].row;
        count += row->fate == FATE_RETURNED && !row->settled;
    }
    return count;
}

int64_t custody_end_round(struct ledger *ledger)
{
    return ++ledger->custody.ended_round;
}

/* As QUERY_ITEMS_IN_PLAY has it. */
static bool is_in_play(const struct item_record *row)
{
    return !row->settled || (row->fate == FATE_DEAD && (row->open > 0 || row->failed == 0));
}

void custody_mark_saved(struct ledger *ledger)
{
    struct custody *custody = &ledger->custody;
    size_t kept = 0;
    for (size_t i = 0; i < custody->len; i++) {
        struct item *item = &custody->items[i];
        item->dirty = false;
        if (is_in_play(&item->row) || may_be_refunded(ledger, item))
            custody->items[kept++] = *item;
        else
            item_record_free(&item->row);
    }
    custody->len = kept;
}
