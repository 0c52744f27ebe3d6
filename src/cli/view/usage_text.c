#include "cli/view/usage_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/view/task_text.h"

/* By now a missing reading means that there will be none. */
#define SURELY_MEASURED_SECONDS 60

void usage_add_memory(struct buf *out, double bytes, double total_bytes)
{
    if (isnan(bytes))
        return;
    if (isnan(total_bytes))
        number_add_bytes(out, (int64_t)bytes);
    else
        buf_addf(out, "%.1f/%.*f GiB", bytes / GIB, total_bytes < 10.0 * GIB, total_bytes / GIB);
}

static bool is_measured(const json_t *status)
{
    const json_t *usage = json_object_get(status, "usage");
    return !isnan(json_get_real(usage, "gpu_percent")) || !isnan(json_get_real(usage, "cpu")) ||
           json_get_real(status, "elapsed_seconds") >= SURELY_MEASURED_SECONDS;
}

void usage_add_gpus(struct buf *out, const json_t *status)
{
    const json_t *usage = json_object_get(status, "usage");
    double hours = json_get_real(usage, "gpu_hours");
    double percent = json_get_real(usage, "gpu_percent");
    double peak = json_get_real(usage, "peak_gpu_memory_bytes");
    if (!is_measured(status) || !(hours > 0))
        return;
    if (hours < 0.01)
        buf_adds(out, "under 0.01");
    else
        buf_addf(out, "%.*f", hours < 10 ? 2 : 1, hours);
    buf_adds(out, " GPU-hours held, mean use ");
    if (isnan(percent))
        buf_adds(out, "unknown");
    else
        buf_addf(out, "%.0f%%", percent);
    buf_adds(out, isnan(peak) ? ", peak memory unknown" : ", peak memory ");
    usage_add_memory(out, peak, json_get_real(usage, "gpu_memory_total_bytes"));
}

void usage_add_host(struct buf *out, const json_t *status)
{
    const json_t *usage = json_object_get(status, "usage");
    double cores = json_get_real(usage, "cpu");
    double peak = json_get_real(usage, "peak_memory_bytes");
    if (isnan(cores))
        return;
    buf_addf(out, "mean CPU %.2f cores", cores);
    buf_adds(out, isnan(peak) ? ", peak memory unknown" : ", peak memory ");
    usage_add_memory(out, peak, NAN);
}

static void usage_add_scaling(struct buf *out, const json_t *status)
{
    const json_t *autoscale = json_object_get(status, "autoscale");
    if (!json_is_object(autoscale))
        return;
    int64_t wanted = status_is_active(status) ? json_get_int(autoscale, "workers") : 0;
    if (wanted > 0)
        buf_addf(out, "%" PRId64 " %s%s, ", wanted,
                 status_is_service(status) ? "replica" : "worker", text_plural(wanted));
    buf_addf(out, "between %" PRId64 " and %" PRId64, json_get_int(autoscale, "min"),
             json_get_int(autoscale, "max"));
}

void usage_add_decision(struct buf *out, const json_t *decision)
{
    terminal_add(out, STYLE_PLAIN, "%" PRId64 " -> %" PRId64 ": %s", json_get_int(decision, "from"),
                 json_get_int(decision, "to"), json_get_text(decision, "reason"));
}

void usage_add_notes(struct text_table *table, const json_t *status, size_t decisions)
{
    struct buf cell = { 0 };
    if (json_get_int(status, "tasks_per_gpu") > 1)
        buf_addf(&cell, "%" PRId64 " tasks to a GPU", json_get_int(status, "tasks_per_gpu"));
    text_table_take_note(table, STYLE_DIM, "sharing", &cell);
    usage_add_scaling(&cell, status);
    text_table_take_note(table, STYLE_DIM, "scaling", &cell);
    text_table_add_note(table, STYLE_DIM, "held", json_text_at(status, "autoscale.held"));

    const json_t *made = json_at(status, "autoscale.decisions");
    size_t count = json_array_size(made);
    for (size_t i = count - MIN(count, decisions); i < count; i++) {
        describe_age(&cell, json_get_text(json_array_get(made, i), "at"));
        buf_adds(&cell, ", ");
        usage_add_decision(&cell, json_array_get(made, i));
        text_table_take_note(table, STYLE_DIM, "scaled", &cell);
    }
    const json_t *warnings = json_object_get(status, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        text_table_add_note(table, STYLE_YELLOW, "warning",
                            json_string_value(json_array_get(warnings, i)));
}
