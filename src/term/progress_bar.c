#include "term/progress_bar.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "term/terminal.h"

#define BAR_WIDTH 24
#define REDRAW_MS 100
#define PLAIN_EVERY_MS (5 * SECOND_MS)

void progress_bar_add(struct buf *out, int64_t done, int64_t total, size_t width)
{
    bool unicode = terminal_has_unicode();
    size_t filled = (size_t)((double)done / fmax((double)total, 1) * (double)width);
    AUTO(buf_free) struct buf full = { 0 };
    AUTO(buf_free) struct buf empty = { 0 };
    for (size_t i = 0; i < width; i++) {
        if (i < filled)
            buf_adds(&full, unicode ? "█" : "#");
        else
            buf_adds(&empty, unicode ? "░" : "-");
    }
    terminal_add(out, STYLE_GREEN, "%s", buf_str(&full));
    terminal_add(out, STYLE_DIM, "%s  ", buf_str(&empty));
}

static void add_figures(struct buf *out, const struct progress_bar *bar, int64_t done_bytes,
                        int64_t total_bytes, int64_t files)
{
    int64_t elapsed_ms = bar->drawn_ms - bar->began_ms;
    number_add_bytes(out, done_bytes);
    buf_adds(out, " of ");
    number_add_bytes(out, total_bytes);
    if (!bar->label)
        buf_addf(out, " in %" PRId64 " file%s", files, text_plural(files));
    if (elapsed_ms < SECOND_MS)
        return;
    buf_adds(out, ", ");
    number_add_bytes(out, done_bytes / elapsed_ms * SECOND_MS);
    buf_adds(out, "/s");
}

void progress_bar_show(struct progress_bar *bar, int64_t done_bytes, int64_t total_bytes,
                       int64_t files)
{
    bool is_live = terminal_is_live(stderr);
    int64_t now_ms = clock_steady_ms();
    if (!is_live && bar->drawn_ms && now_ms - bar->drawn_ms < PLAIN_EVERY_MS)
        return;
    bar->began_ms = bar->began_ms ? bar->began_ms : now_ms;
    bar->drawn_ms = now_ms;

    AUTO(buf_free) struct buf line = { 0 };
    if (!is_live) {
        add_figures(&line, bar, done_bytes, total_bytes, files);
        terminal_print_notice(STYLE_PLAIN, "", "%s: %s", bar->label ? bar->label : "copying",
                              line.data);
        return;
    }
    AUTO(buf_free) struct buf frame = { 0 };
    if (bar->label)
        buf_addf(&line, "  %s ", bar->label);
    progress_bar_add(&line, done_bytes, total_bytes, BAR_WIDTH);
    add_figures(&line, bar, done_bytes, total_bytes, files);
    buf_addc(&frame, '\r');
    terminal_add_clipped(&frame, line.data, terminal_size(stderr).columns - 1);
    buf_adds(&frame, "\x1b[K");
    terminal_write(stderr, &frame);
}

void progress_bar_advance(struct progress_bar *bar, int64_t done_bytes, int64_t total_bytes)
{
    int64_t now_ms = clock_steady_ms();
    int64_t pause_ms = terminal_is_live(stderr) ? REDRAW_MS : PLAIN_EVERY_MS;
    bar->began_ms = bar->began_ms ? bar->began_ms : now_ms;
    if (now_ms - MAX(bar->began_ms, bar->drawn_ms) >= pause_ms)
        progress_bar_show(bar, done_bytes, total_bytes, 0);
}

void progress_bar_erase(const struct progress_bar *bar)
{
    if (bar->drawn_ms && terminal_is_live(stderr))
        fputs("\r\x1b[K", stderr);
}
