#include "coordinator/api/api_steer.h"

#include "base/text.h"
#include "coordinator/api/api_write.h"
#include "engine/steering/steer_tasks.h"
#include "engine/steering/steering_log.h"

/* A reason names no more tasks than this. */
#define MAX_NAMED 50

static int read_request(const json_t *json, struct task_list *tasks, struct steer_request *out,
                        struct error *err)
{
    enum task_command command = 0;
    const char *word = json_get_text(json, "tasks");
    while (command < TASK_COMMAND_COUNT &&
           !text_equal(task_command_name(command), json_get_text(json, "command")))
        command++;
    if (command == TASK_COMMAND_COUNT || !word)
        return error_set(err, ERR_INVALID, "the call lacks a command or tasks");
    *out = (struct steer_request){
        .command = command,
        .tasks = tasks,
        .kills_at_once = command == COMMAND_CANCEL && json_get_bool(json, "now"),
        .id = json_get_text(json, "change_id"),
        .by = json_get_text(json, "by"),
    };
    return task_list_parse(tasks, word, err);
}

static bool has_running_task(const struct engine *engine, const struct task_list *tasks)
{
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->row.state == TASK_RUNNING &&
            task_list_has(tasks, engine->tasks[i]->row.id))
            return true;
    return false;
}

static int steer(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                 const struct steer_request *request, struct task_list *chosen, struct error *err)
{
    struct engine *engine = &run->engine;
    if (run->is_ending)
        return error_set(err, ERR_TRANSIENT, "the run is just ending");
    if (steer_tasks_choose(engine, run->store, request, chosen, err) < 0)
        return -1;
    if (task_command_restarts(request->command) && run->backend && engine_is_halting(engine))
        return error_set(err, ERR_CONFLICT, "%s is still stopping; try again when it has stopped",
                         engine->run.name);
    if (loaded_run_make_writable(run, err) < 0 ||
        (has_running_task(engine, chosen) && api_write_recover(run, lifecycle, call, err) < 0))
        return -1;
    return steer_tasks_apply(engine, run->store, request, chosen, call->now_ms, err);
}

int api_steer_tasks(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                    struct error *err)
{
    AUTO(task_list_free) struct task_list named = { 0 };
    AUTO(task_list_free) struct task_list chosen = { 0 };
    struct steer_request request;
    if (read_request(call->request, &named, &request, err) < 0)
        return -1;
    bool is_done = steering_log_has(&run->engine, request.id); /* The first answer was lost. */
    if (!is_done && steer(run, lifecycle, call, &request, &chosen, err) < 0)
        return -1;
    AUTO(buf_free) struct buf word = { 0 };
    task_list_add_word(is_done ? &named : &chosen, &word);
    json_object_set_new(call->answer, "tasks", json_text(word.data));
    json_object_set_new(call->answer, "is_driven", json_boolean(run->backend));
    const struct run_record *record = &run->engine.run;
    bool is_released =
        text_equal(record->reason, ONLY_PAUSED_TASKS) && record->batch.paused_by_hand == 0;
    json_object_set_new(call->answer, "is_released", json_boolean(is_released));
    return 0;
}

static bool add_if_paused_by_hand(void *context, void *record)
{
    struct task_list *tasks = context;
    const struct task_record *task = record;
    if (task_is_paused_by_hand(task))
        task_list_add(tasks, task->id);
    return tasks->len < MAX_NAMED;
}

int api_steer_explain_stop(const struct loaded_run *run, struct run_status *status,
                           struct error *err)
{
    AUTO(task_list_free) struct task_list tasks = { 0 };
    if (!text_equal(status->reason, ONLY_PAUSED_TASKS))
        return 0;
    status->reason = NULL;
    if (store_query(run->store, QUERY_PAUSED_AFTER, (struct query_args){ 0 }, add_if_paused_by_hand,
                    &tasks, err) < 0)
        return -1;
    if (tasks.len == 0)
        return 0;
    AUTO(buf_free) struct buf reason = { 0 };
    buf_adds(&reason, ONLY_PAUSED_TASKS " ");
    task_list_describe(&tasks, &reason);
    buf_addf(&reason, ", which you paused; use `drover resume %s ", status->name);
    task_list_add_word(&tasks, &reason);
    buf_adds(&reason, "` or `drover cancel`");
    status->reason = field_storage_text(&status->memory, reason.data);
    return 0;
}
