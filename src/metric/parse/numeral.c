#include "metric/parse/numeral.h"

#include <limits.h>

/* Enough for the largest double in %f. */
#define MAX_NUMERAL_LEN 400
/* Enough for a tensor's device, type and gradient function. */
#define MAX_WRAPPER_TAIL_LEN 200
#define MAX_LIST_DEPTH 8

static bool take_sign(struct span *text)
{
    return span_take(text, '-') || span_take(text, '+');
}

static bool take_exponent(struct span *text)
{
    struct span rest = *text;
    if (!span_take_text(&rest, "e"))
        return false;
    take_sign(&rest);
    if (span_skip(&rest, is_digit) == 0)
        return false;
    *text = rest;
    return true;
}

/* Consumes the longest number that starts `text`, whatever follows it. */
static bool take_literal(struct span *text, struct numeral *out)
{
    struct span rest = *text;
    bool integer = false;
    take_sign(&rest);
    if (!span_take_text(&rest, "nan") && !span_take_text(&rest, "infinity") &&
        !span_take_text(&rest, "inf")) {
        size_t digits = span_skip(&rest, is_digit);
        bool point = span_take(&rest, '.');
        if (digits + span_skip(&rest, is_digit) == 0)
            return false;
        integer = !take_exponent(&rest) && !point;
    }

    char copy[MAX_NUMERAL_LEN + 1];
    size_t len = (size_t)(rest.at - text->at);
    if (len > MAX_NUMERAL_LEN)
        return false;
    memcpy(copy, text->at, len);
    copy[len] = '\0';
    *out = (struct numeral){ .value = strtod(copy, NULL), .integer = integer };
    *text = rest;
    return true;
}

/* False if `rest` makes the number before it part of a word, time, version, date, path or list. */
static bool ends_token(struct span rest)
{
    char next = span_peek(rest, 1);
    switch (span_peek(rest, 0)) {
    case ',':
    case ':':
        return !is_digit(next);
    case '.':
    case '-':
    case '+':
    case '/':
        return !is_word(next);
    case '%':
        return next != '|'; /* how far a tqdm bar has got */
    default:
        return !is_word(span_peek(rest, 0)) && !span_take_text(&rest, "µ");
    }
}

/* Consumes the rest of 97/100 or of 0.21+0.01, if there is one. */
static void take_second_part(struct span *text, struct numeral *out)
{
    struct span rest = *text;
    struct numeral second;
    if (!span_take(&rest, out->integer ? '/' : '+') || !is_digit(span_peek(rest, 0)) ||
        !take_literal(&rest, &second) || (out->integer && (!second.integer || second.value == 0)))
        return;
    if (out->integer)
        *out = (struct numeral){ .value = out->value / second.value };
    *text = rest;
}

static bool take_bare(struct span *text, struct numeral *out)
{
    if (!take_literal(text, out))
        return false;
    take_second_part(text, out);
    if (!ends_token(*text))
        return false;
    span_take(text, '%');
    return true;
}

static bool take_quoted(struct span *text, struct numeral *out)
{
    char quote = *text->at++;
    return take_bare(text, out) && span_take(text, quote);
}

static bool take_listed(struct span *text, struct numeral *out)
{
    size_t brackets = 0;
    while (brackets < MAX_LIST_DEPTH && span_take(text, '['))
        brackets++;
    span_skip(text, is_blank);
    if (!(is_quote(span_peek(*text, 0)) ? take_quoted(text, out) : take_bare(text, out)))
        return false;
    while (brackets > 0 && span_take(text, ']'))
        brackets--;
    return brackets == 0;
}

/* [3/10] is how far something has got. */
static bool take_list_of_one(struct span *text, struct numeral *out)
{
    const char *start = text->at;
    return take_listed(text, out) && !memchr(start, '/', (size_t)(text->at - start));
}

/* Consumes a name such as np.float64 or tensor, and its opening parenthesis. */
static bool take_wrapper_name(struct span *text)
{
    static const char *const modules[] = { "np.", "numpy.", "tf.", "torch." };
    static const char *const types[] = { "tensor", "array", "float", "int", "uint", "decimal" };
    for (size_t i = 0; i < ARRAY_LEN(modules); i++) {
        if (span_take_text(text, modules[i]))
            break;
    }
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        if (span_take_text(text, types[i])) {
            span_skip(text, is_digit);
            return span_take(text, '(');
        }
    }
    return false;
}

/* Consumes a wrapper's keyword arguments and its closing parenthesis. */
static bool take_wrapper_tail(struct span *text)
{
    if (span_take(text, ')'))
        return true;
    if (!span_take_text(text, ", ") || !is_alpha(span_peek(*text, 0)))
        return false;
    size_t depth = 1;
    for (size_t i = 0; i < MIN(span_len(*text), MAX_WRAPPER_TAIL_LEN); i++) {
        if (text->at[i] == '(') {
            depth++;
        } else if (text->at[i] == ')' && --depth == 0) {
            text->at += i + 1;
            return true;
        }
    }
    return false;
}

static bool take_wrapped(struct span *text, struct numeral *out)
{
    return take_wrapper_name(text) && take_listed(text, out) && take_wrapper_tail(text);
}

/* Runs `take`, and consumes nothing unless it succeeds. */
static bool try_take(bool (*take)(struct span *, struct numeral *), struct span *text,
                     struct numeral *out)
{
    struct span rest = *text;
    struct numeral numeral;
    if (!take(&rest, &numeral))
        return false;
    *text = rest;
    *out = numeral;
    return true;
}

bool numeral_take(struct span *text, struct numeral *out)
{
    char first = span_peek(*text, 0);
    if (is_quote(first))
        return try_take(take_quoted, text, out);
    if (first == '[')
        return try_take(take_list_of_one, text, out);
    return try_take(take_bare, text, out) || (is_alpha(first) && try_take(take_wrapped, text, out));
}

static bool take_count(struct span *text, struct numeral *out)
{
    if (span_take(text, '[') || span_take(text, '(') || span_take(text, '#'))
        span_skip(text, is_blank);
    if (!take_literal(text, out) || !out->integer)
        return false;
    struct span rest = *text;
    struct numeral total;
    span_skip(&rest, is_blank);
    bool has_sign = span_take(&rest, '/') || span_take_text(&rest, "of ");
    span_skip(&rest, is_blank);
    if (has_sign && take_literal(&rest, &total) && total.integer) {
        out->total = total.value;
        *text = rest;
    }
    return ends_token(*text) || span_peek(*text, 0) == ',';
}

bool numeral_take_count(struct span *text, struct numeral *out)
{
    return try_take(take_count, text, out) || numeral_take(text, out);
}

bool numeral_parse(struct span text, double *out)
{
    struct numeral numeral;
    text = span_trim(text);
    if (!numeral_take(&text, &numeral) || span_len(text) > 0)
        return false;
    *out = numeral.value;
    return true;
}

const char *numeral_find_hint(struct span text)
{
    static const bool hints[UCHAR_MAX + 1] = {
        ['0'] = true, ['1'] = true, ['2'] = true,  ['3'] = true,    ['4'] = true,
        ['5'] = true, ['6'] = true, ['7'] = true,  ['8'] = true,    ['9'] = true,
        ['n'] = true, ['N'] = true, ['\b'] = true, ['\x1b'] = true,
    };
    for (; text.at < text.end; text.at++) {
        if (!hints[(unsigned char)*text.at])
            continue;
        char next = lower_case(span_peek(text, 1));
        if (lower_case(*text.at) != 'n' || next == 'a' || next == 'f')
            break;
    }
    return text.at;
}
