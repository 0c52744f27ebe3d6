#include "engine/batch/item_batching.h"

#include "engine/steering/added_tasks.h"

#include <inttypes.h>
#include <string.h>

/* The feed is asked again at once, so this limit only bounds the memory of the item buffer. */
#define MAX_ITEMS_PER_REFILL 4096

/* A batch ends early at this size, so that it fits one message even as JSON. */
#define BATCH_BYTES MIB

static int64_t divide_up(int64_t count, int64_t size)
{
    return count / size + (count % size > 0);
}

bool item_batching_is_open(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    return spec->kind == SPEC_QUEUE &&
           (engine->run.batch.items_known == UNCOUNTED || spec->items.follow);
}

int64_t item_batching_count_grid_points(const struct engine *engine)
{
    return task_source_remaining(engine->rules.source, 0);
}

int64_t item_batching_count_uncreated(const struct engine *engine)
{
    const struct run_record *run = &engine->run;
    int64_t unbatched =
        MAX(run->batch.items_known - run->batch.items_used - run->batch.batch_len, 0);
    int64_t batches =
        divide_up(unbatched, engine->rules.spec->items.batch) + (run->batch.batch_len > 0);
    int64_t tasks;
    return __builtin_mul_overflow(batches, item_batching_count_grid_points(engine), &tasks)
               ? TASK_SOURCE_ENDLESS
               : tasks - run->batch.cursor;
}

int64_t item_batching_count_items_needed(const struct engine *engine, int64_t tasks)
{
    const struct run_record *run = &engine->run;
    int64_t batch = engine->rules.spec->items.batch;
    int64_t batches =
        divide_up(tasks + run->batch.cursor, item_batching_count_grid_points(engine)) -
        (run->batch.batch_len > 0);
    int64_t needed =
        run->batch.batch_len + MIN(batches, divide_up(MAX_ITEMS_PER_REFILL, batch)) * batch;
    return MAX(needed - (int64_t)engine->batch.item_buffer.ready.len, 0);
}

struct task *item_batching_create(struct engine *engine, json_t *params, json_t *items,
                                  int64_t first_item)
{
    struct task *task = engine_create_task(engine, ++engine->run.last_task, params);
    task->row.items = json_format(items);
    task->row.first_item = first_item;
    task->row.item_count = (int64_t)json_array_size(items);
    json_decref(items);
    return task;
}

int64_t item_batching_count_fitting(const struct strlist *items, int64_t limit)
{
    int64_t count = 0;
    for (size_t bytes = 0; count < limit && bytes < BATCH_BYTES; count++)
        bytes += strlen(items->items[count]);
    return count;
}

struct task *item_batching_create_task(struct engine *engine)
{
    struct run_record *run = &engine->run;
    struct strlist *ready = &engine->batch.item_buffer.ready;
    int64_t len = run->batch.batch_len ? run->batch.batch_len
                                       : MIN(engine->rules.spec->items.batch,
                                             run->batch.items_known - run->batch.items_used);
    if (len <= 0 || (int64_t)ready->len < len)
        return NULL;
    len = item_batching_count_fitting(ready, len);
    struct task *task = item_batching_create(
        engine, task_source_next(engine->rules.source, &run->batch.cursor),
        json_texts(&(struct strlist){ ready->items, (size_t)len }), run->batch.items_used + 1);
    run->batch.batch_len = len;
    if (task_source_remaining(engine->rules.source, run->batch.cursor) == 0) {
        strlist_drop(ready, (size_t)len);
        run->batch.items_used += len;
        run->batch.batch_len = 0;
        run->batch.cursor = 0;
    }
    return task;
}

void item_batching_split(struct engine *engine, const struct task *task, struct buf *reason)
{
    AUTO_JSON json_t *items = json_loads(task->row.items, 0, NULL);
    size_t bounds[] = { 0, (json_array_size(items) + 1) / 2, json_array_size(items) };
    struct task *halves[2];
    for (size_t half = 0; half < ARRAY_LEN(halves); half++) {
        json_t *part = json_array();
        for (size_t i = bounds[half]; i < bounds[half + 1]; i++)
            json_array_append(part, json_array_get(items, i));
        halves[half] = item_batching_create(engine, json_loads(task->row.params, 0, NULL), part,
                                            task->row.first_item + (int64_t)bounds[half]);
        if (task->row.is_added)
            added_tasks_mark(engine, halves[half]);
    }
    memmove(engine->tasks + ARRAY_LEN(halves), engine->tasks,
            (engine->task_count - ARRAY_LEN(halves)) * sizeof(struct task *));
    memcpy(engine->tasks, halves, sizeof(halves));
    buf_addf(reason, "; split into tasks %" PRId64 " and %" PRId64, halves[0]->row.id,
             halves[1]->row.id);
}
