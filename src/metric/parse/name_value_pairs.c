/* The scan stops at each gap, which is a run of blanks with at most one `:` or `=` in it. It looks
 * back from the gap for a name and forward for a number. */
#include "metric/parse/name_value_pairs.h"

#include <limits.h>

#include "metric/parse/batch_progress.h"
#include "metric/parse/number_label.h"
#include "metric/parse/numeral.h"
#include "metric/parse/printed_dict.h"
#include "metric/parse/vocabulary.h"

enum gap {
    GAP_NONE,        /* Epoch[3], fold3 */
    GAP_BLANK,       /* loss 0.3 */
    GAP_TIGHT_COLON, /* loss:0.3, but also cuda:0 and train.py:12 */
    GAP_CLEAR,       /* loss=0.3 or loss: 0.3 */
};

static enum gap take_gap(struct span *text)
{
    size_t blanks = span_skip(text, is_blank);
    bool colon = span_take(text, ':');
    if (!colon && !span_take(text, '='))
        return blanks > 0 ? GAP_BLANK : GAP_NONE;
    return span_skip(text, is_blank) == 0 && colon ? GAP_TIGHT_COLON : GAP_CLEAR;
}

/* The name under which to report a counter that is written `name`; empty if it is none. */
static struct span counter_name(struct span before, struct span name, struct wanted_names wanted)
{
    if (number_label_is(before, wanted.step, true))
        return span_of(wanted.step);
    if (span_equals_any_case(name, span_of("epoch")) && !span_equals(name, wanted.metric))
        return span_of("epoch");
    return vocabulary_counter(name) ? name : span_of("");
}

/* The total of an epoch or fold counter is kept with it. Any other total is the length of a pass,
 * and is left for batch_progress_scan(). */
static void add_counter(struct line_values *values, struct span name, struct span text,
                        struct numeral numeral, unsigned form)
{
    struct metric_value *added = line_values_add(values, name, numeral.value);
    if (!added)
        return;
    added->form = form;
    added->text = text;
    const char *slash = memrchr(text.at, '/', span_len(text));
    if (numeral.total > 0 && (vocabulary_counter(name) & (WORD_EPOCH | WORD_FOLD)))
        batch_progress_add_total(values, numeral.total);
    else if (numeral.total > 0 && slash)
        added->text.end = slash;
}

/* Consumes the number that starts `rest` if `before` ends in a counter's name. */
static bool scan_counter(struct span before, enum gap gap, struct span *rest,
                         struct line_values *values)
{
    struct span written = number_label_word(before);
    if (span_len(written) == 0 && span_len(before) > 0 && before.end[-1] == ')')
        written = number_label_head(before); /* Epoch(val) [3] */
    struct span name = counter_name(before, written, values->wanted);
    struct numeral numeral;
    if (span_len(name) == 0 || !numeral_take_count(rest, &numeral))
        return false;
    bool is_sure = gap == GAP_CLEAR || name.at != written.at;
    const char *start =
        span_len(written) > 0 && written.end == before.end ? written.at : before.end;
    add_counter(values, name, (struct span){ start, rest->at }, numeral, is_sure ? 0 : VALUE_LOOSE);
    return true;
}

/* True if brackets in the name hold a counter, so that the name would differ from line to line. */
static bool holds_counter(struct span name, const struct line_values *values)
{
    const struct metric_value *last = values->items + values->count;
    for (; last > values->items && (last[-1].form & VALUE_TOTAL); last--)
        continue;
    return last > values->items && last[-1].text.at > name.at &&
           vocabulary_counter(span_of(last[-1].name));
}

static struct span find_name(struct span before, enum gap gap, struct span head,
                             const struct line_values *values)
{
    struct wanted_names wanted = values->wanted;
    for (size_t i = 0; i < wanted.unusual->len; i++)
        if (number_label_is(before, wanted.unusual->items[i], false))
            return (struct span){ before.end - strlen(wanted.unusual->items[i]), before.end };
    struct span name = gap == GAP_BLANK && span_len(head) == 0 ? number_label_word(before)
                                                               : number_label_name(before);
    unsigned role = vocabulary_role(name);
    if (role & WORD_FILLER)
        return number_label_name(span_trim_end((struct span){ before.at, name.at }));
    if (gap == GAP_BLANK && (role & WORD_NOISE) && !wanted_names_has_metric(wanted, name))
        return span_of("");
    bool is_nameless = span_len(name) == 0 && gap == GAP_CLEAR; /* loss after epoch 3: 0.5 */
    return is_nameless || holds_counter(name, values) ? head : name;
}

static bool is_inside_token(char c)
{
    return !is_blank(c);
}

static bool starts_with_a_decimal(struct span text)
{
    struct numeral numeral;
    span_skip(&text, is_blank);
    const char *start = text.at;
    return is_digit(span_peek(text, 0)) && numeral_take(&text, &numeral) &&
           memchr(start, '.', (size_t)(text.at - start));
}

/* Consumes the number that starts `rest` if it has a name at the end of `before`. */
static void scan_pair(struct span before, enum gap gap, struct span *rest,
                      struct line_values *values)
{
    if (scan_counter(before, gap, rest, values) || gap == GAP_NONE)
        return;
    struct span after = *rest;
    struct numeral numeral;
    if (gap == GAP_TIGHT_COLON && span_peek(*rest, 0) == '.')
        return; /* mAP@.5:.95 */
    bool is_number = numeral_take(&after, &numeral);
    struct span second = after;
    span_skip(&second, is_blank);
    if (is_number && starts_with_a_decimal(*rest) && span_take(&second, '/') &&
        starts_with_a_decimal(second)) {
        is_number = false; /* loss (train/val): 0.5 / 0.6 */
        after = *rest;
    }
    if (!is_number && !is_digit(span_peek(*rest, 0)))
        return;
    if (gap == GAP_BLANK && is_number && starts_with_a_decimal(after))
        return; /* It is the first of a row of numbers. */
    bool follows_brackets = span_len(before) > 0 && before.end[-1] == ')';
    bool has_sign = gap != GAP_BLANK || follows_brackets ||
                    (vocabulary_role(number_label_word(before)) & WORD_FILLER);
    struct span head = has_sign ? number_label_head(before) : span_of("");
    struct span name = find_name(before, gap, head, values);
    if (!is_number) {
        after.end = after.at + MIN(span_len(after), METRIC_MAX_NAME);
        span_skip(&after, is_inside_token);
        line_values_add_unparsed(values, name, (struct span){ rest->at, after.at });
        return;
    }
    bool is_fraction = is_digit(*rest->at) && memchr(rest->at, '/', (size_t)(after.at - rest->at));
    if (is_fraction && (vocabulary_role(name) & WORD_SPLIT) &&
        !wanted_names_has_metric(values->wanted, name))
        return; /* Validation: 10/100 */
    struct metric_value *added = line_values_add(values, name, numeral.value);
    if (!added)
        return;
    bool is_apart = name.at == head.at && name.end == head.end;
    added->form = gap == GAP_BLANK || (gap == GAP_TIGHT_COLON && numeral.integer) ? VALUE_LOOSE : 0;
    added->text = (struct span){ is_apart ? before.end : name.at, after.at };
    added->head = head;
    *rest = after;
}

/* Boosting libraries start a line with [12] or 12: for the iteration. */
static void scan_leading_counter(struct span *rest, struct line_values *values)
{
    struct span text = *rest;
    bool bracket = span_take(&text, '[');
    struct span digits = { text.at, text.at };
    digits.end += span_skip(&text, is_digit);
    double value;
    if (!span_take(&text, bracket ? ']' : ':') || !is_blank(span_peek(text, 0)) ||
        !numeral_parse(digits, &value))
        return;
    add_counter(values, span_of("iteration"), (struct span){ rest->at, text.at },
                (struct numeral){ .value = value }, VALUE_LOOSE);
    *rest = text;
}

/* A sentence may start with its number: "0.93 accuracy on the test set". */
static void scan_leading_value(struct span *rest, struct line_values *values)
{
    struct span text = *rest;
    struct numeral numeral;
    if (!starts_with_a_decimal(text) || !numeral_take(&text, &numeral) || !span_take(&text, ' '))
        return;
    struct span name = { text.at, text.at };
    name.end += span_skip(&text, is_word);
    span_skip(&text, is_blank);
    if (!is_alpha(span_peek(name, 0)) || vocabulary_role(name) ||
        (text.at < text.end && !is_alpha(*text.at)))
        return;
    struct metric_value *added = line_values_add(values, name, numeral.value);
    if (!added)
        return;
    added->form = VALUE_LOOSE;
    added->text = (struct span){ rest->at, name.end };
    rest->at = name.end;
}

/* Consumes fold3, fold_3 or Epoch-3 if that is the word which starts `rest`. */
static void scan_joined_counter(struct span *rest, struct line_values *values)
{
    struct span text = *rest;
    if (!span_take_text(&text, "fold") && !span_take_text(&text, "epoch"))
        return;
    struct span before = { rest->at, text.at };
    text.at += is_one_of(span_peek(text, 0), "_-#");
    if (is_digit(span_peek(text, 0)) && scan_counter(before, GAP_NONE, &text, values))
        *rest = text;
}

static bool is_inside_word(char c)
{
    static const bool stops[UCHAR_MAX + 1] = {
        [' '] = true, ['\t'] = true, [':'] = true, ['='] = true, ['{'] = true, ['['] = true,
    };
    return !stops[(unsigned char)c];
}

/* A quick test that avoids looking for a name at most gaps in prose. */
static bool may_start_number(struct span text)
{
    char first = span_peek(text, 0);
    struct numeral unused;
    if (is_alpha(first))
        return is_one_of(lower_case(first), "adfintu") && numeral_take(&text, &unused);
    return is_digit(first) || is_one_of(first, "-+.[(#\"'");
}

void name_value_pairs_scan(struct span line, struct line_values *values)
{
    struct span rest = line;
    scan_leading_counter(&rest, values);
    scan_leading_value(&rest, values);
    while (rest.at < rest.end) {
        scan_joined_counter(&rest, values);
        span_skip(&rest, is_inside_word);
        const char *stop = rest.at;
        if (printed_dict_starts(rest)) {
            printed_dict_scan(&rest, values);
        } else {
            enum gap gap = take_gap(&rest);
            if (may_start_number(rest))
                scan_pair((struct span){ line.at, stop }, gap, &rest, values);
        }
        rest.at += rest.at == stop && rest.at < rest.end;
    }
    batch_progress_scan(line, values);
}
