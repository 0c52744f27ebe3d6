#include "coordinator/api/api_add.h"

#include <inttypes.h>
#include <string.h>

#include "base/item_list.h"
#include "base/text.h"
#include "coordinator/api/api_write.h"
#include "engine/batch/item_batching.h"
#include "engine/steering/added_tasks.h"
#include "engine/steering/steering_log.h"
#include "search/partial_config.h"
#include "spec/sweep/given_values.h"
#include "spec/sweep/repeats.h"

/* What a call adds to a sweep. */
struct new_trial {
    struct given_values given;
    json_t *configuration;
};

static void new_trial_free(struct new_trial *trial)
{
    given_values_free(&trial->given);
    json_decref(trial->configuration);
}
DEFINE_AUTO_STRUCT(struct new_trial, new_trial_free)

struct taken_scan {
    const struct spec *spec;
    const json_t *given;
    json_t *taken; /* from a configuration's identity to the first task that has it */
};

static bool note_if_taken(void *context, void *record)
{
    const struct taken_scan *scan = context;
    const struct task_record *task = record;
    AUTO_JSON json_t *params = json_loads(task->params, 0, NULL);
    if ((task->state == TASK_CANCELLED && !task_is_cancelled_by_hand(task)) ||
        given_values_find_mismatch(&scan->spec->searched, scan->given, params))
        return true;
    repeats_remove(scan->spec, params);
    AUTO_FREE char *identity = domain_value_identity(params);
    if (!json_object_get(scan->taken, identity))
        json_object_set_new(scan->taken, identity, json_integer(task->id));
    return true;
}

static int refuse_duplicate(const struct loaded_run *run, int64_t id, bool had_choice,
                            struct error *err)
{
    AUTO(task_record_free) struct task_record task = { 0 };
    if (store_get(run->store, QUERY_TASK, id, &task, err) < 0)
        return -1;
    AUTO(buf_free) struct buf remedy = { 0 };
    buf_adds(&remedy, "change a value");
    if (task.state != TASK_PENDING && task.state != TASK_RUNNING)
        buf_addf(&remedy, ", or see `drover %s %s %" PRId64 "`",
                 task.state == TASK_SUCCEEDED ? "rerun"
                 : task.state == TASK_PAUSED  ? "resume"
                                              : "retry",
                 run->engine.run.name, id);
    return error_set(err, ERR_CONFLICT, "%s task %" PRId64 " (%s)%s; %s",
                     had_choice ? "every configuration with these values has a task, such as"
                                : "this is the configuration of",
                     id, task_state_name(task.state), had_choice ? "" : " already", remedy.data);
}

static int choose_trial(const struct loaded_run *run, const struct strlist *words,
                        struct new_trial *trial, struct error *err)
{
    const struct engine *engine = &run->engine;
    if (given_values_read(engine->rules.spec, words, &trial->given, err) < 0)
        return -1;
    AUTO_JSON json_t *taken = json_object();
    struct taken_scan scan = { engine->rules.spec, trial->given.params, taken };
    struct partial_config partial = { trial->given.params, taken, engine->run.last_task };
    if (store_query(run->store, QUERY_RESULTS_AFTER, (struct query_args){ { FIRST_TASK - 1 } },
                    note_if_taken, &scan, err) < 0 ||
        partial_config_complete(engine->rules.source, partial, &trial->configuration, err) < 0)
        return -1;
    AUTO_FREE char *identity = domain_value_identity(trial->configuration);
    int64_t duplicate = json_get_int(taken, identity);
    return duplicate ? refuse_duplicate(run, duplicate, json_object_size(taken) > 1, err) : 0;
}

static int check_items(const struct engine *engine, const struct strlist *items, struct error *err)
{
    for (size_t i = 0; i < items->len; i++)
        if (!*items->items[i] || strlen(items->items[i]) > ITEM_MAX_BYTES)
            return error_set(err, ERR_INVALID, "item %zu is %s; an item has 1 byte to %d KiB",
                             i + 1, *items->items[i] ? "too long" : "empty",
                             (int)(ITEM_MAX_BYTES / KIB));
    int64_t batch = engine->rules.spec->items.batch;
    int64_t batches = ((int64_t)items->len + batch - 1) / batch;
    if (item_batching_count_grid_points(engine) > ADD_MAX_TASKS / batches)
        return error_set(err, ERR_INVALID,
                         "that makes over %d tasks; add fewer items at a time, or start a new run",
                         ADD_MAX_TASKS);
    return 0;
}

static int check_run(const struct loaded_run *run, const struct strlist *words, struct error *err)
{
    const struct engine *engine = &run->engine;
    const char *name = engine->run.name;
    if (engine->rules.spec->kind == SPEC_SERVICE)
        return error_set(err, ERR_INVALID,
                         "%s is a service, and only sweeps and queues take more tasks; for more "
                         "replicas, use `drover scale %s N`",
                         name, name);
    if (engine->rules.spec->kind == SPEC_JOB)
        return error_set(err, ERR_INVALID,
                         "%s is a single job, and only sweeps and queues take more tasks; give its "
                         "file `parameters` or `items`, and start a new run",
                         name);
    return words->len > 0 ? 0 : error_set(err, ERR_INVALID, "the call has nothing to add");
}

static void record_change(struct engine *engine, const struct api_call *call, int64_t first,
                          const char *what)
{
    size_t count = (size_t)(engine->run.last_task - first + 1);
    AUTO_FREE int64_t *ids = xcalloc(count, sizeof(*ids));
    for (size_t i = 0; i < count; i++)
        ids[i] = first + (int64_t)i;
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "added task%s %" PRId64, text_plural((int64_t)count), first);
    if (count > 1)
        buf_addf(&text, "-%" PRId64, engine->run.last_task);
    buf_addf(&text, " with %s", what);
    struct steering_change change = { .id = json_get_text(call->request, "change_id"),
                                      .by = json_get_text(call->request, "by"),
                                      .action = "add",
                                      .text = text.data,
                                      .tasks = ids,
                                      .task_count = count };
    steering_log_add(engine, change, call->now_ms);
}

static void add_tasks(struct engine *engine, const struct api_call *call,
                      const struct strlist *words, const struct new_trial *trial)
{
    int64_t first = engine->run.last_task + 1;
    AUTO(buf_free) struct buf what = { 0 };
    if (trial->configuration) {
        added_tasks_add_trial(engine, trial->configuration, trial->given.spellings);
        given_values_describe(&what, engine->rules.spec, trial->configuration,
                              trial->given.spellings);
    } else {
        added_tasks_add_items(engine, words);
        buf_adds(&what, words->items[0]);
        if (words->len > 1)
            buf_addf(&what, " and %zu more", words->len - 1);
    }
    record_change(engine, call, first, buf_str(&what));
}

/* The answer comes from what is saved, so a repeated call gets the same one. */
static int answer(struct loaded_run *run, struct api_call *call, const json_t *entry,
                  struct error *err)
{
    const struct spec *spec = run->revision->spec;
    int64_t first = json_integer_value(json_array_get(json_object_get(entry, "tasks"), 0));
    json_object_set_new(call->answer, "first", json_integer(first));
    json_object_set(call->answer, "count", json_object_get(entry, "task_count"));
    if (spec->kind == SPEC_QUEUE)
        return 0;
    AUTO(task_record_free) struct task_record stored = { 0 };
    const struct task *loaded = engine_task(&run->engine, first);
    if (!loaded && store_get(run->store, QUERY_TASK, first, &stored, err) < 0)
        return -1;
    const struct task_record *task = loaded ? &loaded->row : &stored;
    json_t *params = json_loads(task->params, 0, NULL);
    AUTO_JSON json_t *spellings = json_loads(task->spellings, 0, NULL);
    AUTO(buf_free) struct buf text = { 0 };
    repeats_remove(spec, params);
    given_values_describe(&text, spec, params, spellings);
    json_object_set_new(call->answer, "params", params);
    json_object_set_new(call->answer, "text", json_text(buf_str(&text)));
    return 0;
}

int api_add(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
            struct error *err)
{
    struct engine *engine = &run->engine;
    const char *id = json_get_text(call->request, "change_id");
    AUTO(strlist_free) struct strlist words = { 0 };
    AUTO(new_trial_free) struct new_trial trial = { 0 };
    json_get_texts(call->request, "words", &words);
    if (steering_log_has(engine, id)) {
        if (api_write_recover(run, lifecycle, call, err) < 0)
            return -1;
    } else {
        if (check_run(run, &words, err) < 0 ||
            (engine->rules.spec->kind == SPEC_QUEUE ? check_items(engine, &words, err)
                                                    : choose_trial(run, &words, &trial, err)) < 0 ||
            api_write_resume(run, lifecycle, call, err) < 0)
            return -1;
        add_tasks(engine, call, &words, &trial);
    }
    AUTO_JSON json_t *entry = steering_log_find(engine, id);
    return answer(run, call, entry, err);
}
