#include "coordinator/api_types/status_reply.h"

/* clang-format off */
#define FIELD_OWNER struct run_event
FIELD_TABLE(run_event,
    FIELD_INT(id),
    FIELD_TEXT(text),
    FIELD_OPTIONAL_INT(task, .omit_null = true),
    FIELD_NONZERO_INT(attempt, .omit_null = true),
    FIELD_ENUM(state, enum task_state, task_state_field_name, TASK_STATE_COUNT, .omit_null = true),
    FIELD_TEXT_AS("state", state_name, .decode_only = true),
    FIELD_OPTIONAL_INT(duration_ms, .omit_null = true),
    FIELD_JSON_AS("params", inputs.params, .omit_null = true),
    FIELD_JSON_AS("measures", measures, .omit_null = true),
    FIELD_TEXT(excluded, .omit_null = true),
    FIELD_REAL(value, .omit_null = true),
    FIELD_TEXT_AS("item", inputs.item),
    FIELD_INT_AS("item_count", inputs.item_count));
#undef FIELD_OWNER

#define FIELD_OWNER struct status_reply
FIELD_TABLE(status_reply,
    FIELD_OBJECT(status, run_status),
    FIELD_INT(version),
    FIELD_INT(last_event),
    FIELD_BOOL(orphaned),
    FIELD_LIST(events, run_event, .decode_only = true));
#undef FIELD_OWNER
/* clang-format on */

void status_reply_decode(const json_t *json, struct status_reply *reply)
{
    struct status_reply decoded = { 0 };
    field_storage_keep(&decoded.memory, json_incref((json_t *)json));
    json_fields_decode(&status_reply_fields, json, &decoded.memory.arena, &decoded);
    status_reply_free(reply);
    *reply = decoded;
}

void status_reply_free(struct status_reply *reply)
{
    field_storage_free(&reply->memory);
    *reply = (struct status_reply){ 0 };
}
