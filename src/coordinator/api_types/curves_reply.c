#include "coordinator/api_types/curves_reply.h"

#include <math.h>

/* clang-format off */
#define FIELD_OWNER struct task_curve
static FIELD_TABLE(task_curve,
    FIELD_INT(task),
    FIELD_JSON(steps),
    FIELD_JSON(values),
    FIELD_JSON(times_ms),
    FIELD_JSON(texts),
    FIELD_INT(reports));
#undef FIELD_OWNER

#define FIELD_OWNER struct curves_reply
static FIELD_TABLE(curves_reply,
    FIELD_LIST(curves, task_curve),
    FIELD_TEXT(metric),
    FIELD_TEXT(step),
    FIELD_OBJECT(source, metric_source));
#undef FIELD_OWNER
/* clang-format on */

void curves_reply_decode(const json_t *json, struct curves_reply *reply)
{
    struct curves_reply decoded = { 0 };
    field_storage_keep(&decoded.memory, json_incref((json_t *)json));
    json_fields_decode(&curves_reply_fields, json, &decoded.memory.arena, &decoded);
    curves_reply_free(reply);
    *reply = decoded;
}

void curves_reply_free(struct curves_reply *reply)
{
    field_storage_free(&reply->memory);
    *reply = (struct curves_reply){ 0 };
}

size_t task_curve_len(const struct task_curve *curve)
{
    return json_array_size(curve->values);
}

static double value_at(const struct task_curve *curve, size_t index)
{
    const json_t *value = json_array_get(curve->values, index);
    if (json_is_number(value))
        return json_number_value(value);
    AUTO_FREE char *key = xasprintf("%zu", index);
    const char *text = json_get_text(curve->texts, key);
    return text ? strtod(text, NULL) : NAN;
}

struct task_curve_point task_curve_at(const struct task_curve *curve, size_t index)
{
    return (struct task_curve_point){
        .step = json_number_value(json_array_get(curve->steps, index)),
        .value = value_at(curve, index),
        .at_ms = json_integer_value(json_array_get(curve->times_ms, index)),
    };
}
