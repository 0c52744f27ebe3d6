#include "engine/steering/added_tasks.h"

#include "engine/batch/item_batching.h"
#include "engine/batch/search_sync.h"
#include "spec/sweep/repeats.h"

void added_tasks_mark(struct engine *engine, struct task *task)
{
    task->row.is_added = true;
    task->row.steering = STEERING_KEEP;
    engine->run.batch.last_added = task->row.id;
    added_tasks_count(engine, &task->row, 1);
}

void added_tasks_count(struct engine *engine, const struct task_record *task, int sign)
{
    if (task->is_added && task->state != TASK_CANCELLED)
        engine->run.batch.added_tasks += sign;
}

void added_tasks_add_trial(struct engine *engine, const json_t *configuration,
                           const json_t *spellings)
{
    const struct spec *spec = engine->rules.spec;
    int64_t count = spec->repeats.confirm ? 1 : MAX(spec->repeats.count, 1);
    for (int64_t repeat = 0; repeat < count; repeat++) {
        json_t *params = json_deep_copy(configuration);
        repeats_put(spec, repeat, params);
        struct task *task = engine_create_task(engine, ++engine->run.last_task, params);
        task->row.spellings = json_object_size(spellings) > 0 ? json_format(spellings) : NULL;
        added_tasks_mark(engine, task);
        search_sync_update(engine, task);
    }
}

void added_tasks_add_items(struct engine *engine, const struct strlist *items)
{
    struct batch_record *record = &engine->run.batch;
    for (size_t done = 0; done < items->len;) {
        struct strlist batch = { items->items + done, .len = items->len - done };
        batch.len = (size_t)item_batching_count_fitting(
            &batch, MIN(engine->rules.spec->items.batch, (int64_t)batch.len));
        for (int64_t point = 0; task_source_remaining(engine->rules.source, point) > 0;) {
            json_t *params = task_source_next(engine->rules.source, &point);
            added_tasks_mark(engine, item_batching_create(engine, params, json_texts(&batch),
                                                          ADDED_ITEMS_FROM + record->added_items));
        }
        record->added_items += (int64_t)batch.len;
        done += batch.len;
    }
}
