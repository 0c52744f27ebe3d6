#include "agent/checkpoint/appended_lines_check.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"

#define MAX_KINDS 256
#define MAX_NUMBERS 8
#define SAMPLES 3

/* An integer with more digits is a timestamp or an id. */
#define MAX_COUNTER_DIGITS 9

#define FNV_BASIS UINT64_C(14695981039346656037)
#define FNV_PRIME UINT64_C(1099511628211)

struct line {
    uint64_t kind;                /* a hash of everything except the numbers and spaces */
    int64_t numbers[MAX_NUMBERS]; /* -1 for a fraction, a time or a date */
};

/* The lines of one kind in one text. */
struct line_sample {
    struct line first[SAMPLES];
    size_t count;
};

struct kind {
    struct line_sample old;
    struct line_sample added;
};

/* Skips a number such as 12, 0.5, 1e-05, 2026-01-31 or 12:30:01,250. `start` points at a digit. */
static const char *skip_number(const char *start, const char *end)
{
    const char *at = start;
    while (at < end) {
        size_t joint = *at == 'e' && end - at > 1 && (at[1] == '-' || at[1] == '+') ? 2 : 1;
        bool joins = *at == '.' || *at == ':' || *at == '-' || joint == 2 ||
                     (*at == ',' && memchr(start, ':', (size_t)(at - start)));
        if (isdigit((unsigned char)*at))
            at++;
        else if (joins && at + joint < end && isdigit((unsigned char)at[joint]))
            at += joint;
        else
            break;
    }
    return at;
}

static int64_t read_counter(const char *start, const char *end)
{
    int64_t value = 0;
    for (const char *at = start; at < end; at++) {
        if (!isdigit((unsigned char)*at) || at - start == MAX_COUNTER_DIGITS)
            return -1;
        value = value * 10 + (*at - '0');
    }
    return value;
}

/* Consumes the next complete line of `text`. */
static bool take_line(struct bytes *text, struct line *line)
{
    const char *end = text->len > 0 ? memchr(text->data, '\n', text->len) : NULL;
    if (!end)
        return false;
    *line = (struct line){ .kind = FNV_BASIS };
    size_t count = 0;
    for (const char *at = text->data; at < end;) {
        const char *start = at;
        bool is_number = isdigit((unsigned char)*start);
        at = is_number ? skip_number(start, end) : start + 1;
        if (is_number && count < MAX_NUMBERS)
            line->numbers[count++] = read_counter(start, at);
        if (!isspace((unsigned char)*start) && *start != '-')
            line->kind = (line->kind ^ (is_number ? '0' : (unsigned char)*start)) * FNV_PRIME;
    }
    text->len -= (size_t)(end + 1 - text->data);
    text->data = end + 1;
    return true;
}

static void add_line(struct line_sample *series, const struct line *line)
{
    if (series->count < SAMPLES)
        series->first[series->count] = *line;
    series->count++;
}

/* Returns the index of the first number that rises in equal steps, or MAX_NUMBERS. */
static size_t find_counter(const struct line_sample *series)
{
    for (size_t i = 0; i < MAX_NUMBERS && series->count > 1; i++) {
        int64_t start = series->first[0].numbers[i];
        int64_t step = series->first[1].numbers[i] - start;
        if (start >= 0 && step > 0 &&
            (series->count < SAMPLES || series->first[2].numbers[i] == start + 2 * step))
            return i;
    }
    return MAX_NUMBERS;
}

/* A single repeated line, such as "starting", is not evidence. */
static enum log_relation relate(const struct kind *kind)
{
    const int64_t *old = kind->old.first->numbers;
    const int64_t *added = kind->added.first->numbers;
    size_t counter = MIN(find_counter(&kind->old), find_counter(&kind->added));
    if (kind->added.count == 0)
        return LOG_UNRELATED;
    if (counter < MAX_NUMBERS)
        return added[counter] > old[counter]    ? LOG_CONTINUES
               : added[counter] == old[counter] ? LOG_REPEATS
                                                : LOG_UNRELATED;
    bool starts_alike = memcmp(old, added, MAX_NUMBERS * sizeof(*old)) == 0;
    return starts_alike && kind->added.count >= MAX(kind->old.count, 2) ? LOG_REPEATS
                                                                        : LOG_UNRELATED;
}

static size_t find_kind(const struct kind *kinds, size_t count, const struct line *line)
{
    size_t i = 0;
    while (i < count && kinds[i].old.first->kind != line->kind)
        i++;
    return i;
}

enum log_relation appended_lines_relate(struct bytes old, struct bytes added)
{
    AUTO_FREE struct kind *kinds = xcalloc(MAX_KINDS, sizeof(*kinds));
    size_t count = 0;
    for (struct line line; take_line(&old, &line);) {
        size_t i = find_kind(kinds, count, &line);
        if (i == MAX_KINDS)
            continue;
        add_line(&kinds[i].old, &line);
        count = MAX(count, i + 1);
    }
    for (struct line line; take_line(&added, &line);) {
        size_t i = find_kind(kinds, count, &line);
        if (i < count)
            add_line(&kinds[i].added, &line);
    }
    enum log_relation strongest = LOG_UNRELATED;
    for (size_t i = 0; i < count; i++) {
        enum log_relation relation = relate(&kinds[i]);
        strongest = MAX(strongest, relation);
    }
    return strongest;
}

size_t appended_lines_header(struct bytes old, struct bytes added)
{
    struct line first;
    if (!take_line(&added, &first))
        return 0;
    struct bytes rest = old;
    size_t len = 0;
    size_t count = 0;
    for (struct line line; take_line(&rest, &line); count++) {
        if (line.kind == first.kind)
            return len;
        len = old.len - rest.len;
    }
    return count == 1 ? len : 0;
}
