#include "cli/view/live_view.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/view/objectives_text.h"
#include "cli/view/resource_usage_text.h"
#include "cli/view/run_text.h"
#include "cli/view/service_text.h"
#include "cli/view/task_text.h"
#include "cli/view/time_text.h"
#include "cli/view/worker_table.h"
#include "spec/workload_traits.h"
#include "term/progress_bar.h"

#define MIN_BAR_WIDTH 8
#define MAX_BAR_WIDTH 30
#define MAX_TASK_ROWS 16
#define MIN_WORKER_ROWS 3
#define MAX_WORKER_ROWS 17

/* The run's announcement, the headline and the cursor's line. */
#define FIXED_ROWS 3

/* Kept free for notes, so that the tables do not change size when the first ones appear. */
#define RESERVED_NOTE_ROWS 2

static void add_figures(struct buf *out, const struct run_status *status)
{
    run_text_add_progress(out, status);
    bool counts_items = status->kind == SPEC_QUEUE && !text_equal(out->data, "1");
    buf_adds(out, counts_items ? " items done in " : " done in ");
    time_text_add_elapsed(out, status->elapsed_seconds);
    if (!isnan(status->remaining_seconds)) {
        buf_adds(out, ", about ");
        time_text_add_elapsed(out, ceil(status->remaining_seconds));
        buf_adds(out, " left");
    }
    int64_t failed = run_status_progress(status).failed;
    if (status->tasks[TASK_PAUSED] > 0)
        terminal_add(out, STYLE_DIM, "  %" PRId64 " paused", status->tasks[TASK_PAUSED]);
    if (status->tasks[TASK_PRUNED] > 0)
        terminal_add(out, STYLE_DIM, "  %" PRId64 " pruned", status->tasks[TASK_PRUNED]);
    if (failed > 0)
        terminal_add(out, STYLE_RED, "  %" PRId64 " failed", failed);
}

static void add_batch_headline(struct buf *line, const struct run_status *status, size_t columns)
{
    AUTO(buf_free) struct buf figures = { 0 };
    add_figures(&figures, status);
    struct run_progress progress = run_status_progress(status);
    size_t used = terminal_width(line->data) + terminal_width(figures.data) + 2;
    if (progress.total > 0 && used + MIN_BAR_WIDTH <= columns)
        progress_bar_add(line, progress.ended, progress.total, MIN(columns - used, MAX_BAR_WIDTH));
    buf_adds(line, figures.data);
}

static void add_service_headline(struct buf *line, const struct run_status *status)
{
    service_text_add_readiness(line, status);
    buf_adds(line, "  up ");
    time_text_add_elapsed(line, status->elapsed_seconds);
    buf_adds(line, "  ");
    service_text_add_address(line, status);
}

static void add_headline(struct buf *out, const struct run_status *status, size_t columns)
{
    AUTO(buf_free) struct buf line = { 0 };
    terminal_add(&line, STYLE_BOLD, "%s  ", status->name);
    if (workload_of(status->kind)->serves_traffic)
        add_service_headline(&line, status);
    else
        add_batch_headline(&line, status, columns);
    terminal_add_clipped(out, line.data, columns);
    buf_addc(out, '\n');
}

static void add_notes(struct text_table *notes, const struct run_status *status,
                      const struct buf *last_pruned)
{
    struct buf cell = { 0 };
    objectives_text_add_front_size(&cell, status);
    buf_adds(&cell, cell.len > 0 ? ", from " : "");
    task_text_add_best(&cell, status);
    text_table_take_note(notes, STYLE_GREEN, status->front.present ? "front" : "best", &cell);
    buf_adds(&cell, buf_str(last_pruned));
    text_table_take_note(notes, STYLE_DIM, "pruned", &cell);
    service_text_add_notes(notes, status);
    text_table_add_note(notes, STYLE_YELLOW, "waiting", status->waiting);
    usage_text_add_notes(notes, status, 0);
}

/* Running tasks get their rows first, but must leave up to half of the rows for the workers. */
static size_t count_worker_rows(const struct run_status *status, size_t rows)
{
    struct worker_table_columns columns = { 0 };
    worker_table_extend_columns(&columns, status);
    size_t available = workload_of(status->kind)->serves_traffic
                           ? rows
                           : MAX(rows / 2, rows - MIN(status->running.len, rows));
    return columns.measured || columns.service ? MIN(available, MAX_WORKER_ROWS) : 0;
}

void live_view_add(struct buf *out, const struct run_status *status, const struct buf *last_pruned)
{
    struct terminal_size size = terminal_size(stderr);
    size_t columns = size.columns - 1;
    AUTO(text_table_free) struct text_table notes = { 0 };
    AUTO(text_table_free) struct text_table workers = { 0 };
    AUTO(text_table_free) struct text_table tasks = { 0 };
    add_notes(&notes, status, last_pruned);
    size_t taken = FIXED_ROWS + MAX(notes.row_count, RESERVED_NOTE_ROWS);
    size_t rows = MAX(size.rows, taken + 1) - taken;
    size_t worker_rows = count_worker_rows(status, rows);
    if (worker_rows >= MIN_WORKER_ROWS)
        worker_table_add(&workers, status, worker_rows, false);
    if (workload_of(status->kind)->runs_to_completion)
        task_text_add_running(&tasks, status, MIN(MAX(rows - workers.row_count, 1), MAX_TASK_ROWS));

    add_headline(out, status, columns);
    text_table_render(&tasks, 2, columns, out);
    text_table_render(&workers, 2, columns, out);
    text_table_render(&notes, 0, columns, out);
}
