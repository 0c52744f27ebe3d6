/* String helpers: comparison, UTF-8, escaping for terminals and shells, and spelling
 * suggestions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TEXT_LONGEST_CHARACTER 4

/* Either argument may be NULL, which equals only NULL. */
bool text_equal(const char *a, const char *b);

/* Returns what follows `prefix` in `text`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* Returns "" for one, and "s" for any other count. */
const char *text_plural(int64_t count);

/* Decodes the UTF-8 character at the start of `text` and returns its length, or 0 if it is
 * invalid or truncated. */
size_t text_decode(const char *text, size_t len, uint32_t *code_point);

/* Writes a character as UTF-8, and returns its length. */
size_t text_encode(uint32_t code_point, char text[static TEXT_LONGEST_CHARACTER]);

bool text_is_utf8(const char *text, size_t len);

/* True for control characters, line separators and bidirectional overrides. */
bool text_is_control(uint32_t code_point);

/* Appends `text` as one line of UTF-8 that is safe for a terminal. Control characters and
 * invalid bytes are escaped, as in \x1b. */
void text_add_printable(struct buf *out, const char *text, size_t len);

/* Adds `word` so that any POSIX shell reads it back as one word, with no raw control character. */
void text_add_shell_word(struct buf *out, const char *word);

/* Finds the word that a typo most likely meant. Set `typed`, call suggestion_offer() with each
 * candidate, then read `best`, which stays NULL if no candidate is close. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
