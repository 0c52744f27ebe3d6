#include "coordinator/api/api_json.h"

#include <time.h>

#include <string.h>

#include "engine/state.h"

static json_t *load_items(const struct task_record *task)
{
    return task->items ? json_loads(task->items, 0, NULL) : NULL;
}

void api_json_add_items(const struct engine *engine, const struct task_record *task, json_t *entry)
{
    AUTO_JSON json_t *items = load_items(task);
    bool batched = engine->rules.spec->items.batch > 1 || task->item_count > 1;
    json_object_update_new(entry, json_pack("{sO? sO?}", "item",
                                            task->item_count == 1 ? json_array_get(items, 0) : NULL,
                                            "items", batched ? items : NULL));
}

/* A batch can be large, and this is asked for often. */
void api_json_add_first_item(const struct task_record *task, json_t *entry)
{
    json_t *first = task->items ? json_loads(task->items + strlen("["),
                                             JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL)
                                : NULL;
    json_object_update_new(
        entry, json_pack("{so? sI}", "item", first, "item_count", (json_int_t)task->item_count));
}

json_t *api_json_time(int64_t wall_ms)
{
    time_t time = wall_ms / SECOND_MS;
    struct tm parts;
    char text[64];
    size_t len = strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&time, &parts));
    return json_sprintf("%.*s.%03dZ", (int)len, text, (int)(wall_ms % SECOND_MS));
}

json_t *api_json_decision(const struct event_record *event)
{
    return json_pack("{sI so sI sI so}", "id", (json_int_t)event->id, "at",
                     api_json_time(event->at_ms), "from", (json_int_t)event->scaled_from, "to",
                     (json_int_t)event->scaled_to, "reason", json_text(event->text));
}
