/* Walks JSON in place. It also takes what Python writes: NaN, single quotes, a trailing comma. */
#pragma once

#include "base/span.h"

enum json_end {
    JSON_WHOLE,
    JSON_CUT, /* more text could make it whole */
    JSON_BAD,
};

/* Consumes the value that starts `text`, if it is whole. */
enum json_end json_text_take(struct span *text);

struct json_member {
    struct span key; /* without its quotes, and with its escapes; empty in a list */
    struct span value;
};

/* What json_text_next() takes. It is empty unless the whole value is an object or a list. */
struct json_members {
    struct span rest;
    bool have_keys;
};

struct json_members json_text_members(struct span value);

/* False after the last member. */
bool json_text_next(struct json_members *members, struct json_member *member);

/* True for a blank or a line end. */
bool json_text_is_space(char c);
