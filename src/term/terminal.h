/* Writing for people. Text is built with styles in it, and those are dropped on the way out unless
 * the stream is a terminal and NO_COLOR is unset. Users' text goes in through terminal_add() or
 * text_add_printable(), so every escape in a buffer is our own. */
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

void terminal_write(FILE *stream, const struct buf *text);

/* Prints one line to stderr: a label in a style, then the formatted text, made printable. */
PRINTF(3) void terminal_say(enum style style, const char *label, const char *format, ...);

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

/* 80 by 24 if it cannot be told. */
struct terminal_size terminal_size(FILE *stream);

/* The columns that one line of built text takes. */
size_t terminal_width(const char *line);

/* Adds as much of a line as fits, and shows where it was cut. */
void terminal_add_clipped(struct buf *out, const char *line, size_t columns);
