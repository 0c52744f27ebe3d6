#include "term/progress_bar.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/view/live_view.h"
#include "term/terminal.h"

#define BAR_WIDTH 24
#define REDRAW_MS 100
#define PLAIN_EVERY_MS (5 * SECOND_MS)

static void add_figures(struct buf *out, const struct progress_bar *progress_bar, int64_t now_ms)
{
    int64_t moved = progress_bar->tally.moved_bytes;
    int64_t files = progress_bar->tally.files;
    number_add_bytes(out, moved);
    buf_adds(out, " of ");
    number_add_bytes(out, progress_bar->tally.bytes);
    if (!progress_bar->label)
        buf_addf(out, " in %" PRId64 " file%s", files, text_plural(files));
    if (now_ms - progress_bar->began_ms < SECOND_MS)
        return;
    buf_adds(out, ", ");
    number_add_bytes(out, moved / (now_ms - progress_bar->began_ms) * SECOND_MS);
    buf_adds(out, "/s");
}

void progress_bar_show(struct progress_bar *progress_bar)
{
    bool is_live = terminal_is_live(stderr);
    int64_t now_ms = clock_steady_ms();
    if (!progress_bar->tally.counted ||
        (!is_live && progress_bar->shown_ms && now_ms - progress_bar->shown_ms < PLAIN_EVERY_MS))
        return;
    progress_bar->began_ms = progress_bar->began_ms ? progress_bar->began_ms : now_ms;
    progress_bar->shown_ms = now_ms;

    AUTO(buf_free) struct buf line = { 0 };
    if (!is_live) {
        add_figures(&line, progress_bar, now_ms);
        terminal_say(STYLE_PLAIN, "", "%s: %s",
                     progress_bar->label ? progress_bar->label : "copying", line.data);
        return;
    }
    AUTO(buf_free) struct buf frame = { 0 };
    if (progress_bar->label)
        buf_addf(&line, "  %s ", progress_bar->label);
    live_add_bar(&line, progress_bar->tally.moved_bytes, progress_bar->tally.bytes, BAR_WIDTH);
    add_figures(&line, progress_bar, now_ms);
    buf_addc(&frame, '\r');
    terminal_add_clipped(&frame, line.data, terminal_size(stderr).columns - 1);
    buf_adds(&frame, "\x1b[K");
    terminal_write(stderr, &frame);
}

void progress_bar_advance(struct progress_bar *progress_bar, int64_t done_bytes,
                          int64_t total_bytes)
{
    int64_t now_ms = clock_steady_ms();
    int64_t pause_ms = terminal_is_live(stderr) ? REDRAW_MS : PLAIN_EVERY_MS;
    progress_bar->began_ms = progress_bar->began_ms ? progress_bar->began_ms : now_ms;
    if (now_ms - MAX(progress_bar->began_ms, progress_bar->shown_ms) < pause_ms)
        return;
    progress_bar->tally.counted = true;
    progress_bar->tally.moved_bytes = done_bytes;
    progress_bar->tally.bytes = total_bytes;
    progress_bar_show(progress_bar);
}

void progress_bar_erase(const struct progress_bar *progress_bar)
{
    if (progress_bar->shown_ms && terminal_is_live(stderr))
        fputs("\r\x1b[K", stderr);
}
