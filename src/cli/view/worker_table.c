#include "cli/view/worker_table.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/view/task_text.h"
#include "cli/view/usage_text.h"

#define UNKNOWN "unknown"
#define NOT_APPLICABLE "-"

static double reading(const json_t *worker, const char *name)
{
    return json_get_real(json_object_get(worker, "usage"), name);
}

static bool has_gpu(const json_t *worker)
{
    return json_get_int(worker, "gpu_count") > 0 || !isnan(reading(worker, "gpu_percent"));
}

void workers_widen(struct worker_columns *columns, const json_t *status)
{
    const json_t *workers = json_object_get(status, "workers");
    for (size_t i = 0; i < json_array_size(workers); i++) {
        const json_t *worker = json_array_get(workers, i);
        columns->gpu |= has_gpu(worker);
        columns->measured |= has_gpu(worker) || !isnan(reading(worker, "memory_bytes"));
        columns->service |= status_is_service(status);
        columns->tasks |= !status_is_service(status);
    }
}

void workers_add_headings(struct text_table *table, struct worker_columns columns)
{
    const char *const headings[] = {
        columns.service && !columns.tasks ? "REPLICA" : "WORKER",
        "STATE",
        columns.service && !columns.tasks ? "REV" : "TASKS",
        columns.gpu ? "GPU" : "",
        columns.gpu ? "GPU MEMORY" : "",
        "CPU",
        "MEMORY",
        columns.service ? "CONNS" : "",
    };
    for (size_t i = 0; i < ARRAY_LEN(headings); i++)
        text_table_add(table, STYLE_DIM, "%s", headings[i]);
}

static void add_state(struct text_table *table, const json_t *status, const json_t *worker)
{
    const char *state = json_get_text(worker, "state");
    if (!status_is_service(status) || !text_equal(state, "active"))
        text_table_add(table, text_equal(state, "lost") ? STYLE_RED : STYLE_PLAIN, "%s", state);
    else if (json_get_bool(worker, "ready"))
        text_table_add(table, STYLE_GREEN, "ready");
    else
        text_table_add(table, STYLE_YELLOW, "unready");
}

/* An empty cell is a reading that is missing. */
static void take_reading(struct text_table *table, bool has_column, bool applies, struct buf *cell)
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

static void add_number(struct buf *out, double value, int decimals, const char *unit)
{
    if (!isnan(value))
        buf_addf(out, "%.*f%s", decimals, value, unit);
}

void workers_add_cells(struct text_table *table, struct worker_columns columns,
                       const json_t *status, const json_t *worker)
{
    struct buf cell = { 0 };
    bool by_replica = columns.service && !columns.tasks;
    int64_t id = json_get_int(worker, by_replica ? "task" : "id");
    if (id > 0)
        text_table_add(table, STYLE_PLAIN, "%" PRId64, id);
    else
        text_table_add(table, STYLE_DIM, NOT_APPLICABLE);
    add_state(table, status, worker);
    text_table_add(table, STYLE_PLAIN, "%" PRId64,
                   json_get_int(worker, by_replica ? "revision" : "tasks"));

    add_number(&cell, reading(worker, "gpu_percent"), 0, "%");
    take_reading(table, columns.gpu, has_gpu(worker), &cell);
    usage_add_memory(&cell, reading(worker, "gpu_memory_bytes"),
                     reading(worker, "gpu_memory_total_bytes"));
    take_reading(table, columns.gpu, has_gpu(worker), &cell);
    add_number(&cell, reading(worker, "cpu"), 2, "");
    take_reading(table, true, true, &cell);
    usage_add_memory(&cell, reading(worker, "memory_bytes"), NAN);
    take_reading(table, true, true, &cell);
    add_number(&cell, reading(worker, "connections"), 0, "");
    take_reading(table, columns.service, status_is_service(status), &cell);
}

static void add_place(struct text_table *table, const json_t *worker)
{
    AUTO(strlist_free) struct strlist gpus = { 0 };
    struct buf cell = { 0 };
    json_get_texts(worker, "gpus", &gpus);
    if (json_is_integer(json_object_get(worker, "rank")))
        buf_addf(&cell, "rank %" PRId64 ", ", json_get_int(worker, "rank"));
    if (json_get_int(worker, "pid"))
        buf_addf(&cell, "pid %" PRId64, json_get_int(worker, "pid"));
    if (json_get_text(worker, "pod"))
        terminal_add(&cell, STYLE_PLAIN, "pod %s", json_get_text(worker, "pod"));
    if (json_get_text(worker, "node"))
        terminal_add(&cell, STYLE_PLAIN, " on %s", json_get_text(worker, "node"));
    for (size_t i = 0; i < gpus.len; i++)
        terminal_add(&cell, STYLE_PLAIN, ", %s", gpus.items[i]);
    text_table_take(table, &cell);
}

void workers_add_table(struct text_table *table, const json_t *status, size_t limit, bool places)
{
    const json_t *workers = json_object_get(status, "workers");
    size_t count = json_array_size(workers);
    size_t shown = count < limit ? count : limit - 2;
    struct worker_columns columns = { 0 };
    if (count == 0)
        return;
    workers_widen(&columns, status);
    text_table_start_row(table);
    workers_add_headings(table, columns);
    text_table_add(table, STYLE_DIM, "%s", places ? "WHERE" : "");
    for (size_t i = 0; i < shown; i++) {
        text_table_start_row(table);
        workers_add_cells(table, columns, status, json_array_get(workers, i));
        if (places)
            add_place(table, json_array_get(workers, i));
        else
            text_table_add(table, STYLE_PLAIN, "%s", "");
    }
    if (shown < count) {
        text_table_start_row(table);
        text_table_add(table, STYLE_DIM, "and %zu more", count - shown);
    }
}
