#include "metric/parse/line_values.h"

#include "base/text.h"

void findings_init(struct findings *findings, struct wanted wanted)
{
    findings->wanted = wanted;
    findings->unread = span_of("");
    findings->count = 0;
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
static bool make_room(struct findings *findings, struct span name)
{
    struct wanted wanted = findings->wanted;
    bool is_metric = span_equals(name, wanted.metric);
    if (!is_metric && !span_equals(name, wanted.step))
        return false;
    size_t last = findings->count - 1;
    bool spare_last = text_equal(findings->names[last], is_metric ? wanted.step : wanted.metric);
    findings_remove(findings, spare_last ? last - 1 : last);
    return true;
}

struct metric_value *findings_add(struct findings *findings, struct span name, double value)
{
    if (!is_fit_name(name))
        return NULL;
    if (findings->count == METRIC_MAX_PER_LINE && !make_room(findings, name))
        return NULL;
    char *copy = findings->names[findings->count];
    memcpy(copy, name.at, span_len(name));
    copy[span_len(name)] = '\0';
    findings->values[findings->count] = (struct metric_value){ .name = copy, .value = value };
    return &findings->values[findings->count++];
}

void findings_add_unread(struct findings *findings, struct span name, struct span text)
{
    if (span_equals(name, findings->wanted.metric))
        findings->unread = text;
}

void findings_remove(struct findings *findings, size_t index)
{
    findings->count--;
    for (size_t i = index; i < findings->count; i++) {
        memcpy(findings->names[i], findings->names[i + 1], strlen(findings->names[i + 1]) + 1);
        findings->values[i] = findings->values[i + 1];
        findings->values[i].name = findings->names[i];
    }
}
