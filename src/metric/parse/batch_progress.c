#include "metric/parse/batch_progress.h"

#include "metric/parse/numeral.h"

#define UNNAMED "/"
#define MAX_DIGITS 15

static void add_unnamed(struct line_values *values, double value, unsigned form)
{
    struct metric_value *added = line_values_add(values, span_of(UNNAMED), value);
    if (added)
        added->form = form;
}

void batch_progress_add_total(struct line_values *values, double total)
{
    add_unnamed(values, total, VALUE_TOTAL);
}

/* True if `at` is inside a value, or in the brackets right after one: 84.3% (843/1000). */
static bool belongs_to_a_value(const char *at, const char *slash, const struct line_values *values)
{
    for (size_t i = 0; i < values->count; i++) {
        struct span text = values->items[i].text;
        if (span_len(text) == 0 || text.at > slash)
            continue;
        if (slash < text.end || (at[-1] == '(' && at - text.end <= 2))
            return true;
    }
    return false;
}

/* True if the slash has a count on each side that is no part of a date, a path or a decimal. */
static bool read_fraction(struct span line, const char *slash, const struct line_values *values,
                          struct numeral *out)
{
    struct span before = span_trim_end((struct span){ line.at, slash });
    const char *start = before.end;
    while (start > line.at && is_digit(start[-1]) && before.end - start < MAX_DIGITS)
        start--;
    struct span text = { start, line.end };
    bool stands_alone = start == line.at || (!is_word(start[-1]) && !is_one_of(start[-1], "./-"));
    if (start == before.end || !stands_alone || !numeral_take_count(&text, out) || out->total == 0)
        return false;
    bool is_date = is_digit(span_peek(text, 1)) && span_peek(text, 3) == ':';
    return !is_date && out->value <= out->total && !belongs_to_a_value(start, slash, values);
}

static void take_running_mean(struct span line, struct metric_value *value)
{
    struct span rest = { value->text.end, line.end };
    struct numeral mean;
    span_skip(&rest, is_blank);
    if (!span_take(&rest, '('))
        return;
    span_skip(&rest, is_blank);
    if (!numeral_take(&rest, &mean) || mean.integer ||
        memchr(value->text.end, '/', (size_t)(rest.at - value->text.end)) || !span_take(&rest, ')'))
        return;
    value->value = mean.value;
    value->form |= VALUE_RUNNING_MEAN;
    value->text.end = rest.at;
}

void batch_progress_scan(struct span line, struct line_values *values)
{
    struct numeral fraction;
    const char *slash = line.end;
    do {
        slash = values->count > 0 ? memrchr(line.at, '/', (size_t)(slash - line.at)) : NULL;
    } while (slash && !read_fraction(line, slash, values, &fraction));
    if (!slash)
        return;
    for (size_t i = 0; i < values->count; i++) {
        if (span_len(values->items[i].text) > 0)
            take_running_mean(line, &values->items[i]);
    }
    add_unnamed(values, fraction.value, VALUE_POSITION);
    batch_progress_add_total(values, fraction.total);
}
