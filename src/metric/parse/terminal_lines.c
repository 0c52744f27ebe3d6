#include "metric/parse/terminal_lines.h"

#include <limits.h>

#include "metric/parse/numeral.h"
#include "metric/parse/reader.h"

#define ESC '\x1b'
#define MAX_BAR_LABEL_LEN 64
#define MAX_AFTER_CURSOR_LEN 1024

/* False for the bytes that move the cursor or start an escape sequence. */
static bool is_drawn(char c)
{
    static const bool controls[UCHAR_MAX + 1] = {
        ['\b'] = true, ['\n'] = true, ['\r'] = true, [ESC] = true
    };
    return !controls[(unsigned char)c];
}

static bool is_inside_drawing(char c)
{
    return c != '\n' && c != '\r';
}

static bool has_visible_text(const struct buf *drawing)
{
    struct span text = span_of_buf(drawing);
    return span_skip(&text, is_blank) < drawing->len;
}

/* The N of "Epoch N: 50%|##  | 2/4 [...]", or -1 for any other drawing. */
static long bar_epoch(const struct buf *drawing)
{
    struct span text = span_of_buf(drawing);
    text.end = text.at + MIN(drawing->len, MAX_BAR_LABEL_LEN);
    if (!span_take_text(&text, "epoch ") || !is_digit(span_peek(text, 0)))
        return -1;
    const char *bar = memchr(text.at, '|', span_len(text));
    bool is_tqdm = bar && (bar[-1] == '%' || (bar[-2] == ':' && bar[-1] == ' '));
    return is_tqdm ? strtol(text.at, NULL, 10) : -1;
}

static bool starts_new_epoch(const struct terminal_lines *lines)
{
    long before = bar_epoch(&lines->drawn);
    long now = before < 0 ? -1 : bar_epoch(&lines->drawing);
    return now >= 0 && now != before;
}

static void emit_drawn(struct terminal_lines *lines, struct line_sink sink)
{
    sink.take(sink.context, span_of_buf(&lines->drawn));
    buf_set_len(&lines->drawn, 0);
    lines->below = false;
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
static void move_to_the_end(struct terminal_lines *lines)
{
    if (lines->after_cursor.len > 0 && lines->drawing.len > 0)
        buf_addc(&lines->drawing, ' ');
    while (lines->after_cursor.len > 0)
        move_character(&lines->after_cursor, &lines->drawing);
}

static void return_to_margin(struct terminal_lines *lines, struct line_sink sink)
{
    move_to_the_end(lines);
    if (has_visible_text(&lines->drawing)) {
        if (lines->below || starts_new_epoch(lines))
            emit_drawn(lines, sink);
        struct buf previous = lines->drawn;
        lines->drawn = lines->drawing;
        lines->drawing = previous;
    }
    buf_set_len(&lines->drawing, 0);
}

static void move_down(struct terminal_lines *lines, struct line_sink sink)
{
    return_to_margin(lines, sink);
    if (!lines->below && bar_epoch(&lines->drawn) >= 0)
        lines->below = true;
    else
        emit_drawn(lines, sink);
}

/* What the cursor leaves behind is a nested bar, which will be drawn again or wiped. */
static void move_up(struct terminal_lines *lines)
{
    buf_set_len(&lines->drawing, 0);
    buf_set_len(&lines->after_cursor, 0);
    lines->below = false;
}

/* Going back all the way starts a new drawing. */
static void move_back(struct terminal_lines *lines, struct line_sink sink)
{
    bool has_room = lines->after_cursor.len < MAX_AFTER_CURSOR_LEN;
    move_character(&lines->drawing, has_room ? &lines->after_cursor : NULL);
    if (lines->drawing.len == 0)
        return_to_margin(lines, sink);
}

/* The rest of a word at the cut is dropped too, so that val_loss is not read as loss. */
static void drop_older_half(struct buf *drawing)
{
    size_t cut = METRIC_MAX_LINE / 2;
    size_t limit = cut + METRIC_MAX_NAME;
    while (cut < limit && (unsigned char)drawing->data[cut] > ' ')
        cut++;
    buf_drop(drawing, cut);
}

static void draw(struct terminal_lines *lines, struct span text)
{
    struct buf *drawing = &lines->drawing;
    for (const char *at = text.at; at < text.end && lines->after_cursor.len > 0; at++) {
        if ((*at & 0xc0) != 0x80)
            move_character(&lines->after_cursor, NULL);
    }
    while (text.at < text.end) {
        if (drawing->len >= METRIC_MAX_LINE)
            drop_older_half(drawing);
        size_t len = MIN(span_len(text), METRIC_MAX_LINE - drawing->len);
        buf_add(drawing, text.at, len);
        text.at += len;
    }
}

static void end_sequence(struct terminal_lines *lines, char command, struct line_sink sink)
{
    if (command == 'A' || command == 'F')
        move_up(lines);
    else if (command == 'K')
        buf_set_len(&lines->after_cursor, 0);
    else if (command == 'D' || command == 'G')
        return_to_margin(lines, sink);
}

/* Returns the state after `c`. */
static enum escape_state read_escape(struct terminal_lines *lines, char c, struct line_sink sink)
{
    switch (lines->escape) {
    case ESCAPE_START:
        if (c == '[' || c == ']')
            return c == '[' ? ESCAPE_SEQUENCE : ESCAPE_STRING;
        return c >= ' ' && c <= '/' ? ESCAPE_START : ESCAPE_NONE;
    case ESCAPE_SEQUENCE:
        if (c >= ' ' && c <= '?')
            return ESCAPE_SEQUENCE;
        end_sequence(lines, c, sink);
        break;
    case ESCAPE_STRING:
        return c == '\a' ? ESCAPE_NONE : ESCAPE_STRING;
    case ESCAPE_NONE:
        break;
    }
    return ESCAPE_NONE;
}

/* Each of these bytes also ends an escape sequence, so a broken one cannot swallow later lines. */
static void handle_control(struct terminal_lines *lines, char c, struct line_sink sink)
{
    lines->escape = c == ESC ? ESCAPE_START : ESCAPE_NONE;
    if (c == '\n')
        move_down(lines, sink);
    else if (c == '\r')
        return_to_margin(lines, sink);
    else if (c == '\b')
        move_back(lines, sink);
}

/* Skipping lines in bulk is far cheaper than handling them one by one. */
static void skip_lines_without_numbers(struct span *data)
{
    const char *newline = numeral_find_hint(*data);
    for (int kept = 0; newline && kept <= TERMINAL_CONTEXT_LINES; kept++)
        newline = memrchr(data->at, '\n', (size_t)(newline - data->at));
    if (newline)
        data->at = newline + 1;
}

void terminal_lines_feed(struct terminal_lines *lines, struct span data, struct line_sink sink)
{
    if (lines->dropping) {
        span_skip(&data, is_inside_drawing);
        lines->dropping = data.at == data.end;
    }
    while (data.at < data.end) {
        char c = *data.at;
        if (!is_drawn(c)) {
            data.at++;
            handle_control(lines, c, sink);
            if (c == '\n' && !lines->below)
                skip_lines_without_numbers(&data);
        } else if (lines->escape != ESCAPE_NONE) {
            data.at++;
            lines->escape = read_escape(lines, c, sink);
        } else {
            size_t len = span_skip(&data, is_drawn);
            draw(lines, (struct span){ data.at - len, data.at });
        }
    }
}

void terminal_lines_finish(struct terminal_lines *lines, struct line_sink sink)
{
    return_to_margin(lines, sink);
    emit_drawn(lines, sink);
    terminal_lines_free(lines);
}

void terminal_lines_drop(struct terminal_lines *lines)
{
    terminal_lines_free(lines);
    lines->dropping = true;
}

struct span terminal_lines_current(const struct terminal_lines *lines)
{
    return span_of_buf(has_visible_text(&lines->drawing) ? &lines->drawing : &lines->drawn);
}

void terminal_lines_save(const struct terminal_lines *lines, struct buf *out)
{
    static const char *const escapes[] = {
        [ESCAPE_NONE] = "",
        [ESCAPE_START] = "\x1b",
        [ESCAPE_SEQUENCE] = "\x1b[",
        [ESCAPE_STRING] = "\x1b]",
    };
    if (lines->drawn.len > 0) {
        buf_add(out, lines->drawn.data, lines->drawn.len);
        buf_addc(out, lines->below ? '\n' : '\r');
    }
    buf_add(out, lines->drawing.data, lines->drawing.len);
    AUTO(buf_free) struct buf after_cursor = { 0 };
    buf_add(&after_cursor, buf_str(&lines->after_cursor), lines->after_cursor.len);
    size_t count = 0;
    for (; after_cursor.len > 0; count++)
        move_character(&after_cursor, out);
    while (count-- > 0)
        buf_addc(out, '\b');
    buf_adds(out, escapes[lines->escape]);
}

void terminal_lines_free(struct terminal_lines *lines)
{
    buf_free(&lines->drawing);
    buf_free(&lines->after_cursor);
    buf_free(&lines->drawn);
    *lines = (struct terminal_lines){ 0 };
}
