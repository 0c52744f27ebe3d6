#include "metric/parse/line_values.h"

#include "base/text.h"

void line_values_init(struct line_values *values_found, struct wanted wanted)
{
    values_found->wanted = wanted;
    values_found->unread = span_of("");
    values_found->count = 0;
}

static bool is_fit_name(struct span name)
{
    if (span_len(name) == 0 || span_len(name) > METRIC_MAX_NAME)
        return false;
    while (name.at < name.end) {
        uint32_t code_point;
        size_t size = text_decode(name.at, span_len(name), &code_point);
        if (size == 0 || text_is_control(code_point))
            return false;
        name.at += size;
    }
    return true;
}

/* Frees a place for a wanted name, and spares the latest value of the other one. */
static bool make_room(struct line_values *values_found, struct span name)
{
    struct wanted wanted = values_found->wanted;
    bool is_metric = span_equals(name, wanted.metric);
    if (!is_metric && !span_equals(name, wanted.step))
        return false;
    size_t last = values_found->count - 1;
    bool spare_last =
        text_equal(values_found->names[last], is_metric ? wanted.step : wanted.metric);
    line_values_remove(values_found, spare_last ? last - 1 : last);
    return true;
}

struct metric_value *line_values_add(struct line_values *values_found, struct span name,
                                     double value)
{
    if (!is_fit_name(name))
        return NULL;
    if (values_found->count == METRIC_MAX_PER_LINE && !make_room(values_found, name))
        return NULL;
    char *copy = values_found->names[values_found->count];
    memcpy(copy, name.at, span_len(name));
    copy[span_len(name)] = '\0';
    values_found->values[values_found->count] =
        (struct metric_value){ .name = copy, .value = value };
    return &values_found->values[values_found->count++];
}

void line_values_add_unread(struct line_values *values_found, struct span name, struct span text)
{
    if (span_equals(name, values_found->wanted.metric))
        values_found->unread = text;
}

void line_values_remove(struct line_values *values_found, size_t index)
{
    values_found->count--;
    for (size_t i = index; i < values_found->count; i++) {
        memcpy(values_found->names[i], values_found->names[i + 1],
               strlen(values_found->names[i + 1]) + 1);
        values_found->values[i] = values_found->values[i + 1];
        values_found->values[i].name = values_found->names[i];
    }
}
