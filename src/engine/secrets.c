#include "engine/secrets.h"

#include <string.h>

#include "wire/mask.h"

/* A reference is this, the mask's index, a colon, how many of the value's bytes the one before it
 * has given, and a bell. To a reader of output, it is an escape sequence that draws nothing. */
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

char *secrets_metric_name(const struct strlist *masks, const struct metric_value *metric)
{
    for (size_t i = 0; i < masks->len; i++)
        if (is_part_of(mask_value(masks->items[i]), metric))
            return NULL;
    struct buf name = { 0 };
    mask_apply(masks, metric->name, strlen(metric->name), &name);
    return buf_steal(&name);
}

void secrets_save_reader(const struct strlist *masks, const struct metric_reader *reader,
                         struct buf *out)
{
    AUTO(buf_free) struct buf state = { 0 };
    metric_reader_save(reader, &state);
    size_t count;
    AUTO_FREE struct mask_match *matches = mask_find(masks, state.data, state.len, &count);
    size_t done = 0;
    for (size_t i = 0; i < count; done = matches[i++].end) {
        size_t start = MAX(matches[i].start, done);
        buf_add(out, state.data + done, start - done);
        buf_addf(out, REFERENCE "%zu:%zu\a", matches[i].index, start - matches[i].start);
    }
    buf_add(out, buf_str(&state) + done, state.len - done);
}

/* `reference` is followed by a NUL, at the latest. Returns its end. */
static const char *add_referred(const struct strlist *masks, const char *reference, struct buf *out)
{
    char *end;
    size_t index = strtoul(reference + strlen(REFERENCE), &end, 10);
    size_t given = *end == ':' ? strtoul(end + 1, &end, 10) : 0;
    const char *value = index < masks->len ? mask_value(masks->items[index]) : MASK_TEXT;
    buf_adds(out, value + MIN(given, strlen(value)));
    return end + (*end == '\a');
}

void secrets_restore_reader(const struct strlist *masks, struct metric_reader *reader,
                            struct bytes saved)
{
    AUTO(buf_free) struct buf text = { 0 };
    AUTO(buf_free) struct buf state = { 0 };
    buf_add(&text, saved.data, saved.len);
    const char *at = buf_str(&text);
    const char *end = at + text.len;
    for (const char *next; (next = memmem(at, (size_t)(end - at), REFERENCE, strlen(REFERENCE)));) {
        buf_add(&state, at, (size_t)(next - at));
        at = add_referred(masks, next, &state);
    }
    buf_add(&state, at, (size_t)(end - at));
    metric_reader_restore(reader, state.data, state.len);
}
