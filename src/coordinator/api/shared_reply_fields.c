#include "coordinator/api/shared_reply_fields.h"

#include <string.h>

/* A batch can be large and this is called often, so only the start of the array is parsed. */
struct task_inputs api_records_first_item(struct field_storage *memory,
                                          const struct task_record *task)
{
    json_t *first = task->items ? json_loads(task->items + strlen("["),
                                             JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL)
                                : NULL;
    return (struct task_inputs){ .item = json_string_value(field_storage_keep(memory, first)),
                                 .item_count = task->item_count };
}

json_t *api_records_parse_json(struct field_storage *memory, const char *text)
{
    return text ? field_storage_keep(memory, json_loads(text, 0, NULL)) : NULL;
}

const char *api_records_time(struct field_storage *memory, int64_t wall_ms)
{
    return json_string_value(field_storage_keep(memory, json_time(wall_ms)));
}

struct autoscale_decision api_records_decision(struct field_storage *memory,
                                               const struct event_record *event)
{
    return (struct autoscale_decision){
        .id = event->id,
        .at = api_records_time(memory, event->at_ms),
        .from = event->scaled_from,
        .to = event->scaled_to,
        .reason = field_storage_text(memory, event->text),
    };
}

void api_records_add_advice(struct run_status *status, const char *text)
{
    AUTO(strlist_free) struct strlist advice = { 0 };
    for (size_t i = 0; i < status->usage.advice.len; i++)
        strlist_add(&advice, status->usage.advice.items[i]);
    strlist_add(&advice, text);
    status->usage.advice = field_storage_texts(&status->memory, &advice);
}
