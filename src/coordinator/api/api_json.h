/* How records appear in answers. */
#pragma once

#include "base/json.h"
#include "model/records.h"

struct engine;

/* Sets "item" if it has just one, and "items" if it is a batch, even of one; else each is null. */
void api_json_add_items(const struct engine *engine, const struct task_record *task, json_t *entry);

/* Sets "item" to the task's first, and "item_count". */
void api_json_add_first_item(const struct task_record *task, json_t *entry);

/* UTC, in RFC 3339. */
json_t *api_json_time(int64_t wall_ms);

json_t *api_json_decision(const struct event_record *event);
