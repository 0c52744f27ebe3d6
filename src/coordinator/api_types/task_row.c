#include "coordinator/api_types/task_row.h"

json_t *task_id_to_json(int64_t task)
{
    return task == FINISH_TASK ? json_string(task_word(task).text) : json_integer(task);
}

const char *task_state_field_name(int state)
{
    return task_state_name((enum task_state)state);
}

/* clang-format off */
#define FIELD_OWNER struct repeat_row
FIELD_TABLE(repeat_row,
    FIELD_INT(task),
    FIELD_ENUM(state, enum task_state, task_state_field_name, TASK_STATE_COUNT),
    FIELD_JSON(params),
    FIELD_REAL(value),
    FIELD_NONZERO_INT(revision));
#undef FIELD_OWNER

#define FIELD_OWNER struct task_row
FIELD_TABLE(task_row,
    FIELD_SOURCE(json),
    FIELD_INT(task),
    FIELD_ENUM(state, enum task_state, task_state_field_name, TASK_STATE_COUNT),
    FIELD_TEXT_AS("state", state_name, .decode_only = true),
    FIELD_INT(attempts),
    FIELD_JSON_AS("params", inputs.params),
    FIELD_TEXT_AS("item", inputs.item),
    FIELD_ROW("added", FIELD_TYPE_OPTIONAL_BOOL, enum optional_bool, added, .omit_null = true),
    FIELD_REAL(value),
    FIELD_JSON(metrics),
    FIELD_TEXT(reason),
    FIELD_INT(output),
    FIELD_INT(checkpoint),
    FIELD_NONZERO_INT(commit, .omit_null = true),
    FIELD_NONZERO_INT(revision),
    FIELD_REAL(reached),
    FIELD_NUMBER(best_step),
    FIELD_NUMBER(last_step),
    FIELD_REAL(last_value),
    FIELD_JSON(at_best),
    FIELD_TEXT(excluded, .omit_null = true),
    FIELD_JSON_AS("measures", measures, .omit_null = true),
    FIELD_ROW("on_front", FIELD_TYPE_OPTIONAL_BOOL, enum optional_bool, on_front, .omit_null = true),
    FIELD_NONZERO_INT(trial, .omit_null = true),
    FIELD_REAL(mean, .omit_null = true),
    FIELD_REAL(std, .omit_null = true),
    FIELD_JSON_AS("repeats", repeats, .omit_null = true),
    FIELD_JSON_AS("items", inputs.items));
#undef FIELD_OWNER
/* clang-format on */

struct task_row task_row_decode(const json_t *json)
{
    struct task_row row = { 0 };
    json_fields_decode(&task_row_fields, json, NULL, &row);
    return row;
}

struct repeat_row task_row_repeat(const struct task_row *row, size_t index)
{
    struct repeat_row repeat = { 0 };
    json_fields_decode(&repeat_row_fields, json_array_get(row->repeats, index), NULL, &repeat);
    return repeat;
}

int64_t task_row_count_succeeded(const struct task_row *row)
{
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(row->repeats); i++)
        count += task_row_repeat(row, i).state == TASK_SUCCEEDED;
    return count;
}

struct task_row task_row_copy(const struct task_row *row)
{
    json_incref(row->json);
    return *row;
}

void task_row_free(struct task_row *row)
{
    json_decref(row->json);
    *row = (struct task_row){ 0 };
}

const json_t *task_row_make_public(const struct task_row *row)
{
    json_object_del(row->json, "output");
    json_object_del(row->json, "checkpoint");
    json_object_del(row->json, "commit");
    json_object_set_new(row->json, "best_step", json_whole_or_finite(row->best_step));
    json_object_set_new(row->json, "last_step", json_whole_or_finite(row->last_step));
    if (!json_object_get(row->json, "last_value"))
        json_object_set_new(row->json, "last_value", json_null());
    if (!row->at_best)
        json_object_set_new(row->json, "at_best", json_object());
    if (row->measures)
        json_object_update_missing_new(row->json, json_pack("{sn}", "excluded"));
    if (row->trial)
        json_object_update_missing_new(row->json, json_pack("{sn sn}", "excluded", "std"));
    if (row->trial && !row->repeats)
        json_object_set_new(row->json, "mean", json_finite(row->mean));
    return row->json;
}
