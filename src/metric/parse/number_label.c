#include "metric/parse/number_label.h"

#include "metric/parse/reader.h"
#include "metric/parse/vocabulary.h"

/* Looking no further back keeps the time for a line in proportion to its length. */
#define MAX_CLAUSE_LEN 100

static struct span empty_at_end(struct span before)
{
    return (struct span){ before.end, before.end };
}

static struct span last_bytes(struct span text, size_t count)
{
    return (struct span){ text.end - MIN(span_len(text), count), text.end };
}

/* The size of the character that ends `text` if it can be part of a name, or else 0. */
static size_t last_name_char(struct span text)
{
    if (span_len(text) == 0)
        return 0;
    char last = text.end[-1];
    if (last == '.')
        return span_len(text) > 1 && is_word(text.end[-2]); /* not an ellipsis */
    if ((unsigned char)last < 0x80)
        return is_word(last) || last == '/' || last == '-' || last == '@';
    return vocabulary_last_letter(text);
}

bool number_label_is(struct span before, const char *name, bool any_case)
{
    size_t len = name ? strlen(name) : 0;
    if (len == 0 || len > span_len(before))
        return false;
    struct span tail = last_bytes(before, len);
    before.end = tail.at;
    bool equal = any_case ? span_take_text(&tail, name) : span_equals(tail, name);
    return equal && last_name_char(before) == 0;
}

struct span number_label_word(struct span before)
{
    struct span word = empty_at_end(before);
    struct span rest = before;
    for (size_t size; span_len(word) <= METRIC_MAX_NAME && (size = last_name_char(rest)) > 0;) {
        word.at -= size;
        rest.end -= size;
    }
    if (span_len(word) == 0 || is_digit(*word.at) || is_one_of(*word.at, "/-@") ||
        is_one_of(word.end[-1], "./-@") || (span_len(rest) > 0 && is_one_of(rest.end[-1], "?&\\")))
        return empty_at_end(before);
    return word;
}

/* What precedes the character that opens the brackets or quotes which end `before`. */
static struct span before_opening(struct span before, char opening)
{
    struct span inside = last_bytes(before, METRIC_MAX_NAME + 2);
    const char *open = memrchr(inside.at, opening, span_len(inside) - 1);
    return (struct span){ before.at, open ? open : before.end };
}

/* Empty unless brackets end `before`. */
static struct span word_before_brackets(struct span before)
{
    struct span rest = before;
    for (int groups = 0; groups < 2 && span_len(rest) > 0 && is_one_of(rest.end[-1], ")]");
         groups++) {
        rest = before_opening(rest, rest.end[-1] == ')' ? '(' : '[');
        rest.end -= span_len(rest) > 0 && rest.end[-1] == '@';
        rest = span_trim_end(rest);
    }
    return rest.end < before.end ? number_label_word(rest) : empty_at_end(before);
}

struct span number_label_name(struct span before)
{
    if (span_len(before) > 0 && is_quote(before.end[-1])) {
        const char *open = before_opening(before, before.end[-1]).end;
        return open < before.end ? (struct span){ open + 1, before.end - 1 } : empty_at_end(before);
    }
    struct span word = word_before_brackets(before);
    return span_len(word) > 0 ? (struct span){ word.at, before.end } : number_label_word(before);
}

struct span number_label_head(struct span before)
{
    struct span head = word_before_brackets(before);
    if (number_label_is(before, "value", true) || number_label_is(before, "score", true)) {
        struct span word = number_label_word(
            span_trim_end((struct span){ before.at, number_label_word(before).at }));
        head = vocabulary_role(word) ? head : word;
    }
    struct span rest = span_len(head) > 0 ? (struct span){ before.at, head.end } : before;
    const char *limit = last_bytes(before, MAX_CLAUSE_LEN).at;
    const char *word_end = rest.end;
    for (; rest.end > limit && !is_one_of(rest.end[-1], ",;:=|\t]"); rest.end--) {
        if (rest.end[-1] != ' ')
            continue;
        if (vocabulary_role((struct span){ rest.end, word_end }) & WORD_PREPOSITION) {
            struct span word = number_label_word((struct span){ rest.at, rest.end - 1 });
            head = span_len(word) > 0 ? word : head;
        }
        word_end = rest.end - 1;
    }
    return head;
}

bool number_label_is_plain(const char *name)
{
    struct span rest = span_of(name);
    for (struct span word; span_len(word = number_label_word(rest)) > 0;) {
        if (word.at == rest.at)
            return true;
        rest.end = word.at - (word.at[-1] == ' ');
    }
    return false;
}
