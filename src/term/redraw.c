#include "term/redraw.h"

#include <string.h>

#include "term/terminal.h"

/* Each line is written over the old one and then cleared to its end, which does not flicker. */
void redraw_block(struct redraw *redraw, FILE *stream, const struct buf *above,
                  const struct buf *block)
{
    AUTO(buf_free) struct buf frame = { 0 };
    size_t max_lines = MAX(terminal_size(stream).rows - 1, 1);
    buf_addc(&frame, '\r');
    if (redraw->lines > 0)
        buf_addf(&frame, "\x1b[%zuA", redraw->lines);
    if (above->len > 0)
        buf_addf(&frame, "\x1b[J%s", above->data);
    redraw->lines = 0;
    for (const char *line = buf_str(block); *line && redraw->lines < max_lines; redraw->lines++) {
        size_t len = strcspn(line, "\n");
        const char *rest = line + len + (line[len] != '\0');
        if (*rest && redraw->lines + 1 == max_lines && max_lines > 1)
            terminal_add(&frame, STYLE_DIM, "and more");
        else
            buf_add(&frame, line, len);
        buf_adds(&frame, "\x1b[K\n");
        line = rest;
    }
    buf_adds(&frame, "\x1b[J");
    terminal_write(stream, &frame);
}
