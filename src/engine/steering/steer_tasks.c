#include "engine/steering/steer_tasks.h"

#include <inttypes.h>

#include "engine/batch/redis_items.h"
#include "engine/persist.h"
#include "engine/steering/steering_log.h"
#include "search/trial_table.h"
#include "spec/workload_traits.h"

static int check_run(const struct engine *engine, enum task_command command, struct error *err)
{
    const struct spec *spec = engine->rules.spec;
    const char *name = engine->run.name;
    const char *done = task_command_participle(command);
    if (!workload_of(spec->kind)->runs_to_completion)
        return error_set(err, ERR_INVALID,
                         "%s is a service, whose replicas cannot be %s one by one; `drover scale` "
                         "changes their number, and `drover stop` ends them all",
                         name, done);
    if (spec->kind == SPEC_JOB && !task_command_restarts(command))
        return error_set(err, ERR_INVALID,
                         "%s is a single job; `drover stop %s` ends it and keeps its files, and "
                         "`drover resume %s` goes on with it",
                         name, name, name);
    if (command == COMMAND_PAUSE && spec->chain)
        return error_set(err, ERR_INVALID,
                         "%s is a chain, in which no item can pass another; `drover stop %s` "
                         "pauses the whole chain",
                         name, name);
    if (command == COMMAND_PAUSE && spec->items.from == ITEMS_REDIS)
        return error_set(err, ERR_INVALID,
                         "%s takes its items from Redis, and cannot hold one while it is paused; "
                         "`drover cancel` keeps a task's checkpoint, and `drover retry` goes on "
                         "from there",
                         name);
    return 0;
}

static int check_number(const struct engine *engine, enum task_command command, int64_t id,
                        struct error *err)
{
    const char *name = engine->run.name;
    if (id < FIRST_TASK)
        return error_set(err, ERR_INVALID,
                         "tasks count from 1, and task 0 is `prepare`, which the others need; use "
                         "`drover %s %s`",
                         task_command_restarts(command) ? "resume" : "stop", name);
    if (id > engine->run.last_task)
        return error_set(err, ERR_INVALID,
                         "%s has no task %" PRId64 ", so nothing was changed; a task gets its "
                         "number when it is about to start, and %" PRId64 " have one so far",
                         name, id, engine->run.last_task);
    return 0;
}

struct item_search {
    struct engine *engine; /* takes the items, unless it is NULL */
    int64_t first;
    int64_t end;
    bool has_left; /* Redis has dropped one of them, or has it on the list again */
};

static bool visit_item(void *context, void *record)
{
    struct item_search *search = context;
    struct item_record *item = record;
    if (item->number < search->first || item->number >= search->end)
        return item->number < search->first;
    search->has_left |=
        item->disposition != DISPOSITION_OPEN && item->disposition != DISPOSITION_DEAD;
    if (search->engine)
        redis_items_add(search->engine, item);
    return true;
}

/* An item's number is never above its serial. */
static int search_items(struct store *store, const struct task_record *task,
                        struct item_search *search, struct error *err)
{
    search->first = task->first_item;
    search->end = task->first_item + task->item_count;
    struct query_args after = { { task->first_item - 1 } };
    return task->items ? store_query(store, QUERY_ITEMS_AFTER, after, visit_item, search, err) : 0;
}

struct obstacle {
    const char *text; /* NULL if there is none */
    bool is_state;
};

static int find_obstacle(const struct engine *engine, struct store *store,
                         enum task_command command, int64_t id, struct obstacle *out,
                         struct error *err)
{
    AUTO(task_record_free) struct task_record stored = { 0 };
    const struct task *task = engine_task(engine, id);
    if (!task && store_get(store, QUERY_TASK, id, &stored, err) < 0)
        return -1;
    const struct task_record *row = task ? &task->row : &stored;
    const char *obstacle = task_steering_find_obstacle(engine, row, command);
    struct item_search items = { 0 };
    if (!obstacle && command == COMMAND_RETRY && search_items(store, row, &items, err) < 0)
        return -1;
    out->text = items.has_left ? "has an item that the run has since given up in Redis" : obstacle;
    out->is_state = !task_steering_has_state_for(row, command);
    return 0;
}

static void list_meant_tasks(const struct engine *engine, int64_t id, struct task_list *out)
{
    const struct repeated_trial *trial =
        engine->batch.trials ? trial_table_find(engine->batch.trials, id) : NULL;
    for (int64_t i = 0; trial && i < engine->rules.spec->repeats.count; i++)
        if (trial->repeats[i].task)
            task_list_add(out, trial->repeats[i].task);
    task_list_add(out, id);
}

/* Sets `obstacle` to that of the named task, or to none if the command applies to some task. */
static int choose_meant_tasks(const struct engine *engine, struct store *store,
                              enum task_command command, int64_t id, struct task_list *chosen,
                              struct obstacle *obstacle, struct error *err)
{
    AUTO(task_list_free) struct task_list meant = { 0 };
    list_meant_tasks(engine, id, &meant);
    struct obstacle own = { 0 };
    bool applies = false;
    for (size_t i = 0; i < meant.len; i++) {
        struct obstacle found;
        if (find_obstacle(engine, store, command, meant.ids[i], &found, err) < 0)
            return -1;
        if (!found.text)
            task_list_add(chosen, meant.ids[i]);
        applies |= !found.text;
        own = meant.ids[i] == id ? found : own;
    }
    *obstacle = applies ? (struct obstacle){ 0 } : own;
    return 0;
}

static void add_remedy(const struct engine *engine, enum task_command command,
                       struct obstacle obstacle, const struct task_list *chosen, struct buf *out)
{
    static const char *const scopes[] = {
        [COMMAND_CANCEL] = "that has yet to end",
        [COMMAND_PAUSE] = "that is running or waiting",
        [COMMAND_RESUME] = "that is paused",
        [COMMAND_RETRY] = "that has failed, or was cancelled or pruned",
    };
    const char *name = task_command_name(command);
    if (chosen->len > 0) {
        buf_addf(out, "for the others, use `drover %s %s ", name, engine->run.name);
        task_list_add_word(chosen, out);
        buf_addc(out, '`');
    } else if (obstacle.is_state) {
        buf_addf(out, "`%s` is for a task %s", name, scopes[command]);
    } else {
        buf_adds(out, "`drover add` makes a new task");
    }
}

int steer_tasks_choose(const struct engine *engine, struct store *store,
                       const struct steer_request *request, struct task_list *chosen,
                       struct error *err)
{
    enum task_command command = request->command;
    struct obstacle first = { 0 };
    int64_t refused = 0;
    if (check_run(engine, command, err) < 0)
        return -1;
    for (size_t i = 0; i < request->tasks->len; i++) {
        int64_t id = request->tasks->ids[i];
        struct obstacle obstacle;
        if (check_number(engine, command, id, err) < 0 ||
            choose_meant_tasks(engine, store, command, id, chosen, &obstacle, err) < 0)
            return -1;
        if (obstacle.text && !refused) {
            first = obstacle;
            refused = id;
        }
    }
    if (!refused)
        return 0;
    AUTO(buf_free) struct buf remedy = { 0 };
    add_remedy(engine, command, first, chosen, &remedy);
    return error_set(err, ERR_INVALID, "task %" PRId64 " of %s %s, so nothing was changed; %s",
                     refused, engine->run.name, first.text, remedy.data);
}

int steer_tasks_apply(struct engine *engine, struct store *store,
                      const struct steer_request *request, const struct task_list *chosen,
                      int64_t now_ms, struct error *err)
{
    for (size_t i = 0; i < chosen->len; i++)
        if (persist_load_task(engine, store, chosen->ids[i], err) < 0 ||
            search_items(store, &engine_task(engine, chosen->ids[i])->row,
                         &(struct item_search){ .engine = engine }, err) < 0)
            return -1;
    for (size_t i = 0; i < chosen->len; i++) {
        struct task *task = engine_task(engine, chosen->ids[i]);
        task->kills_at_once |= request->kills_at_once && task->row.state == TASK_RUNNING;
        task_steering_apply(engine, task, request->command);
    }
    if (task_command_restarts(request->command) && !engine_is_active(engine)) {
        engine->run.state = RUN_STOPPED;
        xstrset(&engine->run.reason, NULL);
    }
    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "%s ", task_command_participle(request->command));
    task_list_describe(chosen, &text);
    struct steering_change change = {
        .id = request->id,
        .by = request->by,
        .action = task_command_name(request->command),
        .text = text.data,
        .tasks = chosen->ids,
        .task_count = chosen->len,
    };
    steering_log_add(engine, change, now_ms);
    return 0;
}
