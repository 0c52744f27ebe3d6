/* A borrowed range of bytes, which may hold NULs. A parser consumes a span by advancing `at`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/buf.h"

struct span {
    const char *at;
    const char *end;
};

/* A callback for complete lines. Each line is valid only during the call. */
struct line_sink {
    void (*take)(void *context, struct span line);
    void *context;
};

/* Unlike <ctype.h>, these character tests ignore the locale and accept any char. */

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_alpha(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_word(char c)
{
    return is_alpha(c) || is_digit(c) || c == '_';
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static inline bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static inline char lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

static inline struct span span_of(const char *text)
{
    return (struct span){ text, text + strlen(text) };
}

static inline struct span span_of_buf(const struct buf *buf)
{
    const char *data = buf->data ? buf->data : "";
    return (struct span){ data, data + buf->len };
}

static inline size_t span_len(struct span span)
{
    return (size_t)(span.end - span.at);
}

/* Returns the byte at `offset`, or NUL past the end. */
static inline char span_peek(struct span span, size_t offset)
{
    return offset < span_len(span) ? span.at[offset] : '\0';
}

/* False if `text` is NULL. */
static inline bool span_equals(struct span span, const char *text)
{
    return text && strlen(text) == span_len(span) && memcmp(span.at, text, span_len(span)) == 0;
}

static inline bool span_equals_any_case(struct span a, struct span b)
{
    if (span_len(a) != span_len(b))
        return false;
    while (a.at < a.end && lower_case(*a.at) == lower_case(*b.at))
        a.at++, b.at++;
    return a.at == a.end;
}

/* Consumes `c` if it comes next. */
static inline bool span_take(struct span *span, char c)
{
    if (span->at == span->end || *span->at != c)
        return false;
    span->at++;
    return true;
}

/* Consumes `text` if it comes next, ignoring case. */
static inline bool span_take_text(struct span *span, const char *text)
{
    size_t len = 0;
    for (; text[len]; len++) {
        if (lower_case(span_peek(*span, len)) != lower_case(text[len]))
            return false;
    }
    span->at += len;
    return true;
}

/* Consumes the bytes that pass `test`, and returns how many. */
static inline size_t span_skip(struct span *span, bool (*test)(char))
{
    const char *start = span->at;
    while (span->at < span->end && test(*span->at))
        span->at++;
    return (size_t)(span->at - start);
}

static inline struct span span_trim_end(struct span span)
{
    while (span.end > span.at && is_blank(span.end[-1]))
        span.end--;
    return span;
}

static inline struct span span_trim(struct span span)
{
    span_skip(&span, is_blank);
    return span_trim_end(span);
}
