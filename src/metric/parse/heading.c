#include "metric/parse/heading.h"

#include "base/text.h"
#include "metric/parse/terminal_lines.h"
#include "metric/parse/vocabulary.h"

#define MAX_HEADING_LEN 120
#define MAX_HEADING_WORDS 6

static bool is_decoration(char c)
{
    return is_blank(c) || c == '|';
}

static bool is_short(struct span line)
{
    size_t words = 0;
    for (struct span rest = line, part;
         words <= MAX_HEADING_WORDS && vocabulary_take_part(&rest, &part);)
        words += !is_digit(*part.at);
    return words > 0 && words <= MAX_HEADING_WORDS && span_len(line) <= MAX_HEADING_LEN;
}

/* True if the line ends in a colon, opens a section or has a border. */
static bool is_marked(struct span line)
{
    while (line.end > line.at && is_decoration(line.end[-1]))
        line.end--;
    return span_len(line) > 0 && is_one_of(line.end[-1], ":/{*=-#");
}

static void set_text(struct buf *buf, const char *text)
{
    buf_set_len(buf, 0);
    buf_adds(buf, text);
}

/* A bare "Validating..." may have nothing to do with the next line. It is a heading only if
 * that line starts with the same metric as the block under "Training..." did. */
static bool starts_block(struct heading *heading, const char *name)
{
    struct span text = span_of_buf(&heading->text);
    if (vocabulary_last_split(text) & WORD_TRAIN)
        set_text(&heading->training_name, name);
    return is_marked(text) || text_equal(name, buf_str(&heading->training_name));
}

static const char *first_metric(const struct line_values *values, bool *has_counter)
{
    const char *first = NULL;
    for (size_t i = 0; i < values->count; i++) {
        const struct metric_value *value = &values->items[i];
        if (vocabulary_counter(span_of(value->name)) & (WORD_EPOCH | WORD_STEP))
            *has_counter = true;
        else if (!first && !(value->form & VALUE_UNNAMED))
            first = value->name;
    }
    return first;
}

struct span heading_update(struct heading *heading, struct span line,
                           const struct line_values *values)
{
    if (heading->text.len == 0 && values->count > 2)
        return span_of("");
    struct span rest = line;
    struct span part;
    if (!vocabulary_take_part(&rest, &part) && heading->separators + 1 < TERMINAL_CONTEXT_LINES) {
        heading->separators++;
        return span_of("");
    }
    heading->separators = 0;
    bool has_counter = false;
    const char *name = first_metric(values, &has_counter);
    bool is_first = name && heading->text.len > 0 && heading->first_name.len == 0;
    if (!name || has_counter || text_equal(name, buf_str(&heading->first_name)) ||
        (is_first && !starts_block(heading, name))) {
        set_text(&heading->text, "");
        set_text(&heading->first_name, "");
    } else if (is_first) {
        set_text(&heading->first_name, name);
    }
    if (name)
        return span_of_buf(&heading->text);
    if (is_short(line) && (is_marked(line) || vocabulary_last_split(line)))
        buf_add(&heading->text, line.at, span_len(line));
    return span_of("");
}

void heading_free(struct heading *heading)
{
    buf_free(&heading->text);
    buf_free(&heading->first_name);
    buf_free(&heading->training_name);
    *heading = (struct heading){ 0 };
}
