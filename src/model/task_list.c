#include "model/task_list.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/span.h"
#include "base/text.h"

/* A number with more digits might not fit. */
#define MAX_DIGITS 18

bool task_list_has(const struct task_list *list, int64_t id)
{
    for (size_t i = 0; i < list->len; i++)
        if (list->ids[i] == id)
            return true;
    return false;
}

void task_list_add(struct task_list *list, int64_t id)
{
    if (!task_list_has(list, id))
        PUSH(list->ids, list->len, id);
}

bool task_list_is_word(const char *word)
{
    return (is_digit(*word) || *word == '#') && word[strspn(word, "0123456789,#- ")] == '\0';
}

static bool take_number(struct span *text, int64_t *out)
{
    span_take(text, '#');
    const char *digits = text->at;
    size_t len = span_skip(text, is_digit);
    if (len == 0 || len > MAX_DIGITS)
        return false;
    *out = strtoll(digits, NULL, 10);
    return true;
}

static bool take_range(struct span *text, int64_t *first, int64_t *last)
{
    if (!take_number(text, first))
        return false;
    *last = *first;
    return !span_take(text, '-') || take_number(text, last);
}

/* A comma may end the word, as the first one does in `3, 5`. */
int task_list_parse(struct task_list *list, const char *word, struct error *err)
{
    struct span text = span_trim(span_of(word));
    do {
        int64_t first;
        int64_t last;
        if (!take_range(&text, &first, &last))
            return error_set(err, ERR_INVALID,
                             "TASK: expected numbers such as 3, 3,5 or 3-7, got \"%s\"", word);
        if (last < first)
            return error_set(err, ERR_INVALID,
                             "TASK: the range %" PRId64 "-%" PRId64 " is backwards", first, last);
        for (int64_t id = first; id <= last && list->len <= TASK_LIST_MAX; id++)
            task_list_add(list, id);
        if (list->len > TASK_LIST_MAX)
            return error_set(err, ERR_INVALID, "TASK: give at most %d tasks at a time",
                             TASK_LIST_MAX);
        span_take(&text, ',');
        span_skip(&text, is_blank);
    } while (span_len(text) > 0);
    return 0;
}

static void add_ranges(const struct task_list *list, const char *separator, struct buf *out)
{
    for (size_t i = 0; i < list->len;) {
        size_t len = 1;
        while (i + len < list->len && list->ids[i + len] == list->ids[i] + (int64_t)len)
            len++;
        buf_addf(out, "%s%" PRId64, i > 0 ? separator : "", list->ids[i]);
        if (len > 2)
            buf_addf(out, "-%" PRId64, list->ids[i + len - 1]);
        i += len > 2 ? len : 1;
    }
}

void task_list_describe(const struct task_list *list, struct buf *out)
{
    buf_addf(out, "task%s ", text_plural((int64_t)list->len));
    add_ranges(list, ", ", out);
}

void task_list_add_word(const struct task_list *list, struct buf *out)
{
    add_ranges(list, ",", out);
}

void task_list_free(struct task_list *list)
{
    free(list->ids);
    *list = (struct task_list){ 0 };
}
