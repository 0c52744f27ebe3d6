#include "metric/parse/line_value_list.h"

#include "base/text.h"

void line_values_init(struct line_values *values, struct wanted_names wanted)
{
    values->wanted = wanted;
    values->unparsed = span_of("");
    values->count = 0;
}

static bool is_valid_name(struct span name)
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

bool wanted_names_has_metric(struct wanted_names wanted, struct span name)
{
    for (size_t i = 0; i < wanted.metrics->len; i++)
        if (span_equals(name, wanted.metrics->items[i]))
            return true;
    return false;
}

static bool is_wanted(const struct line_values *values, struct span name)
{
    return wanted_names_has_metric(values->wanted, name) || span_equals(name, values->wanted.step);
}

/* Removes a value to make room for a wanted name, but not one of another wanted name. */
static bool make_room(struct line_values *values, struct span name)
{
    if (!is_wanted(values, name))
        return false;
    size_t last = values->count - 1;
    while (last > 0 && is_wanted(values, span_of(values->names[last])) &&
           !span_equals(name, values->names[last]))
        last--;
    line_values_remove(values, last);
    return true;
}

struct metric_value *line_values_add(struct line_values *values, struct span name, double value)
{
    if (!is_valid_name(name))
        return NULL;
    if (values->count == METRIC_MAX_PER_LINE && !make_room(values, name))
        return NULL;
    char *copy = values->names[values->count];
    memcpy(copy, name.at, span_len(name));
    copy[span_len(name)] = '\0';
    values->items[values->count] = (struct metric_value){ .name = copy, .value = value };
    return &values->items[values->count++];
}

void line_values_add_unparsed(struct line_values *values, struct span name, struct span text)
{
    if (span_equals(name, values->wanted.metric))
        values->unparsed = text;
}

void line_values_remove(struct line_values *values, size_t index)
{
    values->count--;
    for (size_t i = index; i < values->count; i++) {
        memcpy(values->names[i], values->names[i + 1], strlen(values->names[i + 1]) + 1);
        values->items[i] = values->items[i + 1];
        values->items[i].name = values->names[i];
    }
}
