/* Small questions about strings, and the ways in which users' text is kept as text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"
#define TEXT_LONGEST_CHARACTER 4

bool text_equal(const char *a, const char *b);

/* Returns what follows `prefix` in `text`, or NULL if `text` does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* "" for one, "s" for any other count. */
const char *text_plural(int64_t count);

/* Returns the length of the UTF-8 character that starts `text`, or 0 if it is invalid or cut. */
size_t text_decode(const char *text, size_t len, uint32_t *code_point);

/* Writes a character as UTF-8, and returns its length. */
size_t text_encode(uint32_t code_point, char text[static TEXT_LONGEST_CHARACTER]);

bool text_is_utf8(const char *text, size_t len);

/* True for the characters that steer a terminal or reorder what it shows. */
bool text_is_control(uint32_t code_point);

/* Adds `text` as one harmless line of UTF-8: controls and invalid bytes become \n or \x1b. */
void text_add_printable(struct buf *out, const char *text, size_t len);

/* Adds `word` so that any POSIX shell reads it back as one word, with no raw control character. */
void text_add_shell_word(struct buf *out, const char *word);

/* Finds the likeliest intended word. Set `typed`, offer each candidate, then read `best`, which
 * stays NULL if none is close. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
