#include "agent/metrics/json_scan.h"

#define MAX_DEPTH 32

bool json_scan_is_space(char c)
{
    return is_blank(c) || c == '\n' || c == '\r';
}

static bool is_bare(char c)
{
    return (unsigned char)c > ' ' && !is_one_of(c, ",:[]{}");
}

static enum json_parse_result failure_at(struct span rest)
{
    return span_len(rest) == 0 ? JSON_INCOMPLETE : JSON_MALFORMED;
}

static enum json_parse_result take_scalar(struct span *text)
{
    char quote = span_peek(*text, 0);
    if (!is_quote(quote))
        return span_skip(text, is_bare) > 0 ? JSON_COMPLETE : failure_at(*text);
    bool is_escaped = false;
    for (text->at++; text->at < text->end && (unsigned char)*text->at >= ' '; text->at++) {
        if (!is_escaped && span_take(text, quote))
            return JSON_COMPLETE;
        is_escaped = !is_escaped && *text->at == '\\';
    }
    return failure_at(*text);
}

static enum json_parse_result take_value(struct span *text, int depth);

/* Also consumes the comma after the member. */
static enum json_parse_result take_member(struct json_members *members, int depth,
                                          struct json_member *member)
{
    struct span *text = &members->rest;
    enum json_parse_result end;
    member->key = (struct span){ text->at, text->at };
    if (members->have_keys) {
        if ((end = take_scalar(text)) != JSON_COMPLETE)
            return end;
        int quotes = is_quote(*member->key.at);
        member->key = (struct span){ member->key.at + quotes, text->at - quotes };
        span_skip(text, json_scan_is_space);
        if (!span_take(text, ':'))
            return failure_at(*text);
        span_skip(text, json_scan_is_space);
    }
    member->value.at = text->at;
    if ((end = take_value(text, depth)) != JSON_COMPLETE)
        return end;
    member->value.end = text->at;
    span_skip(text, json_scan_is_space);
    if (!span_take(text, ',') && span_peek(*text, 0) != (members->have_keys ? '}' : ']'))
        return failure_at(*text);
    span_skip(text, json_scan_is_space);
    return JSON_COMPLETE;
}

static enum json_parse_result take_value(struct span *text, int depth)
{
    if (!is_one_of(span_peek(*text, 0), "{["))
        return take_scalar(text);
    if (depth == MAX_DEPTH)
        return JSON_MALFORMED;
    struct json_members members = json_scan_members(*text);
    while (!span_take(&members.rest, members.have_keys ? '}' : ']')) {
        struct json_member member;
        enum json_parse_result end = take_member(&members, depth + 1, &member);
        if (end != JSON_COMPLETE)
            return end;
    }
    *text = members.rest;
    return JSON_COMPLETE;
}

enum json_parse_result json_scan_take(struct span *text)
{
    struct span rest = *text;
    enum json_parse_result end = take_value(&rest, 0);
    if (end == JSON_COMPLETE)
        *text = rest;
    return end;
}

struct json_members json_scan_members(struct span value)
{
    bool have_keys = span_take(&value, '{');
    if (!have_keys && !span_take(&value, '['))
        value.at = value.end;
    span_skip(&value, json_scan_is_space);
    return (struct json_members){ value, have_keys };
}

bool json_scan_next(struct json_members *members, struct json_member *member)
{
    return take_member(members, 0, member) == JSON_COMPLETE;
}
