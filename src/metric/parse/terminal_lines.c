#include "metric/parse/terminal_lines.h"

#include <limits.h>

#include "metric/parse/numeral.h"
#include "metric/parse/reader.h"

#define ESC '\x1b'
#define LONGEST_BAR_LABEL 64
#define LONGEST_PASSED 1024

/* False for the bytes that move the cursor or start an escape sequence. */
static bool is_drawn(char c)
{
    static const bool steers[UCHAR_MAX + 1] = {
        ['\b'] = true, ['\n'] = true, ['\r'] = true, [ESC] = true
    };
    return !steers[(unsigned char)c];
}

static bool is_inside_drawing(char c)
{
    return c != '\n' && c != '\r';
}

static bool has_ink(const struct buf *drawing)
{
    struct span text = span_of_buf(drawing);
    return span_skip(&text, is_blank) < drawing->len;
}

/* The N of "Epoch N: 50%|##  | 2/4 [...]", or -1 for any other drawing. */
static long bar_epoch(const struct buf *drawing)
{
    struct span text = span_of_buf(drawing);
    text.end = text.at + MIN(drawing->len, LONGEST_BAR_LABEL);
    if (!span_take_text(&text, "epoch ") || !is_digit(span_peek(text, 0)))
        return -1;
    const char *bar = memchr(text.at, '|', span_len(text));
    bool is_tqdm = bar && (bar[-1] == '%' || (bar[-2] == ':' && bar[-1] == ' '));
    return is_tqdm ? strtol(text.at, NULL, 10) : -1;
}

static bool starts_new_epoch(const struct terminal_lines *redraw)
{
    long before = bar_epoch(&redraw->drawn);
    long now = before < 0 ? -1 : bar_epoch(&redraw->drawing);
    return now >= 0 && now != before;
}

static void give_drawn(struct terminal_lines *redraw, struct line_sink sink)
{
    sink.take(sink.context, span_of_buf(&redraw->drawn));
    buf_set_len(&redraw->drawn, 0);
    redraw->below = false;
}

/* Moves the last character of one buffer to the end of the other, or drops it for NULL. */
static void move_character(struct buf *from, struct buf *to)
{
    size_t len = from->len;
    while (len > 0 && (from->data[--len] & 0xc0) == 0x80)
        continue;
    if (to)
        buf_add(to, buf_str(from) + len, from->len - len);
    buf_set_len(from, len);
}

/* A blank keeps the rest of a longer number from joining the one that was drawn over it. */
static void move_to_the_end(struct terminal_lines *redraw)
{
    if (redraw->passed.len > 0 && redraw->drawing.len > 0)
        buf_addc(&redraw->drawing, ' ');
    while (redraw->passed.len > 0)
        move_character(&redraw->passed, &redraw->drawing);
}

static void return_to_margin(struct terminal_lines *redraw, struct line_sink sink)
{
    move_to_the_end(redraw);
    if (has_ink(&redraw->drawing)) {
        if (redraw->below || starts_new_epoch(redraw))
            give_drawn(redraw, sink);
        struct buf spare = redraw->drawn;
        redraw->drawn = redraw->drawing;
        redraw->drawing = spare;
    }
    buf_set_len(&redraw->drawing, 0);
}

static void move_down(struct terminal_lines *redraw, struct line_sink sink)
{
    return_to_margin(redraw, sink);
    if (!redraw->below && bar_epoch(&redraw->drawn) >= 0)
        redraw->below = true;
    else
        give_drawn(redraw, sink);
}

/* What the cursor leaves behind is a nested bar, which will be drawn again or wiped. */
static void move_up(struct terminal_lines *redraw)
{
    buf_set_len(&redraw->drawing, 0);
    buf_set_len(&redraw->passed, 0);
    redraw->below = false;
}

/* Going back all the way starts a new drawing. */
static void move_back(struct terminal_lines *redraw, struct line_sink sink)
{
    bool has_room = redraw->passed.len < LONGEST_PASSED;
    move_character(&redraw->drawing, has_room ? &redraw->passed : NULL);
    if (redraw->drawing.len == 0)
        return_to_margin(redraw, sink);
}

/* The word that is cut goes too, lest val_loss be read as loss. */
static void drop_older_half(struct buf *drawing)
{
    size_t cut = METRIC_MAX_LINE / 2;
    size_t limit = cut + METRIC_MAX_NAME;
    while (cut < limit && (unsigned char)drawing->data[cut] > ' ')
        cut++;
    buf_drop(drawing, cut);
}

static void draw(struct terminal_lines *redraw, struct span text)
{
    struct buf *drawing = &redraw->drawing;
    for (const char *at = text.at; at < text.end && redraw->passed.len > 0; at++) {
        if ((*at & 0xc0) != 0x80)
            move_character(&redraw->passed, NULL);
    }
    while (text.at < text.end) {
        if (drawing->len >= METRIC_MAX_LINE)
            drop_older_half(drawing);
        size_t len = MIN(span_len(text), METRIC_MAX_LINE - drawing->len);
        buf_add(drawing, text.at, len);
        text.at += len;
    }
}

static void end_sequence(struct terminal_lines *redraw, char command, struct line_sink sink)
{
    if (command == 'A' || command == 'F')
        move_up(redraw);
    else if (command == 'K')
        buf_set_len(&redraw->passed, 0);
    else if (command == 'D' || command == 'G')
        return_to_margin(redraw, sink);
}

/* Returns the state after `c`. */
static enum escape_state read_escape(struct terminal_lines *redraw, char c, struct line_sink sink)
{
    switch (redraw->escape) {
    case ESCAPE_START:
        if (c == '[' || c == ']')
            return c == '[' ? ESCAPE_SEQUENCE : ESCAPE_STRING;
        return c >= ' ' && c <= '/' ? ESCAPE_START : ESCAPE_NONE;
    case ESCAPE_SEQUENCE:
        if (c >= ' ' && c <= '?')
            return ESCAPE_SEQUENCE;
        end_sequence(redraw, c, sink);
        break;
    case ESCAPE_STRING:
        return c == '\a' ? ESCAPE_NONE : ESCAPE_STRING;
    case ESCAPE_NONE:
        break;
    }
    return ESCAPE_NONE;
}

/* Each of these bytes also ends an escape sequence, so a broken one cannot swallow later lines. */
static void steer(struct terminal_lines *redraw, char c, struct line_sink sink)
{
    redraw->escape = c == ESC ? ESCAPE_START : ESCAPE_NONE;
    if (c == '\n')
        move_down(redraw, sink);
    else if (c == '\r')
        return_to_margin(redraw, sink);
    else if (c == '\b')
        move_back(redraw, sink);
}

/* Passes over whole lines that hold no number, at far less cost than taking them one by one. */
static void skip_idle_lines(struct span *data)
{
    const char *newline = numeral_find_hint(*data);
    for (int kept = 0; newline && kept <= TERMINAL_LINES_WORDY_LINES; kept++)
        newline = memrchr(data->at, '\n', (size_t)(newline - data->at));
    if (newline)
        data->at = newline + 1;
}

void terminal_lines_feed(struct terminal_lines *redraw, struct span data, struct line_sink sink)
{
    if (redraw->dropping) {
        span_skip(&data, is_inside_drawing);
        redraw->dropping = data.at == data.end;
    }
    while (data.at < data.end) {
        char c = *data.at;
        if (!is_drawn(c)) {
            data.at++;
            steer(redraw, c, sink);
            if (c == '\n' && !redraw->below)
                skip_idle_lines(&data);
        } else if (redraw->escape != ESCAPE_NONE) {
            data.at++;
            redraw->escape = read_escape(redraw, c, sink);
        } else {
            size_t len = span_skip(&data, is_drawn);
            draw(redraw, (struct span){ data.at - len, data.at });
        }
    }
}

void terminal_lines_finish(struct terminal_lines *redraw, struct line_sink sink)
{
    return_to_margin(redraw, sink);
    give_drawn(redraw, sink);
    terminal_lines_free(redraw);
}

void terminal_lines_drop(struct terminal_lines *redraw)
{
    terminal_lines_free(redraw);
    redraw->dropping = true;
}

struct span terminal_lines_current(const struct terminal_lines *redraw)
{
    return span_of_buf(has_ink(&redraw->drawing) ? &redraw->drawing : &redraw->drawn);
}

void terminal_lines_save(const struct terminal_lines *redraw, struct buf *out)
{
    static const char *const escapes[] = {
        [ESCAPE_NONE] = "",
        [ESCAPE_START] = "\x1b",
        [ESCAPE_SEQUENCE] = "\x1b[",
        [ESCAPE_STRING] = "\x1b]",
    };
    if (redraw->drawn.len > 0) {
        buf_add(out, redraw->drawn.data, redraw->drawn.len);
        buf_addc(out, redraw->below ? '\n' : '\r');
    }
    buf_add(out, redraw->drawing.data, redraw->drawing.len);
    AUTO(buf_free) struct buf passed = { 0 };
    buf_add(&passed, buf_str(&redraw->passed), redraw->passed.len);
    size_t count = 0;
    for (; passed.len > 0; count++)
        move_character(&passed, out);
    while (count-- > 0)
        buf_addc(out, '\b');
    buf_adds(out, escapes[redraw->escape]);
}

void terminal_lines_free(struct terminal_lines *redraw)
{
    buf_free(&redraw->drawing);
    buf_free(&redraw->passed);
    buf_free(&redraw->drawn);
    *redraw = (struct terminal_lines){ 0 };
}
