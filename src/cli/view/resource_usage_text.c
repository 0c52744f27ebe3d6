#include "cli/view/resource_usage_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/view/stall_text.h"
#include "cli/view/time_text.h"
#include "spec/workload_traits.h"

/* A run that has no sample after this long will never have one. */
#define FIRST_SAMPLE_SECONDS 60

void usage_text_add_memory(struct buf *out, int64_t bytes, int64_t total_bytes)
{
    if (bytes == NULL_INT)
        return;
    if (total_bytes == NULL_INT)
        number_add_bytes(out, bytes);
    else
        buf_addf(out, "%.1f/%.*f GiB", (double)bytes / GIB, total_bytes < 10 * GIB,
                 (double)total_bytes / GIB);
}

static void add_peak_memory(struct buf *out, int64_t bytes, int64_t total_bytes)
{
    buf_adds(out, bytes == NULL_INT ? ", peak memory unknown" : ", peak memory ");
    usage_text_add_memory(out, bytes, total_bytes);
}

static bool is_measured(const struct run_status *status)
{
    return !isnan(status->usage.gpu_percent) || !isnan(status->usage.cpu) ||
           status->elapsed_seconds >= FIRST_SAMPLE_SECONDS;
}

void usage_text_add_gpus(struct buf *out, const struct run_status *status)
{
    const struct usage_summary *usage = &status->usage;
    if (!is_measured(status) || !(usage->gpu_hours > 0))
        return;
    if (usage->gpu_hours < 0.01)
        buf_adds(out, "under 0.01");
    else
        buf_addf(out, "%.*f", usage->gpu_hours < 10 ? 2 : 1, usage->gpu_hours);
    buf_adds(out, " GPU-hours held, mean use ");
    if (isnan(usage->gpu_percent))
        buf_adds(out, "unknown");
    else
        buf_addf(out, "%.0f%%", usage->gpu_percent);
    add_peak_memory(out, usage->peak_gpu_memory_bytes, usage->gpu_memory_total_bytes);
}

void usage_text_add_host(struct buf *out, const struct run_status *status)
{
    if (isnan(status->usage.cpu))
        return;
    buf_addf(out, "mean CPU %.2f cores", status->usage.cpu);
    add_peak_memory(out, status->usage.peak_memory_bytes, NULL_INT);
}

static void add_autoscale(struct buf *out, const struct run_status *status)
{
    const struct autoscale_status *autoscale = &status->autoscale;
    if (!autoscale->present)
        return;
    if (run_status_is_active(status) && autoscale->workers > 0)
        buf_addf(out, "%" PRId64 " %s%s, ", autoscale->workers,
                 workload_of(status->kind)->worker_noun, text_plural(autoscale->workers));
    buf_addf(out, "between %" PRId64 " and %" PRId64, autoscale->min, autoscale->max);
}

void usage_text_add_decision(struct buf *out, const struct autoscale_decision *decision)
{
    terminal_add(out, STYLE_PLAIN, "%" PRId64 " -> %" PRId64 ": %s", decision->from, decision->to,
                 decision->reason);
}

static void add_speeds(struct buf *out, const struct run_status *status)
{
    for (size_t i = 0; i < status->packing.len && status->packing.len > 1; i++) {
        const struct packing_level *level = &status->packing.items[i];
        buf_addf(out, "%s%" PRId64 " task%s %.1fx", i ? ", " : "", level->tasks,
                 text_plural(level->tasks), level->speed);
    }
}

void usage_text_add_notes(struct text_table *table, const struct run_status *status,
                          size_t max_decisions)
{
    struct buf cell = { 0 };
    if (status->tasks_per_gpu > 1 || (status->tasks_per_gpu && status->packing.len > 1))
        buf_addf(&cell, "%" PRId64 " task%s to a GPU", status->tasks_per_gpu,
                 text_plural(status->tasks_per_gpu));
    text_table_take_note(table, STYLE_DIM, "sharing", &cell);
    add_speeds(&cell, status);
    text_table_take_note(table, STYLE_DIM, "speed", &cell);
    add_autoscale(&cell, status);
    text_table_take_note(table, STYLE_DIM, "scaling", &cell);
    text_table_add_note(table, STYLE_DIM, "held", status->autoscale.held);

    size_t count = status->autoscale.decisions.len;
    for (size_t i = count - MIN(count, max_decisions); i < count; i++) {
        const struct autoscale_decision *decision = &status->autoscale.decisions.items[i];
        time_text_add_age(&cell, decision->at);
        buf_adds(&cell, ", ");
        usage_text_add_decision(&cell, decision);
        text_table_take_note(table, STYLE_DIM, "scaled", &cell);
    }
    for (size_t i = 0; i < status->warnings.len; i++)
        text_table_add_note(table, STYLE_YELLOW, "warning", status->warnings.items[i]);
    stall_text_add_notes(table, "warning", status);
}
