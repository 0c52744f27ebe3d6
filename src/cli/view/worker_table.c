#include "cli/view/worker_table.h"

#include <inttypes.h>
#include <math.h>

#include "cli/view/resource_usage_text.h"
#include "spec/workload_traits.h"

#define UNKNOWN "unknown"
#define NOT_APPLICABLE "-"

static bool has_gpu(const struct worker_status *worker)
{
    return worker->gpu_count > 0 || worker->usage.gpu_percent != NULL_INT;
}

static bool lists_replicas(struct worker_table_columns columns)
{
    return columns.service && !columns.tasks;
}

void worker_table_extend_columns(struct worker_table_columns *columns,
                                 const struct run_status *status)
{
    for (size_t i = 0; i < status->workers.len; i++) {
        const struct worker_status *worker = &status->workers.items[i];
        columns->gpu |= has_gpu(worker);
        columns->measured |= has_gpu(worker) || worker->usage.memory_bytes != NULL_INT;
        columns->service |= workload_of(status->kind)->serves_traffic;
        columns->tasks |= workload_of(status->kind)->runs_to_completion;
    }
}

void worker_table_add_headings(struct text_table *table, struct worker_table_columns columns)
{
    const char *const headings[] = {
        lists_replicas(columns) ? "REPLICA" : "WORKER",
        "STATE",
        lists_replicas(columns) ? "REV" : "TASKS",
        columns.gpu ? "GPU" : "",
        columns.gpu ? "GPU MEMORY" : "",
        "CPU",
        "MEMORY",
        columns.service ? "CONNS" : "",
    };
    for (size_t i = 0; i < ARRAY_LEN(headings); i++)
        text_table_add(table, STYLE_DIM, "%s", headings[i]);
}

static void add_state(struct text_table *table, const struct run_status *status,
                      const struct worker_status *worker)
{
    if (!workload_of(status->kind)->serves_traffic || worker->state != WORKER_ACTIVE)
        text_table_add(table, worker->state == WORKER_LOST ? STYLE_RED : STYLE_PLAIN, "%s",
                       worker->state_name);
    else if (worker->ready == OPTIONAL_TRUE)
        text_table_add(table, STYLE_GREEN, "ready");
    else
        text_table_add(table, STYLE_YELLOW, "unready");
}

/* Empties `cell`. If it is empty already, the measurement is missing. */
static void take_measurement(struct text_table *table, bool has_column, bool applies,
                             struct buf *cell)
{
    if (has_column && applies && cell->len > 0)
        text_table_take(table, cell);
    else
        text_table_add(table, STYLE_DIM, "%s",
                       !has_column ? ""
                       : applies   ? UNKNOWN
                                   : NOT_APPLICABLE);
    buf_free(cell);
}

void worker_table_add_cells(struct text_table *table, struct worker_table_columns columns,
                            const struct run_status *status, const struct worker_status *worker)
{
    int64_t id = lists_replicas(columns) ? worker->task : worker->id;
    if (id > 0)
        text_table_add(table, STYLE_PLAIN, "%" PRId64, id);
    else
        text_table_add(table, STYLE_DIM, NOT_APPLICABLE);
    add_state(table, status, worker);
    text_table_add(table, STYLE_PLAIN, "%" PRId64,
                   lists_replicas(columns) ? worker->revision : worker->tasks);

    const struct worker_sample *usage = &worker->usage;
    struct buf cell = { 0 };
    if (usage->gpu_percent != NULL_INT)
        buf_addf(&cell, "%" PRId64 "%%", usage->gpu_percent);
    take_measurement(table, columns.gpu, has_gpu(worker), &cell);
    usage_text_add_memory(&cell, usage->gpu_memory_bytes, usage->gpu_memory_total_bytes);
    take_measurement(table, columns.gpu, has_gpu(worker), &cell);
    if (!isnan(usage->cpu))
        buf_addf(&cell, "%.2f", usage->cpu);
    take_measurement(table, true, true, &cell);
    usage_text_add_memory(&cell, usage->memory_bytes, NULL_INT);
    take_measurement(table, true, true, &cell);
    if (usage->connections != NULL_INT)
        buf_addf(&cell, "%" PRId64, usage->connections);
    take_measurement(table, columns.service, workload_of(status->kind)->serves_traffic, &cell);
}

static void add_location(struct buf *out, const struct worker_status *worker)
{
    if (worker->rank != NULL_INT)
        buf_addf(out, "rank %" PRId64 ", ", worker->rank);
    if (worker->pid)
        buf_addf(out, "pid %" PRId64, worker->pid);
    if (worker->pod)
        terminal_add(out, STYLE_PLAIN, "pod %s", worker->pod);
    if (worker->node)
        terminal_add(out, STYLE_PLAIN, " on %s", worker->node);
    for (size_t i = 0; i < worker->gpus.len; i++)
        terminal_add(out, STYLE_PLAIN, ", %s", worker->gpus.items[i]);
}

void worker_table_add(struct text_table *table, const struct run_status *status, size_t max_rows,
                      bool show_location)
{
    size_t count = status->workers.len;
    if (count == 0)
        return;
    size_t listed = count < max_rows ? count : max_rows - 2;
    struct worker_table_columns columns = { 0 };
    worker_table_extend_columns(&columns, status);
    text_table_start_row(table);
    worker_table_add_headings(table, columns);
    text_table_add(table, STYLE_DIM, "%s", show_location ? "WHERE" : "");
    for (size_t i = 0; i < listed; i++) {
        struct buf location = { 0 };
        text_table_start_row(table);
        worker_table_add_cells(table, columns, status, &status->workers.items[i]);
        if (show_location)
            add_location(&location, &status->workers.items[i]);
        text_table_take(table, &location);
    }
    if (listed < count) {
        text_table_start_row(table);
        text_table_add(table, STYLE_DIM, "and %zu more", count - listed);
    }
}
