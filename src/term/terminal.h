/* Styled text for people. Text is built in a buffer with its styles, which are dropped on output
 * unless the stream is a terminal and NO_COLOR is unset. Text from users must go in through
 * terminal_add() or text_add_printable(), so that every escape sequence in a buffer is drover's
 * own. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/json.h"

enum style {
    STYLE_PLAIN = 0,
    STYLE_BOLD = 1,
    STYLE_DIM = 2,
    STYLE_RED = 31,
    STYLE_GREEN = 32,
    STYLE_YELLOW = 33,
    STYLE_BLUE = 34,
    STYLE_MAGENTA = 35,
    STYLE_CYAN = 36,
};

/* Adds the formatted text, made printable, in a style. */
PRINTF(3) void terminal_add(struct buf *out, enum style style, const char *format, ...);

/* Flushes the stream. Keeps the cause of stdout's first failure for terminal_stdout_errno(), since
 * stdio remembers only that a write failed. */
void terminal_flush(FILE *stream);
int terminal_stdout_errno(void);

/* Writes and flushes built text, without its styles unless terminal_has_color(). */
void terminal_write(FILE *stream, const struct buf *text);

/* Prints one line to stderr: a label in a style, then the formatted text, made printable. */
PRINTF(3) void terminal_print_notice(enum style style, const char *label, const char *format, ...);

/* Prints each to stderr, labelled as a warning. */
void terminal_warn_all(const struct strlist *warnings);

/* Prints a value on one line of stdout. */
void terminal_print_json(const json_t *value);

/* True for a terminal on which the cursor can be moved. */
bool terminal_is_live(FILE *stream);

bool terminal_has_color(FILE *stream);
bool terminal_has_unicode(void);

struct terminal_size {
    size_t columns;
    size_t rows;
};

/* Returns 80 by 24 if the size is unknown. */
struct terminal_size terminal_size(FILE *stream);

/* Returns how many columns one line of built text takes. */
size_t terminal_width(const char *line);

/* Adds as much of a line as fits in `columns`, with an ellipsis if it was cut. */
void terminal_add_clipped(struct buf *out, const char *line, size_t columns);
