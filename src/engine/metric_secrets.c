#include "engine/metric_secrets.h"

#include <string.h>

#include "base/text.h"
#include "wire/secret_mask.h"

/* A saved secret is this prefix, the mask's index, a colon, how many of the secret's bytes overlap
 * the previous one, and a bell. A metric reader takes that for an escape sequence that draws
 * nothing. */
#define REFERENCE "\x1b]drover:"

static bool is_part_of(const char *secret, const struct metric_value *metric)
{
    char *end;
    if (strtod(secret, &end) == metric->value && !*end)
        return true;
    const char *name = strstr(secret, metric->name);
    if (!name)
        return false;
    const char *after = name + strlen(metric->name);
    if (*after)
        return strchr("=:\"'", *after) != NULL;
    return name > secret && strlen(name) >= MASK_MIN_BYTES;
}

static bool is_secret(const struct strlist *masks, const struct metric_value *value)
{
    for (size_t i = 0; i < masks->len; i++)
        if (is_part_of(secret_mask_value(masks->items[i]), value))
            return true;
    return false;
}

/* The copy is as long as the text, so an offset means the same in both. */
static struct span copy_masked(const struct strlist *masks, struct span text, struct arena *arena)
{
    size_t len = span_len(text);
    char *copy = arena_alloc(arena, len + 1);
    size_t count = 0;
    AUTO_FREE struct secret_match *matches =
        len > 0 ? secret_mask_find(masks, memcpy(copy, text.at, len), len, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        memset(copy + matches[i].start, '*', matches[i].end - matches[i].start);
    return (struct span){ copy, copy + len };
}

static struct span same_span_in_copy(struct span part, struct span text, struct span copy)
{
    if (span_len(part) == 0)
        return span_of("");
    return (struct span){ copy.at + (part.at - text.at), copy.at + (part.end - text.at) };
}

struct masked_line *metric_secrets_mask_line(const struct strlist *masks,
                                             const struct spec_metric *metric,
                                             const struct metric_line *line)
{
    if (masks->len == 0)
        return NULL;
    struct masked_line *masked = xmalloc(sizeof(*masked));
    masked->arena = (struct arena){ 0 };
    masked->line = (struct metric_line){
        .text = copy_masked(masks, line->text, &masked->arena),
        .heading = copy_masked(masks, line->heading, &masked->arena),
        .file = copy_masked(masks, line->file, &masked->arena),
        .values = masked->values,
    };
    for (size_t i = 0; i < line->count; i++) {
        struct metric_value value = line->values[i];
        AUTO(buf_free) struct buf name = { 0 };
        bool is_wanted =
            text_equal(value.name, metric->name) || text_equal(value.name, metric->step);
        bool is_inside = span_len(value.text) > 0 &&
                         same_span_in_copy(value.text, line->text, masked->line.text).end[-1] !=
                             value.text.end[-1];
        if (!is_wanted && (is_secret(masks, &value) || (is_inside && (value.form & VALUE_LOOSE))))
            continue;
        secret_mask_apply(masks, value.name, strlen(value.name), &name);
        value.name = is_wanted ? value.name : arena_strdup(&masked->arena, buf_str(&name));
        value.text = same_span_in_copy(value.text, line->text, masked->line.text);
        value.head = same_span_in_copy(value.head, line->text, masked->line.text);
        masked->values[masked->line.count++] = value;
    }
    return masked;
}

void masked_line_free(struct masked_line *masked)
{
    arena_free(&masked->arena);
    free(masked);
}

void metric_secrets_add_printable(const struct strlist *masks, struct span text, struct buf *out)
{
    AUTO(buf_free) struct buf masked = { 0 };
    secret_mask_apply(masks, text.at, span_len(text), &masked);
    text_add_printable(out, buf_str(&masked), MIN(masked.len, METRIC_MAX_NAME));
}

void metric_secrets_save_reader(const struct strlist *masks, const struct metric_reader *reader,
                                struct buf *out)
{
    AUTO(buf_free) struct buf state = { 0 };
    metric_reader_save(reader, &state);
    size_t count;
    AUTO_FREE struct secret_match *matches = secret_mask_find(masks, state.data, state.len, &count);
    size_t done = 0;
    for (size_t i = 0; i < count; done = matches[i++].end) {
        size_t start = MAX(matches[i].start, done);
        buf_add(out, state.data + done, start - done);
        buf_addf(out, REFERENCE "%zu:%zu\a", matches[i].index, start - matches[i].start);
    }
    buf_add(out, buf_str(&state) + done, state.len - done);
}

/* `reference` must be in a string that ends with a NUL. Returns the end of the reference. */
static const char *add_referenced_secret(const struct strlist *masks, const char *reference,
                                         struct buf *out)
{
    char *end;
    size_t index = strtoul(reference + strlen(REFERENCE), &end, 10);
    size_t given = *end == ':' ? strtoul(end + 1, &end, 10) : 0;
    const char *value = index < masks->len ? secret_mask_value(masks->items[index]) : MASK_TEXT;
    buf_adds(out, value + MIN(given, strlen(value)));
    return end + (*end == '\a');
}

void metric_secrets_restore_reader(const struct strlist *masks, struct metric_reader *reader,
                                   struct bytes saved)
{
    AUTO(buf_free) struct buf text = { 0 };
    AUTO(buf_free) struct buf state = { 0 };
    buf_add(&text, saved.data, saved.len);
    const char *at = buf_str(&text);
    const char *end = at + text.len;
    for (const char *next; (next = memmem(at, (size_t)(end - at), REFERENCE, strlen(REFERENCE)));) {
        buf_add(&state, at, (size_t)(next - at));
        at = add_referenced_secret(masks, next, &state);
    }
    buf_add(&state, at, (size_t)(end - at));
    metric_reader_restore(reader, state.data, state.len);
}
