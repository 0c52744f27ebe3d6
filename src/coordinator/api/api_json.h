/* How records appear in answers. */
#pragma once

#include "base/json.h"
#include "store/records.h"

struct ledger;

/* Sets "item" if it has just one, and "items" if it is a batch, even of one; else each is null. */
void shown_add_items(const struct ledger *ledger, const struct task_record *task, json_t *entry);

/* Sets "item" to the task's first, and "item_count". */
void shown_add_first_item(const struct task_record *task, json_t *entry);

/* UTC, in RFC 3339. */
json_t *shown_time(int64_t wall_ms);

json_t *shown_decision(const struct event_record *event);
