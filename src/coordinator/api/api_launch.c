#include "coordinator/api/api_launch.h"

#include "coordinator/api_types/launch_reply.h"
#include "engine/batch/chain.h"

/* Until an item has succeeded, the chain still holds what that item starts from. */
static void describe_checkpoint(const struct engine *engine, const struct task_record *task,
                                struct launch_reply *reply)
{
    reply->checkpoint_is_gone = chain_has_lost_start(engine, task);
    if (!chain_includes(engine, task)) {
        reply->checkpoint = task->latest.id;
        reply->checkpoint_task = task->id;
    } else if (task->state != TASK_SUCCEEDED) {
        reply->checkpoint = engine->run.batch.chain_commit;
        reply->checkpoint_task = engine->run.batch.chain_task;
    }
}

static int find_first_start(struct store *store, const struct task_record *task, int64_t *out,
                            struct error *err)
{
    struct event_record first = { 0 };
    if (task->attempts > 1 && store_get(store, QUERY_FIRST_EVENT_OF, task->id, &first, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;
    *out = first.id ? first.started_ms : task->started_ms;
    event_record_free(&first);
    return 0;
}

int api_read_launch(struct loaded_run *run, struct api_call *call, struct error *err)
{
    const struct run_record *record = &run->engine.run;
    AUTO(task_record_free) struct task_record task = { 0 };
    AUTO(task_record_free) struct task_record prepare = { 0 };
    if (store_get(run->store, QUERY_TASK, json_get_int(call->request, "task"), &task, err) < 0 ||
        (record->batch.prepared &&
         store_get(run->store, QUERY_TASK, PREPARE_TASK, &prepare, err) < 0))
        return -1;
    int64_t revision = task.attempt_revision ? task.attempt_revision : record->revision;
    AUTO(revision_free) struct revision *earlier = NULL;
    if (revision != record->revision && revision_load(run->store, revision, &earlier, err) < 0)
        return -1;
    struct launch_reply reply = {
        .run = record->name,
        .run_id = record->id,
        .created_ms = record->created_ms,
        .revision = revision,
        .attempts = task.attempts,
        .ended_ms = task.state == TASK_RUNNING ? call->now_ms : task.started_ms + task.spent_ms,
        .params = task.params,
        .spellings = task.spellings,
        .items = task.items,
        .omitted_flags = task.attempts ? task.omitted_flags : record->batch.omitted_flags,
        .threads = (earlier ? earlier : run->revision)->record.threads,
        .prepared = record->batch.prepared,
        .prepared_revision = prepare.attempt_revision,
    };
    if (find_first_start(run->store, &task, &reply.started_ms, err) < 0)
        return -1;
    describe_checkpoint(&run->engine, &task, &reply);
    json_object_update_new(call->answer, json_fields_encode(&launch_reply_fields, &reply));
    return 0;
}
