/* The scanning that JSON and TOML share: blanks, strings, lists and maps in braces. It finds where
 * each scalar ends, and leaves its meaning to the script's own parser. Errors are ERR_INVALID. */
#pragma once

#include "spec/config/config_value.h"

struct scanner;

struct scanner_syntax {
    const char *name;
    void (*skip_comment)(struct scanner *scanner); /* if one starts here */
    size_t (*scalar_len)(const char *text);        /* 0 if none starts here */
    int (*read_member)(struct scanner *scanner, struct config_value *map, int depth,
                       struct error *err);
};

struct scanner {
    const struct scanner_syntax *syntax;
    const struct config_source *source;
    const char *at;
};

/* Records an error at the scanner's position. The macro scanner_error() also evaluates to -1. */
void scanner_record_error(const struct scanner *scanner, const char *problem, struct error *err);
#define scanner_error(...) (scanner_record_error(__VA_ARGS__), -1)

/* Skips spaces, line ends and comments. */
void scanner_skip_blanks(struct scanner *scanner);

/* Skips `text` and returns true, if it comes next. */
bool scanner_accept(struct scanner *scanner, const char *text);

/* The length of the string on one line that starts `text` with a quote; 0 if it is not closed.
 * Only within double quotes does a backslash escape. */
size_t scanner_string_len(const char *text);

/* Takes the next `len` bytes as a key, which is bare or in quotes. */
struct config_member scanner_take_key(struct scanner *scanner, size_t len);

/* Gives a new map or list, and fails if `depth` is over the limit. */
MUST_CHECK int scanner_new_container(const struct scanner *scanner, enum config_kind kind,
                                     int depth, struct config_value **out, struct error *err);

MUST_CHECK int scanner_read_value(struct scanner *scanner, int depth, struct config_value **out,
                                  struct error *err);
