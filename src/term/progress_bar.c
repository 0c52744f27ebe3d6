#include "term/progress_bar.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/view/live.h"
#include "term/terminal.h"

#define BAR_WIDTH 24
#define REDRAW_MS 100
#define PLAIN_EVERY_MS (5 * SECOND_MS)

static void add_figures(struct buf *out, const struct meter *meter, int64_t now_ms)
{
    int64_t moved = meter->tally.moved_bytes;
    int64_t files = meter->tally.files;
    number_add_bytes(out, moved);
    buf_adds(out, " of ");
    number_add_bytes(out, meter->tally.bytes);
    if (!meter->label)
        buf_addf(out, " in %" PRId64 " file%s", files, text_plural(files));
    if (now_ms - meter->began_ms < SECOND_MS)
        return;
    buf_adds(out, ", ");
    number_add_bytes(out, moved / (now_ms - meter->began_ms) * SECOND_MS);
    buf_adds(out, "/s");
}

void meter_show(struct meter *meter)
{
    bool is_live = terminal_is_live(stderr);
    int64_t now_ms = clock_steady_ms();
    if (!meter->tally.counted ||
        (!is_live && meter->shown_ms && now_ms - meter->shown_ms < PLAIN_EVERY_MS))
        return;
    meter->began_ms = meter->began_ms ? meter->began_ms : now_ms;
    meter->shown_ms = now_ms;

    AUTO(buf_free) struct buf line = { 0 };
    if (!is_live) {
        add_figures(&line, meter, now_ms);
        terminal_say(STYLE_PLAIN, "", "%s: %s", meter->label ? meter->label : "copying", line.data);
        return;
    }
    AUTO(buf_free) struct buf frame = { 0 };
    if (meter->label)
        buf_addf(&line, "  %s ", meter->label);
    live_add_bar(&line, meter->tally.moved_bytes, meter->tally.bytes, BAR_WIDTH);
    add_figures(&line, meter, now_ms);
    buf_addc(&frame, '\r');
    terminal_add_clipped(&frame, line.data, terminal_size(stderr).columns - 1);
    buf_adds(&frame, "\x1b[K");
    terminal_write(stderr, &frame);
}

void meter_advance(struct meter *meter, int64_t done_bytes, int64_t total_bytes)
{
    int64_t now_ms = clock_steady_ms();
    int64_t pause_ms = terminal_is_live(stderr) ? REDRAW_MS : PLAIN_EVERY_MS;
    meter->began_ms = meter->began_ms ? meter->began_ms : now_ms;
    if (now_ms - MAX(meter->began_ms, meter->shown_ms) < pause_ms)
        return;
    meter->tally.counted = true;
    meter->tally.moved_bytes = done_bytes;
    meter->tally.bytes = total_bytes;
    meter_show(meter);
}

void meter_erase(const struct meter *meter)
{
    if (meter->shown_ms && terminal_is_live(stderr))
        fputs("\r\x1b[K", stderr);
}
