/* Splits a program's output into lines as a terminal would show them. Escape sequences are removed,
 * and a line that is redrawn yields only its last drawing.
 *
 * A tqdm bar labelled "Epoch N" is special, because Lightning draws all epochs on one line and
 * briefly leaves that line to draw the validation bar below. Such a bar ends when its label
 * changes, and a newline ends it only if the cursor does not come back up. */
#pragma once

#include "base/buf.h"
#include "base/span.h"

/* How many lines without numbers are kept before a line with one, for headings and table headers.
 */
#define TERMINAL_CONTEXT_LINES 4

enum escape_state {
    ESCAPE_NONE,
    ESCAPE_START,    /* after ESC */
    ESCAPE_SEQUENCE, /* after ESC [ */
    ESCAPE_STRING,   /* after ESC ] */
};

/* A zeroed struct is at the start of a line. */
struct terminal_lines {
    struct buf drawing;      /* the text since the cursor left the margin, or its end if too long */
    struct buf after_cursor; /* the text that backspaces have moved over, reversed */
    struct buf drawn;        /* the last finished drawing of this line that was not blank */
    bool below;              /* `drawn` is an epoch bar, and the cursor is on the line below it */
    bool dropping;           /* input is discarded until the next newline or carriage return */
    enum escape_state escape;
};

/* Passes each finished line to the sink. Of consecutive lines that cannot hold a number, all but
 * the last TERMINAL_CONTEXT_LINES may be skipped. */
void terminal_lines_feed(struct terminal_lines *lines, struct span data, struct line_sink sink);

/* Passes the unfinished line to the sink and resets the struct. */
void terminal_lines_finish(struct terminal_lines *lines, struct line_sink sink);

/* Drops the unfinished line and the rest of the current drawing. */
void terminal_lines_drop(struct terminal_lines *lines);

/* Returns the unfinished line, valid until the next change. */
struct span terminal_lines_current(const struct terminal_lines *lines);

/* Appends input that brings a zeroed struct to the same state, apart from `dropping`. */
void terminal_lines_save(const struct terminal_lines *lines, struct buf *out);

/* Frees the contents and zeroes the struct. */
void terminal_lines_free(struct terminal_lines *lines);
