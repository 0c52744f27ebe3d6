#include "cli/view/live_view.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/view/task_text.h"
#include "cli/view/pruned_trials.h"
#include "cli/view/service_text.h"
#include "cli/view/usage_text.h"
#include "cli/view/worker_table.h"

#define WIDEST_BAR 30
#define NARROWEST_BAR 8
#define MOST_TASK_ROWS 16
#define MOST_WORKER_ROWS 17
#define FEWEST_WORKER_ROWS 3

/* The run's announcement, the headline and the cursor's line, and room kept for notes. */
#define OTHER_ROWS 3
#define NOTE_ROWS 2

void live_add_bar(struct buf *out, int64_t count, int64_t total, size_t width)
{
    bool unicode = terminal_has_unicode();
    size_t filled = (size_t)((double)count / fmax((double)total, 1) * (double)width);
    AUTO(buf_free) struct buf done = { 0 };
    AUTO(buf_free) struct buf left = { 0 };
    for (size_t i = 0; i < width; i++) {
        if (i < filled)
            buf_adds(&done, unicode ? "█" : "#");
        else
            buf_adds(&left, unicode ? "░" : "-");
    }
    terminal_add(out, STYLE_GREEN, "%s", buf_str(&done));
    terminal_add(out, STYLE_DIM, "%s  ", buf_str(&left));
}

static void add_headline(struct buf *out, const json_t *status, size_t columns)
{
    AUTO(buf_free) struct buf figures = { 0 };
    struct progress progress = status_progress(status);
    describe_progress(&figures, status);
    buf_adds(&figures, status_is_queue(status) && !text_equal(figures.data, "1") ? " items done in "
                                                                                 : " done in ");
    describe_duration(&figures, fmax(round(json_get_real(status, "elapsed_seconds")), 1));
    double remaining = json_get_real(status, "remaining_seconds");
    if (!isnan(remaining)) {
        buf_adds(&figures, ", about ");
        describe_duration(&figures, fmax(ceil(remaining), 1));
        buf_adds(&figures, " left");
    }
    if (status_count(status, "pruned") > 0)
        terminal_add(&figures, STYLE_DIM, "  %ld pruned", (long)status_count(status, "pruned"));
    if (progress.failed > 0)
        terminal_add(&figures, STYLE_RED, "  %ld failed", (long)progress.failed);

    AUTO(buf_free) struct buf line = { 0 };
    terminal_add(&line, STYLE_BOLD, "%s  ", json_get_text(status, "name"));
    size_t used = terminal_width(line.data) + terminal_width(figures.data) + 2;
    if (progress.total > 0 && used + NARROWEST_BAR <= columns)
        live_add_bar(&line, progress.ended, progress.total, MIN(columns - used, WIDEST_BAR));
    buf_adds(&line, figures.data);
    terminal_add_clipped(out, line.data, columns);
    buf_addc(out, '\n');
}

static void add_service_headline(struct buf *out, const json_t *status, size_t columns)
{
    AUTO(buf_free) struct buf line = { 0 };
    terminal_add(&line, STYLE_BOLD, "%s  ", json_get_text(status, "name"));
    service_add_readiness(&line, status);
    buf_adds(&line, "  up ");
    describe_duration(&line, fmax(round(json_get_real(status, "elapsed_seconds")), 1));
    buf_adds(&line, "  ");
    service_add_address(&line, status);
    terminal_add_clipped(out, line.data, columns);
    buf_addc(out, '\n');
}

static void add_notes(struct text_table *notes, const struct live *live, const json_t *status)
{
    struct buf cell = { 0 };
    if (json_is_object(json_object_get(status, "best")))
        describe_best(&cell, status);
    text_table_take_note(notes, STYLE_GREEN, "best", &cell);
    if (live->pruned)
        pruned_add(&cell, live->pruned);
    text_table_take_note(notes, STYLE_DIM, "pruned", &cell);
    service_add_notes(notes, status);
    text_table_add_note(notes, STYLE_YELLOW, "waiting", json_get_text(status, "waiting"));
    usage_add_notes(notes, status, 0);
}

/* A sweep's or a queue's tasks come first, but leave its workers up to half of the rows. */
static size_t count_worker_rows(const json_t *status, size_t rows)
{
    struct worker_columns columns = { 0 };
    workers_widen(&columns, status);
    size_t tasks = json_array_size(json_object_get(status, "running"));
    size_t room = status_is_service(status) ? rows : MAX(rows / 2, rows - MIN(tasks, rows));
    return columns.measured || columns.service ? MIN(room, MOST_WORKER_ROWS) : 0;
}

static void add_block(struct buf *out, const struct live *live, const json_t *status)
{
    struct terminal_size size = terminal_size(stderr);
    size_t columns = size.columns - 1;
    AUTO(text_table_free) struct text_table notes = { 0 };
    AUTO(text_table_free) struct text_table workers = { 0 };
    AUTO(text_table_free) struct text_table tasks = { 0 };
    add_notes(&notes, live, status);
    size_t taken = OTHER_ROWS + MAX(notes.row_count, NOTE_ROWS);
    size_t rows = MAX(size.rows, taken + 1) - taken;
    size_t worker_rows = count_worker_rows(status, rows);
    if (worker_rows >= FEWEST_WORKER_ROWS)
        workers_add_table(&workers, status, worker_rows, false);

    if (status_is_service(status)) {
        add_service_headline(out, status, columns);
    } else {
        add_headline(out, status, columns);
        describe_running(&tasks, status, MIN(MAX(rows - workers.row_count, 1), MOST_TASK_ROWS));
    }
    text_table_render(&tasks, 2, columns, out);
    text_table_render(&workers, 2, columns, out);
    text_table_render(&notes, 0, columns, out);
}

void live_draw(struct live *live, const struct buf *above, const json_t *status)
{
    AUTO(buf_free) struct buf block = { 0 };
    if (status)
        add_block(&block, live, status);
    live_replace(live, stderr, above, &block);
}

/* Each line is written over the old one and then cleared to its end, which does not flicker. */
void live_replace(struct live *live, FILE *stream, const struct buf *above, const struct buf *block)
{
    AUTO(buf_free) struct buf frame = { 0 };
    size_t room = MAX(terminal_size(stream).rows - 1, 1);
    buf_addc(&frame, '\r');
    if (live->lines > 0)
        buf_addf(&frame, "\x1b[%zuA", live->lines);
    if (above->len > 0)
        buf_addf(&frame, "\x1b[J%s", above->data);
    live->lines = 0;
    for (const char *line = buf_str(block); *line && live->lines < room; live->lines++) {
        size_t len = strcspn(line, "\n");
        const char *rest = line + len + (line[len] != '\0');
        if (*rest && live->lines + 1 == room && room > 1)
            terminal_add(&frame, STYLE_DIM, "and more");
        else
            buf_add(&frame, line, len);
        buf_adds(&frame, "\x1b[K\n");
        line = rest;
    }
    buf_adds(&frame, "\x1b[J");
    terminal_write(stream, &frame);
}
