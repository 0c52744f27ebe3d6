/* Walks JSON text in place, without allocating. It also accepts what Python prints: NaN, single
 * quotes and trailing commas. */
#pragma once

#include "base/span.h"

enum json_parse_result {
    JSON_COMPLETE,
    JSON_INCOMPLETE, /* valid so far, but incomplete */
    JSON_MALFORMED,
};

/* Parses the value at the start of `text`, and consumes it if it is complete. */
enum json_parse_result json_scan_take(struct span *text);

struct json_member {
    struct span key; /* without quotes, escapes not decoded; empty in a list */
    struct span value;
};

/* An iterator over the members of an object or a list. It is empty for any other value. */
struct json_members {
    struct span rest;
    bool have_keys;
};

struct json_members json_scan_members(struct span value);

/* Returns false after the last member. */
bool json_scan_next(struct json_members *members, struct json_member *member);

/* True for a blank or a line end. */
bool json_scan_is_space(char c);
