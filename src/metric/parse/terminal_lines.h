/* Turns a program's output into lines, as much of a terminal as that takes: escape sequences are
 * removed, and of a line that is drawn many times only the last drawing is given.
 *
 * An epoch bar, a tqdm bar labelled "Epoch N", gets more care, because Lightning draws all epochs
 * on one line and leaves that line for a moment to draw the validation bar below it. The bar counts
 * as ended when its label changes, and a newline ends it only if the cursor does not come back. */
#pragma once

#include "base/buf.h"
#include "base/span.h"

#define TERMINAL_LINES_WORDY_LINES 4

enum escape_state {
    ESCAPE_NONE,
    ESCAPE_START,    /* after ESC */
    ESCAPE_SEQUENCE, /* after ESC [ */
    ESCAPE_STRING,   /* after ESC ] */
};

/* A zeroed one is at the start of a line. */
struct terminal_lines {
    struct buf drawing; /* since the cursor was last at the margin; the end of it, if too long */
    struct buf passed;  /* what backspaces have passed over and nothing has replaced, backwards */
    struct buf drawn;   /* the line's last drawing before that which was not blank */
    bool below;         /* `drawn` is an epoch bar, and the cursor is on the line below it */
    bool dropping;      /* until the next newline or carriage return */
    enum escape_state escape;
};

/* Of a run of lines that cannot hold a number, all but the last TERMINAL_LINES_WORDY_LINES may be
 * left out.
 */
void terminal_lines_feed(struct terminal_lines *redraw, struct span data, struct line_sink sink);

/* Gives whatever is left, and starts afresh. */
void terminal_lines_finish(struct terminal_lines *redraw, struct line_sink sink);

/* Drops the line so far and the rest of this drawing. */
void terminal_lines_drop(struct terminal_lines *redraw);

/* The line as it stands, valid until the next change. */
struct span terminal_lines_current(const struct terminal_lines *redraw);

/* Adds bytes that bring a zeroed one to this state, but for `dropping`, when fed to it. */
void terminal_lines_save(const struct terminal_lines *redraw, struct buf *out);

/* Leaves it as if zeroed. */
void terminal_lines_free(struct terminal_lines *redraw);
